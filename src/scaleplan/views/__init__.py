"""How results are shown. Each result's module has `describe`, which gives a `Page`; text and HTML render that."""

from importlib import import_module

from scaleplan.result import Result
from scaleplan.views.page import Page


def describe(result: Result) -> Page:
    page: Page = import_module(f"scaleplan.views.{result.view}").describe(result)
    return page


def as_text(result: Result, *, width: int = 100, colour: bool = False) -> str:
    from scaleplan.views.text import render

    return render(describe(result), width, colour)


def as_html(result: Result) -> str:
    from scaleplan.views.html import render

    return render(describe(result))
