"""A plan as a file: plain JSON with a format version, and with its fits, to be held against the real run later."""

from dataclasses import fields
from typing import Annotated, Any, get_type_hints

import msgspec

from scaleplan import saved
from scaleplan.files import PathLike, read_file
from scaleplan.fitting import storage as fit_storage
from scaleplan.forecasts.hparams.settings import Settings
from scaleplan.forecasts.tasks import storage as task_storage
from scaleplan.laws.law import Law
from scaleplan.planning.comparisons import Candidate, Proposal, Smaller
from scaleplan.planning.disagreement import Target, Tradeoff
from scaleplan.planning.losses import Loss
from scaleplan.planning.outlook import Outlook
from scaleplan.planning.plan import Plan
from scaleplan.planning.question import question_from
from scaleplan.version import __version__

FORMAT_VERSION = 1

_PARTS = (Candidate, Proposal, Smaller, Loss, Target, Tradeoff, Settings)
_TYPES = get_type_hints(Plan, localns={kind.__name__: kind for kind in _PARTS})
_ANSWER = [field.name for field in fields(Plan) if field.repr and field.name != "question"]
_Answer = msgspec.defstruct("_Answer", [(name, _TYPES[name]) for name in _ANSWER])


class _Basis(msgspec.Struct):
    question: dict[str, Any]
    fits: Annotated[dict[str, msgspec.Raw], msgspec.Meta(min_length=1)]
    task_laws: msgspec.Raw


def save(plan: Plan, path: PathLike) -> None:
    public = plan.public()
    content = {
        "format": "scaleplan.plan",
        "format_version": FORMAT_VERSION,
        "written_by": f"scaleplan {__version__}",
        **{name: public[name] for name in ("question", *_ANSWER)},
        "fits": {name: msgspec.Raw(fit_storage.encode(fit)) for name, fit in plan.fits.items()},
        "task_laws": msgspec.Raw(task_storage.encode(plan.question.laws)),
    }
    saved.save(path, msgspec.json.encode(content))


def load_plan(path: PathLike, law: Law | None = None) -> Plan:
    """Read a saved plan. One that rests on your own law needs that `law` again, since the file holds no code."""
    with saved.decoding(read_file(path, saved.MOST_BYTES, "a saved plan"), path, "plan", FORMAT_VERSION) as text:
        basis, answer = msgspec.json.decode(text, type=_Basis), msgspec.json.decode(text, type=_Answer)
        question = question_from(basis.question)
        fits = {name: fit_storage.decode(bytes(stored), path, law) for name, stored in basis.fits.items()}
        fit = Outlook(fits, question).fit
        laws = task_storage.decode(bytes(basis.task_laws), fit, path, law)
        if missing := {*question.tasks, *(question.target_accuracy or ())} - laws.keys():
            raise KeyError(min(missing))
        return Plan(question._replace(laws=laws), fit=fit, fits=fits, **msgspec.structs.asdict(answer))
