"""How hard the problems are: the distribution of their chances of success, with its unseen tail.

The share of problems with log odds above x is exp(-exp(-u(x))). A straight u gives the law of Brown et al. 2024, a
line through ln(-ln pass@k) against ln k. Here u may bend: its log slope is a Gaussian process, which the counts pin
down where they reach, and which beyond them falls back on the slope of that line.
"""

import math
from typing import NamedTuple

import numpy as np

from scaleplan.arrays import Floats, Ints
from scaleplan.forecasts.sampling.counts import Counts
from scaleplan.forecasts.sampling.line import Line, fit_line

MOST_REACH = 1_000_000
"""How many times the samples taken a forecast may go."""

_STEP = 0.5
_EASIEST = 4.0
_BEYOND = math.log(10 * MOST_REACH)
_CERTAIN, _HOPELESS = 25.0, -60.0
_STEEPER = 1.2  # the luck of sampling blurs difficulty, so pass@k rises more slowly than u
_LEVEL_SPREAD = 2.0
# Round where the samples end, the rest may turn out to be impossible, or all within reach: the log slope jumps.
_BREAK_CHANCE, _BREAK_SIZE, _BREAK_SPAN = 0.2, 4.0, (-3.0, 5.0)
_MOST_EVIDENCE = 1000  # problems; with more, the posterior is too narrow a ridge to draw from
_LEAST_SHARE = 0.1  # of the draws, that their weights must be worth
_MOST_STEPS, _LONGEST_STEP = 60, 2.0
_STRIDES = np.array([*0.5 ** np.arange(8), 0])


class Prior(NamedTuple):
    """The log slope has a shift that is shared by all difficulties, and bends that last for `memory` in log odds."""

    shift: float
    bend: float
    memory: float
    chance: float


PRIORS = (Prior(0.2, 0.35, 3.0, 0.9), Prior(1.0, 2.0, 15.0, 0.1))
"""The second is for problems that are all alike, or that fall into the easy and the impossible."""


class Difficulty(NamedTuple):
    """`easier` is the share of problems above each of the falling log odds `edges`, with one row for each draw."""

    edges: Floats
    easier: Floats
    line: Line

    @property
    def shares(self) -> Floats:
        """Of each cell between the edges."""
        return np.diff(self.easier)

    def missing(self, k: Ints) -> Floats:
        """The chance that k samples are all wrong, as (cell, k)."""
        return np.exp(-np.outer(np.logaddexp(0, _centres(self.edges)), k))


def infer(counts: Counts, draws: int, random: np.random.Generator) -> Difficulty:
    """Normal draws round each prior's mode, resampled by how well they explain the counts."""
    counts, last_seen = counts.coarse(), -math.log(counts.typical)
    anchor = math.ceil((_EASIEST - last_seen) / _STEP)
    depth = math.ceil((_BEYOND + math.log(counts.samples.max()) + last_seen) / _STEP)
    edges = np.concatenate([[_CERTAIN], last_seen - _STEP * np.arange(-anchor, depth + 1), [_HOPELESS]])
    line = fit_line(counts)
    proposed = [_Posterior(counts, edges, anchor, line, prior).propose(draws, random) for prior in PRIORS]
    easier, log_weights = (np.concatenate(parts) for parts in zip(*proposed, strict=True))
    weights = _evened(log_weights, _LEAST_SHARE * draws)
    chosen = np.searchsorted(weights.cumsum(), (np.arange(draws) + 0.5) / draws * weights.sum())
    return Difficulty(edges, np.pad(easier[random.permutation(chosen)], ((0, 0), (1, 1)), constant_values=(0, 1)), line)


def log_likelihood(counts: Counts, log_odds: Floats) -> Floats:
    """As (class, point), with each class's highest at zero."""
    logs = counts.correct[:, None] * log_odds - counts.samples[:, None] * np.logaddexp(0, log_odds)
    return np.asarray(logs - logs.max(axis=1)[:, None])


def _evened(log_weights: Floats, least: float) -> Floats:
    """Weights that are worth `least` draws. A few lucky ones that stood for all would give too narrow an interval."""
    weights = np.exp(log_weights - log_weights.max())
    weights = np.minimum(weights, weights.mean() * math.sqrt(len(weights)))  # the cap of Ionides 2008
    return weights if weights.sum() ** 2 >= least * (weights @ weights) else _evened(0.8 * log_weights, least)


def _centres(edges: Floats) -> Floats:
    return np.append(edges[1:-1] + _STEP / 2, _HOPELESS)


class _Posterior:
    """Over u at the `anchor`, where the samples end, and its log slopes. A point is whitened by the prior."""

    def __init__(self, counts: Counts, edges: Floats, anchor: int, line: Line, prior: Prior) -> None:
        likelihood = np.exp(log_likelihood(counts, _centres(edges))) + 1e-12
        self.gain, self.floor = -np.diff(likelihood), likelihood[:, -1]
        self.weight = counts.size * min(1, _MOST_EVIDENCE / counts.problems)
        self.slope, self.log_chance = _STEEPER * line.slope, math.log(prior.chance)
        edge, cell = np.arange(len(edges) - 2)[:, None], np.arange(len(edges) - 3)
        self.sums = np.column_stack([np.ones(len(edge)), _STEP * ((cell < edge).astype(float) - (cell < anchor))])
        self.depth = _STEP * (edge[:, 0] - anchor)
        kernel = prior.shift**2 + prior.bend**2 * np.exp(-_STEP * np.abs(cell[:, None] - cell) / prior.memory)
        self.root = np.pad(np.linalg.cholesky(kernel), (1, 0))
        self.root[0, 0] = _LEVEL_SPREAD
        self.solved = (counts.size[counts.correct > 0].sum() + 0.5) / (counts.problems + 1)

    def propose(self, draws: int, random: np.random.Generator) -> tuple[Floats, Floats]:
        """Draws of the share of easier problems, and their log weights."""
        mode, sharpness, axes = self._mode()
        normal = random.standard_normal((draws, len(mode)))
        spread = (axes / np.sqrt(sharpness)) @ axes.T  # unlike the axes, the same in every linear algebra library
        easier, log_density = self._density(mode + normal @ spread, self._breaks(draws, random))
        return easier, log_density + (np.square(normal).sum(axis=1) - np.log(sharpness).sum()) / 2 + self.log_chance

    def _breaks(self, draws: int, random: np.random.Generator) -> Floats:
        """Jumps in the log slope. They are drawn from their prior, so only the likelihood weighs them."""
        start, jump = random.uniform(*_BREAK_SPAN, (draws, 1)), random.normal(0, _BREAK_SIZE, (draws, 1))
        return np.asarray((self.depth > start) * jump * (random.random((draws, 1)) < _BREAK_CHANCE))

    def _curve(self, points: Floats, breaks: Floats | float = 0.0) -> tuple[Floats, Floats]:
        """The level followed by the slopes, and exp(-u) at each edge."""
        raw = points @ self.root.T
        terms = self.slope * np.exp(np.minimum(raw + breaks, 6))
        terms[..., 0] = raw[..., 0]
        return terms, np.exp(-np.clip(terms @ self.sums.T, -6, 40))

    def _density(self, points: Floats, breaks: Floats | float = 0.0) -> tuple[Floats, Floats]:
        easier = np.exp(-self._curve(points, breaks)[1])
        fit = np.log(np.maximum(easier @ self.gain.T + self.floor, 1e-300)) @ self.weight
        return easier, fit - np.square(points).sum(axis=1) / 2

    def _mode(self) -> tuple[Floats, Floats, Floats]:
        """By Newton's method. With it come the curvatures there, and their axes."""
        point = np.zeros(len(self.root))
        point[0] = -math.log(-math.log(self.solved)) / _LEVEL_SPREAD
        for _ in range(_MOST_STEPS):
            gradient, curvature = self._derivatives(point)
            sharpness, axes = np.linalg.eigh(curvature)
            sharpness = 1 + np.maximum(sharpness, 0)  # never flatter than the prior
            step = axes @ (gradient @ axes / sharpness)
            step *= min(1, _LONGEST_STEP / (math.sqrt(step @ step) or 1))
            trials = point + _STRIDES[:, None] * step
            best = int(self._density(trials)[1].argmax())
            point = trials[best]
            if _STRIDES[best] * (gradient @ step) < 0.01:
                break
        return point, sharpness, axes

    def _derivatives(self, point: Floats) -> tuple[Floats, Floats]:
        """The gradient of the log posterior, and the curvature of the negative log likelihood."""
        terms, hazard = self._curve(point)
        easier = np.exp(-hazard)
        chance = np.maximum(self.gain @ easier + self.floor, 1e-13)
        moves = self.sums * np.append(1, terms[1:])
        pull = (self.weight / chance) @ self.gain * easier * hazard
        gradient, scores = pull @ moves, (self.gain * easier * hazard) @ moves / chance[:, None]
        curvature = (scores.T * self.weight) @ scores - (moves.T * pull * (hazard - 1)) @ moves
        curvature -= np.diag(np.append(0, gradient[1:]))
        return gradient @ self.root - point, self.root.T @ curvature @ self.root
