"""How far a point lies beyond the runs of a fit."""

import numpy as np

from scaleplan.arrays import Floats, Points
from scaleplan.costs.flops import FlopsRule
from scaleplan.fitting.fit import Fit


def scales(points: Points, rule: FlopsRule) -> dict[str, Floats]:
    """The inputs, led by the training FLOPs where those follow from them. Unique tokens are given as epochs."""
    found = dict(points)
    if "tokens" in found and "unique_tokens" in found:
        found["epochs"] = np.maximum(found["tokens"] / found.pop("unique_tokens"), 1.0)
    size = found.get("active_params", found.get("params"))
    return (
        found if size is None or "tokens" not in found else {"flops": rule.per_token(size) * found["tokens"], **found}
    )


def beyond_runs(fit: Fit, points: Points) -> dict[str, float] | None:
    """For each scale, the largest of `points` as a multiple of the largest of the runs."""
    if fit.sample is None:
        return None
    seen, asked = scales(fit.sample.points, fit.flops_rule), scales(points, fit.flops_rule)
    return {name: float(asked[name].max() / most) for name in seen if (most := seen[name].max()) > 0}
