"""`simulate`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from scaleplan.api.sources import as_fit, read_runs
from scaleplan.experiments.simulation import simulated_columns
from scaleplan.quantities import Quantity

if TYPE_CHECKING:
    from scaleplan.runs.table import Runs

Values = Quantity | Sequence[Quantity]


def simulate(
    source: Any = None,
    *,
    params: Values | None = None,
    tokens: Values | None = None,
    tokens_per_param: Values | None = None,
    flops: Values | None = None,
    at: Mapping[str, Values] | None = None,
    noise: float = 0.005,
    repeats: int = 1,
    seed: int = 0,
    coefficients: Mapping[str, Quantity] | None = None,
    **fitting: Any,
) -> "Runs":
    """Simulated runs from a stated law, one for every combination of the values given.

    Args:
        source: The law, in any form that `plan` takes. `coefficients` stands in for it.
        params: Model sizes; by default seven from 20M to 1.28B.
        tokens: Token counts. Or give `tokens_per_param` (by default 5 to 80), or `flops` for IsoFLOP profiles.
        at: Values of any further inputs of the law.
        noise: The standard deviation of log loss between runs.
        repeats: How many seeds each run has.
    """
    axes = {"params": params, "tokens": tokens, "tokens_per_param": tokens_per_param, "flops": flops, **(at or {})}
    fit = as_fit(source, coefficients, fitting)
    given = {name: values for name, values in axes.items() if values is not None}
    columns = simulated_columns(fit, given, noise=noise, repeats=repeats, seed=seed)
    runs = read_runs(columns, all_rows=True, inputs=list(at or ()))
    return replace(runs, source=f"runs simulated from {fit.source}", param_count=fit.param_count)
