"""Learning rate and batch size. Every plan asks `has_sweep`, so this file imports nothing."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from scaleplan.runs.table import Runs


def has_sweep(runs: "Runs") -> bool:
    """Whether the audit chose among several settings for some size and token count."""
    return "lr" in runs.origins and any(finding.code == "untuned" for finding in runs.findings)
