"""Grows a graph node by node, with seeded choices."""

import random
from typing import NamedTuple

import numpy as np

from tests.onnx.support import graph, node


class Value(NamedTuple):
    name: str
    shape: tuple


class Builder:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self._numbers = np.random.default_rng(self.random.getrandbits(64))
        self.opset = self.random.choice([11, 14, 17, 20])
        self._from_end = self.chance()  # How it counts axes.
        self.values = []  # Every node's result.
        self._nodes = []
        self._inputs = {}

    def chance(self, probability=0.5):
        return self.random.random() < probability

    def weight(self, *shape, low=-1.0, high=1.0):
        return self._numbers.uniform(low, high, shape).astype(np.float32)

    def input(self, *shape, low=-2.0, high=2.0):
        name = f"x{len(self._inputs)}"
        self._inputs[name] = self.weight(*shape, low=low, high=high)
        return Value(name, shape)

    def operand(self, *shape, low=-1.0, high=1.0):
        """Mostly a weight, and sometimes an input of the call."""
        return (self.input if self.chance(0.2) else self.weight)(*shape, low=low, high=high)

    def __call__(self, operator, *operands, shape=None, **attributes):
        """Operands are values, arrays, or numbers for f32. By default their shapes broadcast."""
        operands = [np.float32(x) if isinstance(x, int | float) else x for x in operands]
        if shape is None:
            shape = np.broadcast_shapes(*(x.shape for x in operands))
        if operator in ("Add", "Mul") and self.chance():
            operands.reverse()
        result = Value(f"v{len(self.values)}", tuple(shape))
        names = [x.name if isinstance(x, Value) else x for x in operands]
        self._nodes.append(node(operator, names, result.name, **attributes))
        self.values.append(result)
        return result

    def reduce(self, operator, x, axes):
        rank = len(x.shape)
        axes = [axis % rank - (rank if self._from_end else 0) for axis in axes]
        shape = [1 if i in axes or i - rank in axes else n for i, n in enumerate(x.shape)]
        if self.opset >= (13 if operator == "ReduceSum" else 18):
            return self(operator, x, np.int64(axes), shape=shape)
        return self(operator, x, axes=axes, shape=shape)

    def transpose(self, x, *perm):
        return self("Transpose", x, perm=perm, shape=[x.shape[axis] for axis in perm])

    def reshape(self, x, *shape):
        written = list(shape)
        if self.chance():
            written[self.random.randrange(len(shape))] = -1
        return self("Reshape", x, np.int64(written), shape=shape)

    def case(self, name, outputs):
        names = list(dict.fromkeys(value.name for value in outputs))
        return graph(name, self._nodes, self._inputs, names, opset=self.opset, tolerance=1e-4)
