"""Working out the standard columns that a source gives only indirectly."""

import polars as pl

from scaleplan.errors import InputError
from scaleplan.runs import headers
from scaleplan.runs.options import Options
from scaleplan.runs.places import option, quoted
from scaleplan.runs.sheet import Sheet
from scaleplan.runs.stepwise import along_ramps, counted_along_logs, spread_over_logs

# Nobody puts this many sequences in a batch, and few put fewer tokens.
SMALLEST_TOKEN_BATCH = 16_384
_EPOCHS = ("epochs", "numepochs", "nepochs")


def derive_columns(sheet: Sheet, options: Options) -> Sheet:
    sheet = _loss(sheet)
    sheet = spread_over_logs(sheet)
    sheet = _batch_size(sheet, options)
    sheet = sheet if options.all_rows else counted_along_logs(sheet)
    sheet = _tokens_from_steps(sheet, options)
    sheet = _params(sheet)
    return _unique_from_epochs(_third_of_three(sheet, options), options)


def _loss(sheet: Sheet) -> Sheet:
    header = sheet.origins.get("loss") or sheet.origins["perplexity"]
    if "loss" not in sheet:
        if (impossible := (sheet["perplexity"] <= 1).fill_null(False)).any():
            remedy = "Correct it, or rename the column if it holds a loss."
            raise sheet.refuse("perplexity", impossible.to_numpy(), "but a perplexity is above 1", remedy)
        sheet = sheet.derive("loss", pl.col("perplexity").log(), f"ln({header})")
    if headers.is_training_loss(header):
        message = f"The loss is {quoted(header)}, a training loss. A held-out loss is less noisy, if you have one."
        return sheet.report("training-loss", message)
    return sheet


def _batch_size(sheet: Sheet, options: Options) -> Sheet:
    """`batch_size` is in tokens. A batch whose sequences are of unknown length stays `batch_sequences`."""
    if "batch_size" in sheet:
        header = sheet.origins["batch_size"]
        in_tokens = "tok" in header.lower() or _counts_tokens(sheet, "batch_size")
        if in_tokens or "context" not in sheet or "batch_sequences" in sheet:
            return sheet
        return _product(sheet.rename("batch_size", "batch_sequences"), "batch_size", "batch_sequences", "context")
    if "batch_sequences" in sheet:
        header = sheet.header("batch_sequences")
        if "batch_sequences" not in options.column and _counts_tokens(sheet, "batch_sequences"):
            return sheet.rename("batch_sequences", "batch_size")
        if _may_be_a_part(sheet, options):
            if "tokens" in sheet or "step" not in sheet:
                return sheet
            raise InputError(
                f"{sheet.places}: there are several devices or accumulated steps, so {quoted(header)} may be the "
                f"whole batch or one device's part. Say which with {option('column', f'batch_sequences={header}')} "
                f"or {option('column', f'micro_batch={header}')}."
            )
        return _product(sheet, "batch_size", "batch_sequences", "context")
    accumulation = ["accumulation"] if "accumulation" in sheet else []
    return _product(sheet, "batch_size", "micro_batch", *accumulation, "devices", "context")


def _may_be_a_part(sheet: Sheet, options: Options) -> bool:
    """Trainers differ on whether a plain batch size is the whole batch or one device's part of it."""
    named_whole = {"global", "total", "effective", "sequences"}.intersection(
        headers.words(sheet.header("batch_sequences"))
    )
    if named_whole or "batch_sequences" in options.column or "batch_sequences" in sheet.derived:
        return False
    parts = pl.lit(1.0)
    for name in ("accumulation", "devices"):
        parts *= pl.col(name).fill_null(1) if name in sheet else 1
    doubtful = parts * pl.col("micro_batch") > pl.col("batch_sequences") if "micro_batch" in sheet else parts > 1
    return bool(sheet.table.select(doubtful.any()).item())


def _counts_tokens(sheet: Sheet, column: str) -> bool:
    batch = sheet[column]
    if "tokens" in sheet and "step" in sheet:
        ratio = (sheet["tokens"].head(1000) / sheet["step"].head(1000) / batch.head(1000)).drop_nans().median()
        if isinstance(ratio, float) and 0.9 < ratio < 1.1:
            return True
    return bool((batch >= SMALLEST_TOKEN_BATCH).all())


def _tokens_from_steps(sheet: Sheet, options: Options) -> Sheet:
    sheet = _product(sheet, "tokens", "step" if "step" in sheet else "planned_steps", "batch_size")
    from_steps = "tokens" in sheet.derived and sheet.origins["tokens"].startswith(f"{sheet.header('step')} x")
    if from_steps and not options.all_rows:
        sheet = along_ramps(sheet)
    # A table of finished runs may give only their budgets.
    return (
        sheet
        if any(name in sheet for name in ("tokens", "flops", "step"))
        else _product(sheet, "tokens", "planned_tokens")
    )


def _product(sheet: Sheet, name: str, *factors: str) -> Sheet:
    if not all(factor in sheet for factor in factors):
        return sheet
    product = pl.col(factors[0])
    for factor in factors[1:]:
        product *= pl.col(factor)
    origins = [factor if sheet.origins[factor] == "--assume" else sheet.origins[factor] for factor in factors]
    return sheet.derive(name, product, " x ".join(origins))


def _params(sheet: Sheet) -> Sheet:
    if "params" not in sheet and "active_params" in sheet:
        return sheet.rename("active_params", "params")
    if "params" in sheet and (convention := headers.param_count(sheet.origins["params"])):
        return sheet.derive("param_count", pl.lit(convention), f"the header {sheet.origins['params']}")
    return sheet


def _third_of_three(sheet: Sheet, options: Options) -> Sheet:
    """Any two of params, tokens and flops give the third. `flops` is only made up for a law that asks for it."""
    rate = options.flops_per_param_token
    flops, tokens, working = pl.col("flops"), pl.col("tokens"), pl.col("params")
    if "active_params" in sheet:
        working = pl.col("active_params").fill_null(working)
    if "flops" not in sheet:
        wanted = "flops" in options.inputs and "params" in sheet and "tokens" in sheet
        return sheet.derive("flops", rate * working * tokens, f"{rate:g} x params x tokens") if wanted else sheet
    # Where all three are logged they need not obey the rule, so a blank among them stays a blank.
    if "params" in sheet and ("tokens" not in sheet or not sheet["tokens"].count()):
        return sheet.derive("tokens", flops / (rate * working), f"flops / ({rate:g} x params)")
    if "tokens" in sheet and ("params" not in sheet or not sheet["params"].count()):
        # Rounded, so that the points of one model keep one size.
        return sheet.derive("params", (flops / (rate * tokens)).round_sig_figs(10), f"flops / ({rate:g} x tokens)")
    return sheet


def _unique_from_epochs(sheet: Sheet, options: Options) -> Sheet:
    """Only for finished runs that differ in their epochs: a run that ends by steps may state some unused."""
    header = next((name for name in sheet.table.columns if headers.squash(name) in _EPOCHS), None)
    if not header or "tokens" not in sheet or "unique_tokens" in (*sheet.origins, *options.column):
        return sheet
    epochs, is_log = sheet[header], "run" in sheet and not sheet.names_models and sheet["run"].is_duplicated().any()
    by_steps = "planned_steps" in sheet or "step" in sheet
    if is_log or by_steps or "data" in sheet.origins["tokens"].lower() or not epochs.dtype.is_numeric():
        return sheet
    if epochs.drop_nulls().n_unique() < 2 or not (epochs > 1).any():
        return sheet
    unique = pl.col("tokens") / pl.col(header).fill_nan(1).fill_null(1).clip(lower_bound=1)
    message = f"Unique tokens are taken as tokens over {quoted(header)}. To ignore it, add --column unique_tokens="
    return sheet.derive("unique_tokens", unique, f"tokens / {header}").report("derived", message)
