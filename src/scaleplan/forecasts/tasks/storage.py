"""Task laws as plain JSON, for the file of a plan, which holds their general fit already."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Annotated, Any

import msgspec
import numpy as np

from scaleplan.files import PathLike
from scaleplan.finding import Finding
from scaleplan.fitting import storage as fit_storage
from scaleplan.fitting.fit import Fit
from scaleplan.forecasts.tasks.evidence import FEWEST_ROWS, PER_ROW, Evidence
from scaleplan.forecasts.tasks.law import Route, TaskLaw, Validation
from scaleplan.forecasts.tasks.links import SHAPE_OF_CURVE, Curves, Plateau
from scaleplan.laws.law import Law

_Positive = Annotated[float, msgspec.Meta(gt=0)]


class _Evidence(msgspec.Struct):
    log_loss: Annotated[list[float], msgspec.Meta(min_length=FEWEST_ROWS)]
    accuracy: list[float]
    rows: list[int]
    run_ids: list[int]
    stretch: _Positive
    stated_chance: float | None
    usual_chance: float | None


class _Curves(msgspec.Struct, tag="curves"):
    modes: list[list[float]]
    roots: list[list[list[float]]]
    shares: list[float]
    scatter: _Positive
    shift: float


class _Plateau(msgspec.Struct, tag="plateau"):
    level: float
    decline: float
    scatter: _Positive


class _Route(msgspec.Struct):
    column: str
    seen: _Evidence
    link: _Curves | _Plateau
    fit: msgspec.Raw = msgspec.Raw(b"null")
    """Null for the general fit."""


class _Law(msgspec.Struct):
    routes: Annotated[list[_Route], msgspec.Meta(min_length=1)]
    validation: Validation | None
    findings: tuple[Finding, ...]


def encode(laws: Mapping[str, TaskLaw]) -> bytes:
    def parts(whole: Any) -> dict[str, Any]:
        return {field.name: getattr(whole, field.name) for field in fields(whole)}

    def stored(route: Route, general: Fit) -> _Route:
        link = (_Curves if isinstance(route.link, Curves) else _Plateau)(**parts(route.link))
        fit = b"null" if route.fit is general else fit_storage.encode(route.fit)
        return _Route(route.column, _Evidence(**parts(route.seen)), link, msgspec.Raw(fit))

    content = {
        name: _Law([stored(route, law.fit) for route in law.routes], law.validation, law.findings)
        for name, law in laws.items()
    }
    return msgspec.json.encode(content, enc_hook=lambda array: array.tolist())


def decode(content: bytes, general: Fit, path: PathLike, law: Law | None) -> dict[str, TaskLaw]:
    """Every array is given its shape, so that damage raises a ValueError here and not in a later answer."""

    def restored(route: _Route) -> Route:
        seen, link, count = route.seen, route.link, len(SHAPE_OF_CURVE)
        columns: dict[str, Any] = {name: np.reshape(getattr(seen, name), len(seen.log_loss)) for name in PER_ROW}
        fit = general if bytes(route.fit) == b"null" else fit_storage.decode(bytes(route.fit), path, law)
        if fit.draw_count != general.draw_count:
            raise ValueError(f"the fit of {route.column} has another number of draws")
        evidence = Evidence(**msgspec.structs.asdict(seen) | columns)
        if isinstance(link, _Plateau):
            return Route(route.column, fit, evidence, Plateau(link.level, link.decline, link.scatter))
        modes, roots = np.reshape(link.modes, (count, 4)), np.reshape(link.roots, (count, 4, 4))
        return Route(
            route.column, fit, evidence, Curves(modes, roots, np.reshape(link.shares, count), link.scatter, link.shift)
        )

    return {
        name: TaskLaw(name, tuple(map(restored, each.routes)), each.validation, each.findings)
        for name, each in msgspec.json.decode(content, type=dict[str, _Law]).items()
    }
