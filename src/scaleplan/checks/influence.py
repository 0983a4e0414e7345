"""The runs that move the plan most, found by leaving each out."""

from dataclasses import dataclass

import numpy as np

from scaleplan.arrays import Floats, Ints
from scaleplan.checks.optima import best_run, wasted, with_centre
from scaleplan.checks.rivals import Rival
from scaleplan.fitting.fit import Fit
from scaleplan.fitting.methods import MISFITS
from scaleplan.fitting.refits import leave_out
from scaleplan.fitting.sample import Sample
from scaleplan.progress import tracked

_MOST_REFITS = 24
_MOST_BATCHED = 300
_REPORTED = 5


@dataclass(frozen=True)
class Influence:
    """What leaving one run out does. Changes are relative: 0.01 is one percent up."""

    rows: tuple[int, ...]
    loss_change: float
    params_change: float | None
    waste: float | None
    """The share of the compute that the present plan would waste if this run were wrong."""


def influences(fit: Fit, sample: Sample, own: Rival, compute: float) -> list[Influence]:
    if sample is not fit.sample:
        fit = own.fit(fit, sample, draws=0)  # so that only the one run differs
    batched = own.recipe.method in MISFITS
    groups = sample.runs if sample.run_count > 2 else np.arange(len(sample))
    suspects = _suspects(fit, sample, groups, _MOST_BATCHED if batched else _MOST_REFITS)
    keeps = [keep for group in suspects if own.can_fit(sample.take(keep := groups != group))]
    if not keeps:
        return []
    if batched:
        refits = [
            with_centre(fit, centre)
            for centre in leave_out(fit.centre, sample, np.array(keeps), MISFITS[own.recipe.method])
        ]
    else:
        refits = [own.fit(fit, sample.take(keep), draws=0) for keep in tracked(keeps, len(keeps), "Leaving runs out")]

    present = np.array(best_run(fit, compute))
    moves = np.array([best_run(refit, compute) for refit in refits]) - present
    # A size 10% off wastes about as much as a loss 0.2% off misleads.
    order = np.argsort(-np.hypot(moves[:, 0], 0.02 * moves[:, 1]), kind="stable")[:_REPORTED]
    return [
        Influence(
            tuple(sample.rows[~keeps[index]].tolist()),
            float(np.expm1(moves[index, 0])),
            float(np.expm1(moves[index, 1])) if fit.law.splits_budget else None,
            wasted(refits[index], compute, float(np.exp(present[1]))) if fit.law.splits_budget else None,
        )
        for index in order
    ]


def _suspects(fit: Fit, sample: Sample, groups: Ints, most: int) -> Ints:
    """Every run of a small table. Of a large one: the best runs, and those that stand out among the better half."""
    count = int(groups.max()) + 1
    if count <= most:
        return np.arange(count)
    height = np.log(sample.loss / sample.loss.min())
    standing_out = np.abs(fit.centre.law_alone().residuals(sample)) / (
        height + np.sort(height)[len(height) // 10] + 1e-9
    )

    def first(score: Floats, how_many: int) -> list[int]:
        return list(dict.fromkeys(groups[np.argsort(score, kind="stable")].tolist()))[:how_many]

    return np.array(list(dict.fromkeys(first(height, most // 2) + first(-standing_out, most)))[:most])
