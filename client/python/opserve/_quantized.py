"""Integer arrays that stand for real numbers."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._errors import InvalidArgumentError

# Functions that only move values yet give plain arrays, with the parameter that takes the values.
# np.stack, np.append and their like call np.concatenate.
_MOVERS = {np.concatenate: "arrays", np.block: "arrays", np.copy: "a", np.broadcast_to: "array"}


@dataclass(frozen=True)
class Quantization:
    """real = scale * (stored - zero_point), with one pair, or one for each index along `axis`."""

    scale: tuple[float, ...]
    zero_point: tuple[int, ...]
    axis: int | None = None

    @classmethod
    def of(cls, scale: ArrayLike, zero_point: ArrayLike, axis: int | None, rank: int) -> Self:
        """In the server's canonical form, on which the id of a stored tensor depends."""
        try:
            scales, zero_points = np.broadcast_arrays(
                np.ravel(scale).astype(np.float32),
                np.ravel(zero_point).astype(np.int64, casting="same_kind"),
            )
        except (TypeError, ValueError):
            raise InvalidArgumentError(
                "a quantization needs real scales and whole zero points: one, or equally many"
            ) from None
        if axis is not None and not -rank <= axis < rank:
            raise InvalidArgumentError(f"an array of rank {rank} has no quantization axis {axis}")
        if axis is None and scales.size != 1:
            raise InvalidArgumentError("several scales or zero points need an axis")
        axis = axis % rank if axis is not None and scales.size != 1 else None
        return cls(tuple(scales.tolist()), tuple(zero_points.tolist()), axis)


class QuantizedArray(np.ndarray[Any, np.dtype[Any]]):
    """An array of stored values with their quantization. Quantized results have this type.

    Views, copies and joins keep a single scale. Arithmetic gives plain arrays.
    """

    _quantization: Quantization | None
    _axis_lost: bool

    def __new__(
        cls, values: ArrayLike, scale: ArrayLike, zero_point: ArrayLike = 0, axis: int | None = None
    ) -> Self:
        self = np.asarray(values).view(cls)
        self._quantization = Quantization.of(scale, zero_point, axis, self.ndim)
        return self

    @property
    def quantization(self) -> Quantization | None:
        """None for an array that has become plain, as by `astype`."""
        if self._axis_lost:
            raise InvalidArgumentError(
                "this array was derived from one with a scale for each index of an axis; "
                "give it its own with QuantizedArray(array, scale, zero_point, axis)"
            )
        return self._quantization

    def __array_finalize__(self, source: NDArray[Any] | None) -> None:
        self._quantization, self._axis_lost = None, False
        if isinstance(source, QuantizedArray) and source.dtype.type is self.dtype.type:
            inherited = self._quantization = source._quantization
            # Nothing here tells a copy from a transpose or a slice, which would move the scales.
            self._axis_lost = inherited is not None and inherited.axis is not None

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        plain = np.asarray(array)
        return plain[()] if plain.ndim == 0 else plain

    def __array_function__(self, func: Any, types: Any, args: Any, kwargs: Any) -> Any:
        result = super().__array_function__(func, types, args, kwargs)
        if func not in _MOVERS:
            return result
        q = common_quantization(args[0] if args else kwargs[_MOVERS[func]])
        if q is None or kwargs.get("dtype") is not None:  # Another type is plain, as by astype.
            return result
        return QuantizedArray(result, q.scale, q.zero_point)

    def __reduce__(self) -> tuple[Any, ...]:
        if (q := self.quantization) is None:
            return np.array, (np.asarray(self),)
        return QuantizedArray, (np.asarray(self), q.scale, q.zero_point, q.axis)


def _quantizations(parts: object) -> Iterator[Quantization | None]:
    if isinstance(parts, list | tuple) and not set(map(type, parts)) <= {bool, int, float}:
        for part in parts:
            yield from _quantizations(part)
    else:
        yield parts.quantization if isinstance(parts, QuantizedArray) else None


def common_quantization(parts: object) -> Quantization | None:
    """Of an array made from `parts`, which is an array or nested lists of them."""
    q, *others = set(_quantizations(parts))
    if others or (q is not None and q.axis is not None):
        raise InvalidArgumentError(
            "quantized arrays can be joined or copied only if all have the same single scale and "
            "zero point; use np.asarray on each, and give the result its own with QuantizedArray"
        )
    return q
