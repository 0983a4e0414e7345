"""Several runs of one size and token count: a sweep of settings, or seeds."""

import numpy as np

from scaleplan.runs import grouping
from scaleplan.runs.audit.divergence import FAR_ABOVE
from scaleplan.runs.audit.review import SWEPT, Review
from scaleplan.runs.places import counted


def keep_tuned(review: Review) -> None:
    """Keep the setting with the lowest mean loss, with all its seeds."""
    swept = [name for name in SWEPT if name in review.sheet and name not in review.inputs]
    if not swept or not review.crowded.any():
        return
    tried = np.flatnonzero(review.crowded)
    values = {name: peak_of(review, name)[tried] for name in swept}
    stated = np.logical_or.reduce([np.isfinite(setting) for setting in values.values()])
    usable = review.kept[tried] & stated
    cells = grouping.labels(review.keys(review.cells, *review.mixed, at=tried))
    settings = grouping.labels(grouping.keys([cells, *values.values()], len(tried)))
    totals = np.bincount(settings, np.where(usable, review.loss[tried], 0))[settings]
    mean = totals / np.maximum(grouping.count(settings, usable), 1)
    best = grouping.least(cells, mean, usable)

    def rows(among: np.ndarray) -> np.ndarray:
        mask = np.zeros_like(review.kept)
        mask[tried[among]] = True
        return mask

    beaten = usable & (mean > best)
    far = beaten & (review.loss[tried] > FAR_ABOVE * best)
    review.leave_out(rows(far), "diverged", "diverged at a setting where others of the same size did not.", "note")
    sweeps = counted(grouping.count_distinct(cells[beaten]), "sweep")
    reason = f"another learning rate or batch size did better. The law is fitted to the tuned runs of {sweeps}."
    review.leave_out(rows(beaten), "untuned", reason, "note")
    if "lr" in values:
        rate = values["lr"]
        low, high = (bound(cells, rate, np.isfinite(rate)) for bound in (grouping.least, grouping.most))
        winners = usable & ~beaten & (high > 1.1 * low)
        for edge, name, further in ((rate < 1.05 * low, "lowest", "lower"), (1.05 * rate > high, "highest", "higher")):
            message = f"The best learning rate is the {name} one tried in {{rows}}, so the loss may be too high."
            review.report(rows(winners & edge), "lr-edge", f"{message} Try a {further} rate.", "warning")


def name_seeds(review: Review) -> None:
    if "seed" not in review.sheet or not len(finals := np.flatnonzero(review.finals & review.crowded)):
        return
    cells = grouping.labels(review.keys(review.cells, *review.mixed, at=finals))
    seeds = grouping.labels(grouping.keys([cells, review.sheet["seed"].gather(finals)], len(finals)))
    # Runs that share a seed differ in something else, which is not noise.
    alone = np.bincount(seeds)[seeds] == 1
    repeated = (grouping.count(cells, alone) > 1) & (grouping.count(cells, ~alone) == 0)
    if not repeated.any():
        return
    cells, log_loss = grouping.labels(cells[repeated]), np.log(review.loss[finals[repeated]])
    deviations = log_loss - (np.bincount(cells, log_loss) / np.bincount(cells))[cells]
    noise = np.sqrt(deviations @ deviations / (len(cells) - cells.max() - 1))
    message = f"Kept {{rows}}: seeds of {counted(cells.max() + 1, 'setting')}, whose losses vary by {noise:.2%}."
    review.sheet = review.sheet.report("seeds", message, finals[repeated])


def peak_of(review: Review, name: str) -> np.ndarray:
    """A log gives a setting step by step."""
    values = review.numbers(name)
    if not review.logged.any():
        return values
    peak = grouping.most(review.runs, values, np.isfinite(values))
    return np.where(review.logged & (peak > 0), peak, values)
