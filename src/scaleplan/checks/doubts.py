"""The serious findings that every answer carries unasked. They must cost next to nothing."""

from scaleplan.arrays import Points
from scaleplan.checks.identification import on_bounds, on_one_diagonal, too_narrow
from scaleplan.finding import Finding
from scaleplan.fitting.fit import Fit


def doubts_about(fit: Fit, points: Points, *, splitting: bool) -> list[Finding]:
    """What casts doubt on a forecast at `points`; with `splitting`, also on the choice between size and tokens."""
    if fit.sample is None:
        return []
    return [*(on_one_diagonal(fit.sample) if splitting else []), *too_narrow(fit.sample), *on_bounds(fit)]
