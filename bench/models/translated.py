"""The OCR detector in PyTorch. Its makers give it only as a graph, which this follows."""

from pathlib import Path
from typing import Any

import onnx
import torch
from onnx import helper, numpy_helper
from torch.nn import functional

# Each takes a node's attributes and then its inputs. A constant of rank 0 is a Python number.
OPERATORS: dict[str, Any] = {
    "Add": lambda _, a, b: a + b,
    "Mul": lambda _, a, b: a * b,
    "Div": lambda _, a, b: a / b,
    "Clip": lambda _, x, least, most: x.clamp(least, most),
    "Relu": lambda _, x: x.relu(),
    "Sigmoid": lambda _, x: x.sigmoid(),
    "HardSigmoid": lambda a, x: (x * a["alpha"] + a["beta"]).clamp(0, 1),
    "GlobalAveragePool": lambda _, x: x.mean((2, 3), keepdim=True),
    "Concat": lambda a, *parts: torch.cat(parts, a["axis"]),
    "Resize": lambda a, x: functional.interpolate(x, scale_factor=a["scales"], mode="nearest"),
    "Conv": lambda a, x, w, b=None: functional.conv2d(
        x, w, b, a["strides"], a["pads"][:2], a["dilations"], a["group"]
    ),
    "ConvTranspose": lambda a, x, w: functional.conv_transpose2d(x, w, stride=a["strides"]),
    "BatchNormalization": lambda a, x, scale, bias, mean, variance: functional.batch_norm(
        x, mean, variance, scale, bias, eps=a["epsilon"]
    ),
}


class Translated(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, file: Path) -> None:
        super().__init__()
        nodes = onnx.load(file).graph.node
        constants = {
            node.output[0]: numpy_helper.to_array(node.attribute[0].t)
            for node in nodes
            if node.op_type == "Constant"
        }
        self.numbers = {name: float(x) for name, x in constants.items() if x.ndim == 0}
        self.names = [name for name in constants if name not in self.numbers]
        self.weights = torch.nn.ParameterList(torch.tensor(constants[name]) for name in self.names)
        self.steps = []
        for node in (node for node in nodes if node.op_type != "Constant"):
            attributes = {a.name: helper.get_attribute_value(a) for a in node.attribute}
            inputs = list(node.input)
            if node.op_type == "Resize":
                attributes["scales"], inputs = constants[inputs[2]][2:].tolist(), inputs[:1]
            self.steps.append((node.op_type, attributes, inputs, node.output[0]))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        values = {"x": x, **self.numbers, **dict(zip(self.names, self.weights, strict=True))}
        for operator, attributes, inputs, output in self.steps:
            x = values[output] = OPERATORS[operator](attributes, *(values[i] for i in inputs))
        return x
