"""A page as text, for a terminal or a pipe."""

import textwrap
from collections.abc import Sequence

from scaleplan.views.page import Facts, Page, Table, worst_first

_BOLD, _DIM, _YELLOW = "1", "2", "1;33"


def printable(text: str) -> str:
    """Control characters from a user's table are shown, so that they cannot drive the terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def render(page: Page, width: int, colour: bool) -> str:
    def paint(text: str, style: str) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if colour else text

    def wrap(text: str, indent: int = 0) -> list[str]:
        room = max(width - indent, 20)
        return textwrap.wrap(printable(text), room, break_long_words=False, break_on_hyphens=False) or [""]

    def facts(pairs: Sequence[tuple[str, str]]) -> str:
        lines = []
        for label, sentence in pairs:
            first, *rest = wrap(sentence, indent)
            lines.append(paint(printable(label).ljust(indent), _YELLOW if label == "Warning" else _DIM) + first)
            lines.extend(" " * indent + line for line in rest)
        return "\n".join(lines)

    def table(block: Table) -> str:
        cells = [[printable(cell) for cell in row] for row in (block.header, *block.rows)]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        header, *rows = (("  " + "   ".join(map(str.ljust, row, widths))).rstrip() for row in cells)
        return "\n".join([*(wrap(block.caption) if block.caption else []), paint(header, _DIM), *rows])

    notes = [(finding.severity.capitalize(), finding.message) for finding in worst_first(page.findings)]
    labelled = [*notes, *(pair for block in page.blocks if isinstance(block, Facts) for pair in block.pairs)]
    indent = max((len(label) for label, _ in labelled), default=0) + 2
    parts = [
        paint("\n".join(wrap(page.title)), _BOLD),
        *(table(block) if isinstance(block, Table) else facts(block.pairs) for block in page.blocks),
        facts(notes),
        paint("\n".join(wrap(page.conclusion)), _BOLD) if page.conclusion else "",
    ]
    return "\n\n".join(part for part in parts if part)
