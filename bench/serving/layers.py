"""The depthwise layer that both servers host, with its weights on the server."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

MODEL_FILE = """format_version: 1
inputs {{ name: "x" dtype: DTYPE_F32 shape: [-1, {}, {}, {}] }}
steps {{
  output: "y"
  depthwise_conv {{
    x {{ ref: "x" }} weights {{ file: "weights.npy" }} bias {{ file: "bias.npy" }} pad: [1, 1, 1, 1]
  }}
}}
"""


@dataclass(frozen=True)
class Layer:
    """3x3 with a bias, f32, NCHW. A request is one sample, and its result is as large."""

    size: str
    shape: tuple[int, int, int]

    @property
    def name(self) -> str:
        return "depthwise_" + self.size.replace(" ", "_")

    def _random(self, *shape: int) -> NDArray[np.float32]:
        return np.random.default_rng(math.prod(shape)).standard_normal(shape, np.float32)

    def x(self) -> NDArray[np.float32]:
        return self._random(1, *self.shape)

    def constants(self) -> dict[str, NDArray[np.float32]]:
        return {
            "weights": self._random(self.shape[0], 1, 3, 3),
            "bias": self._random(self.shape[0]),
        }

    def check(self, server: str, y: NDArray[np.float32]) -> None:
        weights, bias = self.constants().values()
        padded = np.pad(self.x()[0], ((0, 0), (1, 1), (1, 1)))
        windows = np.lib.stride_tricks.sliding_window_view(padded, (1, 3, 3))[:, :, :, 0]
        expected = np.einsum("chwij,cij->chw", windows, weights[:, 0]) + bias[:, None, None]
        if y.shape != (1, *self.shape) or not np.allclose(y[0], expected, atol=1e-4):
            raise SystemExit(f"{server} gives a wrong result for {self.name}")

    def write_for_opserve(self, models: Path) -> None:
        folder = models / self.name
        folder.mkdir(parents=True)
        (folder / "model.txtpb").write_text(MODEL_FILE.format(*self.shape))
        for name, array in self.constants().items():
            np.save(folder / f"{name}.npy", array)

    def write_onnx(self, path: Path) -> None:
        x, y = (
            helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["n", *self.shape])
            for name in "xy"
        )
        node = helper.make_node(
            "Conv", ["x", "weights", "bias"], ["y"], group=self.shape[0], pads=[1] * 4
        )
        constants = [numpy_helper.from_array(a, name) for name, a in self.constants().items()]
        graph = helper.make_graph([node], self.name, [x], [y], constants)
        opsets = [helper.make_opsetid("", 17)]
        onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path)


LAYERS = [
    Layer("4 KiB", (16, 8, 8)),
    Layer("600 KiB", (96, 40, 40)),
    Layer("16 MiB", (64, 256, 256)),
]
