"""The type of every array, and read-only ones."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


def frozen(values: Any) -> Array:
    """A contiguous, read-only view, as a class's arrays are: another kind would compile again."""
    view = np.ascontiguousarray(values, np.float64).view()
    view.flags.writeable = False
    return view


def top_in_order(values: Any, count: int) -> list[int]:
    """The positions of so many of the largest values, in their own order. Ties go to the first."""
    return sorted(np.argsort(np.negative(values), kind="stable")[:count].tolist())
