"""Starting points for any law, from the runs alone."""

import numpy as np

from scaleplan.arrays import Floats
from scaleplan.fitting.coordinates import Coordinates
from scaleplan.fitting.sample import Sample
from scaleplan.laws.law import Law
from scaleplan.laws.traits import Traits

_BLIND_CANDIDATES = 8192
_BLIND_STARTS = 96


def starting_points(coordinates: Coordinates, sample: Sample) -> Floats:
    """The same for every seed, so that the optimum never depends on it."""
    law, random = coordinates.law, np.random.default_rng(0)
    starts = []
    if law.traits:
        starts.append(coordinates.encode(_from_traits(law, law.traits, sample, random)))
    if law.pins or not law.traits:
        starts.append(_blind(coordinates, sample.thinned(24), random))
    return np.concatenate(starts)


def _from_traits(law: Law, traits: Traits, sample: Sample, random: np.random.Generator) -> Floats:
    """Curves of many shapes that all pass through the reference run."""
    count = traits.starts
    ladder = np.linspace(-1, 1, count)
    shapes = {trait.name: trait.usual + trait.spread * random.permutation(ladder) for trait in traits.members}
    with np.errstate(all="ignore"):
        coefficients = traits.to_coefficients({**shapes, "level": np.zeros(count)}, sample.reference)
    return np.column_stack([coefficients[name] for name in law.names])


def _blind(coordinates: Coordinates, sample: Sample, random: np.random.Generator) -> Floats:
    """The best of many guesses: those near the runs at which every parameter has an effect.

    A term that has vanished has no slope to bring it back, and is what traps a fit in a local optimum.
    """
    candidates = _candidates(coordinates, sample, random)
    with np.errstate(all="ignore"):
        loss, derivatives = coordinates.linearise(coordinates.prepare(sample.points), candidates)
        misfit = np.abs(np.log(loss / sample.loss)).mean(axis=1)
        effects = np.stack([np.abs(derivative / loss).max(axis=1) for derivative in derivatives], axis=1)
        effects *= np.where(coordinates.is_scale, 1.0, np.abs(candidates))
        score = misfit + 0.5 * np.maximum(np.log(0.03 / (effects + 1e-12)), 0).sum(axis=1)
    return candidates[np.argsort(np.nan_to_num(score, nan=np.inf))[:_BLIND_STARTS]]


def _candidates(coordinates: Coordinates, sample: Sample, random: np.random.Generator) -> Floats:
    shape = (_BLIND_CANDIDATES, len(coordinates.free))
    low, high = coordinates.low, coordinates.high
    # A scale is about the loss times some power of an input. Others are about one, about the loss, or anything.
    log_span = max(
        float(np.abs(np.log(np.abs(values) + 1e-30)).clip(max=70).max()) for values in sample.points.values()
    )
    scales = sample.reference.loss + (log_span + 3) * random.laplace(0.25, 0.3, shape)
    units = random.choice([1.0, np.exp(sample.reference.loss), 30.0], shape, p=[0.5, 0.35, 0.15])
    signs = np.where(low >= 0, 1, np.where(high <= 0, -1, random.choice([-1, 1], shape)))
    guesses = np.where(coordinates.is_scale, scales, signs * units * np.exp(random.normal(-1.0, 0.8, shape)))
    near_low, near_high = np.maximum(low, np.minimum(high, 0) - 1e3), np.minimum(high, np.maximum(low, 0) + 1e3)
    anywhere = random.uniform(near_low, near_high, shape)
    return np.where((guesses < low) | (guesses > high) | (random.random(shape) < 0.1), anywhere, guesses)
