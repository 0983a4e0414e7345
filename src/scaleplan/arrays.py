"""Names for the array types that the whole package passes around, and their median."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Points = Mapping[str, Floats]
"""Where a surface is evaluated: one array per input of a law, such as `params` and `tokens`."""


def middle(values: Floats, axis: int = 0) -> Any:
    """The median, or the value above it. `np.median` would import masked arrays, which takes 15 ms."""
    found = np.sort(values, axis=axis).take(values.shape[axis] // 2, axis=axis)
    return found if found.ndim else float(found)
