"""The numbers that a law is fitted to."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from scaleplan.arrays import Bools, Floats, Ints, Points
from scaleplan.laws.traits import Reference


@dataclass(frozen=True, eq=False)
class Sample:
    """One entry per row: the law's inputs, the loss, the row's number in its source, and the training run it is of."""

    points: Points
    loss: Floats
    rows: Ints
    run_ids: Ints

    def __len__(self) -> int:
        return len(self.loss)

    def take(self, keep: Bools | Ints) -> "Sample":
        points = {name: values[keep] for name, values in self.points.items()}
        return Sample(points, self.loss[keep], self.rows[keep], self.run_ids[keep])

    def joined(self, more: "Sample") -> "Sample":
        """With the rows of further runs."""
        points = {name: np.append(values, more.points[name]) for name, values in self.points.items()}
        runs = np.append(self.runs, self.run_count + more.runs)
        return Sample(points, np.append(self.loss, more.loss), np.append(self.rows, more.rows), runs)

    def thinned(self, most: int) -> "Sample":
        """At most `most` rows, spread evenly from the best loss to the worst."""
        if len(self) <= most:
            return self
        return self.take(np.argsort(self.loss, kind="stable")[np.linspace(0, len(self) - 1, most).astype(np.int64)])

    @cached_property
    def runs(self) -> Ints:
        """For each row, its training run, numbered from zero without gaps."""
        return np.unique(self.run_ids, return_inverse=True)[1]

    @property
    def run_count(self) -> int:
        return int(self.runs.max()) + 1

    @cached_property
    def scales(self) -> Floats:
        """The inputs as (input, row), by their logarithms where they are positive throughout."""
        return np.stack([np.log(values) if values.min() > 0 else values for values in self.points.values()])

    def distinct_points(self, at_most: int) -> int:
        """How many different inputs the rows have, counted no further than `at_most`."""
        left = self.scales
        for count in range(at_most):
            if not left.size:
                return count
            left = left[:, (left != left[:, :1]).any(axis=0)]
        return at_most

    @cached_property
    def best_fifth(self) -> Ints:
        """The rows with the lowest losses: where an extrapolation sets out from."""
        return np.argsort(self.loss, kind="stable")[: max(1, len(self) // 5)]

    @cached_property
    def reference(self) -> Reference:
        best = self.best_fifth
        return Reference(tuple(self.scales[:, best].mean(axis=1).tolist()), float(np.log(self.loss[best]).mean()))


def size_groups(log_size: Floats, width: float) -> Ints:
    """For each row, its size, numbered upwards. A size takes in all that lie within `width` above its smallest."""
    starts = [-np.inf]
    for value in np.sort(log_size).tolist():
        if value > starts[-1] + width:
            starts.append(value)
    return np.searchsorted(starts, log_size, side="right") - 2
