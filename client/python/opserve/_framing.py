"""Tensor bytes into and out of messages, past protobuf, which would copy them twice each way.

A message is its fields one after another, so a field can be appended to a serialized message or
picked out of one.
"""

from collections.abc import Iterable
from typing import TypeAlias

Piece: TypeAlias = bytes | memoryview

_VARINT, _LENGTH_DELIMITED = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}


def _varint(value: int) -> bytes:
    encoded = bytearray()
    while value > 0x7F:
        encoded.append(value & 0x7F | 0x80)
        value >>= 7
    encoded.append(value)
    return bytes(encoded)


def _read_varint(message: memoryview, position: int) -> tuple[int, int]:
    value = 0
    for count, byte in enumerate(message[position : position + 10]):
        value |= (byte & 0x7F) << 7 * count
        if byte < 0x80:
            return value, position + count + 1
    raise ValueError("a number is cut short")


def size_of(pieces: Iterable[Piece]) -> int:
    return sum(map(len, pieces))


def field(number: int, contents: list[Piece]) -> list[Piece]:
    """A field of bytes, or of a nested message."""
    return [_varint(number << 3 | _LENGTH_DELIMITED) + _varint(size_of(contents)), *contents]


def split(message: Piece, number: int) -> tuple[bytes, list[memoryview]]:
    """The message without its fields of this number, and views of their contents."""
    message = memoryview(message)
    others, found = [], []
    position = 0
    while position < len(message):
        start = position
        tag, position = _read_varint(message, position)
        kind, size = tag & 7, 0
        if kind == _VARINT:
            _, position = _read_varint(message, position)
        elif kind == _LENGTH_DELIMITED:
            size, position = _read_varint(message, position)
        elif kind in _FIXED_SIZES:
            size = _FIXED_SIZES[kind]
        else:
            raise ValueError(f"a field has the wire type {kind}")
        position += size
        if position > len(message):
            raise ValueError("a field is cut short")
        if tag == number << 3 | _LENGTH_DELIMITED:
            found.append(message[position - size : position])
        else:
            others.append(message[start:position])
    return b"".join(others), found
