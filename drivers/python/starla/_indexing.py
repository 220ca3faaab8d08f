"""The indices of an operator."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def axes_of(index: Any) -> tuple[Any, Any]:
    axes = index if isinstance(index, tuple) else (index,)
    if len(axes) > 2:
        raise IndexError(f"an operator has two dimensions, and there are {len(axes)} indices")
    rows, cols = (slice(None) if axis is Ellipsis else axis for axis in (*axes, ..., ...)[:2])
    return rows, cols


def chosen(index: Any, length: int, line: str) -> tuple[range, NDArray[np.int64] | None]:
    """A run of lines, and the places to pick within it, unless it is all of them in order."""
    if isinstance(index, slice):
        run = range(length)[index]
        if run.step == 1 or not run:
            return run or range(0), None
        places: NDArray[Any] = np.arange(run.start, run.stop, run.step)
    else:
        places = np.atleast_1d(index.tolist() if hasattr(index, "tolist") else index)
        if places.dtype == bool and places.shape == (length,):
            places = np.flatnonzero(places)
        if places.size == 0:
            return range(0), None
        if places.ndim != 1 or places.dtype.kind not in "iu":
            raise IndexError(f"{line}s are chosen by a number, a slice, a list of numbers, or a mask of {length}")
        if (outside := places[(places < -length) | (places >= length)]).size:
            raise IndexError(f"there is no {line} {outside[0]} among {length}")
        places = places.astype(np.int64) % length
    first = int(places.min())
    return range(first, int(places.max()) + 1), None if len(places) == 1 else places - first
