"""A page as HTML, for a notebook. It takes its colours from its surroundings."""

from collections.abc import Sequence
from html import escape

from scaleplan.views.page import Page, Table, worst_first

_CELL = "text-align:left;vertical-align:top;padding:0.15em 1.2em 0.15em 0"
_TABLE = "border-collapse:collapse;margin:0.7em 0;font-variant-numeric:tabular-nums"


def render(page: Page) -> str:
    parts = [f"<h4>{escape(page.title)}</h4>"]
    for block in page.blocks:
        if isinstance(block, Table):
            parts.append(f"<p>{escape(block.caption)}</p>" * bool(block.caption) + _table(block.rows, block.header))
        else:
            parts.append(_table(block.pairs))
    parts.append(_table([(found.severity.capitalize(), found.message) for found in worst_first(page.findings)]))
    if page.conclusion:
        parts.append(f"<p><strong>{escape(page.conclusion)}</strong></p>")
    # The classes keep a notebook from reading dollar signs as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore" style="max-width:55em">{"".join(parts)}</div>'


def _table(rows: Sequence[Sequence[str]], header: Sequence[str] = ()) -> str:
    lines = [_cells("th", header)] if header else []
    lines += [_cells("th", row[:1]) + _cells("td", row[1:]) for row in rows]
    return f'<table style="{_TABLE}">{"".join(f"<tr>{line}</tr>" for line in lines)}</table>' if rows else ""


def _cells(tag: str, texts: Sequence[str]) -> str:
    return "".join(f'<{tag} style="{_CELL}">{escape(text)}</{tag}>' for text in texts)
