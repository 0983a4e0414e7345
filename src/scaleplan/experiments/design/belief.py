"""What is known before the new runs: the runs so far, and a surface that says roughly what others would reach."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from scaleplan.arrays import Floats, Ints, Points
from scaleplan.costs.flops import FlopsRule
from scaleplan.fitting.bayes.constants import TUNED
from scaleplan.fitting.fit import Fit
from scaleplan.fitting.methods import Recipe
from scaleplan.fitting.points import resolve_points
from scaleplan.fitting.surfaces import Surfaces
from scaleplan.laws import LAWS, find_law
from scaleplan.laws.law import Law
from scaleplan.laws.traits import Reference, log_sigmoid
from scaleplan.planning.optimiser import Budget

LAW = LAWS["coupled"]
USUAL_TOKENS_PER_PARAM = 20.0


class Spots(NamedTuple):
    """Runs, by the parameters that each token passes through, their tokens and their FLOPs."""

    size: Floats = np.zeros(0)
    tokens: Floats = np.zeros(0)
    flops: Floats = np.zeros(0)

    @property
    def points(self) -> Points:
        return {"params": self.size, "tokens": self.tokens}

    @property
    def distinct(self) -> int:
        return len(set(zip(self.size.tolist(), self.tokens.tolist(), strict=True)))

    def take(self, which: np.ndarray | list[int]) -> "Spots":
        return Spots(*(values[which] for values in self))

    def joined(self, more: "Spots") -> "Spots":
        return Spots(*map(np.concatenate, zip(self, more, strict=True)))


def runs_of(size: Floats, tokens: Floats, runs: Ints, rule: FlopsRule) -> Spots:
    """Each training run by its last row."""
    order = np.argsort(-tokens, kind="stable")
    ends = order[np.unique(runs[order], return_index=True)[1]]
    return Spots(size, tokens, rule.per_token(size) * tokens).take(ends)


@dataclass(frozen=True, eq=False)
class Belief:
    fit: Fit
    """Of the runs so far, or a preset, or else `typical`."""
    done: Spots = field(default_factory=Spots)
    recipe: Recipe = field(default_factory=Recipe)
    """How the runs will be fitted once the new ones are in."""
    swept: Spots = field(default_factory=Spots)
    """A ledger's runs as they were asked for, whatever was built and however they ended."""

    @property
    def is_guess(self) -> bool:
        """A guess has a shape, but its level means nothing."""
        return self.fit.method == "typical"

    @property
    def law(self) -> Law:
        """The law that will be fitted."""
        if self.fit.sample or self.recipe.prior:
            return self.fit.law
        return find_law(self.recipe.law or LAW).pinned(self.recipe.pin)

    def points(self, law: Law, size: Floats, tokens: Floats) -> Points:
        """A law's inputs for dense runs that repeat no data."""
        return resolve_points(law, self.fit.flops_rule, {str(law.size): size, "tokens": tokens})[0]

    def log_loss(self, size: Floats, tokens: Floats) -> Floats:
        """By the law alone, whose slopes stay sensible far from the runs."""
        if least := self.fit.law.settings.get("least_tokens_per_param"):
            size = np.minimum(size, tokens / least)
        return np.asarray(self.fit.centre.law_alone().log_loss(self.points(self.fit.law, size, tokens))[0])

    def best_size(self, compute: float) -> float | None:
        """None where the loss falls all the way to an end of the range."""
        best = Budget(self.fit, compute).best(self.fit.centre)
        return None if best.on_edge[0] else float(np.exp(best.place[0]))

    def best_run(self, compute: float, shifts: Sequence[float] = (0.0,)) -> Spots:
        """The best run of this compute, or those that lie these e-folds of size from it."""
        size = (self.best_size(compute) or _usual_size(compute, self.fit.flops_rule)) * np.exp(shifts)
        return Spots(size, compute / self.fit.flops_rule.per_token(size), np.full(len(size), compute))


def _usual_size(compute: float, rule: FlopsRule) -> float:
    return float(np.sqrt(compute / rule.limit / USUAL_TOKENS_PER_PARAM))


def usual_traits(slope: float | None = None, balance: float = 0.0) -> Floats:
    """A point of the coupled law's chart, at the middle of the default method's priors but for what is given."""
    headroom = TUNED.headroom[0]
    usual_slope = TUNED.exponent[0] + float(log_sigmoid(np.array(headroom)))
    return np.array([0.0, headroom, usual_slope if slope is None else slope, balance, 0.0, TUNED.coupling[0]])


def typical(compute: float, rule: FlopsRule) -> Fit:
    """How language models usually behave around runs of this compute. It is the same at every scale."""
    assert LAW.traits
    size = _usual_size(compute, rule)
    at = Reference((float(np.log(size)), float(np.log(size * USUAL_TOKENS_PER_PARAM))), 1.0)
    named = LAW.traits.to_coefficients(dict(zip(LAW.traits.names, usual_traits(), strict=True)), at)
    surface = Surfaces(LAW, np.array([[named[name] for name in LAW.names]]))
    return Fit("the usual shape of a language model's loss", "typical", surface, flops_rule=rule)
