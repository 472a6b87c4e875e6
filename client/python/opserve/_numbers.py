"""Plain Python numbers as operands of arithmetic. They have no type, so they take the other's."""

import math

import numpy as np

from ._errors import InvalidArgumentError
from ._tensors import Array, numpy_dtype


def is_plain_number(value: object) -> bool:
    """Not a NumPy scalar, which has a type although np.float64 derives from float."""
    return isinstance(value, int | float) and not isinstance(value, np.generic)


def number_as(operator: str, number: float, dtype: str | None) -> Array:
    """An array of rank 0. `dtype` is None if the other operand is quantized or its type unknown."""
    if dtype is None:
        raise InvalidArgumentError(
            f"{operator}: the number {number!r} needs a type, and the other operand is quantized "
            f"or gets its type only when it runs; write it like np.float32({number!r})"
        )
    try:
        if dtype.startswith(("f", "bf")):
            with np.errstate(over="ignore"):
                array = np.asarray(float(number)).astype(numpy_dtype(dtype))
            if math.isfinite(float(array)) == math.isfinite(number):
                return array
        elif dtype != "bool" and number == int(number):
            limits = np.iinfo(numpy_dtype(dtype))
            if limits.min <= number <= limits.max:
                return np.asarray(int(number), numpy_dtype(dtype))
    except (OverflowError, ValueError):  # An int beyond every float, or a float that is no int.
        pass
    raise InvalidArgumentError(
        f"{operator}: the other operand is {dtype}, which cannot hold the number {number!r}"
    )
