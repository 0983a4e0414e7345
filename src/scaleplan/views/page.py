"""A result laid out, before it becomes text or HTML. Every string in it is plain text."""

from collections.abc import Sequence
from typing import NamedTuple

from scaleplan.finding import Finding


class Table(NamedTuple):
    """The first column names the row; the others hold figures."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str = ""


class Facts(NamedTuple):
    """Sentences, each under a short label."""

    pairs: Sequence[tuple[str, str]]


class Page(NamedTuple):
    title: str
    blocks: Sequence[Table | Facts]
    findings: Sequence[Finding] = ()
    conclusion: str = ""


def worst_first(findings: Sequence[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: finding.severity != "warning")
