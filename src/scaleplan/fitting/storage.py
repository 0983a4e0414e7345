"""A fit as a file: plain JSON with a format version. Nothing in it is ever run or imported."""

from dataclasses import replace
from typing import Annotated, Literal

import msgspec
import numpy as np

from scaleplan import saved
from scaleplan.costs.flops import FlopsRule
from scaleplan.errors import InputError
from scaleplan.estimate import Estimate
from scaleplan.files import PathLike, read_file
from scaleplan.finding import Finding
from scaleplan.fitting.discrepancy import Discrepancy
from scaleplan.fitting.fit import Fit
from scaleplan.fitting.sample import Sample
from scaleplan.fitting.surfaces import Surfaces
from scaleplan.laws import BUILT_IN
from scaleplan.laws.law import Law
from scaleplan.version import __version__

FORMAT_VERSION = 1

Matrix = list[list[float]]


class _Law(msgspec.Struct):
    name: str
    built_in: bool
    formula: str
    inputs: list[str]
    parameters: list[str]
    pins: dict[str, float]
    settings: dict[str, Annotated[float, msgspec.Meta(gt=0)]]


class _Surfaces(msgspec.Struct):
    coefficients: Matrix
    weights: Matrix | None
    shares: list[float] | None


class _Discrepancy(msgspec.Struct):
    lengths: list[float]
    knots: Matrix
    whitening: Matrix
    pilot: list[float]
    best_log_loss: float
    growth: float


class _Sample(msgspec.Struct):
    points: dict[str, list[float]]
    loss: list[Annotated[float, msgspec.Meta(gt=0)]]
    rows: list[int]
    run_ids: list[int]


class _File(msgspec.Struct, kw_only=True):
    written_by: str
    law: _Law
    law_check: list[float]
    """The law's own losses at a few of the runs, which tell it from a namesake."""
    source: str
    method: Literal["bayes", "huber", "least-squares", "preset", "given"]
    objective: float | None
    converged: bool
    explanations: dict[str, float] | None
    changes: dict[str, Estimate[float]] | None
    param_count: Literal["total", "with-head", "non-embedding"] | None
    flops_rule: FlopsRule
    columns: dict[str, str]
    kinds: dict[str, str] = {}
    seed: int | None
    level: Annotated[float, msgspec.Meta(gt=0, lt=1)]
    findings: tuple[Finding, ...]
    centre: _Surfaces
    discrepancy: _Discrepancy | None
    draws: _Surfaces | None
    noise: list[float] | None
    sample: _Sample | None


_AS_THEY_ARE = _File.__struct_fields__[
    _File.__struct_fields__.index("source") : _File.__struct_fields__.index("centre")
]


def save(fit: Fit, path: PathLike) -> None:
    saved.save(path, encode(fit))


def encode(fit: Fit) -> bytes:
    law = fit.law
    built_in = law.name in BUILT_IN and BUILT_IN[law.name].function == law.function

    def part(whole: object, layout: type[msgspec.Struct]) -> dict[str, object] | None:
        return None if whole is None else {name: getattr(whole, name) for name in layout.__struct_fields__}

    content = {
        "format": "scaleplan.fit",
        "format_version": FORMAT_VERSION,
        "written_by": f"scaleplan {__version__}",
        "law": _Law(
            law.name, built_in, law.formula, list(law.inputs), list(law.names), dict(law.pins), dict(law.settings)
        ),
        "law_check": _law_check(fit),
        **{name: getattr(fit, name) for name in _AS_THEY_ARE},
        "centre": part(fit.centre, _Surfaces),
        "discrepancy": part(fit.centre.discrepancy, _Discrepancy),
        "draws": part(fit.draws, _Surfaces),
        "noise": fit.noise,
        "sample": part(fit.sample, _Sample),
    }
    return msgspec.json.encode(content, enc_hook=lambda array: array.tolist())


def load(path: PathLike, law: Law | None = None) -> Fit:
    """Read a saved fit. A fit of your own law needs that `law` again, since the file holds no code."""
    return decode(read_file(path, saved.MOST_BYTES, "a saved fit"), path, law)


def decode(content: bytes, path: PathLike, law: Law | None) -> Fit:
    with saved.decoding(content, path, "fit", FORMAT_VERSION) as text:
        stored = msgspec.json.decode(text, type=_File)
        fit = _restore(stored, _stored_law(stored.law, law, path))
        if not stored.law.built_in and not np.allclose(_law_check(fit), stored.law_check, rtol=1e-8, atol=0):
            raise InputError(
                f"The law {fit.law.name} is not the one that {path} was fitted with, which was {stored.law.name}: "
                "it gives other losses. Give that law as it was then, or fit again."
            )
        return fit


def _law_check(fit: Fit) -> list[float]:
    if fit.sample is None:
        return []
    return list(np.nan_to_num(fit.law.loss(fit.sample.thinned(5).points, fit.centre.coefficients[:1])[0]).tolist())


def _stored_law(stored: _Law, given: Law | None, path: PathLike) -> Law:
    law = BUILT_IN.get(stored.name) if stored.built_in else given
    if law is None or list(law.names) != stored.parameters or len(law.inputs) != len(stored.inputs):
        raise InputError(
            f"{path} was fitted with the law {stored.name}({', '.join(stored.inputs + stored.parameters)}), which is "
            f"not at hand. Give it with `--law FILE.py:{stored.name}`, or `load(path, law=...)`."
        )
    return replace(law, settings=stored.settings).over(*stored.inputs).pinned(stored.pins)


def _restore(stored: _File, law: Law) -> Fit:
    """Every array is given the shape that the others imply, so that damage shows here and not in a later answer."""
    inputs, size, discrepancy, sample = len(law.inputs), len(law.names), None, None
    if (saved := stored.discrepancy) is not None:
        knots = len(saved.knots)
        discrepancy = Discrepancy(
            np.reshape(saved.lengths, inputs),
            np.reshape(saved.knots, (knots, inputs)),
            np.reshape(saved.whitening, (knots, knots)),
            np.reshape(saved.pilot, size),
            saved.best_log_loss,
            saved.growth,
        )
    if (runs := stored.sample) is not None:
        count = len(runs.loss) or 1
        points = {name: np.reshape(runs.points.get(name, []), count) for name in law.inputs}
        rows, run_ids = (np.array(numbers, dtype=np.int64).reshape(count) for numbers in (runs.rows, runs.run_ids))
        sample = Sample(points, np.array(runs.loss), rows, run_ids)

    def surfaces(part: _Surfaces, blended: bool) -> Surfaces:
        count = (len(part.coefficients) or 1) if part.shares or not blended else 1
        weights = np.reshape(part.weights or [], (count, len(discrepancy.knots) + 1)) if discrepancy else None
        shares = np.reshape(part.shares, count) if part.shares and blended else None
        return Surfaces(law, np.reshape(part.coefficients, (count, size)), discrepancy, weights, shares)

    draws = surfaces(stored.draws, blended=False) if stored.draws else None
    return Fit(
        centre=surfaces(stored.centre, blended=True),
        draws=draws,
        noise=np.reshape(stored.noise or [], len(draws)) if draws else None,
        sample=sample,
        **{name: getattr(stored, name) for name in _AS_THEY_ARE},
    )
