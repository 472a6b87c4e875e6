"""One method for each operator, for a client whose calls give an R."""

import abc
from collections.abc import Mapping
from typing import Generic, TypeVar, Unpack

from . import _attributes as attrs
from ._shared_memory import SharedMemory
from ._tensors import Input

R = TypeVar("R")


class Operators(abc.ABC, Generic[R]):
    """`out` is shared memory for the result, and `timeout` replaces the client's."""

    @abc.abstractmethod
    def _apply(
        self,
        operator: str,
        attributes: Mapping[str, object],
        out: SharedMemory | None,
        timeout: float | None,
        **operands: Input | None,
    ) -> R: ...

    def pad(
        self,
        x: Input,
        *,
        out: SharedMemory | None = None,
        timeout: float | None = None,
        **attributes: Unpack[attrs.Pad],
    ) -> R:
        """Pads or crops each axis by `before` and `after`, with the modes of numpy.pad."""
        return self._apply("pad", attributes, out, timeout, x=x)

    def reduce_mean(
        self,
        x: Input,
        *,
        out: SharedMemory | None = None,
        timeout: float | None = None,
        **attributes: Unpack[attrs.Reduce],
    ) -> R:
        """Averages over `axes`, by default all."""
        return self._apply("reduce_mean", attributes, out, timeout, x=x)

    def reduce_sum(
        self,
        x: Input,
        *,
        out: SharedMemory | None = None,
        timeout: float | None = None,
        **attributes: Unpack[attrs.Reduce],
    ) -> R:
        """Sums over `axes`, by default all."""
        return self._apply("reduce_sum", attributes, out, timeout, x=x)

    def reduce_sum_square(
        self,
        x: Input,
        *,
        out: SharedMemory | None = None,
        timeout: float | None = None,
        **attributes: Unpack[attrs.Reduce],
    ) -> R:
        """Sums the squares over `axes`, by default all."""
        return self._apply("reduce_sum_square", attributes, out, timeout, x=x)

    def depthwise_conv(
        self,
        x: Input,
        weights: Input,
        bias: Input | None = None,
        *,
        out: SharedMemory | None = None,
        timeout: float | None = None,
        **attributes: Unpack[attrs.DepthwiseConv],
    ) -> R:
        """Cross-correlates each channel with filters of its own."""
        return self._apply(
            "depthwise_conv", attributes, out, timeout, x=x, weights=weights, bias=bias
        )

    def pointwise_conv(
        self,
        x: Input,
        weights: Input,
        bias: Input | None = None,
        *,
        out: SharedMemory | None = None,
        timeout: float | None = None,
        **attributes: Unpack[attrs.PointwiseConv],
    ) -> R:
        """A 1x1 convolution, or on an x of rank 2 a fully connected layer."""
        return self._apply(
            "pointwise_conv", attributes, out, timeout, x=x, weights=weights, bias=bias
        )

    def separable_conv(
        self,
        x: Input,
        weights: Input,
        bias: Input | None = None,
        pointwise_weights: Input | None = None,
        pointwise_bias: Input | None = None,
        *,
        out: SharedMemory | None = None,
        timeout: float | None = None,
        **attributes: Unpack[attrs.SeparableConv],
    ) -> R:
        """A depthwise, then a pointwise convolution, whose weights are required."""
        return self._apply(
            "separable_conv",
            attributes,
            out,
            timeout,
            x=x,
            weights=weights,
            bias=bias,
            pointwise_weights=pointwise_weights,
            pointwise_bias=pointwise_bias,
        )

    def convert(
        self,
        x: Input,
        *,
        out: SharedMemory | None = None,
        timeout: float | None = None,
        **attributes: Unpack[attrs.Convert],
    ) -> R:
        """Changes the type to `y_dtype`, quantizes or dequantizes."""
        return self._apply("convert", attributes, out, timeout, x=x)

    def transpose(
        self,
        x: Input,
        *,
        out: SharedMemory | None = None,
        timeout: float | None = None,
        **attributes: Unpack[attrs.Transpose],
    ) -> R:
        """Reorders the axes by `perm`, or else reverses them."""
        return self._apply("transpose", attributes, out, timeout, x=x)

    def reshape(
        self,
        x: Input,
        *,
        out: SharedMemory | None = None,
        timeout: float | None = None,
        **attributes: Unpack[attrs.Reshape],
    ) -> R:
        """Gives the same elements another `shape`."""
        return self._apply("reshape", attributes, out, timeout, x=x)

    def resize(
        self,
        x: Input,
        *,
        out: SharedMemory | None = None,
        timeout: float | None = None,
        **attributes: Unpack[attrs.Resize],
    ) -> R:
        """Scales pictures bilinearly to `size`."""
        return self._apply("resize", attributes, out, timeout, x=x)
