"""The page's further questions. Each is one library call, and comes with the command that gives the same."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from scaleplan.api import comparing, designing, hparams, sampling, tasks
from scaleplan.api.commands import command_line
from scaleplan.costs.options import Option
from scaleplan.errors import InputError, unknown
from scaleplan.experiments.design import brief
from scaleplan.forecasts.hparams.hparams import OPTIONS as HPARAMS_OPTIONS
from scaleplan.quantities import format_quantity
from scaleplan.result import Result
from scaleplan.runs.options import Options
from scaleplan.runs.selecting import is_list
from scaleplan.web.workspace import Pairs, Selection, Workspace

_OF_ANY_DRAWS = ("level", "draws", "seed")
_OF_A_RUN = ("params", "tokens", "active_params", "experts")
_MOST_KEPT = 8
_PUBLISHED_RATES = "preset:steplaw"


class Request(NamedTuple):
    workspace: Workspace
    selection: Selection
    question: Pairs
    given: dict[str, str]
    """The tool's own options."""

    @property
    def keywords(self) -> dict[str, Any]:
        return self.workspace.keywords(self.selection)

    @property
    def data_limit(self) -> dict[str, str]:
        return {name: value for name, value in self.question if name == "unique_tokens"}

    def planned(self, *names: str) -> dict[str, str]:
        """These figures of the planned run, as a user would type them. Without a plan, only a stated compute."""
        with suppress(InputError):
            plan = self.workspace.plan(self.selection, self.question)
            run = {"compute": plan.costs["compute"], "params": plan.params.value, "tokens": plan.tokens.value}
            run |= {"active_params": plan.active_params.value, "experts": plan.experts} if plan.experts > 1 else {}
            return {name: format_quantity(run[name], of=name) for name in names if name in run}
        return {name: value for name, value in self.question if name in names and name == "compute"}

    def call(self, call: Callable[..., Result], keywords: Mapping[str, Any]) -> tuple[Result, str]:
        source = self.workspace.source(self.selection.source)
        command = command_line(call.__name__, source.names, keywords)
        return self.once(command, lambda: call(list(source.paths), **keywords))

    def once(self, command: str, work: Callable[[], Result]) -> tuple[Result, str]:
        """Most changes to the plan leave a command as it was, and so its answer."""
        kept, key = self.workspace.answered, (self.selection.source, command)
        if (result := kept.get(key)) is None:
            result = kept[key] = work()
            for old in list(kept)[:-_MOST_KEPT]:
                kept.pop(old, None)
        return result, command


def _compare(request: Request) -> tuple[Result, str]:
    """By default, of the groups that the plan has been narrowed to one of."""
    keywords = request.keywords
    where = keywords.get("where", {})
    narrowed = [name for name, wanted in where.items() if not is_list(wanted) and wanted[0][:1] not in "<>!"]
    by = request.given.get("by") or next(reversed(narrowed), None)
    keywords["where"] = {name: wanted for name, wanted in where.items() if name != by or name not in narrowed}
    return request.call(comparing.compare, {"by": by, **request.planned("compute"), **request.given, **keywords})


def _tasks(request: Request) -> tuple[Result, str]:
    run = {} if request.given.keys() & {"compute", "active_params"} else request.planned(*_OF_A_RUN)
    return request.call(tasks.tasks, {**run, **request.data_limit, **request.given, **request.keywords})


def _hparams(request: Request) -> tuple[Result, str]:
    known = (*Options._fields, *_OF_ANY_DRAWS, "leave_out")
    reading = {name: value for name, value in request.keywords.items() if name in known}
    asked: dict[str, Any] = {**request.planned("params", "tokens"), **request.given}
    if request.workspace.source(request.selection.source).has_runs:
        return request.call(hparams.hparams, {**asked, **reading})
    return hparams.hparams(_PUBLISHED_RATES, **asked), command_line("hparams", [_PUBLISHED_RATES], asked)


def _design(request: Request) -> tuple[Result, str]:
    source, keywords = request.workspace.source(request.selection.source), request.keywords
    asked: dict[str, Any] = {"target": request.planned("compute").get("compute"), **request.data_limit, **request.given}
    runs = request.workspace.loaded(request.selection)[1] if keywords.pop("coefficients", None) else list(source.paths)
    command = command_line("design", [], {"runs": list(source.names) or None, **asked, **keywords})
    return request.once(f"{command} -o design.csv", lambda: designing.design(runs=runs, **asked, **keywords))


def _sampling(request: Request) -> tuple[Result, str]:
    return request.call(sampling.sampling, {**request.given, **request.keywords})


class Tool(NamedTuple):
    title: str
    about: str
    options: Mapping[str, Option]
    run: Callable[[Request], tuple[Result, str]]
    planned: tuple[str, ...] = ()
    """The options whose default here is the plan's."""

    def help(self, name: str) -> str:
        text = self.options[name].help
        return f"{text.partition(' (default')[0]} (default: the plan's)" if name in self.planned else text


TOOLS = {
    "compare": Tool(
        "Compare",
        "Which corpus or recipe wins at the plan's compute, and by how much. The plan's other limits do not apply.",
        comparing.OPTIONS,
        _compare,
        ("compute",),
    ),
    "tasks": Tool(
        "Tasks", "The accuracy of the planned run, from the table's task columns.", tasks.OPTIONS, _tasks, _OF_A_RUN
    ),
    "hparams": Tool(
        "Rate and batch",
        "The planned run's learning rate and batch size, from a sweep.",
        HPARAMS_OPTIONS,
        _hparams,
        ("params", "tokens"),
    ),
    "design": Tool(
        "Next runs", "The small runs that would teach most about the plan.", brief.OPTIONS, _design, ("target",)
    ),
    "sampling": Tool(
        "Sampling", "What more samples buy. Drop a table of outcomes to use your own.", sampling.OPTIONS, _sampling
    ),
}


def use_tool(
    workspace: Workspace, name: str, selection: Selection, question: Pairs, given: Pairs
) -> tuple[Result, str]:
    if name not in TOOLS:
        raise unknown("question", name, TOOLS)
    # Only declared options pass, since the library's others can name files.
    for option, _ in given:
        if option not in TOOLS[name].options:
            raise unknown(f"option of {name} named", option, TOOLS[name].options)
    return TOOLS[name].run(Request(workspace, selection, question, dict(given)))
