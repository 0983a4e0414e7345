"""Wording that several views share."""

from collections.abc import Mapping

from scaleplan.costs.counting import PARAM_COUNTS
from scaleplan.estimate import Estimate
from scaleplan.fitting.fit import Fit
from scaleplan.quantities import format_interval, format_quantity, format_times
from scaleplan.runs.places import counted

METHOD_NAMES = {"bayes": "the default method", "huber": "Huber on log loss", "least-squares": "least squares"}
_SCALES = {"flops": "compute", "params": "size", "active_params": "active size"}


def figures(estimate: Estimate[float], of: str = "") -> tuple[str, str]:
    """The value and the interval, as two cells."""
    ends = None if estimate.low is None or estimate.high is None else (estimate.low, estimate.high)
    return format_interval(estimate.value, ends, of)


def brief(estimate: Estimate[float]) -> str:
    """With its interval, if it has one."""
    return format_quantity(estimate.value) if estimate.low is None else str(estimate)


def chance(probability: float | None) -> str:
    """No finite set of draws shows certainty."""
    if probability is None:
        return "unknown"
    return "over 99%" if probability > 0.99 else "under 1%" if probability < 0.01 else f"{probability:.0%}"


def interval_heading(level: float) -> str:
    return f"{100 * level:g}% interval"


def reach(beyond_runs: Mapping[str, float] | None) -> list[tuple[str, str]]:
    if not beyond_runs:
        return []
    if max(beyond_runs.values()) <= 1.001:
        return [("Reach", "No larger than the runs that were fitted.")]
    ratios = [f"{format_times(ratio)} the {_SCALES.get(name, name)}" for name, ratio in beyond_runs.items()]
    return [("Reach", f"Against the largest runs: {', '.join(ratios)}.")]


def basis(fit: Fit) -> list[tuple[str, str]]:
    """What an answer rests on: the law, the runs, and how they were read and counted."""
    if fit.sample is None:
        pairs = [("Basis", f"The {fit.law.name} law, from {fit.source}.")]
    else:
        runs = counted(fit.sample.run_count, "run")
        fitted = runs if fit.sample.run_count == fit.runs_used else f"{fit.runs_used:,} rows from {runs}"
        how = (
            "recalibrated from an earlier fit"
            if fit.changes
            else f"fitted by {METHOD_NAMES.get(fit.method, fit.method)}"
        )
        pairs = [("Basis", f"The {fit.law.name} law, {how} to {fitted} of {fit.source}.")]
    used = {name: origin for name, origin in fit.columns.items() if name in (*fit.law.inputs, "loss", "flops", "run")}
    if used:
        same = ", ".join(name for name, origin in used.items() if origin == name)
        renamed = [f"{name} from {origin}" for name, origin in used.items() if origin != name]
        pairs.append(("Columns", "; ".join(renamed + [f"{same} as named"] * bool(same)) + "."))
    if "params" in fit.law.inputs and fit.param_count:
        pairs.append(("Size", f"Counts {PARAM_COUNTS[fit.param_count]}."))
    return pairs


def logged_flops(fit: Fit) -> str:
    """How the logged FLOPs per token run across the sizes; empty unless they were learned."""
    if fit.flops_rule.origin != "logged" or fit.sample is None or "params" not in fit.sample.points:
        return ""
    sizes = fit.sample.points["params"]
    first, last = (
        f"{fit.flops_rule.ratio(size):.1f}N at {format_quantity(size, 2)}" for size in (min(sizes), max(sizes))
    )
    return f"The runs log FLOPs per token from {first} to {last}."
