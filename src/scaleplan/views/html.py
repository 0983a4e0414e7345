"""A page as HTML. The explorer and the report style its classes, and a notebook gets a small style of its own."""

from collections.abc import Sequence
from html import escape

from scaleplan.finding import Finding
from scaleplan.views.page import Facts, Page, Table, worst_first

_NOTEBOOK_STYLE = (
    ".scaleplan{max-width:55em}"
    ".scaleplan table{border-collapse:collapse;margin:.7em 0;font-variant-numeric:tabular-nums}"
    ".scaleplan table :is(th,td){text-align:left;vertical-align:top;padding:.15em 1.2em .15em 0}"
    ".scaleplan .warning th{color:#c26a00}"
)


def render(page: Page) -> str:
    # The further classes keep a notebook from reading dollar signs as mathematics.
    opening = f'<div class="scaleplan tex2jax_ignore mathjax_ignore"><style>{_NOTEBOOK_STYLE}</style>'
    return f"{opening}<h4>{escape(page.title)}</h4>{body(page)}</div>"


def body(page: Page) -> str:
    ending = f'<p class="conclusion"><strong>{escape(page.conclusion)}</strong></p>' * bool(page.conclusion)
    return "".join(map(block, page.blocks)) + findings(page.findings) + ending


def block(part: Table | Facts) -> str:
    if isinstance(part, Facts):
        return f'<table class="facts">{"".join(map(_row, part.pairs))}</table>' * bool(part.pairs)
    header = "".join(f'<th scope="col">{escape(text)}</th>' for text in part.header)
    table = f'<table class="figures"><thead><tr>{header}</tr></thead>{"".join(map(_row, part.rows))}</table>'
    return f'<p class="caption">{escape(part.caption)}</p>' * bool(part.caption) + f'<div class="wide">{table}</div>'


def findings(found: Sequence[Finding]) -> str:
    rows = (_row((each.severity.capitalize(), each.message), each.severity) for each in worst_first(found))
    return f'<table class="facts findings">{"".join(rows)}</table>' * bool(found)


def tiles(rows: Sequence[Sequence[str]]) -> str:
    """Rows of a name, a figure and a remark, each as a large figure."""
    parts = (
        f"<div><dt>{escape(name)}</dt><dd><b>{escape(figure)}</b><span>{escape(remark)}</span></dd></div>"
        for name, figure, remark in rows
    )
    return f'<dl class="tiles">{"".join(parts)}</dl>'


def _row(cells: Sequence[str], kind: str = "") -> str:
    rest = "".join(f"<td>{escape(text)}</td>" for text in cells[1:])
    return f'<tr class="{kind}"><th scope="row">{escape(cells[0])}</th>{rest}</tr>'
