"""`hparams`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from scaleplan.api.sources import name_after, only, read_runs
from scaleplan.costs.options import amount, parse_options, require
from scaleplan.errors import InputError, unknown
from scaleplan.estimate import DEFAULT_LEVEL, check_draws, check_level, check_seed
from scaleplan.forecasts.hparams.advice import Drawing
from scaleplan.forecasts.hparams.batches import measure_table
from scaleplan.forecasts.hparams.critical import Measure, from_norms, from_steps
from scaleplan.forecasts.hparams.hparams import DRAWS, OPTIONS, Hparams, of_preset, of_sweep, with_critical, with_mup
from scaleplan.quantities import Quantity
from scaleplan.runs.options import Options

_NEEDS = {"width": ["base_width"], "base_width": ["width"], "base_lr": ["width"], "target_loss": ["batches"]}
_CLASHES = [("steps", "squared_norms"), ("steps", "batches"), ("squared_norms", "batches")]


def hparams(
    source: Any = None,
    *,
    params: Quantity | None = None,
    tokens: Quantity | None = None,
    batches: Any = None,
    target_loss: Quantity | None = None,
    level: float | None = None,
    draws: int | None = None,
    seed: int | None = None,
    leave_out: Sequence[int] | None = None,
    **options: Any,
) -> Hparams:
    """The learning rate and batch size for a run, the critical batch size, and muP's rules for a wider model.

        hparams("sweep.csv", params="1B", tokens="100B")
        hparams(steps={"256K": 9000, "1M": 3000, "4M": 1500})
        hparams(base_width=256, width=4096, base_lr=0.01)

    Args:
        source: A sweep in any form that `read_runs` takes, `Runs`, or `preset:steplaw` or `preset:deepseek`.
        params: The run's size, and `tokens` its length. By default, those of the sweep's largest run.
        batches: A table of batch sizes with steps to one loss, training curves or gradient norms.
        target_loss: The loss at which the curves in `batches` are compared.
        leave_out: Rows of the sweep not to use.
        options: Those that docs/hparams.md lists, and keywords of `read_runs`.
    """
    if strange := options.keys() - {*OPTIONS, *Options._fields}:
        raise unknown("option of hparams named", min(strange), [*OPTIONS, *Options._fields])
    reading = {name: value for name in Options._fields if (value := options.pop(name, None)) is not None}
    asked = parse_options(OPTIONS, {"params": params, "tokens": tokens, **options}, "option of hparams named")
    asked |= {} if batches is None else {"batches": batches}
    asked |= {} if target_loss is None else {"target_loss": amount(target_loss, "target_loss")}
    require(asked, _NEEDS, _CLASHES)
    drawing, source = _drawing(level, draws, seed), only(source)
    rows = [] if leave_out is None else list(leave_out)
    swept = source is not None and not name_after(source, "preset")
    if idle := [] if swept else [*reading] * (batches is None) + ["leave_out"] * bool(rows):
        raise InputError(f"Only a table can use {', '.join(idle)}, and none was given.")
    if "within" in asked and not swept:
        raise InputError("Only a sweep shows what a wrong setting costs, so only a sweep can use within.")
    # Filters and mappings name the sweep's columns, which the other table need not have.
    shared = {name: value for name, value in reading.items() if not swept or name in ("assume", "decimal")}
    measure = _measure(asked, shared, drawing)
    about_a_run = asked.keys() & {"params", "tokens", "compute"}
    if swept:
        result = of_sweep(read_runs(source, **reading), rows, asked, drawing)
    elif source is not None:
        result = of_preset(name_after(source, "preset"), asked, drawing.level)
    elif (measure or ("width" in asked and "batch_size" not in asked)) and not about_a_run:
        result = Hparams(drawing.level)
    else:
        raise InputError("Give a source of settings: a sweep, example:sweep, preset:steplaw or preset:deepseek.")
    result = with_critical(result, measure, asked.get("batch_size"), drawing)
    return with_mup(result, asked) if "width" in asked else result


def _drawing(level: float | None, draws: int | None, seed: int | None) -> Drawing:
    level = check_level(DEFAULT_LEVEL if level is None else level)
    return Drawing(level, check_draws(DRAWS if draws is None else draws, 100, 100_000), check_seed(seed or 0))


def _measure(asked: dict[str, Any], reading: dict[str, Any], drawing: Drawing) -> Measure | None:
    if "batches" in asked:
        return measure_table(asked["batches"], reading, asked.get("target_loss"), drawing)
    if not (typed := asked.get("steps") or asked.get("squared_norms")):
        return None
    batch, figures = np.array(list(typed.items())).T
    return from_steps(batch, batch * figures, drawing) if "steps" in asked else from_norms(batch, figures, drawing)
