"""Every example in the docs runs, in the order of its page."""

import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r'^```(\w+)(?: title="([^"]+)")?\n(.*?)^```', re.DOTALL | re.MULTILINE)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    """Files to write, Python to run, and commands. An `output` block is what an earlier command prints."""
    for language, title, body in BLOCK.findall(page.read_text(encoding="utf-8")):
        if title:
            yield "file", (title, body)
        elif language == "python":
            yield "python", body
        elif language == "output":
            yield "output", body
        elif language == "bash":
            lines = body.replace("\\\n", " ").replace("python run.py plan", "scaleplan plan").splitlines()
            yield from (
                ("command", shlex.split(line, comments=True)[1:]) for line in lines if line.startswith("scaleplan ")
            )


@pytest.mark.parametrize("page", [page for page in PAGES if any(examples(page))], ids=lambda page: page.name)
def test_the_examples_run(page, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace, printed = {}, []
    for kind, content in examples(page):
        if kind == "file":
            Path(content[0]).write_text(content[1])
        elif kind == "python":
            exec(content, namespace)
        elif kind == "output":
            assert any(text.endswith(content) for text in printed), printed[-1]
        else:
            code, text, error = command(*content)
            assert code == 0, (content, error)
            printed.append(text)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    def exists(name, heading):
        target = page.parent / name if name else page
        if not (heading and target.exists()):
            return target.exists()
        headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
        return heading in (re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings)

    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not exists(*link)] == []
