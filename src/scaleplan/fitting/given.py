"""Fits that come from no runs: presets and typed coefficients. Their uncertainty is unknown."""

from collections.abc import Mapping

import numpy as np

from scaleplan.errors import InputError, unknown
from scaleplan.finding import Finding
from scaleplan.fitting.fit import Fit
from scaleplan.fitting.surfaces import Surfaces
from scaleplan.laws import ANY_COLUMN, LAWS, find_law
from scaleplan.laws.law import Law
from scaleplan.laws.presets import PRESETS
from scaleplan.quantities import Quantity


def preset(name: str) -> Fit:
    """A published law. It describes its authors' corpus, tokenizer and recipe."""
    if name not in PRESETS:
        raise unknown("preset", name, PRESETS)
    chosen = PRESETS[name]
    message = (
        f"This law was fitted on {chosen.fitted_on}. Its loss is no promise for another corpus, tokenizer or recipe, "
        "and its uncertainty is unknown. Fit your own runs before you spend on it."
    )
    return Fit(
        f"preset:{name}",
        "preset",
        _surface(chosen.law, chosen.coefficients),
        param_count=chosen.param_count,
        findings=(Finding("preset", message, severity="note"),),
    )


def from_coefficients(coefficients: Mapping[str, Quantity], law: Law | str | None = None) -> Fit:
    """A law with these coefficients. Without `law`, their names choose it; a one-variable law is then of flops."""
    if law is None:
        law = next((known for known in LAWS.values() if set(known.names) == set(coefficients)), None)
    if law is None:
        forms = "; ".join(f"{known.name}: {','.join(known.names)}" for known in LAWS.values())
        raise InputError(
            f"No law has exactly the coefficients {','.join(coefficients)}. Give one of these sets: {forms}."
        )
    law = find_law(law)
    values = {**law.pins, **law.checked(coefficients)}
    if missing := [name for name in law.names if name not in values]:
        raise InputError(f"The {law.name} law also needs {', '.join(missing)}.")
    return Fit("typed coefficients", "given", _surface(law.over("flops") if law.inputs == ANY_COLUMN else law, values))


def _surface(law: Law, coefficients: Mapping[str, float]) -> Surfaces:
    return Surfaces(law, np.array([[coefficients[name] for name in law.names]]))
