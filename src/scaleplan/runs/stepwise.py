"""What a training log states only once or in total, worked out for each of its rows."""

from dataclasses import replace

import polars as pl

from scaleplan.runs.sheet import Sheet

_FEWEST_RAMPED = 6  # fewer rows under one name may be finished runs
_OF_ONE_RUN = ("run", "run_id", "params", "seed", "planned_steps")


def spread_over_logs(sheet: Sheet) -> Sheet:
    """A log states a run's settings on some rows only, and the tokens of a step on another row than its loss."""
    if "step" not in sheet or not any(sheet[name].has_nulls() for name in sheet.origins if name != "loss"):
        return sheet
    run = [name for name in ("run", "run_id") if name in sheet]
    if not run and sheet["loss"].null_count() == 0:
        return sheet
    settings = ("params", "active_params", "experts", "context", "batch_size", "batch_sequences", "planned_steps")
    scopes = dict.fromkeys(settings, run) | {name: [*run, "step"] for name in ("tokens", "flops")}
    for name, scope in scopes.items():
        if name in sheet and sheet[name].has_nulls():
            only = pl.when(pl.col(name).min() == pl.col(name).max()).then(pl.col(name).max())
            named = pl.col(run[0]).is_not_null() if run else pl.lit(True)
            sheet = sheet.derive(name, pl.when(named).then(only.over(scope) if scope else only), name)
    return sheet


def counted_along_logs(sheet: Sheet) -> Sheet:
    """A log may repeat a run's total tokens on every row. Each step has seen only its share of them."""
    if "run" not in sheet or "step" not in sheet:
        return sheet
    for name in ("tokens", "flops"):
        if name not in sheet or (sample := sheet.table.head(10_000)).n_unique(["run", name]) == sample.n_unique(
            ["run", name, "step"]
        ):
            continue
        settings = (*_OF_ONE_RUN, "batch_size", "batch_sequences", "micro_batch", "accumulation", "devices", name)
        run, step = [column for column in settings if column in sheet], pl.col("step")
        is_total = pl.col("run").is_not_null() & (step.n_unique().over(run) > 2)
        if sheet.names_models and sheet.counts_steps:
            # A table of finished runs has these headers too. A log's steps are evenly spaced, and a sweep's are not.
            gaps = step.unique().sort().diff()
            is_total &= (gaps.max() < 1.2 * gaps.median()).over(run)
        last = pl.max_horizontal(step.max().over(run), *(["planned_steps"] if "planned_steps" in sheet else []))
        if sheet.table.select(is_total.any()).item():
            counted = sheet.with_columns(pl.when(is_total).then(pl.col(name) * step / last).otherwise(name).alias(name))
            formula = f"{sheet.origins[name]} x the share of steps done"
            sheet = replace(counted, origins={**sheet.origins, name: formula}, derived=sheet.derived | {name})
            message = f"{name} is the same at several steps of a run, so each step is given its share of that total."
            sheet = sheet.report("derived", f"{message} If each row is a finished run, add --all-rows.")
    return sheet


def along_ramps(sheet: Sheet) -> Sheet:
    """Where the batch grows as a run trains, its tokens are the sum over the stretches between its rows."""
    if "batch_size" not in sheet or sheet["batch_size"].min() == sheet["batch_size"].max():
        return sheet
    if "run" not in sheet or sheet.names_models:
        return sheet
    run, step, batch = [name for name in _OF_ONE_RUN if name in sheet], pl.col("step"), pl.col("batch_size")
    growth = batch.sort_by("step").diff()
    is_ramp = (growth >= 0).all() & (growth > 0).any() & (growth == 0).any() & step.is_unique().all()
    is_log = pl.col("run").is_not_null() & (pl.len().over(run) >= _FEWEST_RAMPED)
    ramped = sheet.table.select(is_log & is_ramp.over(run)).to_series()
    if not ramped.any():
        return sheet
    summed = ((step - step.shift(fill_value=0)) * batch).cum_sum().over(run, order_by="step")
    message = (
        "The batch grows in {rows}, so tokens are summed with each row's batch for the steps since the last row. "
        "That is too many where it grew in between: a column of tokens would be exact."
    )
    counted = sheet.with_columns(pl.when(ramped).then(summed).otherwise("tokens").alias("tokens"))
    return counted.report("batch-ramp", message, ramped.to_numpy(), "warning")
