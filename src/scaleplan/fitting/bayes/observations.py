"""The rows as the method sees them: pooled if there are very many, and grouped by size and by training run."""

from dataclasses import dataclass

import numpy as np

from scaleplan.arrays import Floats, Ints, Points
from scaleplan.fitting.sample import Sample, size_groups

_MOST_ROWS = 1500
_MOST_GROUPS = 64
_SIZE_WIDTH = 0.1  # sizes within 10% of each other are one size


@dataclass(frozen=True, eq=False)
class Observations:
    points: Points
    log_loss: Floats
    counts: Floats
    """How many independent runs each row averages."""
    sizes: Floats
    """(row, size): one where the row is of that model size."""
    runs: Floats
    """(row, run), for the training runs that have several rows."""
    pooled_into: Ints
    """For each row of the sample, its row here."""

    def __len__(self) -> int:
        return len(self.log_loss)


def observe(sample: Sample) -> Observations:
    several = np.bincount(sample.runs)[sample.runs] > 1
    # Among very many runs the shared errors average out, and the offsets of the sizes stand in for them.
    runs = np.where(several & (len(set(sample.runs[several].tolist())) <= _MOST_GROUPS), sample.runs, -1)
    points, log_loss = sample.points, np.log(sample.loss)
    cells, counts = np.arange(len(sample)), np.ones(len(sample))
    if len(sample) > _MOST_ROWS:
        cells = _cells(sample.scales, runs)
        members = np.bincount(cells)
        means = [np.bincount(cells, scale) / members for scale in sample.scales]
        points = {
            name: np.exp(mean) if values.min() > 0 else mean
            for (name, values), mean in zip(points.items(), means, strict=True)
        }
        log_loss, runs = np.bincount(cells, log_loss) / members, np.bincount(cells, runs) / members
        visits = np.unique(cells * sample.run_count + sample.runs, return_counts=True)[0]
        counts = np.bincount(visits // sample.run_count).astype(np.float64)
    return Observations(
        points, log_loss, counts, _size_groups(points), _indicators(runs)[:, int(runs.min() < 0) :], cells
    )


def _cells(scales: Floats, runs: Ints) -> Ints:
    """Neighbouring rows pooled on the finest grid that leaves few enough. A law is nearly flat across one cell."""
    width, offsets = 0.04, scales - scales.min(axis=1, keepdims=True)
    while True:
        key = runs + 1
        for offset in offsets:
            steps = (offset / width).astype(np.int64)
            key = np.unique(key * (steps.max() + 1) + steps, return_inverse=True)[1]
        excess = (key.max() + 1) / _MOST_ROWS
        if excess <= 1:
            return key
        width *= max(1.2, excess ** (1 / len(scales)))


def _size_groups(points: Points) -> Floats:
    size = points.get("active_params", points.get("params"))
    if size is None:
        return np.zeros((len(next(iter(points.values()))), 0))
    log_size = np.log(size)
    return _indicators(size_groups(log_size, max(_SIZE_WIDTH, np.ptp(log_size) / _MOST_GROUPS)))


def _indicators(labels: Ints) -> Floats:
    codes = np.unique(labels, return_inverse=True)[1]
    return np.asarray((codes[:, None] == np.arange(codes.max() + 1)).astype(np.float64))
