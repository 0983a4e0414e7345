"""What a reader of these figures should know."""

from collections.abc import Callable, Iterator, Sequence

from scaleplan.finding import Finding
from scaleplan.forecasts.sampling.lifetime import Contest
from scaleplan.forecasts.sampling.model import TESTED_REACH, Model
from scaleplan.forecasts.sampling.outcomes import Outcomes
from scaleplan.forecasts.sampling.strategies import Match
from scaleplan.runs.places import listing

_FEWEST_SOLVED, _FEWEST_SAMPLES = 5, 5
_BAD_MISS = 2.0  # times as far from the forecast as its interval reaches


def of_models(models: Sequence[Model], k: int) -> Iterator[Finding]:
    def those(test: Callable[[Model], bool]) -> str:
        return listing([model.name for model in models if test(model)])

    if any(model.forecast for model in models):
        message = (
            f"pass@{k:,} is a forecast: it takes more samples than a problem had. It assumes that the problems not yet "
            "solved go on getting harder much as the solved ones do. No sample can show that."
        )
        yield Finding("forecast", message, severity="note")
    if names := those(lambda model: k > TESTED_REACH * model.most_samples):
        message = f"k is over {TESTED_REACH} times the samples of {names}, further than the forecast has been tested."
        yield Finding("far-forecast", f"{message} Take more samples.")
    if names := those(lambda m: m.forecast and (m.solved < _FEWEST_SOLVED or m.most_samples < _FEWEST_SAMPLES)):
        message = (
            f"The forecast for {names} rests on under {_FEWEST_SOLVED} solved problems or {_FEWEST_SAMPLES} samples"
        )
        yield Finding("thin-evidence", f"{message} of each, so it is mostly assumption. Take more samples.")
    if names := those(_missed):
        message = f"For {names}, a forecast from a tenth of the samples missed what all of them show by far."
        yield Finding("backtest-missed", f"{message} Trust this one no more, and take more samples.")
    if names := those(lambda model: model.samples < model.most_samples):
        message = (
            f"The problems of {names} have unequal numbers of samples. Each problem counts once. If sampling stopped "
            "at the first correct answer, pass@k reads too high for small k."
        )
        yield Finding("unequal-samples", message, severity="note")


def _missed(model: Model) -> bool:
    if not (test := model.backtest) or test.forecast.low is None or test.forecast.high is None:
        return False
    value, low, high = test.forecast.value, test.forecast.low, test.forecast.high
    return not _BAD_MISS * (low - value) <= test.measured - value <= _BAD_MISS * (high - value)


def of_costs(outcomes: Sequence[Outcomes], contests: Sequence[Contest], matches: Sequence[Match]) -> Iterator[Finding]:
    if (contests or matches) and (names := listing([own.name for own in outcomes if own.named_size])):
        yield Finding(
            "size-from-name",
            f"Sizes were read from the names {names}. A column `params` overrides that.",
            severity="note",
        )
    if matches and (names := listing([own.name for own in outcomes if not own.params])):
        message = f"The size of {names} is not known, so sampling is left out of the strategies. Add a column `params`."
        yield Finding("size-unknown", message)
    if contests and contests[0].problems < max(own.counts.problems for own in outcomes):
        message = f"The models are weighed on the {contests[0].problems:,} problems that all of them have."
        yield Finding("shared-problems", message, severity="note")
    reach = {own.name: TESTED_REACH * int(own.counts.samples.max()) for own in outcomes}
    winners = (contest.entrants[0] for contest in contests)
    if names := listing(list(dict.fromkeys(best.model for best in winners if best.k > reach[best.model]))):
        message = f"{names} wins somewhere with over {TESTED_REACH} times the samples that it took, further than the"
        yield Finding("far-forecast", f"{message} forecast has been tested. Take more samples.")
    if matches and not any(match.best for match in matches):
        message = "No two strategies were measured round the same FLOPs, so none can be called better."
        yield Finding("no-overlap", f"{message} Measure them at costs that overlap, and ask within those.")
