"""What `Vectors` needs of an index, and the masks by chunk id that it speaks in."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Ids = NDArray[np.int64]
Mask = NDArray[np.bool_]


class Index(Protocol):
    """One thread at a time changes it, while any number search."""

    held: Mask
    """The chunks it can find."""

    def absorb(self, ids: Ids) -> None:
        """Take in those of the chunks whose vectors are stored."""

    def settle(self, alive: Mask, *, force: bool = False) -> None:
        """Do the upkeep that is due. With `force`, leave nothing of deleted chunks behind."""

    def search(self, vector: Floats, k: int, allowed: Mask) -> tuple[Ids, Floats]: ...

    def vectors(self, ids: Ids) -> Floats: ...


def resized(array: NDArray[Any], size: int, fill: int = 0) -> NDArray[Any]:
    """Cut or padded to a length. It may be a view of the original."""
    if len(array) >= size:
        return array[:size]
    return np.concatenate([array, np.full(size - len(array), fill, array.dtype)])


def with_ids(mask: Mask, ids: Ids) -> Mask:
    grown = resized(mask, max(len(mask), int(ids.max(initial=-1)) + 1)).copy()
    grown[ids] = True
    return grown
