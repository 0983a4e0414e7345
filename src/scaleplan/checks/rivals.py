"""The competing laws, each fitted to the same runs."""

from dataclasses import replace
from typing import NamedTuple

from scaleplan.fitting.fit import Fit
from scaleplan.fitting.methods import Recipe, fit_sample, is_enough
from scaleplan.fitting.sample import Sample
from scaleplan.laws import LAWS
from scaleplan.laws.law import Law

_DRAWS = 500
_DRAWS_OF_THE_USUAL = 100  # each is a refit, and only its coverage is shown


class Rival(NamedTuple):
    law: Law
    recipe: Recipe
    draws: int = _DRAWS

    @property
    def name(self) -> str:
        return self.law.name if self.recipe.method == "bayes" else f"{self.law.name} ({self.recipe.method})"

    def can_fit(self, sample: Sample) -> bool:
        return is_enough(sample, self.law, self.recipe)

    def fit(self, like: Fit, sample: Sample, draws: int) -> Fit:
        return like.refitted(fit_sample(sample, self.law, replace(self.recipe, draws=draws)), sample)


def rivals(fit: Fit, recipe: Recipe) -> list[Rival]:
    """The fit's own law and method first. The last is the usual recipe, which trusts the runs alone."""
    own, default, huber = Rival(fit.law, recipe), Recipe(seed=recipe.seed), Recipe(method="huber", seed=recipe.seed)
    inputs = fit.law.inputs
    if set(inputs) == {"params", "tokens"}:
        laws = [LAWS[name] for name in ("coupled", "chinchilla", "tied", "kaplan")]
        usual = LAWS["chinchilla"]
    elif len(inputs) == 1 and fit.sample and fit.sample.points[inputs[0]].min() > 0:
        laws = [LAWS[name].over(*inputs) for name in ("power-floor", "power", "broken")]
        usual = laws[0]
    else:
        laws, usual = [fit.law], fit.law
    others = [*(Rival(law, default) for law in laws), Rival(usual, huber, _DRAWS_OF_THE_USUAL)]
    return [own, *(rival for rival in others if rival.name != own.name)]
