"""What callers give as tensors, brought into the one form that the wire has."""

import functools
import hashlib
import struct
import sys
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _proto
from ._errors import InvalidArgumentError
from ._quantized import Quantization, QuantizedArray, common_quantization

Array: TypeAlias = NDArray[Any]

_NUMPY_NAMES = {
    "bool": "bool",
    **{f"u{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
    **{f"s{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
    "bf16": "bfloat16",
}
_OUR_NAMES = {numpy_name: name for name, numpy_name in _NUMPY_NAMES.items()}


@functools.cache
def dtype_name(dtype: Any, subject: str = "the type") -> str:
    """Like "f32", for such a name or a type of NumPy or PyTorch. "u8" has eight bits, not bytes."""
    text = str(dtype).removeprefix("torch.")
    if text in _NUMPY_NAMES:
        return text
    try:
        # NumPy's short codes count bytes, so its "i8" and "u4" would mislead beside our names.
        if text in _OUR_NAMES or isinstance(dtype, str | bytes):
            return _OUR_NAMES[text]
        return _OUR_NAMES[np.dtype(dtype).name]
    except (KeyError, TypeError):
        known = ", ".join(_NUMPY_NAMES)
        raise InvalidArgumentError(f"{subject} is {text}; it must be one of {known}") from None


@functools.cache
def numpy_dtype(name: str) -> np.dtype[Any]:
    if name == "bf16":
        import ml_dtypes  # Slow to import, and seldom needed.

        return np.dtype(ml_dtypes.bfloat16)
    return np.dtype(_NUMPY_NAMES[name]).newbyteorder("<")


def bytes_of(array: Array) -> memoryview:
    """A flat view of a contiguous array."""
    return array.reshape(-1).view(np.uint8).data


def _from_torch(tensor: Any, name: str) -> Array:
    torch = sys.modules["torch"]
    if tensor.device.type != "cpu":
        raise InvalidArgumentError(f"{name} is on the device {tensor.device}; pass {name}.cpu()")
    if tensor.is_quantized:
        values = tensor.int_repr().numpy()
        if tensor.qscheme() in (torch.per_tensor_affine, torch.per_tensor_symmetric):
            return QuantizedArray(values, tensor.q_scale(), tensor.q_zero_point())
        scale, zero_point = tensor.q_per_channel_scales(), tensor.q_per_channel_zero_points()
        return QuantizedArray(
            values, scale.numpy(), zero_point.numpy(), tensor.q_per_channel_axis()
        )
    tensor = tensor.detach().resolve_neg()
    if tensor.dtype == torch.bfloat16:
        return np.asarray(tensor.view(torch.int16)).view(numpy_dtype("bf16"))
    return np.asarray(tensor)


def to_torch(array: Array) -> Any:
    """A PyTorch tensor on the same memory. Unlike torch.from_numpy, it takes bf16 too."""
    import torch

    if array.dtype.name == "bfloat16":
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


@dataclass(frozen=True)
class Tensor:
    """A dense, row-major, little-endian array with its description."""

    dtype: str
    array: Array
    quantization: Quantization | None

    @classmethod
    def of(cls, value: ArrayLike, name: str) -> Self:
        """Copies only an array that has other strides or another byte order."""
        torch = sys.modules.get("torch")
        if torch is not None and isinstance(value, torch.Tensor):
            value = _from_torch(value, name)
        if isinstance(value, np.ma.MaskedArray) and np.any(value.mask):
            raise InvalidArgumentError(f"{name} has masked elements; pass {name}.filled(...)")
        quantization = value.quantization if isinstance(value, QuantizedArray) else None
        try:
            array = np.asarray(value)
        except ValueError as error:
            raise InvalidArgumentError(f"{name} is not an array: {error}") from None
        if isinstance(value, list | tuple):
            quantization = common_quantization(value)
        dtype = dtype_name(array.dtype, f"the type of {name}")
        return cls(dtype, np.asarray(array, numpy_dtype(dtype), order="C"), quantization)

    def copy(self) -> Self:
        return replace(self, array=self.array.copy())

    def describe(self, **fields: Any) -> _proto.Message:
        """An opserve.v1.Tensor without its elements."""
        if (q := self.quantization) is not None:
            fields["quantization"] = {"scale": q.scale, "zero_point": q.zero_point, "axis": q.axis}
        dtype = _proto.enum_numbers("Dtype")[self.dtype]
        return _proto.new("Tensor", dtype=dtype, shape=self.array.shape, **fields)


class StoredTensor:
    """A tensor that calls name by its id instead of sending it, such as weights.

    It keeps a copy of its elements, and a call carries them to any server that turns out not to
    hold them. Making one sends nothing; `Client.store` sends it at once.
    """

    def __init__(self, array: ArrayLike) -> None:
        self.tensor = Tensor.of(array, "the tensor to store").copy()
        self.tensor.array.flags.writeable = False
        q = self.tensor.quantization or Quantization((), ())
        description = (
            "opserve.tensor.v1",
            self.tensor.dtype,
            ",".join(map(str, self.tensor.array.shape)),
            ",".join(struct.pack(">f", scale).hex() for scale in q.scale),
            ",".join(map(str, q.zero_point)),
            "" if q.axis is None else str(q.axis),
        )
        digest = hashlib.sha256(f"{';'.join(description)}\n".encode())
        digest.update(bytes_of(self.tensor.array))
        self.id = digest.hexdigest()

    def __repr__(self) -> str:
        return f"<StoredTensor {self.tensor.dtype} {list(self.tensor.array.shape)} {self.id[:12]}>"


Input: TypeAlias = ArrayLike | StoredTensor


def decode_quantization(message: _proto.Message) -> Quantization | None:
    """Of an opserve.v1.Tensor or ModelTensor."""
    q = message.quantization
    if not q.scale:
        return None
    axis = q.axis if q.HasField("axis") else None
    return Quantization.of(list(q.scale), list(q.zero_point) or 0, axis, len(message.shape))
