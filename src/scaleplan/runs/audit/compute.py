"""Logged FLOPs, against the rule of six for each parameter and token."""

import numpy as np
import polars as pl

from scaleplan.runs.options import Options
from scaleplan.runs.places import quoted
from scaleplan.runs.sheet import Sheet

NEAR = 1.25
# Attention and embeddings multiply a tiny model's FLOPs, but never halve them or multiply them by a hundred.
PLAUSIBLE = (0.5, 100)


def check_flops(sheet: Sheet, options: Options) -> Sheet:
    if not all(name in sheet for name in ("params", "tokens", "flops")) or sheet.follows_rule("flops"):
        return sheet
    for name in ("params", "tokens"):
        if sheet.follows_rule(name):
            message = f"No column gives {name}, so they are taken as {sheet.origins[name]}."
            remedy = f"If the FLOPs were counted otherwise, give --flops-per-param-token, or the {name} themselves."
            return sheet.report("derived", f"{message} {remedy}")
    header = quoted(sheet.header("flops"))
    size = sheet["active_params" if "active_params" in sheet else "params"].to_numpy()
    work = 6 * size * sheet["tokens"].to_numpy()
    ratio = sheet["flops"].to_numpy() / work
    blank = np.isnan(ratio)
    far = (ratio > NEAR) | (ratio < 1 / NEAR)
    if far.any():
        low, high = (f"{bound:.3g}" for bound in (ratio[far].min(), ratio[far].max()))
        message = f"{header} is {low if low == high else f'{low} to {high}'} times 6 x params x tokens in {{rows}}."
        if PLAUSIBLE[0] <= ratio[far].min() and ratio[far].max() <= PLAUSIBLE[1]:
            sheet = sheet.report("flops-mismatch", f"{message} The logged FLOPs are honoured.", far)
        else:
            remedy = "They are honoured, but check the units of all three, or pass over them with --column flops="
            sheet = sheet.report("flops-mismatch", f"{message} {remedy}", far, "warning")
    if blank.any():
        order = np.argsort(size[~blank])
        known = np.log(size[~blank][order]), ratio[~blank][order]
        usual = options.flops_per_param_token / 6 if blank.all() else np.interp(np.log(size), *known)
        sheet = sheet.with_columns(pl.Series("flops", np.where(blank, usual * work, sheet["flops"].to_numpy())))
        sheet = sheet.report("default", f"{header} is blank in {{rows}}, and is filled in from similar runs.", blank)
    return sheet
