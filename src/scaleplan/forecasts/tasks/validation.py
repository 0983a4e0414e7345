"""Hide the best runs, fit the links again, and see whether they foretell what was hidden."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from scaleplan.estimate import summarise
from scaleplan.forecasts.tasks.evidence import FEWEST_ROWS
from scaleplan.forecasts.tasks.law import TaskLaw, Validation
from scaleplan.forecasts.tasks.linking import fit_links
from scaleplan.forecasts.tasks.links import luck_of

_DRAWS = 400
_MOST_HIDDEN = 200
_TOLERATED_ERROR = 0.03


def has_failed(validation: Validation | None, level: float) -> bool:
    return validation is not None and validation.error > _TOLERATED_ERROR and validation.coverage < level / 2


def validated(laws: Sequence[TaskLaw]) -> list[TaskLaw]:
    """A law that fails scatters its new runs by as much as it missed."""
    shortened = {law.metric: short for law in laws if law.forecastable and (short := _without_the_best(law))}
    links = iter(fit_links([route.seen for law in shortened.values() for route in law.routes]))
    checked = []
    for law in laws:
        if short := shortened.get(law.metric):
            refitted = replace(short, routes=tuple(replace(route, link=next(links)) for route in short.routes))
            law = _judged(law, refitted)
        checked.append(law)
    return checked


def _without_the_best(law: TaskLaw) -> TaskLaw | None:
    """Its links are still those of all the runs."""
    hidden = law.seen.rows[: max(len(law.seen) // 4, 1)]
    routes = tuple(replace(route, seen=route.seen.take(~np.isin(route.seen.rows, hidden))) for route in law.routes)
    return replace(law, routes=routes) if min(len(route.seen) for route in routes) >= FEWEST_ROWS else None


def _judged(law: TaskLaw, short: TaskLaw) -> TaskLaw:
    hidden = set.intersection(*(set(route.seen.rows.tolist()) for route in law.routes)) - set(short.seen.rows.tolist())
    if not (rows := sorted(hidden)[:: len(hidden) // _MOST_HIDDEN + 1]):
        return law
    asked = [route.seen.take(np.isin(route.seen.rows, rows)) for route in law.routes]
    asked = [seen.take(np.argsort(seen.rows)) for seen in asked]
    losses, measured = [seen.log_loss[None] for seen in asked], asked[0].accuracy
    drawn = short.from_losses(losses, luck_of(law.metric, law.fit.seed or 0, _DRAWS), noisy=True)
    forecast = summarise(short.from_losses(losses)[0], drawn, law.fit.level)
    assert forecast.low is not None and forecast.high is not None
    error = float(np.abs(forecast.value - measured).mean())
    validation = Validation(
        tuple(rows), error, float(np.mean((forecast.low <= measured) & (measured <= forecast.high)))
    )
    # A forecast sets out from the best run, so a gross miss of that one must not be averaged away.
    best, misses = int(asked[0].log_loss.argmin()), np.abs(forecast.value - measured)
    gross = misses[best] > max(_TOLERATED_ERROR, error, forecast.high[best] - forecast.low[best])
    if gross and not has_failed(validation, law.fit.level):
        error = float(misses[best])
        validation = Validation((rows[best],), error, 0.0)
    routes = law.routes
    if has_failed(validation, law.fit.level):
        widened = (replace(route.link, scatter=float(np.hypot(route.link.scatter, error))) for route in routes)
        routes = tuple(replace(route, link=link) for route, link in zip(routes, widened, strict=True))
    return replace(law, routes=routes, validation=validation)
