"""One budget's IsoFLOP curve with a chosen size on it, cheap enough to follow a slider."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scaleplan.arrays import Floats
from scaleplan.estimate import Estimate, summarise
from scaleplan.planning.outlook import Outlook
from scaleplan.planning.plan import Plan
from scaleplan.planning.region import Region, Term, terms_of
from scaleplan.planning.search import refined

_ROOM = 6.0  # the curve reaches at least this factor to either side of the best size
_SEARCHED = np.linspace(-7, 7, 113)  # e-folds about 20 tokens per parameter


@dataclass(frozen=True, eq=False)
class Glance:
    compute: float
    experts: float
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


def glance(outlook: Outlook, compute: float, experts: float, params: float, including: Sequence[float] = ()) -> Glance:
    """Sizes are active parameters. Of the question's limits, only those on data are kept.

    The curve covers the valley, `params`, and any sizes in `including`.
    """
    question, fit = outlook.question, outlook.fit
    on_data = [term for term in terms_of(question) if term.figure in ("tokens", "epochs")]
    region = Region(question, fit, experts, [Term("compute", "compute", np.array([compute])), *on_data])
    # One evaluation serves the search, the curve and the chosen size.
    searched = np.sqrt(compute / 120) * np.exp(_SEARCHED)
    sizes = np.concatenate([searched, including, [params]])
    tokens = region.tokens(sizes)
    log_loss = outlook.log_loss("centre", sizes, tokens, experts)[0]
    on_grid = log_loss[None, : len(searched), None]
    best_params, best_loss = (
        np.exp(refined(np.log(searched)[:, None], on_grid, on_grid.argmin(axis=1))).ravel().tolist()
    )
    covered = [*including, params, best_params / _ROOM, best_params * _ROOM]
    drawn = np.argsort(sizes)
    drawn = drawn[(sizes[drawn] >= min(covered)) & (sizes[drawn] <= max(covered))]
    runs = np.exp(outlook.log_loss("new_runs", sizes[-1:], tokens[-1:], experts)[:, 0]) if fit.draws else None
    spent = float(tokens[-1])
    return Glance(
        compute,
        experts,
        params,
        spent,
        spent / question.unique_tokens if question.unique_tokens else None,
        summarise(np.exp(log_loss[-1]), runs, fit.level),
        best_params,
        best_loss,
        sizes[drawn],
        tokens[drawn] / sizes[drawn],
        np.exp(log_loss[drawn]),
    )


def glance_at(plan: Plan, params: float | None = None, including: Sequence[float] = ()) -> Glance:
    """At the plan's training compute and number of experts."""
    size = params or plan.active_params.value
    return glance(Outlook(plan.fits, plan.question), plan.costs["compute"], plan.experts, size, including)
