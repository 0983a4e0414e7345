"""The loss that a question is about: of one fit, or a weighted mean of several, at any size, tokens and experts."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from scaleplan.arrays import Floats, Points
from scaleplan.errors import InputError
from scaleplan.estimate import Estimate, summarise
from scaleplan.fitting.fit import Fit, Part
from scaleplan.fitting.points import resolve_points
from scaleplan.planning.question import Question

_MOST_COUNTS = 12


class Forecaster:
    """One fit, with what the question asks of it that its runs did not vary."""

    def __init__(self, fit: Fit, question: Question) -> None:
        law, size = fit.law, fit.law.size
        if size is None or "tokens" not in (*law.inputs, *law.settings):
            remedy = "Use `predict`, or fit runs in which both vary."
            if "experts" in law.inputs:
                remedy = "Say how many tokens the runs saw, as in --assume tokens=130B."
            raise InputError(
                f"A plan splits a budget between size and tokens, but this fit is a law of "
                f"{' and '.join(law.inputs)} alone. {remedy}"
            )
        self.fit, self.question, self._size = fit, question, size
        self.usual_experts = law.settings.get("experts", 1.0)
        asked = {
            "repeats": question.unique_tokens and "unique_tokens" not in law.inputs,
            "experts": set(question.experts) - {self.usual_experts} and "experts" not in law.inputs,
            "tokens": "tokens" not in law.inputs,
        }
        self.borrowed = [effect for effect, wanted in asked.items() if wanted]

    def points(self, size: Floats, tokens: Floats, experts: float) -> Points:
        law = self.fit.law
        run = {self._size: size, "tokens": tokens, "experts": experts, "unique_tokens": self.question.unique_tokens}
        asked: dict[str, Any] = {name: value for name, value in run.items() if name in law.inputs}
        return resolve_points(law, self.fit.flops_rule, {**(self.question.at or {}), **asked})[0]

    def own(self, part: Part, size: Floats, tokens: Floats, experts: float) -> Floats:
        """(surface, point): the log loss by the fit alone."""
        return self.fit.log_loss(part, self.points(size, tokens, experts))

    def log_loss(self, part: Part, size: Floats, tokens: Floats, experts: float) -> Floats:
        if not self.borrowed:
            return self.own(part, size, tokens, experts)
        from scaleplan.planning.borrowing import with_borrowed

        return with_borrowed(self, part, size, tokens, experts)

    def predict(self, size: float, tokens: float, experts: float) -> Estimate[float]:
        value, runs = (
            np.exp(self.log_loss(part, np.array([size]), np.array([tokens]), experts)[:, 0])
            for part in ("centre", "new_runs")
        )
        return summarise(value[0], runs if self.fit.draws else None, self.fit.level)


class Outlook:
    def __init__(self, fits: Mapping[str, Fit], question: Question) -> None:
        self.fits, self.question = fits, question
        self.forecasters = {name: Forecaster(fit, question) for name, fit in fits.items()}
        weights = question.losses or dict.fromkeys(fits, 1.0)
        self.weights = {name: weight / sum(weights.values()) for name, weight in weights.items() if weight}
        self.lead = self.forecasters[next(iter(self.weights))]
        self.fit = self.lead.fit

    @property
    def experts(self) -> list[float]:
        """The counts to choose among: by default, those that the runs had."""
        if self.question.experts:
            return list(self.question.experts)
        if not (self.fit.sample and "experts" in self.fit.sample.points):
            return [self.lead.usual_experts]
        seen = sorted({1.0, *self.fit.sample.points["experts"].tolist()})
        return [
            seen[index] for index in np.linspace(0, len(seen) - 1, min(len(seen), _MOST_COUNTS)).round().astype(int)
        ]

    def log_loss(self, part: Part, size: Floats, tokens: Floats, experts: float) -> Floats:
        """One row for each surface, over the shape that `size` and `tokens` broadcast to."""
        size, tokens = np.broadcast_arrays(size, tokens)
        each = [self.forecasters[name].log_loss(part, size.ravel(), tokens.ravel(), experts) for name in self.weights]
        if len(each) == 1:
            return each[0].reshape(-1, *size.shape)
        if part == "new_runs":
            # One model's losses miss their forecasts together, which separate fits cannot know.
            each = [np.sort(runs, axis=0) for runs in each]
        weighted = (np.log(weight) + part for weight, part in zip(self.weights.values(), each, strict=True))
        return np.asarray(np.logaddexp.reduce(list(weighted))).reshape(-1, *size.shape)

    def predict(self, size: Floats, tokens: Floats, experts: float) -> Estimate[Any]:
        """The loss of one new run at each point."""
        value = np.exp(self.log_loss("centre", size, tokens, experts)[0])
        with np.errstate(over="ignore"):
            runs = np.exp(self.log_loss("new_runs", size, tokens, experts)) if self.fit.draws else None
        return summarise(value, runs, self.fit.level)
