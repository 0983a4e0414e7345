"""`sampling`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from scaleplan.errors import unknown
from scaleplan.forecasts.sampling.names import looks_like_outcomes
from scaleplan.forecasts.sampling.question import OPTIONS, ask
from scaleplan.forecasts.sampling.sampling import Sampling, answer
from scaleplan.quantities import Quantity
from scaleplan.runs.options import Options

__all__ = ["OPTIONS", "looks_like_outcomes", "sampling"]

EXAMPLE = "example:simulated"
_EXAMPLE_PATH = Path(__file__).parent.parent / "examples" / "outcomes" / "simulated.csv"
_READING = ("column", "where", "assume", "by", "mix", "decimal", "sheet")


def sampling(
    outcomes: Any,
    *,
    k: Quantity | None = None,
    level: float | None = None,
    draws: int | None = None,
    seed: int | None = None,
    **options: Any,
) -> Sampling:
    """pass@k for each model: measured up to the samples taken, and forecast beyond. docs/sampling.md has the rest.

    Args:
        outcomes: A table of counts for each problem or of single samples, in any form that `read_runs` takes;
            `example:simulated`; or a list of tables, among which may be those of strategies.
        k: The samples for each problem. By default, as many as were taken.
        level: The level of the intervals, 0.9 unless given.
        draws: How many draws an interval rests on.
        seed: The same table and seed give the same result.
        options: `method` of the forecast, `line` or `bayes`;
            `true_positive` and `false_positive` for a verifier; `spread` to share samples over the problems;
            `train_tokens`, `requests`, `total_compute`, `input_tokens` and `output_tokens` to weigh size against
            samples; `flops` to compare strategies; and `column`, `where`, `assume`, `by`, `mix`, `decimal` and
            `sheet` to read the table.
    """
    reading = Options().updated({name: options.pop(name, None) for name in _READING})
    question = ask({**options, "k": k}, level, draws, seed)
    source = [_shipped(part) for part in outcomes] if isinstance(outcomes, list | tuple) else _shipped(outcomes)
    result = answer(source, question, reading)
    return replace(result, source=result.source.replace(str(_EXAMPLE_PATH), EXAMPLE))


def _shipped(source: Any) -> Any:
    if not isinstance(source, str) or not source.startswith("example:"):
        return source
    if source != EXAMPLE:
        raise unknown("example of outcomes", source, [EXAMPLE])
    return _EXAMPLE_PATH
