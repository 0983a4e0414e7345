"""The laws, one file each, and published coefficients for them."""

from scaleplan.errors import unknown
from scaleplan.laws import broken, chinchilla, coupled, farseer, kaplan, power, power_floor, tied
from scaleplan.laws.law import Law

LAWS: dict[str, Law] = {
    module.LAW.name: module.LAW for module in (coupled, chinchilla, tied, kaplan, power_floor, power, broken)
}
BUILT_IN = {**LAWS, farseer.LAW.name: farseer.LAW}
"""With the laws that only a preset uses: Farseer's nine coefficients are more than ordinary runs can fix."""

ANY_COLUMN = ("x",)
"""The inputs of a one-variable law that has not been given its column yet."""


def find_law(law: Law | str) -> Law:
    if isinstance(law, Law):
        return law
    if law not in LAWS:
        raise unknown("law", law, LAWS)
    return LAWS[law]
