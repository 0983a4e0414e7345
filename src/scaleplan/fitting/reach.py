"""How far a point lies beyond the runs of a fit."""

from scaleplan.arrays import Floats, Points
from scaleplan.costs.flops import FlopsRule
from scaleplan.fitting.fit import Fit


def scales(points: Points, rule: FlopsRule) -> dict[str, Floats]:
    """The inputs, led by the training FLOPs where those follow from them."""
    if "params" in points and "tokens" in points:
        return {"flops": rule.per_token(points.get("active_params", points["params"])) * points["tokens"], **points}
    return dict(points)


def beyond_runs(fit: Fit, points: Points) -> dict[str, float] | None:
    """For each scale, the largest of `points` as a multiple of the largest of the runs."""
    if fit.sample is None:
        return None
    seen, asked = scales(fit.sample.points, fit.flops_rule), scales(points, fit.flops_rule)
    return {name: float(asked[name].max() / most) for name in seen if (most := seen[name].max()) > 0}
