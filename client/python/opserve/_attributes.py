"""The keywords of each operator. docs/operators.md gives their meanings and defaults."""

from collections.abc import Sequence
from typing import Any, Literal, Required, TypeAlias, TypedDict

from numpy.typing import ArrayLike, DTypeLike, NDArray

Ints: TypeAlias = int | Sequence[int] | NDArray[Any]
Layout: TypeAlias = Literal["nchw", "nhwc"]
Rounding: TypeAlias = Literal["truncate", "nearest_even"]
Activation: TypeAlias = Literal["none", "relu", "relu1", "relu6"]


class _XQuantization(TypedDict, total=False):
    """The same as passing x as a QuantizedArray."""

    x_scale: ArrayLike
    x_zero_point: ArrayLike
    x_axis: int


class _YQuantization(_XQuantization, total=False):
    y_scale: ArrayLike
    y_zero_point: ArrayLike


class Pad(_YQuantization, total=False):
    before: Required[Ints]
    after: Required[Ints]
    mode: Literal["constant", "reflect", "symmetric", "edge", "wrap"]
    value: float
    y_axis: int


class Reduce(_YQuantization, total=False):
    axes: Ints | None
    keep_dims: bool
    rounding: Rounding


class PointwiseConv(_YQuantization, total=False):
    layout: Layout
    activation: Activation
    weights_scale: ArrayLike
    weights_zero_point: ArrayLike
    weights_axis: int


class DepthwiseConv(PointwiseConv, total=False):
    weights_layout: Literal["oihw", "1hwo"]
    stride: Ints
    dilation: Ints
    pad: Ints
    auto_pad: Literal["none", "same_upper", "same_lower"]
    pad_mode: Literal["constant", "edge", "reflect"]
    ceil_mode: bool


class SeparableConv(DepthwiseConv, total=False):
    pointwise_activation: Activation
    mid_scale: ArrayLike
    mid_zero_point: ArrayLike
    pointwise_weights_scale: ArrayLike
    pointwise_weights_zero_point: ArrayLike
    pointwise_weights_axis: int


class Convert(_YQuantization, total=False):
    y_dtype: Required[DTypeLike]
    overflow: Literal["saturate", "wrap"]
    rounding: Rounding
    shift: int
    y_axis: int


class Transpose(_XQuantization, total=False):
    perm: Ints | None


class Reshape(_XQuantization, total=False):
    shape: Required[Ints]


class Resize(_XQuantization, total=False):
    size: Required[Ints]
    layout: Layout
    antialias: bool
