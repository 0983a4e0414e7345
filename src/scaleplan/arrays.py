"""Names for the array types that the whole package passes around."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Points = Mapping[str, Floats]
"""Where a surface is evaluated: one array per input of a law, such as `params` and `tokens`."""
