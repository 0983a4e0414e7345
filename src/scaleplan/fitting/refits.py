"""The classical methods: the best fit of the law alone, and bootstrap refits of it."""

import os
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from scaleplan.arrays import Bools, Floats
from scaleplan.finding import Finding
from scaleplan.fitting.coordinates import Coordinates
from scaleplan.fitting.optimum import global_optimum, regression_on
from scaleplan.fitting.regression import Misfit, Regression
from scaleplan.fitting.sample import Sample
from scaleplan.fitting.solver import Solution, minimise
from scaleplan.fitting.surfaces import Posterior, Surfaces
from scaleplan.laws.law import Law
from scaleplan.progress import tracked

_CELLS_PER_CHUNK = 160_000  # problems x rows: large enough to hide Python's overhead, small enough to stay in cache
_MOST_THREADS = 8
_ROWS_PER_COEFFICIENT = 4  # with fewer, many resamples hold too few distinct rows to fix the law


def fit_and_refit(
    law: Law, sample: Sample, misfit: Misfit, *, draws: int, seed: int, starts: Floats | None = None
) -> Posterior:
    coordinates = Coordinates(law)
    best = global_optimum(coordinates, sample, misfit, starts)
    centre = Surfaces(law, coordinates.decode(best.point))
    posterior = Posterior(centre, None, None, misfit.objective(float(best.cost[0])), bool(best.converged[0]))
    if not draws:
        return posterior

    whole, fitted = regression_on(coordinates, sample, misfit), centre.log_loss(sample.points)[0]
    spare = len(sample) - len(coordinates.free)
    residuals = (np.log(sample.loss) - fitted) * np.sqrt(len(sample) / spare)
    few_rows = len(sample) < _ROWS_PER_COEFFICIENT * len(coordinates.free) or sample.run_count < 3

    def refit(count: int, random: np.random.Generator) -> tuple[Solution, Floats]:
        if few_rows:
            scatter = np.sqrt(np.mean(residuals**2) * spare / random.chisquare(spare, count))
            log_loss = fitted + scatter[:, None] * random.standard_normal((count, len(sample)))
            problem = replace(whole, observed=misfit.scaled(np.exp(log_loss)))
            noise = scatter * random.standard_normal(count)
        else:
            problem, noise = _resampled(whole, sample, count, random), random.choice(residuals, count)
        warm, box = np.repeat(best.point, count, axis=0), (coordinates.low, coordinates.high)
        # A standard error moves the cost by about 1/rows of itself, so this stops within a few hundredths of one.
        return minimise(problem, warm, *box, tolerance=5e-4 / len(sample), damping=1e-12, caution=0.3), noise

    solutions, noises = zip(*_in_chunks(refit, draws, len(sample), seed), strict=True)
    points, _, converged = (np.concatenate(part) for part in zip(*solutions, strict=True))
    return posterior._replace(
        draws=Surfaces(law, coordinates.decode(points)),
        noise=np.concatenate(noises),
        findings=_unsettled(float(1 - converged.mean())),
    )


def leave_out(centre: Surfaces, sample: Sample, keeps: Bools, misfit: Misfit) -> list[Surfaces]:
    """The refit of each fold, where a row of `keeps` says which rows a fold has."""
    coordinates = Coordinates(centre.law)
    whole, box = regression_on(coordinates, sample, misfit), (coordinates.low, coordinates.high)
    refits = []
    for folds in np.array_split(keeps, min(len(keeps), -(-keeps.size // _CELLS_PER_CHUNK))):
        warm = np.repeat(coordinates.encode(centre.coefficients), len(folds), axis=0)
        found = minimise(replace(whole, weights=folds.astype(np.float64)), warm, *box, tolerance=1e-9, damping=1e-12)
        refits += [Surfaces(centre.law, coefficients[None]) for coefficients in coordinates.decode(found.point)]
    return refits


def _resampled(whole: Regression, sample: Sample, count: int, random: np.random.Generator) -> Regression:
    """Resamples of whole training runs. Each keeps only the rows that it drew, which saves a third of the work."""
    runs = sample.run_count
    picks = random.integers(runs, size=(count, runs)) + runs * np.arange(count)[:, None]
    weights = np.bincount(picks.ravel(), minlength=count * runs).reshape(count, runs)[:, sample.runs]
    rows = np.argsort(weights == 0, axis=1, kind="stable")[:, : np.count_nonzero(weights, axis=1).max()]
    return replace(
        whole,
        inputs=whole.inputs[:, 0].take(rows, axis=1),
        observed=whole.observed[0].take(rows),
        weights=np.take_along_axis(weights, rows, axis=1).astype(np.float64),
    )


def _in_chunks(
    refit: Callable[[int, np.random.Generator], tuple[Solution, Floats]], draws: int, rows: int, seed: int
) -> Iterator[tuple[Solution, Floats]]:
    """Each chunk has its own stream of random numbers, so the number of threads changes no result."""
    from concurrent.futures import ThreadPoolExecutor

    chunks = min(draws, -(-draws * rows // _CELLS_PER_CHUNK))
    counts = np.diff(np.linspace(0, draws, chunks + 1).round().astype(int)).tolist()
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS))
    try:
        yield from tracked(pool.map(refit, counts, np.random.default_rng(seed).spawn(chunks)), chunks, "Refitting")
    finally:
        pool.shutdown(cancel_futures=True)


def _unsettled(share: float) -> tuple[Finding, ...]:
    if share <= 0.05:
        return ()
    message = (
        f"{share:.0%} of the refits did not converge, so the intervals may be too narrow. The runs leave some "
        "coefficient free to drift: pin it, or use a law with fewer."
    )
    return (Finding("refits-not-converged", message),)
