"""A plan beside what was measured."""

from typing import TYPE_CHECKING

from scaleplan.experiments.tallies import Scored
from scaleplan.experiments.updating import TOLERANCE
from scaleplan.experiments.verification import Verification
from scaleplan.finding import cite_rows
from scaleplan.quantities import format_quantity, format_times
from scaleplan.views.bill import LABELS
from scaleplan.views.page import Facts, Page, Table
from scaleplan.views.phrases import chance, figures, interval_heading, reach
from scaleplan.views.tasks import forecast_cells

if TYPE_CHECKING:
    from scaleplan.views.charts.drawing import Drawable

_VERDICTS = {True: "inside", False: "OUTSIDE", None: ""}


def describe(result: Verification) -> Page:
    scores = {"Mean loss" if result.losses else "Loss": result.loss, **(result.losses or {})}
    rows = [(name, *_score(score, relative=True)) for name, score in scores.items()]
    rows += [(name, *_score(score, relative=False)) for name, score in result.accuracy.items()]
    where = f"{result.source}, {cite_rows(result.rows)}" if result.rows else result.source
    facts = [*_standing(result), *reach(result.beyond_runs), ("Measured", f"From {where}."), _update(result)]
    conclusion = "The law needs no recalibrating. The updated fit, which -o FILE saves, has this run too."
    if result.recalibrate:
        conclusion = "The law needs recalibrating. Make the next plan from the updated fit, which -o FILE saves."
    return Page(
        _title(result),
        [
            Table(("", "Measured", "Forecast", interval_heading(result.level), "Off by", ""), rows),
            _spending(result),
            Facts(facts),
        ],
        result.findings,
        conclusion,
    )


def charts(result: Verification) -> "Drawable":
    from scaleplan.views.charts.of_verification import verification

    return {"verification": lambda: verification(result)}


def _title(result: Verification) -> str:
    loss = f"a loss of {format_quantity(result.loss.measured, 4, zeros=True)} is"
    if result.loss.inside is None:
        near = f"{'more than' if result.recalibrate else 'within'} {TOLERANCE:.0%}"
        return f"The forecast has no interval: {loss} {near} {'off' if result.recalibrate else 'of'} it"
    if result.loss.inside:
        if missed := [name for name, score in result.accuracy.items() if score.inside is False]:
            return f"The forecast of the loss held, but that of {', '.join(missed)} missed"
        return f"The forecast held: {loss} inside its {interval_heading(result.level)}"
    side = "above" if (result.loss.error or 0) > 0 else "below"
    return f"The forecast missed: {loss} {side} its {interval_heading(result.level)}"


def _score(score: Scored, *, relative: bool) -> tuple[str, ...]:
    """A loss is judged by its `relative` error, and an accuracy in points."""
    measured = format_quantity(score.measured, 4, zeros=True) if relative else f"{score.measured:.1%}"
    if score.forecast is None or score.error is None:
        return measured, "none", "", "", ""
    error = f"{score.error / score.forecast.value:+.1%}" if relative else f"{100 * score.error:+.1f} points"
    return measured, *(figures if relative else forecast_cells)(score.forecast), error, _VERDICTS[score.inside]


def _spending(result: Verification) -> Table:
    sizes = {"Parameters": result.params, "Active parameters": result.active_params, "Tokens": result.tokens}
    if result.active_params == result.params:
        del sizes["Active parameters"]
    cells = [_spent(name, size.ratio, size.trained, size.planned, None) for name, size in sizes.items()]
    cells += [_spent(name, own.ratio, own.measured, own.planned, own.expected) for name, own in result.costs.items()]
    table = [("", "Measured", "Planned", "Forecast as trained", "Off by"), *cells]
    header, *body = table if any(row[3] for row in cells) else [(*row[:3], row[4]) for row in table]
    return Table(header, body)


def _spent(name: str, ratio: float | None, *amounts: float | None) -> tuple[str, ...]:
    written = (format_quantity(amount, of=name) if amount else "" for amount in amounts)
    return LABELS.get(name, name), *written, f"{ratio - 1:+.1%}" if ratio else ""


def _standing(result: Verification) -> list[tuple[str, str]]:
    sentences = []
    if result.percentile is not None:
        side = "high" if result.percentile > 0.5 else "low"
        tail = chance(min(result.percentile, 1 - result.percentile))
        sentences.append(f"The forecast gave a loss this {side} a chance of {tail}.")
    if result.compute_equivalent:
        sentences.append(f"The law expects it of {format_times(result.compute_equivalent)} the run's compute.")
    return [("Loss", " ".join(sentences))] if sentences else []


def _update(result: Verification) -> tuple[str, str]:
    if result.update == "refitted":
        how = "The small runs and this one, fitted together"
    else:
        how = "The earlier law, moved to this run"
    lead = f" The fit that -o saves is of {result.fit.columns.get('loss', 'the first loss')}." * (len(result.fits) > 1)
    return "Update", f"{how}. For the same run it gives {result.updated_loss}.{lead}"
