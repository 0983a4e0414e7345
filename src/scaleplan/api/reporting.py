"""`report`."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scaleplan.api.checking import check_plan
from scaleplan.api.commands import command_line
from scaleplan.api.hparams import hparams
from scaleplan.api.planning import plan, plan_and_runs
from scaleplan.api.sampling import sampling
from scaleplan.api.sources import names_of
from scaleplan.checks.check import Check
from scaleplan.errors import InputError
from scaleplan.files import expanded
from scaleplan.planning.plan import Plan
from scaleplan.quantities import Quantity
from scaleplan.result import Result
from scaleplan.version import __version__
from scaleplan.views.report import Report

if TYPE_CHECKING:
    from scaleplan.runs.table import Runs

_WORTH_REHEARSING = 6.0  # times the largest run
_MOST_REHEARSED = 0.1


def report(source: Any = None, *, outcomes: Any = None, k: Quantity | None = None, **options: Any) -> Report:
    """A plan with its evidence. `save` writes the HTML file.

    Args:
        outcomes: A table for `sampling`, to report pass@`k` too.
        options: Those of `plan`.
    """
    if k is not None and outcomes is None:
        raise InputError("k needs outcomes. Give that too, or leave out k.")
    sampled = None if outcomes is None else sampling(outcomes, k=k, level=options.get("level"))
    answer, runs = plan_and_runs(source, **options)
    names, more = names_of(source, "RUNS"), {"outcomes": next(iter(names_of(outcomes, "OUTCOMES")), None), "k": k}
    command = command_line("report", names, options | more)
    return assemble(answer, check_plan(answer), runs, [Path(name) for name in names], command, sampled)


def assemble(
    answer: Plan,
    checks: Mapping[str, Check],
    runs: "Runs | None",
    files: Sequence[Path],
    command: str,
    sampled: Result | None,
) -> Report:
    record = {
        "Input": answer.fit.source,
        **_hashes(files, runs),
        "Version": f"scaleplan {__version__}",
        "Seed": "none; nothing was drawn" if answer.fit.seed is None else str(answer.fit.seed),
        "Command": f"{command} -o report.html",
    }
    further = {"hparams": _settings(answer, runs), "sampling": sampled}
    given = {name: result for name, result in further.items() if result}
    return Report(record, answer, checks, runs, _rehearsal(answer), given)


def _settings(answer: Plan, runs: "Runs | None") -> Result | None:
    if runs is None or answer.settings is None:
        return None
    params, tokens = answer.params.value, answer.tokens.value
    return hparams(runs, params=params, tokens=tokens, level=answer.level, seed=answer.fit.seed)


def _hashes(files: Sequence[Path], runs: "Runs | None") -> Mapping[str, str]:
    """Of each file as it is on disk; or else of the table as it was read."""
    digests = []
    for file in files:
        if expanded(file).is_file():
            with expanded(file).open("rb") as stream:
                digests.append(hashlib.file_digest(stream, "sha256").hexdigest())
    if runs and not digests:
        digests = [f"{hashlib.sha256(runs.table.write_json().encode()).hexdigest()} (of the table as read)"]
    return {"SHA-256": ", ".join(digests)} if digests else {}


def _rehearsal(answer: Plan) -> Plan | None:
    reach = (answer.beyond_runs or {}).get("flops", 0.0)
    if reach >= _WORTH_REHEARSING:
        compute = answer.costs["compute"] * min(1 / math.sqrt(reach), max(_MOST_REHEARSED, 2 / reach))
        with suppress(InputError):
            return plan(answer.as_source(), compute=compute, max_params=answer.params.value, **answer.model_and_data())
    return None
