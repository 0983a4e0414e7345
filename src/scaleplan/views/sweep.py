"""Where a sweep's runs stand."""

import shlex

from scaleplan.experiments.sweep.display import clock
from scaleplan.experiments.sweep.rounds import Adaptive
from scaleplan.experiments.sweep.sweep import Outcome, Sweep
from scaleplan.quantities import format_flops, format_quantity
from scaleplan.runs.places import counted
from scaleplan.views.page import Facts, Page, Table

MOST_ROWS = 40
_WHY_STOPPED = {
    "narrow-enough": "Stopped, since the interval is narrow enough.",
    "budget": "Stopped, since the budget is gone.",
    "limits": "Stopped, since what is left of the budget buys no further run within the limits.",
    "failures": "Stopped, since no run of the last round finished.",
    "dry-run": "This is the next round. Later ones depend on its losses.",
}


def describe(sweep: Sweep) -> Page:
    runs, waiting = sweep.runs, [run for run in sweep.runs if run.status == "waiting"]
    title = f"{sweep.counts.get('finished', 0):,} of {counted(len(runs), 'run')} finished"
    if sweep.dry_run:
        cost = format_flops(sum(run.flops for run in waiting))
        title = f"Dry run: {counted(len(waiting), 'run')} would start, for {cost} FLOPs"
    caption = ""
    if len(runs) > MOST_ROWS:
        runs = tuple(sorted(runs, key=lambda run: run.status == "finished")[:MOST_ROWS])
        caption = f"{MOST_ROWS} of the runs, unfinished ones first. --json lists them all."
    header = ("Run", "Status", "Size", "Tokens", "FLOPs", "Loss", "Time", "Attempts")
    width = len(header) if any(run.attempts for run in runs) else 5
    table = Table(header[:width], [_cells(run)[:width] for run in runs], caption)
    of_budget = f", of a budget of {format_flops(sweep.budget)}" if sweep.budget else ""
    facts = [
        ("Runs", (", ".join(f"{count:,} {status}" for status, count in sweep.counts.items()) or "None") + "."),
        ("Spent", f"{format_flops(sweep.spent)} FLOPs in {sweep.ledger}{of_budget}."),
    ]
    if waiting and waiting[0].command:
        facts.append(("First", shlex.join(waiting[0].command)))
    ready = "finished" in sweep.counts and not sweep.dry_run
    command = sweep.adaptive.fit_command if sweep.adaptive else f"scaleplan fit {shlex.quote(sweep.ledger)}"
    conclusion = f"Next: {command}" if ready and len(sweep.runs) > 1 else ""
    blocks: list[Table | Facts] = [table] if runs else []
    if adaptive := sweep.adaptive:
        blocks += [_rounds(adaptive)] if adaptive.rounds else []
        facts.append(("Rounds", _WHY_STOPPED[adaptive.stopped]))
    return Page(title, [*blocks, Facts(facts)], sweep.findings, conclusion)


def _rounds(adaptive: Adaptive) -> Table:
    rows = [
        (f"{each.runs:,}", format_flops(each.spent))
        + (
            ("no fit yet", "", "")
            if each.loss_margin is None
            else (f"+/-{each.loss_margin:.1%}", str(each.loss), str(each.params))
        )
        for each in adaptive.rounds
    ]
    caption = f"The {100 * adaptive.level:g}% intervals at {format_flops(adaptive.target)} FLOPs, after each round:"
    return Table(("Runs", "Spent", "Margin", "Loss", "Best size"), rows, caption)


def _cells(run: Outcome) -> list[str]:
    loss = "" if run.loss is None else f"{run.loss:#.5g}"
    took = "" if run.wall_seconds is None else clock(run.wall_seconds)
    sizes = map(format_quantity, (run.params, run.tokens))
    return [run.run, run.status, *sizes, format_flops(run.flops), loss, took, str(run.attempts)]
