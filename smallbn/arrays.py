"""Names for the array types that pass between modules."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]
Codes = NDArray[np.int8]
"""Positions of states; `MISSING` marks an empty cell."""

MISSING = -1


def starts(lengths: Sequence[int] | Ints) -> Ints:
    """Where each piece begins when pieces lie end to end, and then where the last one ends."""
    ends = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths, out=ends[1:])
    return ends
