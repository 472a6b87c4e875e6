"""Builds small models in which DequantizeLinear and QuantizeLinear surround float operators."""

import itertools

import numpy as np

from tests.onnx.support import DTYPES, graph, integers, node, uniform


def stored(*shape, dtype="u8"):
    limits = np.iinfo(DTYPES[dtype])
    return integers(*shape, low=limits.min, high=limits.max + 1, dtype=dtype)


def grid(scale, dtype="u8", zero=117):
    """A scale and a zero point. `zero` counts from the type's least value."""
    return np.float32(scale), DTYPES[dtype](np.iinfo(DTYPES[dtype]).min + zero)


class Quantized:
    """Each method gives the name of its result. Inputs stand for numbers of about ±2."""

    def __init__(self):
        self.nodes, self.inputs, self._numbers = [], {}, itertools.count()

    def __call__(self, operator, *inputs, **attributes):
        name = f"v{next(self._numbers)}"
        self.nodes.append(node(operator, inputs, name, **attributes))
        return name

    def input(self, *shape, dtype="u8", zero=117):
        name = f"x{len(self.inputs)}"
        self.inputs[name] = stored(*shape, dtype=dtype)
        return self("DequantizeLinear", name, *grid(0.0173, dtype, zero))

    def weights(self, *shape, depth, dtype="s8", axis=None, centred=True):
        """They keep the size of a sum of `depth` terms."""
        count = () if axis is None else (shape[axis],)
        scale = uniform(*count, low=0.5, high=1) / np.float32(100 * depth**0.5)
        middle = 128 if dtype == "u8" else 0
        zero = integers(*count, low=-20, high=20) * (not centred) + middle
        values = stored(*shape, dtype=dtype), np.float32(scale), DTYPES[dtype](zero)
        return self("DequantizeLinear", *values, axis=axis)

    def bias(self, count):
        return self(
            "DequantizeLinear", integers(count, low=-9999, high=9999, dtype="s32"), np.float32(5e-5)
        )

    def conv(self, x, channels, filters, *taps, group=1, bias=True, weights=None, **attributes):
        depth = channels // group * int(np.prod(taps))
        w = self.weights(
            filters, channels // group, *taps, depth=depth, **{"axis": 0, **(weights or {})}
        )
        return self("Conv", x, w, self.bias(filters) if bias else None, group=group, **attributes)

    def bytes(self, x, dtype="u8", scale=0.0211, zero=131):
        return self("QuantizeLinear", x, *grid(scale, dtype, zero))

    def rounded(self, x, dtype="u8", scale=0.0211, zero=131):
        return self(
            "DequantizeLinear", self.bytes(x, dtype, scale, zero), *grid(scale, dtype, zero)
        )

    def case(self, name, *outputs, **options):
        if any(
            each.proto.op_type == "QuantizeLinear" and each.proto.output[0] in outputs
            for each in self.nodes
        ):
            options.setdefault("tolerance", 1)
        return graph(name, self.nodes, self.inputs, outputs, vary=list(self.inputs), **options)
