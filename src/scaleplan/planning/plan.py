"""`Plan`: the answer to a stated question."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from scaleplan.costs.family import Shape
from scaleplan.costs.setup import plain
from scaleplan.estimate import Estimate
from scaleplan.files import PathLike
from scaleplan.finding import Finding
from scaleplan.fitting.fit import Fit
from scaleplan.planning.limits import Limit
from scaleplan.planning.question import Question
from scaleplan.result import Result

if TYPE_CHECKING:
    from scaleplan.forecasts.hparams.settings import Settings
    from scaleplan.planning.comparisons import Candidate, Proposal, Smaller
    from scaleplan.planning.disagreement import Target, Tradeoff
    from scaleplan.planning.losses import Loss

_OF_MODEL_AND_DATA = {"unique_tokens", "max_tokens", "max_epochs", "losses", "at", "context", "vocab", "kv_heads"}
_OF_MODEL_AND_DATA |= {"expert_share", "expert_overhead"}


@dataclass(frozen=True, eq=False)
class Plan(Result):
    """`params.value` and `tokens.value` are one feasible pair, and their intervals span the draws' own optima.

    `loss` is what one run of that very pair will reach.
    """

    view = "plan"

    question: Question
    params: Estimate[float]
    """With every expert."""
    active_params: Estimate[float]
    experts: float
    tokens: Estimate[float]
    tokens_per_param: Estimate[float]
    """Per active parameter."""
    epochs: Estimate[float] | None
    loss: Estimate[float]
    cost: Estimate[float] | None
    """For a target, the cost that was minimised, which `question.cost` names."""
    chance: float | None
    """For a target, the chance that this run reaches it."""
    costs: dict[str, float]
    """What this run costs, by every measure that the question speaks of."""
    binding: tuple[str, ...]
    """The limits that stand in the way of a better answer."""
    limits: tuple[Limit, ...]
    unspent: dict[str, float]
    """What is left of each budget that does not bind."""
    near_best_params: tuple[float, float]
    """The sizes that waste under 5% of the cost."""
    shape: Shape | None
    flops_per_param_token: float
    beyond_runs: dict[str, float] | None
    """The plan's flops, params and tokens as multiples of the most that any run had."""
    level: float
    findings: tuple[Finding, ...]
    fit: Fit = field(repr=False)
    fits: Mapping[str, Fit] = field(repr=False)
    """By the name of their loss. `fit` is the first that has any weight."""
    proposal: "Proposal | None" = None
    smaller: "tuple[Smaller, ...]" = ()
    candidates: "tuple[Candidate, ...]" = ()
    losses: "dict[str, Loss] | None" = None
    accuracy: dict[str, Estimate[float]] = field(default_factory=dict)
    """What this run will score, from 0 to 1, on each task that the question names."""
    targets: "dict[str, Target]" = field(default_factory=dict)
    task_frontier: "tuple[Tradeoff, ...]" = ()
    """Empty unless several tasks would spend the plan's cost on different sizes."""
    settings: "Settings | None" = None
    """The learning rate and batch size for this run, where the table holds a sweep of them."""

    def as_source(self) -> "Fit | Mapping[str, Fit]":
        """What to ask a further question of: the fit, or the fits by loss where this plan weighs several."""
        return self.fits if self.losses else self.fit

    def model_and_data(self) -> dict[str, Any]:
        """The options that say what is trained and on what, for asking about the same kind of model elsewhere."""
        kept = {name: value for name, value in self.question.stated.items() if name in _OF_MODEL_AND_DATA}
        return kept | ({"experts": [self.experts]} if self.candidates or self.question.experts else {})

    def save(self, path: PathLike) -> None:
        """Write plain JSON, fits included, that `scaleplan.load_plan` turns back into the same plan."""
        from scaleplan.planning.storage import save

        save(self, path)

    def public(self) -> dict[str, Any]:
        fit, question = self.fit.public(), plain(self.question.stated)
        of_fit = {name: fit[name] for name in ("allocation_exponent", "param_count")}
        return {**super().public(), "question": question, **of_fit, "fit": fit}
