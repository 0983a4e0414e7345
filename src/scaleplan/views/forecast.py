"""A forecast of one run's loss."""

from scaleplan.fitting.forecast import Forecast
from scaleplan.quantities import format_quantity
from scaleplan.views.page import Facts, Page, Table
from scaleplan.views.phrases import basis, figures, interval_heading, reach


def describe(forecast: Forecast) -> Page:
    at = " and ".join(f"{format_quantity(value, 4, of=name)} {name}" for name, value in forecast.at.items())
    return Page(
        f"Loss of one run at {at}",
        [
            Table(("", "Forecast", interval_heading(forecast.level)), [("Loss", *figures(forecast.loss))]),
            Facts([*reach(forecast.beyond_runs), *basis(forecast.fit)]),
        ],
        forecast.findings,
    )
