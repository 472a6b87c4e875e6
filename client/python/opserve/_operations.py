"""Keywords into the fields of an operator's request, as the request's descriptor directs."""

import functools
import operator
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np

from . import _proto
from ._errors import InvalidArgumentError
from ._operator_table import LENGTHS
from ._tensors import dtype_name

_Encoder: TypeAlias = Callable[[Any], Any]


def _integer(value: Any) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise ValueError("it takes whole numbers") from None
    if not -(2**63) <= number < 2**63:
        raise ValueError("it takes numbers of at most 64 bits")
    return number


def _integers(value: Any, sides: int = 1) -> list[int]:
    if hasattr(value, "tolist"):
        value = value.tolist()
    return list(map(_integer, value)) if np.iterable(value) else [_integer(value)] * sides


def _scalar(value: Any) -> dict[str, Any]:
    if hasattr(value, "item"):
        value = value.item()
    if not isinstance(value, int | float):
        raise ValueError("it takes one number")
    if isinstance(value, int) and -(2**63) <= value < 2**64:
        return {"integer" if value < 2**63 else "unsigned_integer": int(value)}
    return {"real": float(value)}


def _flag(value: Any) -> bool:
    if value not in (False, True):
        raise ValueError("it must be True or False")
    return bool(value)


def _choice(enum: str, value: Any) -> int:
    numbers = _proto.enum_numbers(enum)
    if enum == "Dtype":
        return numbers[dtype_name(value, "it")]
    if value not in numbers:
        raise ValueError(f"it must be one of {', '.join(numbers)}")
    return numbers[value]


def _encoder(name: str, field: Any, blank: _proto.Message) -> _Encoder | None:
    if field.message_type is not None:
        by_type: dict[str, _Encoder] = {
            "Scalar": _scalar,
            "Axes": lambda value: {"values": _integers(value)},
        }
        return by_type.get(field.message_type.name)
    if field.enum_type is not None:
        return functools.partial(_choice, field.enum_type.name)
    if field.type == field.TYPE_BOOL:
        return _flag
    if field.type == field.TYPE_FLOAT:
        return lambda value: np.asarray(value, np.float32).ravel().tolist()
    if isinstance(getattr(blank, field.name), int):
        return _integer
    return functools.partial(_integers, sides=LENGTHS.get((name, field.name), 1))


@functools.cache
def attribute_encoders(name: str) -> dict[str, _Encoder]:
    """By the name of each attribute of the operator `name`."""
    request = _proto.message_class("Step").DESCRIPTOR.fields_by_name[name].message_type
    blank = _proto.new(request.name)
    encoders = {field.name: _encoder(name, field, blank) for field in request.fields}
    return {attribute: encode for attribute, encode in encoders.items() if encode is not None}


def encode_attributes(name: str, attributes: Mapping[str, object]) -> dict[str, Any]:
    """The fields of the operator's request. An attribute of None takes its default."""
    encoders = attribute_encoders(name)
    fields = {}
    for attribute, value in attributes.items():
        if attribute not in encoders:
            known = ", ".join(encoders)
            raise InvalidArgumentError(f"{name} has no attribute {attribute}; it has {known}")
        try:
            if value is not None:
                fields[attribute] = encoders[attribute](value)
        except (OverflowError, TypeError, ValueError) as error:
            raise InvalidArgumentError(f"{name}: {attribute}={value!r}: {error}") from None
    return fields
