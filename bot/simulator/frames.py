"""The long connection's protobuf frame, coded here so that neither lark-oapi's import nor its code is relied on."""

from collections.abc import Iterator
from dataclasses import dataclass
from io import BytesIO
from typing import Self

CONTROL, DATA = 0, 1
_SEQ_ID, _LOG_ID, _SERVICE, _METHOD, _HEADER, _PAYLOAD = 1, 2, 3, 4, 5, 8


@dataclass
class Frame:
    service: int
    method: int
    headers: dict[str, str]
    payload: bytes = b""

    def encode(self) -> bytes:
        numbers = {_SEQ_ID: 0, _LOG_ID: 0, _SERVICE: self.service, _METHOD: self.method}
        parts = [_varint(number << 3) + _varint(value) for number, value in numbers.items()]
        parts += [_sized(_HEADER, _sized(1, k.encode()) + _sized(2, v.encode())) for k, v in self.headers.items()]
        return b"".join(parts) + (_sized(_PAYLOAD, self.payload) if self.payload else b"")

    @classmethod
    def decode(cls, data: bytes) -> Self:
        """Raises ValueError if it is cut short or lacks a required field."""
        numbers, headers, payload = {}, {}, b""
        for number, value in _fields(data):
            if isinstance(value, int):
                numbers[number] = value
            elif number == _HEADER:
                key, text = (part.decode() for _, part in _fields(value) if isinstance(part, bytes))
                headers[key] = text
            elif number == _PAYLOAD:
                payload = value
        if not numbers.keys() >= {_SEQ_ID, _LOG_ID, _SERVICE, _METHOD}:
            raise ValueError("a required field is missing")
        return cls(numbers[_SERVICE], numbers[_METHOD], headers, payload)


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _varint(value >> 7)


def _sized(number: int, data: bytes) -> bytes:
    return _varint(number << 3 | 2) + _varint(len(data)) + data


def _read_varint(stream: BytesIO) -> int:
    [byte] = stream.read(1)
    return byte if byte < 128 else byte & 127 | _read_varint(stream) << 7


def _fields(data: bytes) -> Iterator[tuple[int, int | bytes]]:
    stream = BytesIO(data)
    while stream.tell() < len(data):
        key, value = _read_varint(stream), _read_varint(stream)
        yield key >> 3, stream.read(value) if key & 7 == 2 else value
