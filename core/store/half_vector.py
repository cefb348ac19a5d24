"""pgvector's `halfvec` as a column type whose Python value is little-endian float16 bytes, as on SQLite."""

from collections.abc import Callable
from functools import cache
from typing import Any

from sqlalchemy import ColumnElement, Dialect, func
from sqlalchemy.types import UserDefinedType

_HEADER_BYTES = 4


@cache
def _decimals() -> list[str]:
    """Every float16 in writing, by its bits. Looking them up is ten times as fast as formatting."""
    import numpy as np

    return [f"{value:.5g}" for value in np.arange(2**16, dtype="<u2").view("<f2").tolist()]


def _literal(value: bytes | None) -> str | None:
    return None if value is None else f"[{','.join(map(_decimals().__getitem__, memoryview(value).cast('H')))}]"


def _from_wire(value: bytes | None) -> bytes | None:
    if value is None:
        return None
    swapped = bytearray(len(value) - _HEADER_BYTES)
    swapped[0::2], swapped[1::2] = value[_HEADER_BYTES + 1 :: 2], value[_HEADER_BYTES::2]
    return bytes(swapped)


class HalfVector(UserDefinedType[bytes]):
    cache_ok = True

    def __init__(self, dimension: int | None = None) -> None:
        self.dimension = dimension

    def get_col_spec(self, **_: Any) -> str:
        return f"halfvec({self.dimension})" if self.dimension else "halfvec"

    def bind_processor(self, dialect: Dialect) -> Callable[[bytes | None], str | None]:
        return _literal

    def column_expression(self, colexpr: ColumnElement[bytes]) -> ColumnElement[bytes]:
        return func.halfvec_send(colexpr, type_=self)

    def result_processor(self, dialect: Dialect, coltype: object) -> Callable[[bytes | None], bytes | None]:
        return _from_wire
