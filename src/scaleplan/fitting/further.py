"""Repeated data and experts in a table: the law that they call for, and what a law overlooks."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from scaleplan.arrays import Bools, Floats
from scaleplan.finding import Finding, cite_rows
from scaleplan.laws import LAWS
from scaleplan.laws.law import Law

if TYPE_CHECKING:
    from scaleplan.runs.table import Runs

_REPEATED = 1.5  # epochs; below this a repeated token is as good as a new one
_FEWEST_REPEATED = 3
_SPARSE = 1.25  # params over active params; embeddings alone can make less than this


def further_law(runs: "Runs") -> Law | None:
    """The law for runs that vary their experts or repeat their data; None for other runs."""
    if "params" not in runs:
        return None
    if _varies(runs, "experts"):
        return LAWS["experts" if _varies(runs, "tokens") else "experts-size"]
    repeats = LAWS["repeats"]
    if _repeated(runs).sum() >= _FEWEST_REPEATED and _varies(runs, "params") and _varies(runs, "tokens"):
        settings = set(zip(*(runs.numbers(name).tolist() for name in repeats.inputs), strict=True))
        return repeats if len(settings) > len(repeats.free) else None
    return None


def suited_to(runs: "Runs", law: Law) -> Law:
    """`law` on the size that does the work in these runs, and knowing what they all had in common."""
    sparse = is_sparse(runs)
    if "active_params" in law.inputs and "active_params" not in runs:
        law = law.over(*("params" if name == "active_params" else name for name in law.inputs))
    elif sparse and "active_params" not in law.inputs:
        law = law.over(*("active_params" if name == "params" else name for name in law.inputs))
    settings = {}
    if "experts" in law.inputs and "tokens" in runs and "tokens" not in law.inputs and not _varies(runs, "tokens"):
        settings["tokens"] = float(runs.numbers("tokens")[0])
    # Without a count of the experts, each is taken to be as large as the active model.
    experts = runs.numbers("experts") if "experts" in runs else _expansion(runs) if sparse else np.ones(1)
    if (routed := experts > 1).any():
        if "experts" not in law.inputs:
            settings["experts"] = float(np.median(experts))
        if sparse:
            settings["expert_share"] = float(np.median((_expansion(runs) - 1)[routed] / (experts[routed] - 1)))
    return replace(law, settings=settings)


def carried_to(runs: "Runs", law: Law) -> Law:
    """The law of an earlier fit, with the experts of these runs if they state any."""
    if "experts" in law.inputs or not ("active_params" in runs or "experts" in runs):
        return law
    suited = suited_to(runs, law)
    others = {name: value for name, value in law.settings.items() if name not in ("experts", "expert_share")}
    return replace(suited, settings={**others, **suited.settings})


def is_sparse(runs: "Runs") -> bool:
    return bool((_expansion(runs) > _SPARSE).any())


def overlooked(runs: "Runs", law: Law) -> list[Finding]:
    """What varies among the runs and moves their loss, but is not an input of `law`."""
    findings = []
    if "tokens" in law.inputs and "unique_tokens" not in law.inputs and (repeated := _repeated(runs, 4)).any():
        rows = tuple(runs.rows[repeated].tolist())
        message = (
            f"Data is repeated over 4 times in {cite_rows(rows)}, but the {law.name} law takes every token as new. "
            f"Leave those runs out, or fit the repeats law, which needs {len(LAWS['repeats'].free) + 1} different runs."
        )
        findings.append(Finding("repeats-overlooked", message, rows))
    mixed = _varies(runs, "experts") or np.ptp(np.log(_expansion(runs))) > np.log(2)
    if mixed and "experts" not in law.inputs:
        message = (
            f"The runs differ in their experts, which the {law.name} law does not know. Keep one kind with --where, "
            "or fit the experts law, with a column that counts them."
        )
        findings.append(Finding("experts-overlooked", message))
    routed, header = "experts" in (*law.inputs, *law.settings), runs.origins.get("params", "").lower()
    if routed and "params" in law.inputs and "active_params" not in runs and "active" not in header:
        message = "The table has one parameter count, which is taken as the active one. If not, add active_params."
        findings.append(Finding("size-taken-as-active", message, severity="warning" if "total" in header else "note"))
    return findings


def working_size(runs: "Runs") -> Floats:
    """The parameters that each token passes through, which are what costs FLOPs."""
    return runs.numbers("active_params" if "active_params" in runs else "params")


def _varies(runs: "Runs", name: str) -> bool:
    # Runs that were stopped by their steps differ by a few batches.
    return name in runs and bool(np.ptp(np.log(runs.numbers(name))) > 0.02)


def _repeated(runs: "Runs", epochs: float = _REPEATED) -> Bools:
    if "tokens" not in runs or "unique_tokens" not in runs:
        return np.zeros(len(runs), dtype=bool)
    return runs.numbers("tokens") > epochs * runs.numbers("unique_tokens")


def _expansion(runs: "Runs") -> Floats:
    return runs.numbers("params") / working_size(runs) if "params" in runs else np.ones(len(runs))
