"""What is believed about a law before the runs are seen."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from scaleplan.arrays import Floats
from scaleplan.fitting.bayes.apparent import has_apparent_traits
from scaleplan.fitting.bayes.chart import Chart
from scaleplan.fitting.bayes.constants import Constants
from scaleplan.laws.traits import TILT

Beliefs = Mapping[str, tuple[float, float]]
"""A mean and a spread for some of a chart's quantities."""


class Prior(NamedTuple):
    """Independent normals on a chart's quantities. A precision of zero says nothing."""

    mean: Floats
    precision: Floats
    odds: float


_STANDS_FOR = {"exponent": "slope", "log_beta": "coupling"}
"""A belief about one of these replaces the belief about that trait, with no change of volume."""

_WIDE: Beliefs = {"headroom": (0.0, 2.5), "exponent": (-1.3, 0.8)}
_NO_FLOOR: Beliefs = {"headroom": (14.0, 0.01), "exponent": (-2.0, 0.8)}
_ADDITIVE: Beliefs = {"coupling": (0.0, 0.001)}
_SIMPLER_FORMS: tuple[tuple[Beliefs, float], ...] = (
    ({**_ADDITIVE, "tilt": (0.0, 0.8)}, 1.0),  # Chinchilla's
    ({**_ADDITIVE, "tilt": (0.0, 0.02)}, 0.3),  # with tied exponents
    ({**_NO_FLOOR, **_ADDITIVE}, 0.5),
    ({**_NO_FLOOR, "exponent": (-2.3, 0.5), "tilt": (0.0, 0.4), "log_beta": (0.0, 0.01)}, 2.0),  # Kaplan's
    (_NO_FLOOR, 0.3),
)


class Priors:
    """The priors that apply to one law. `near` is a rough optimum, which sets the scale of a law without traits."""

    def __init__(self, chart: Chart, constants: Constants, near: Floats) -> None:
        self.chart, self.constants = chart, constants
        if chart.law.traits:
            self._base = {trait.name: (trait.usual, trait.spread) for trait in chart.law.traits.members}
        else:
            reach = np.where(chart.plain.is_scale, 20.0, 3 * np.maximum(np.abs(near), 0.3))
            spreads = np.minimum(reach, (chart.high - chart.low) / 2)
            own = zip(chart.quantities, zip(near.tolist(), spreads.tolist(), strict=True), strict=False)
            self._base = dict(own) | ({"tilt": (TILT.usual, TILT.spread)} if "tilt" in chart.quantities else {})

    def stating(self, beliefs: Beliefs, odds: float = 1.0) -> Prior:
        """The wide prior, but for those of `beliefs` that the law has a quantity for."""
        stated = {name: belief for name, belief in {**_WIDE, **beliefs}.items() if name in self.chart.quantities}
        replaced = {_STANDS_FOR.get(name) for name in stated}
        stated = {name: belief for name, belief in {**self._base, **stated}.items() if name not in replaced}
        mean, spread = np.array([stated.get(name, (0.0, np.inf)) for name in self.chart.quantities]).T
        return Prior(mean, 1 / spread, odds)

    def wide(self, odds: float = 1.0) -> Prior:
        return self.stating({}, odds)

    def usual(self) -> list[Prior]:
        """Experience of language models, with odds that sum to one.

        It describes size and data growing together, so a curve in either alone, or in anything else, gets none.
        """
        law, constants = self.chart.law, self.constants
        if not (law.traits or has_apparent_traits(law)) or not (law.inputs == ("flops",) or len(law.inputs) > 1):
            return []
        exponent, spread = constants.exponent
        if law.inputs == ("flops",):
            exponent -= math.log(2)  # compute grows twice as fast as N and D
        beliefs = {"headroom": constants.headroom, "exponent": (exponent, spread), "coupling": constants.coupling}
        if "tilt" not in self.chart.quantities:
            return [self.stating(beliefs)]
        tight = 1 / (1 + constants.loose_odds)
        return [
            self.stating({**beliefs, "tilt": (0.0, constants.tight_tilt)}, tight),
            self.stating({**beliefs, "tilt": (0.0, constants.loose_tilt)}, 1 - tight),
        ]

    def simpler_forms(self) -> list[Prior]:
        """The law's well-known special cases: runs that follow one exactly should not pay for its spare freedom."""
        if self.chart.traits is None:
            return []
        return [self.stating(beliefs, odds) for beliefs, odds in _SIMPLER_FORMS]
