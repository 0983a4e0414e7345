"""One budget's IsoFLOP curve with a chosen size on it, cheap enough to follow a slider."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scaleplan.arrays import Floats
from scaleplan.estimate import Estimate
from scaleplan.fitting.fit import Fit
from scaleplan.planning.outlook import Forecaster
from scaleplan.planning.plan import Plan
from scaleplan.planning.question import Question
from scaleplan.planning.search import refined

_ROOM = 6.0  # the curve reaches at least this factor to either side of the best size
_SEARCHED = np.linspace(-7, 7, 57)  # e-folds about 20 tokens per parameter
_DRAWN = 49


@dataclass(frozen=True, eq=False)
class Glance:
    compute: float
    params: float
    tokens: float
    epochs: float | None
    loss: Estimate[float]
    best_params: float
    best_loss: float
    sizes: Floats
    ratios: Floats
    losses: Floats

    def size_at_ratio(self, tokens_per_param: float) -> float:
        """NaN where that lies off the curve."""
        place = np.interp(
            -np.log(tokens_per_param), -np.log(self.ratios), np.log(self.sizes), left=np.nan, right=np.nan
        )
        return float(np.exp(place))


def glance(
    fit: Fit, compute: float, params: float, unique_tokens: float | None = None, including: Sequence[float] = ()
) -> Glance:
    """The curve covers the valley, `params`, and any sizes in `including`."""
    forecaster = Forecaster(fit, Question(compute=compute, unique_tokens=unique_tokens))

    def tokens(size: Floats | float) -> Floats:
        return compute / fit.flops_rule.per_token(size)

    def log_loss(size: Floats) -> Floats:
        return forecaster.log_loss("centre", size, tokens(size), forecaster.usual_experts).ravel()

    def bottom(size: Floats, values: Floats) -> tuple[float, float]:
        place, value = refined(np.log(size)[:, None], values[None, :, None], values.argmin().reshape(1, 1))
        return float(np.exp(place[0, 0])), float(np.exp(value[0, 0]))

    searched = np.sqrt(compute / 120) * np.exp(_SEARCHED)
    roughly = bottom(searched, log_loss(searched))[0]
    covered = [*including, params, roughly / _ROOM, roughly * _ROOM]
    sizes, near = np.geomspace(min(covered), max(covered), _DRAWN), roughly * np.exp(np.linspace(-0.1, 0.1, 9))
    curve, close = np.split(log_loss(np.concatenate([sizes, near])), [_DRAWN])
    spent = float(tokens(params))
    return Glance(
        compute,
        params,
        spent,
        spent / unique_tokens if unique_tokens else None,
        forecaster.predict(params, spent, forecaster.usual_experts),
        *bottom(near, close),
        sizes,
        tokens(sizes) / sizes,
        np.exp(curve),
    )


def glance_at(plan: Plan) -> Glance:
    return glance(plan.fit, plan.costs["compute"], plan.active_params.value, plan.question.unique_tokens)
