"""One law for several groups of runs. Draws are paired across groups, so what they have in common cancels."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from scaleplan.arrays import Floats, Ints
from scaleplan.errors import InputError, unknown
from scaleplan.fitting.coordinates import Coordinates
from scaleplan.fitting.fit import Fit
from scaleplan.fitting.methods import MISFITS, Recipe, fit_sample
from scaleplan.fitting.optimum import global_optimum
from scaleplan.fitting.refits import fit_and_refit
from scaleplan.fitting.sample import Sample
from scaleplan.fitting.surfaces import Posterior, Surfaces
from scaleplan.laws.law import Law


def fit_groups(
    base: Fit, laws: Sequence[Law], samples: Sequence[Sample], recipe: Recipe, share: Sequence[str]
) -> list[Posterior]:
    """`base` is a fit of one of the groups, and `laws` are its law with each group's settings.

    By default each group is a recalibration of it: the groups have a similar shape unless their runs say otherwise.
    The classical methods fit the groups apart, but for the coefficients in `share`.
    """
    if share:
        return _jointly(laws, samples, recipe, share)
    each = Recipe(prior=base, draws=recipe.draws) if recipe.method == "bayes" else recipe
    return [
        fit_sample(sample, law, replace(each, seed=recipe.seed + 1 + index))
        for index, (law, sample) in enumerate(zip(laws, samples, strict=True))
    ]


def _jointly(laws: Sequence[Law], samples: Sequence[Sample], recipe: Recipe, share: Sequence[str]) -> list[Posterior]:
    law = laws[0]
    for name in share:
        if name not in law.names:
            raise unknown(f"coefficient of the {law.name} law named", name, law.names)
    common = np.array([name in share or name in law.pins for name in law.names])
    if common.all():
        raise InputError("With every coefficient shared, the groups cannot differ. Share fewer.")
    # columns[group, parameter] is where the joint law keeps that coefficient.
    columns = np.where(common, 0, np.arange(len(samples))[:, None]) * len(common) + np.arange(len(common))
    kept, columns = np.unique(columns, return_inverse=True)
    joint, sample = _joint_law(law, kept % len(common), columns), _stacked(samples)
    if len(sample) <= len(joint.free):
        raise InputError(f"{len(sample)} runs are too few for {len(joint.free)} coefficients. Share more, or add runs.")

    misfit, plain = MISFITS[recipe.method], Coordinates(law)
    pooled = replace(sample, points={name: sample.points[name] for name in law.inputs})
    guides = [pooled, *(part for part in samples if len(part) > len(law.free))]
    optima = np.concatenate([plain.decode(global_optimum(plain, guide, misfit).point) for guide in guides])
    starts = Coordinates(joint).encode(optima[:, kept % len(common)])
    found = fit_and_refit(joint, sample, misfit, draws=recipe.draws, seed=recipe.seed, starts=starts)
    return [
        found._replace(
            centre=Surfaces(each, found.centre.coefficients[:, own]),
            draws=found.draws and Surfaces(each, found.draws.coefficients[:, own]),
        )
        for each, own in zip(laws, columns, strict=True)
    ]


def _joint_law(law: Law, originals: Ints, columns: Ints) -> Law:
    """A law with one more input, the group's number from one, which picks each row's coefficients."""
    count = len(law.inputs)

    def picked(group: Floats, coefficients: Sequence[Floats]) -> tuple[Ints, list[Floats]]:
        index = np.rint(group).astype(np.int64) - 1
        return index, [np.choose(index, [coefficients[at] for at in own]) for own in columns.T]

    def function(*values: Floats) -> Floats:
        return np.asarray(law.function(*values[:count], *picked(values[count], values[count + 1 :])[1]))

    def gradient(*values: Floats) -> tuple[Floats, list[Floats]]:
        assert law.gradient
        index, coefficients = picked(np.exp(values[count]), values[count + 1 :])
        loss, derivatives = law.gradient(*values[:count], *coefficients)
        return loss, [derivatives[old] * (columns[index, old] == new) for new, old in enumerate(originals)]

    parameters = tuple(
        law.parameters[old]
        if law.names[old] in law.pins
        else replace(law.parameters[old], name=f"{law.names[old]} {new}")
        for new, old in enumerate(originals)
    )
    inputs = (*law.inputs, "group number")
    return Law(law.name, law.formula, inputs, parameters, function, gradient if law.gradient else None, pins=law.pins)


def _stacked(samples: Sequence[Sample]) -> Sample:
    points = {name: np.concatenate([sample.points[name] for sample in samples]) for name in samples[0].points}
    groups = np.repeat(np.arange(len(samples)), [len(sample) for sample in samples])
    loss, rows, runs = (
        np.concatenate([getattr(sample, name) for sample in samples]) for name in ("loss", "rows", "runs")
    )
    return Sample({**points, "group number": (groups + 1).astype(np.float64)}, loss, rows, runs * len(samples) + groups)
