"""What is known before the new runs: the runs so far, and a surface that says roughly what others would reach."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from scaleplan.arrays import Floats, Ints, Points
from scaleplan.costs.flops import FlopsRule
from scaleplan.fitting.bayes.constants import TUNED
from scaleplan.fitting.fit import Fit
from scaleplan.fitting.methods import Recipe
from scaleplan.fitting.points import resolve_points, size_input
from scaleplan.fitting.surfaces import Surfaces
from scaleplan.laws import LAWS
from scaleplan.laws.traits import Reference, log_sigmoid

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

    @property
    def is_guess(self) -> bool:
        """A guess has a shape, but its level means nothing."""
        return self.fit.method == "typical"

    def points(self, size: Floats, tokens: Floats) -> Points:
        """The law's inputs for dense runs that repeat no data."""
        return resolve_points(
            self.fit.law, self.fit.flops_rule, {str(size_input(self.fit.law)): size, "tokens": tokens}
        )[0]

    def log_loss(self, size: Floats, tokens: Floats) -> Floats:
        """By the law alone, whose slopes stay sensible far from the runs."""
        return np.asarray(self.fit.centre.law_alone().log_loss(self.points(size, tokens))[0])


def usual_traits(slope: float | None = None, balance: float = 0.0) -> Floats:
    """A point of the coupled law's chart, at the middle of the default method's priors but for what is given."""
    headroom = TUNED.headroom[0]
    usual_slope = TUNED.exponent[0] + float(log_sigmoid(np.array(headroom)))
    return np.array([0.0, headroom, usual_slope if slope is None else slope, balance, 0.0, TUNED.coupling[0]])


def typical(compute: float, rule: FlopsRule) -> Fit:
    """How language models usually behave around runs of this compute. It is the same at every scale."""
    assert LAW.traits
    size = np.sqrt(compute / rule.limit / USUAL_TOKENS_PER_PARAM)
    at = Reference((float(np.log(size)), float(np.log(size * USUAL_TOKENS_PER_PARAM))), 1.0)
    named = LAW.traits.to_coefficients(dict(zip(LAW.traits.names, usual_traits(), strict=True)), at)
    surface = Surfaces(LAW, np.array([[named[name] for name in LAW.names]]))
    return Fit("the usual shape of a language model's loss", "typical", surface, flops_rule=rule)
