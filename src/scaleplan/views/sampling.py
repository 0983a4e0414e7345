"""What more samples buy: pass@k, ways to choose an answer, a spread budget, and comparisons at equal FLOPs."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING

from scaleplan.estimate import Estimate
from scaleplan.forecasts.sampling.allocation import Allocation, Band
from scaleplan.forecasts.sampling.curve import Curve
from scaleplan.forecasts.sampling.lifetime import EVERY_PROBLEM, Contest, Entrant
from scaleplan.forecasts.sampling.model import Model
from scaleplan.forecasts.sampling.sampling import Sampling
from scaleplan.quantities import format_flops, format_quantity
from scaleplan.runs.places import counted
from scaleplan.views.page import Facts, Page, Table
from scaleplan.views.phrases import chance

if TYPE_CHECKING:
    from scaleplan.views.charts.drawing import Drawable


def describe(result: Sampling) -> Page:
    blocks: list[Table | Facts] = []
    if len(result.models) == 1:
        blocks += _of_one(result.models[0], result)
    elif result.models:
        blocks += _of_several(result)
    blocks += [*_lifetime(result), *_strategies(result), Facts(list(_basis(result)))]
    return Page(_title(result), blocks, result.findings)


def charts(result: Sampling) -> "Drawable":
    from scaleplan.views.charts import of_sampling

    drawable = {
        of_sampling.coverage: result.models,
        of_sampling.choosing: any(len(model.curves) > 1 for model in result.models),
        of_sampling.spread: any(model.allocation for model in result.models),
        of_sampling.lifetime: result.lifetime,
        of_sampling.strategies: result.strategies,
    }
    return {draw.__name__: partial(draw, result) for draw, shown in drawable.items() if shown}


def _title(result: Sampling) -> str:
    if not result.models:
        return "Strategies at equal FLOPs"
    best = max(result.models, key=lambda model: model.pass_at_k.value)
    figure = f"{'is forecast at' if best.forecast else 'is'} {_percent(best.pass_at_k)}"
    if len(result.models) == 1:
        return f"pass@{result.k:,} {figure}"
    return f"The highest pass@{result.k:,} {figure}, for {best.name}"


def _share(value: float) -> str:
    """Neither a small share nor one near all is rounded to certainty."""
    if 0 < value < 0.001:
        return f"{value:.3%}" if value >= 1e-5 else "<0.001%"
    return ">99.9%" if 0.9995 <= value < 1 else f"{value:.{2 if 0 < value < 0.01 else 1}%}"


def _percent(estimate: Estimate[float]) -> str:
    if estimate.low is None or estimate.high is None:
        return _share(estimate.value)
    return f"{_share(estimate.value)} ({_share(estimate.low)[:-1]} to {_share(estimate.high)[:-1]})"


def _cell(curve: Curve, k: int) -> str:
    return _percent(curve.at(k)) if k in curve.k else ""


def _of_one(model: Model, result: Sampling) -> Iterator[Table | Facts]:
    marked = {result.k, model.samples, *(rule.k for rule in (model.majority, model.best_of_k) if rule)}
    shown = [k for k in model.curve.k.tolist() if k in marked or str(k).rstrip("0") == "1"]
    rows = [
        (f"{k:,}", *(_cell(curve, k) for curve in model.curves.values()), "forecast" if k > model.samples else "")
        for k in shown
    ]
    yield Table(("k", *model.curves, ""), rows)
    yield Facts(list(_remarks(model, result)))
    if spread := model.allocation:
        bands = [(_band(band), f"{band.problems:,}", f"{band.samples:,.1f}") for band in spread.bands]
        caption = f"A mean of {counted(spread.budget, 'sample')} a problem, spread by difficulty:"
        yield Table(("Measured pass@1", "Problems", "Samples each"), bands, caption)
        solved = f"This solves {_share(spread.accuracy)}, and an even split {_share(spread.even)}"
        yield Facts([("Held out", f"{solved}: a gain of {_gain(spread)} points. {_pilot(spread)}")])


def _remarks(model: Model, result: Sampling) -> Iterator[tuple[str, str]]:
    if line := _line(model, result):
        yield "Line", f"The published line through ln(-ln pass@k) gives {line}. --method line follows it."
    if test := model.backtest:
        forecast = f"From {test.samples:,} samples a problem, pass@{test.k:,} is forecast at {_percent(test.forecast)}"
        yield "Backtest", f"{forecast}. It is {_share(test.measured)}."
    if model.verifier and model.verifier.ceiling:
        yield "Ceiling", f"No number of samples takes this verifier past {_percent(model.verifier.ceiling)}."
    yield (
        "Problems",
        f"For other problems like these, allow a standard error of {100 * model.problems_error:.1f} points.",
    )


def _line(model: Model, result: Sampling) -> str:
    return "" if model.line is None or result.question.method == "line" else _share(model.line)


def _band(band: Band) -> str:
    if not band.low:
        return f"under {100 * band.high:g}%" if band.high else "never solved"
    return f"{100 * band.low:g}% to {100 * band.high:g}%"


def _gain(spread: Allocation) -> str:
    return "{:+.1f} ({:+.1f} to {:+.1f})".format(*(100 * end for end in vars(spread.gain).values()))


def _pilot(spread: Allocation) -> str:
    return f"Difficulty was judged from {spread.pilot:,} other samples a problem, whose cost is not counted."


def _of_several(result: Sampling) -> Iterator[Table | Facts]:
    models, k = result.models, result.k or 1
    columns: dict[str, Callable[[Model], object]] = {
        "Model": lambda model: model.name,
        "Solved": lambda model: f"{model.solved:,} of {model.problems:,}",
        "pass@1": lambda model: _share(model.curve.at(1).value),
        f"pass@{k:,}": lambda model: _percent(model.pass_at_k) + ", forecast" * model.forecast,
        "By the line": lambda model: _line(model, result),
        "Backtest": lambda model: (
            (test := model.backtest) and f"said {_share(test.forecast.value)}, was {_share(test.measured)}"
        ),
    }
    yield _table(models, columns, "")
    choosing: dict[str, Callable[[Model], object]] = {
        "Model": lambda model: model.name,
        "Stated verifier": lambda model: model.verifier and _percent(model.verifier.accuracy),
        "Its ceiling": lambda model: model.verifier and model.verifier.ceiling and _percent(model.verifier.ceiling),
        "Best score": lambda model: (rule := model.best_of_k) and f"{_percent(rule.accuracy)} of {rule.k:,}",
        "Majority vote": lambda model: (rule := model.majority) and f"{_percent(rule.accuracy)} of {rule.k:,}",
    }
    if any(len(model.curves) > 1 for model in models):
        yield _table(models, choosing, f"Giving one answer of {k:,}, or of all that were recorded:")
    if spreads := [(model.name, model.allocation) for model in models if model.allocation]:
        rows = [(name, _share(own.even), _share(own.accuracy), _gain(own)) for name, own in spreads]
        caption = f"A mean of {counted(spreads[0][1].budget, 'sample')} a problem, on held-out samples."
        yield Table(
            ("Model", "Even split", "By difficulty", "Gain, points"), rows, f"{caption} {_pilot(spreads[0][1])}"
        )


def _table(models: tuple[Model, ...], columns: dict[str, Callable[[Model], object]], caption: str) -> Table:
    """Without the columns that no model fills."""
    cells = {header: [str(cell(model) or "") for model in models] for header, cell in columns.items()}
    filled = {header: column for header, column in cells.items() if any(column)}
    return Table(list(filled), list(zip(*filled.values(), strict=True)), caption)


def _lifetime(result: Sampling) -> Iterator[Table]:
    if not result.lifetime:
        return
    overall = [contest for contest in result.lifetime if contest.difficulty == EVERY_PROBLEM]
    header = ("Requests", "FLOPs", "Best", "Accuracy", "Chance best", "Next")
    budget = "" if result.question.total_compute else ": what the costliest model needs to answer once"
    caption = f"A larger model or more samples? At equal lifetime FLOPs{budget}. A * marks a forecast."
    yield Table(header, [_contest(contest) for contest in overall], caption)
    banded = {(own.requests, own.difficulty): own.entrants[0] for own in result.lifetime}
    if bands := [band for band in dict.fromkeys(band for _, band in banded) if band != EVERY_PROBLEM]:
        rows = [
            (format_quantity(own.requests), *(_winner(banded[own.requests, band]) for band in bands)) for own in overall
        ]
        yield Table(("Requests", *bands), rows, "The best by difficulty, with ? where its chance is under 90%:")


def _contest(contest: Contest) -> tuple[str, ...]:
    best, *rest = contest.entrants
    costs = format_quantity(contest.requests), format_flops(contest.total_compute, 2)
    runner_up = f"{rest[0].model}, {_share(rest[0].accuracy.value)}" if rest else ""
    entrant = f"{best.model} x {format_quantity(best.k, 4 if best.k < 1e4 else 2)}{'*' * best.forecast}"
    return (*costs, entrant, _percent(best.accuracy), chance(best.chance_best), runner_up)


def _winner(best: Entrant) -> str:
    return f"{best.model}, {_share(best.accuracy.value)}{'*' * best.forecast}{'?' * (best.chance_best < 0.9)}"


def _strategies(result: Sampling) -> Iterator[Table]:
    for band in dict.fromkeys(match.difficulty for match in result.matches):
        own = [match for match in result.matches if match.difficulty == band]
        rows = [
            (name, *(_share(match.accuracy[name].value) if name in match.accuracy else "" for match in own))
            for name in dict.fromkeys(each.name for each in result.strategies if each.difficulty == band)
        ]
        rows.append(("Best", *((match.best or "") + "?" * (match.clear is False) for match in own)))
        caption = f"At equal FLOPs for one problem{'' if band == EVERY_PROBLEM else f', of difficulty {band}'}"
        doubt = ", with ? where intervals overlap" * any(match.clear is False for match in own)
        yield Table(("Strategy", *(format_flops(match.flops, 2) for match in own)), rows, f"{caption}{doubt}:")


def _basis(result: Sampling) -> Iterator[tuple[str, str]]:
    question, models = result.question, result.models
    if not models:
        yield "Basis", f"The measurements in {result.source}, joined by lines in log FLOPs."
        return
    fewest, most = min(model.samples for model in models), max(model.most_samples for model in models)
    samples = counted(most, "sample") if fewest == most else f"{fewest:,} to {most:,} samples"
    problems = f"each of {counted(models[0].problems, 'problem')}" if len(models) == 1 else "each problem"
    intervals = f"Brackets hold {100 * result.level:g}% intervals, for new samples of the same problems."
    yield "Basis", f"{samples} of {problems}, from {result.source}. {intervals}"
    if rates := question.rates:
        accepts = f"{100 * rates.true_positive:g}% of correct samples and {100 * rates.false_positive:g}% of wrong ones"
        yield "Verifier", f"It accepts {accepts}, on every problem alike."
    if result.lifetime or result.strategies:
        tokens = f"A sample reads {question.input_tokens:,} tokens and writes {question.output_tokens:,}"
        ideal = "" if rates else " pass@k takes a perfect verifier; state a real one with --false-positive."
        yield "Costs", f"{tokens}, at 2N FLOPs each. Checking it is free.{ideal}"
