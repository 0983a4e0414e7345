"""Logged FLOPs, against the rule of six for each parameter and token."""

import numpy as np
import polars as pl

from scaleplan.arrays import Floats
from scaleplan.runs.options import Options
from scaleplan.runs.places import quoted
from scaleplan.runs.sheet import Sheet

NEAR = 1.25
# Attention and embeddings multiply a tiny model's FLOPs, but never halve them or multiply them by a hundred.
PLAUSIBLE = (0.5, 100)


def check_flops(sheet: Sheet, options: Options) -> Sheet:
    if not all(name in sheet for name in ("params", "tokens", "flops")) or sheet.follows_rule("flops"):
        return sheet
    size = sheet["active_params" if "active_params" in sheet else "params"].to_numpy()
    by_rule = 6 * size * sheet["tokens"].to_numpy()
    ratio = sheet["flops"].to_numpy() / by_rule
    if name := next(filter(sheet.follows_rule, ("params", "tokens")), None):
        remedy = f"If the FLOPs were counted otherwise, give --flops-per-param-token, or the {name} themselves."
        sheet = sheet.report("derived", f"No column gives {name}, so they are {sheet.origins[name]}. {remedy}")
    else:
        sheet = _name_mismatch(sheet, ratio)
    if not (blank := np.isnan(ratio)).any():
        return sheet
    order = np.argsort(size[~blank])
    logged = np.log(size[~blank][order]), ratio[~blank][order]
    usual = options.flops_per_param_token / 6 if blank.all() else np.interp(np.log(size), *logged)
    sheet = sheet.with_columns(pl.Series("flops", np.where(blank, usual * by_rule, sheet["flops"].to_numpy())))
    return sheet.report("default", "FLOPs are blank in {rows}, and are filled in from runs of a similar size.", blank)


def _name_mismatch(sheet: Sheet, ratio: Floats) -> Sheet:
    far = (ratio > NEAR) | (ratio < 1 / NEAR)
    if not far.any():
        return sheet
    low, high = ratio[far].min(), ratio[far].max()
    times = " to ".join(dict.fromkeys([f"{low:.3g}", f"{high:.3g}"]))
    message = f"{quoted(sheet.header('flops'))} is {times} times 6 x params x tokens in {{rows}}."
    if PLAUSIBLE[0] <= low and high <= PLAUSIBLE[1]:
        return sheet.report("flops-mismatch", f"{message} The logged FLOPs are honoured.", far)
    remedy = "They are honoured, but check the units of all three, or add --column flops= to pass over them."
    return sheet.report("flops-mismatch", f"{message} {remedy}", far, "warning")
