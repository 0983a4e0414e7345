"""The laws, one file each, and published coefficients for them."""

from scaleplan.errors import InputError, unknown
from scaleplan.laws import (
    broken,
    chinchilla,
    coupled,
    experts,
    farseer,
    kaplan,
    muennighoff,
    power,
    power_floor,
    repeats,
    routed,
    tied,
)
from scaleplan.laws.law import Law

LAWS: dict[str, Law] = {
    module.LAW.name: module.LAW for module in (coupled, chinchilla, tied, kaplan, power_floor, power, broken)
} | {law.name: law for law in (repeats.LAW, muennighoff.LAW, experts.LAW, experts.SIZE_LAW, routed.CLARK)}
BUILT_IN = LAWS | {law.name: law for law in (farseer.LAW, routed.LUDZIEJEWSKI)}
"""With the laws that only a preset uses: they have more coefficients than ordinary runs can fix."""

ANY_COLUMN = ("x",)
"""The inputs of a one-variable law that has not been given its column yet."""


def find_law(law: Law | str) -> Law:
    if isinstance(law, Law):
        return law
    if callable(law):
        raise InputError("A function is not yet a law. Give its parameters their bounds with @scaleplan.law(...).")
    if law not in LAWS:
        raise unknown("law", law, LAWS)
    return LAWS[law]
