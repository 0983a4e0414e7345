"""From runs to a `Fit`, by any method."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from scaleplan.arrays import Floats
from scaleplan.costs.counting import agreed_count
from scaleplan.costs.flops import FlopsRule, learn_flops_rule
from scaleplan.errors import InputError, unknown
from scaleplan.estimate import DEFAULT_LEVEL, check_draws, check_level, check_seed
from scaleplan.fitting.fit import Fit
from scaleplan.fitting.further import carried_to, further_law, overlooked, suited_to, working_size
from scaleplan.fitting.points import SCALE_INPUTS
from scaleplan.fitting.regression import HUBER, SQUARES
from scaleplan.fitting.sample import Sample
from scaleplan.fitting.surfaces import Posterior
from scaleplan.laws import ANY_COLUMN, LAWS, find_law
from scaleplan.laws.law import Law
from scaleplan.quantities import Quantity, positive_quantity

if TYPE_CHECKING:
    from scaleplan.runs.table import Runs

MISFITS = {"huber": HUBER, "least-squares": SQUARES}
METHODS = ("bayes", *MISFITS)
DEFAULT_DRAWS = 2000
FEWEST_DRAWS = 20
MOST_DRAWS = 100_000


class TooFewRunsError(InputError):
    """The runs cannot fix the law, though they may serve something simpler."""


@dataclass(frozen=True)
class Recipe:
    """How to fit. These are the keywords of `scaleplan.fit`."""

    law: Law | str | None = None
    method: str = "bayes"
    draws: int = DEFAULT_DRAWS
    seed: int = 0
    pin: Mapping[str, Quantity] = field(default_factory=dict)
    prior: Fit | None = None
    level: float = DEFAULT_LEVEL
    param_count: str | None = None
    flops_per_param_token: Quantity | None = None

    def __post_init__(self) -> None:
        check_level(self.level)
        if not isinstance(self.pin, Mapping):
            raise InputError(f'pin is {self.pin!r}. Give a dict, as in pin={{"E": 1.7}}.')
        if self.method not in METHODS:
            raise unknown("method", self.method, METHODS)
        check_draws(self.draws, FEWEST_DRAWS, MOST_DRAWS, or_none=True)
        check_seed(self.seed)
        if self.prior and (self.method != "bayes" or self.law or self.pin):
            raise InputError("A prior brings its own law and uses the default method. Leave out law, pin and method.")


def fit_runs(runs: "Runs", recipe: Recipe) -> Fit:
    law, rule = _law_for(runs, recipe), flops_rule_of(runs, recipe)
    sample = sample_of(runs, law, rule)
    require_enough(sample, law, recipe, runs.source)
    if law.name in LAWS and law.pins.get("E", 0) >= sample.loss.min():
        raise InputError(
            f"The floor E is pinned at {law.pins['E']:g}, but a run reached {sample.loss.min():g}. Pin it lower."
        )
    param_count = agreed_count(recipe.param_count, runs.param_count, runs.source)
    if recipe.prior:
        param_count = agreed_count(param_count, recipe.prior.param_count, "the prior")
    posterior = fit_sample(sample, law, recipe)
    unfitted = Fit(
        runs.source,
        recipe.method,
        posterior.centre,
        param_count=param_count,
        flops_rule=rule,
        columns=dict(runs.origins),
        kinds=runs.kinds,
        seed=int(recipe.seed),
        level=recipe.level,
        prior=recipe.prior,
    )
    fit = unfitted.refitted(posterior, sample)
    return replace(fit, findings=(*runs.findings, *overlooked(runs, law), *fit.findings))


def fit_sample(sample: Sample, law: Law, recipe: Recipe) -> Posterior:
    draws, seed = int(recipe.draws), int(recipe.seed)
    if recipe.prior:
        from scaleplan.fitting.bayes.recalibration import recalibrate

        enough = is_enough(sample, law, Recipe())
        return recalibrate(recipe.prior.under(law), sample, can_stand_alone=enough, draws=draws, seed=seed)
    if recipe.method == "bayes":
        from scaleplan.fitting.bayes.method import infer

        return infer(law, sample, draws=draws, seed=seed)
    from scaleplan.fitting.refits import fit_and_refit

    return fit_and_refit(law, sample, MISFITS[recipe.method], draws=draws, seed=seed)


def fewest_runs(law: Law, recipe: Recipe) -> int:
    """One more than the free coefficients, to show the noise. Priors let six runs carry six coefficients."""
    if recipe.prior:
        return 3
    free = len(law.free)
    return 6 if free == 6 and recipe.method == "bayes" and law.traits else free + 1


def is_enough(sample: Sample, law: Law, recipe: Recipe) -> bool:
    """One of the fewest runs may be another's second seed, since that shows the noise just as well."""
    needed = fewest_runs(law, recipe)
    return len(sample) >= needed and sample.distinct_points(at_most=needed) >= needed - 1


def sample_of(runs: "Runs", law: Law, rule: FlopsRule) -> Sample:
    points = {name: _input(runs, name, law, rule) for name in law.inputs}
    return Sample(points, runs.numbers("loss"), runs.rows, runs.run_ids)


def _input(runs: "Runs", name: str, law: Law, rule: FlopsRule) -> Floats:
    if name == "flops" and "params" in runs and "tokens" in runs:
        worked_out = rule.per_token(working_size(runs)) * runs.numbers("tokens")
        logged = runs.numbers(name) if name in runs and rule.origin != "stated" else worked_out
        return np.where(np.isnan(logged), worked_out, logged)
    if name not in runs:
        raise InputError(
            f"The {law.name} law needs a column {name}, which {runs.source} lacks. "
            f"Name it with --column {name}=HEADER, or choose another law."
        )
    values = runs.numbers(name)
    if not np.isfinite(values).all():
        row = runs.rows[~np.isfinite(values)][0]
        raise InputError(f"{runs.source}, row {row}: {name} is blank, but the {law.name} law needs it. Fill it in.")
    return values


def _law_for(runs: "Runs", recipe: Recipe) -> Law:
    if recipe.prior:
        return carried_to(runs, recipe.prior.law)
    varied = [name for name in SCALE_INPUTS if name in runs and np.ptp(runs.numbers(name)) != 0]
    both = {"params", "tokens"} <= set(varied)
    law = find_law(recipe.law) if recipe.law else further_law(runs) or LAWS["coupled" if both else "power-floor"]
    if law.inputs == ANY_COLUMN:
        present = [name for name in SCALE_INPUTS if name in runs]
        law = law.over("flops" if both else (varied or present or ["flops"])[0])
    law = suited_to(runs, law).pinned(recipe.pin)
    if not law.free:
        raise InputError(
            "Every coefficient is pinned, which leaves nothing to fit. Give them as --coefficients instead."
        )
    return law


def flops_rule_of(runs: "Runs", recipe: Recipe) -> FlopsRule:
    if recipe.flops_per_param_token is not None:
        return stated_rule(recipe.flops_per_param_token)
    if runs.logs_flops:
        return learn_flops_rule(working_size(runs), runs.numbers("tokens"), runs.numbers("flops"))
    return recipe.prior.flops_rule if recipe.prior else FlopsRule()


def stated_rule(flops_per_param_token: Quantity) -> FlopsRule:
    return FlopsRule("stated", positive_quantity(flops_per_param_token, "flops_per_param_token"))


def require_enough(sample: Sample, law: Law, recipe: Recipe, source: str) -> None:
    if not is_enough(sample, law, recipe):
        needed = fewest_runs(law, recipe)
        found = sample.distinct_points(at_most=needed)
        remedy = "Add runs." if recipe.prior else "Add runs, pin some coefficients, or start from a fit with --prior."
        raise TooFewRunsError(
            f"{source} has too few runs: {found} at different {' and '.join(law.inputs)}, where "
            f"{'recalibration' if recipe.prior else f'the {law.name} law'} needs {needed}. {remedy}"
        )
