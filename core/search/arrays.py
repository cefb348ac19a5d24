"""Names for the array types that search passes around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]


def ranges(starts: Ints, sizes: Ints) -> NDArray[np.int64]:
    """All of `range(start, start + size)`, one after another."""
    return np.arange(sizes.sum(), dtype=np.int64) + np.repeat(starts - np.cumsum(sizes) + sizes, sizes)


def largest(scores: Floats, count: int) -> Ints:
    """Where the largest scores are, largest first."""
    top = np.argpartition(scores, -count)[-count:] if len(scores) > count else np.arange(len(scores))
    return top[np.lexsort((top, -scores[top]))]
