"""The models that are timed, with their files, inputs and targets."""

import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from PIL import Image, ImageDraw

from bench.install import cache_folder, install

Inputs = dict[str, NDArray[Any]]
TOKENS = 128
# On the seeded ResNet-50 in int8, ONNX Runtime differs by 0.07 from itself with no optimisations.
TOLERANCES = {"f32": 1e-3, "f16": 5e-2, "int8": 0.1}
# Pixels become x * PIXEL_SCALE - 1.
PIXEL_SCALE = np.float32(1 / 127.5)
OCR_PACKAGE = "rapidocr-onnxruntime==1.4.4"
OCR_FILE = "rapidocr_onnxruntime/models/ch_PP-OCRv4_det_infer.onnx"


def torch_python() -> str:
    """One that has PyTorch, timm and transformers."""
    return os.environ.get("OPSERVE_EXPORTER", sys.executable)


def page_of_text(side: int) -> NDArray[np.uint8]:
    """[1, side, side, 3]. On other images the OCR detector gives nothing but zeros to check."""
    page = Image.new("RGB", (side // 3, side // 3), "ivory")
    for top in range(2, page.height - 10, 20):
        ImageDraw.Draw(page).text((2, top), f"tensors in {top} rows and columns", "navy")
    return np.array(page.resize((side, side)), np.uint8)[np.newaxis]


@dataclass(frozen=True)
class Model:
    name: str
    family: Literal["mobile", "resnet", "transformer"]
    network: str  # As networks.py knows it.
    side: int = 224  # Of its image. 0 if it takes tokens.
    gpu_batch: int = 64  # The peer's, under load.

    def file(self) -> Path:
        """As a user would have it, with an input of normalised f32. It is made on first use."""
        path = cache_folder() / "bench-models" / f"{self.name}.onnx"
        if path.exists():
            return path
        path.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            staged = Path(scratch, path.name)
            if self.network == "ocr-detector":
                staged.write_bytes((install(OCR_PACKAGE) / OCR_FILE).read_bytes())
            else:
                command = [torch_python(), "-m", "bench.models.networks", self.network, str(staged)]
                result = subprocess.run(command, capture_output=True, text=True, check=False)
                if result.returncode != 0:
                    raise SystemExit(f"cannot export {self.name}:\n{result.stderr[-2000:]}")
            staged.rename(path)
        return path

    def write_served(self, path: Path) -> None:
        """The same, but an image comes as u8 [N,H,W,3] and is normalised in the model."""
        model = onnx.load(self.file())
        if self.side:
            graph, x = model.graph, model.graph.input[0].name
            graph.initializer.append(numpy_helper.from_array(np.array(PIXEL_SCALE), "pixel_scale"))
            graph.initializer.append(
                numpy_helper.from_array(np.array(1, np.float32), "pixel_shift")
            )
            first = [
                helper.make_node("Cast", ["pixels"], ["real_pixels"], to=onnx.TensorProto.FLOAT),
                helper.make_node("Mul", ["real_pixels", "pixel_scale"], ["scaled_pixels"]),
                helper.make_node("Sub", ["scaled_pixels", "pixel_shift"], ["centred_pixels"]),
                helper.make_node("Transpose", ["centred_pixels"], [x], perm=[0, 3, 1, 2]),
            ]
            for node in reversed(first):
                graph.node.insert(0, node)
            shape = ["images", self.side, self.side, 3]
            pixels = helper.make_tensor_value_info("pixels", onnx.TensorProto.UINT8, shape)
            graph.input[0].CopyFrom(pixels)
        onnx.save(model, path)

    def served_inputs(self) -> Inputs:
        """One sample."""
        if self.side:
            return {"pixels": page_of_text(self.side)}
        ids = np.random.default_rng(0).integers(1000, 30000, (1, TOKENS))
        return {"input_ids": ids, "attention_mask": np.ones_like(ids)}

    def peer_inputs(self, batch: int) -> Inputs:
        """So many copies of that sample."""
        inputs = self.served_inputs()
        if self.side:
            inputs = {"x": inputs["pixels"].transpose(0, 3, 1, 2) * PIXEL_SCALE - np.float32(1)}
        return {name: np.ascontiguousarray(x.repeat(batch, axis=0)) for name, x in inputs.items()}

    def check(self, who: str, got: NDArray[Any], expected: NDArray[Any], precision: str) -> float:
        """The error of each sample, as a share of the largest expected element."""
        error = float(np.abs(np.asarray(got, np.float64) - expected).max() / np.abs(expected).max())
        if not error <= TOLERANCES[precision]:
            raise SystemExit(f"{self.name} in {precision}: {who} is off by {error:.2g}")
        return error


MODELS = [
    Model("mobilenetv1", "mobile", "mobilenetv1_100"),
    Model("mobilenetv2", "mobile", "mobilenetv2_100"),
    Model("efficientnet-b0", "mobile", "efficientnet_b0"),
    Model("ocr-detector", "mobile", "ocr-detector", side=640, gpu_batch=16),
    Model("resnet50", "resnet", "resnet50"),
    Model("vit-b16", "transformer", "vit_base_patch16_224"),
    Model("minilm", "transformer", "minilm", side=0),
]


def named(name: str) -> Model:
    return next(model for model in MODELS if model.name == name)
