"""The adaptive mode of `sweep`: design, run and refit, until the interval is narrow enough or the budget is gone."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from scaleplan.api.commands import command_line
from scaleplan.api.designing import design
from scaleplan.api.sources import audited_fit, example_path, is_fit, names_of, parts_of, runs_and_recipe
from scaleplan.costs.options import amount, share
from scaleplan.errors import InputError
from scaleplan.estimate import DEFAULT_LEVEL
from scaleplan.experiments.design.brief import OPTIONS
from scaleplan.experiments.design.design import NothingToBuyError
from scaleplan.experiments.design.precision import precision_of
from scaleplan.experiments.sweep.budget import Budget
from scaleplan.experiments.sweep.rounds import MOST_ROUNDS, Adaptive, Reason, Round, offers
from scaleplan.experiments.sweep.rows import Resources, Row, rows_of
from scaleplan.experiments.sweep.runner import Runner, still_to_run
from scaleplan.experiments.sweep.sources import records_of
from scaleplan.finding import Finding
from scaleplan.fitting.methods import TooFewRunsError
from scaleplan.quantities import Quantity
from scaleplan.runs.ledger import Attempt


class Adapter:
    def __init__(
        self,
        ledger: Path,
        budget: float | None,
        margin: Quantity | None,
        resources: Resources,
        asked: Mapping[str, Any],
    ) -> None:
        """`asked` holds keywords of `design`."""
        if budget is None:
            raise InputError("An adaptive sweep needs --budget, so that it has an end.")
        self.ledger, self.budget, self.resources = ledger, budget, resources
        self.target = amount(asked["target"], "target")
        self.margin = None if margin is None else share(margin, "margin")
        self.fitting = {name: value for name, value in asked.items() if name not in (*OPTIONS, "runs", "pool")}
        self.designing = {name: value for name, value in asked.items() if name in (*OPTIONS, "pool")}
        earlier = asked.get("runs")
        if is_fit(earlier):
            raise InputError("An adaptive sweep refits, so --runs must be a table. To start from a fit, give --prior.")
        if self.fitting.get("draws") == 0:
            raise InputError("An adaptive sweep steers by intervals, which need draws. Leave out --draws 0.")
        self.earlier = [example_path(part) or getattr(part, "table", part) for part in parts_of(earlier)]
        self.earlier_names = names_of(earlier, "RUNS")
        self.rounds: list[Round] = []
        self.findings: tuple[Finding, ...] = ()

    def run(self, runner: Runner, first: Sequence[Row]) -> tuple[list[Row], Adaptive]:
        """A round is written to the ledger before it starts, so a resumed sweep finishes it before designing more."""
        book, here = runner.book, runner.backend.name == "local"
        runner.trainer.check(rows := self.joined(book.designed(), first), here)
        for _ in range(MOST_ROUNDS):
            before = _finished(list(book.attempts.values()))
            runner.run(rows)
            attempts = list(book.attempts.values())
            if runner.gave_up or (self.rounds and _finished(attempts) == before):
                self._measure(attempts)
                return rows, self.result("failures")
            new = self.next_round(attempts)
            if isinstance(new, str):
                return rows, self.result(new)
            runner.trainer.check(new, here)
            book.add_designed([row.settings for row in new])
            runner.display.say(self._announcement(new))
            rows = self.joined(book.designed(), first)
        runner.run(rows)
        self._measure(list(book.attempts.values()))
        return rows, self.result("limits")

    def preview(
        self, attempts: Sequence[Attempt], designed: Sequence[Mapping[str, Any]], first: Sequence[Row]
    ) -> tuple[list[Row], Adaptive]:
        """Only the next round can be known beforehand."""
        rows = self.joined(designed, first)
        new = [] if still_to_run(rows, attempts) else self.next_round(attempts)
        return (rows, self.result(new)) if isinstance(new, str) else (rows + new, self.result("dry-run"))

    def joined(self, designed: Sequence[Mapping[str, Any]], first: Sequence[Row]) -> list[Row]:
        again = (row for settings in designed for row in rows_of([("the ledger", settings)], self.resources))
        return list({row.run_id: row for row in (*first, *again)}.values())

    def next_round(self, attempts: Sequence[Attempt]) -> list[Row] | Reason:
        now = self._measure(attempts)
        if self.margin and now.loss_margin is not None and now.loss_margin <= self.margin:
            return "narrow-enough"
        budget = Budget(self.budget, attempts)
        runs = self._sources(attempts) if now.runs else None
        fitting = {name: value for name, value in self.fitting.items() if runs or name in ("seed", "law", "level")}
        if not runs:
            runs, fitting = self.fitting.get("prior"), fitting | self._counting()
        for offer in (possible := offers(self.budget, budget.charged)):
            try:
                made = design(budget=offer, runs=runs, **self.designing, **fitting)
            except NothingToBuyError:
                if not attempts and offer == self.budget:
                    raise
                continue
            tried = {attempt.run_id for attempt in attempts}
            rows = rows_of(records_of(made, {}), self.resources)
            if rows := [row for row in rows if row.run_id not in tried and budget.allows(budget.price(row))]:
                return rows
        return "limits" if possible else "budget"

    def result(self, stopped: Reason) -> Adaptive:
        rounds = tuple(each for each in dict.fromkeys(self.rounds) if each.runs)
        given = {name: value for name, value in self.fitting.items() if name != "seed" or value}
        command = command_line("fit", [*self.earlier_names, str(self.ledger)], given)
        return Adaptive(self.target, self.margin, self.fitting.get("level", DEFAULT_LEVEL), rounds, stopped, command)

    def _counting(self) -> dict[str, Any]:
        return {name: self.fitting[name] for name in ("param_count", "flops_per_param_token") if name in self.fitting}

    def _sources(self, attempts: Sequence[Attempt]) -> list[Any]:
        return [*self.earlier, *([self.ledger] if _finished(attempts) else [])]

    def _measure(self, attempts: Sequence[Attempt]) -> Round:
        spent, count, precision = math.fsum(attempt.charged_flops for attempt in attempts), 0, None
        if sources := self._sources(attempts):
            try:
                runs, recipe = runs_and_recipe(sources, self.fitting)
                count = runs.run_count
                fit = audited_fit(runs, recipe)
                precision = precision_of(fit, self.target) if fit.law.splits_budget else None
                # Those of the runs are told by the sweep itself.
                self.findings = tuple(each for each in fit.findings if each not in runs.findings)
            except TooFewRunsError:
                pass
        figures = (precision.loss_margin, precision.loss, precision.params) if precision else (None, None, None)
        self.rounds.append(Round(count, spent, *figures))
        return self.rounds[-1]

    def _announcement(self, new: Sequence[Row]) -> str:
        margin = self.rounds[-1].loss_margin
        known = "" if margin is None else f"The target's loss is known to +/-{margin:.1%}. "
        return f"{known}Runs in the next round: {len(new)}."


def _finished(attempts: Sequence[Attempt]) -> int:
    return sum(attempt.status == "finished" for attempt in attempts)
