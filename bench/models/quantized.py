"""The quantized models that are timed: pretrained TFLite files, and what ONNX Runtime's quantizer
makes of two of the f32 ones."""

import logging
import os
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from bench.install import cache_folder
from bench.models.catalog import Inputs, Model, named
from bench.report import ROOT
from examples.photos import read_rgb, sample_photo

TFLITE_FOLDER = Path(os.environ.get("OPSERVE_TFLITE", ROOT.parent / "shared/models"))


@dataclass(frozen=True)
class Quantized(Model):
    twin: str = ""  # The f32 model of its architecture, if there is one.


@dataclass(frozen=True)
class Tflite(Quantized):
    """`network` is the name of its file."""

    def file(self) -> Path:
        return TFLITE_FOLDER / f"{self.network}.tflite"

    def write_served(self, path: Path) -> None:
        shutil.copyfile(self.file(), path.with_suffix(".tflite"))

    def served_inputs(self) -> Inputs:
        return {"input": read_rgb(sample_photo(), self.side, self.side)}


class Calibration:
    def __init__(self, inputs: Inputs) -> None:
        self._left = [inputs]

    def get_next(self) -> Inputs | None:
        return self._left.pop() if self._left else None


@dataclass(frozen=True)
class QuantizedOnnx(Quantized):
    """An image model has u8 activations and s8 weights for each channel, in QDQ form. A text
    model is quantized dynamically. ONNX Runtime is fastest with those."""

    def file(self) -> Path:
        path = cache_folder() / "bench-models" / f"{self.name}.onnx"
        if path.exists():
            return path
        from onnxruntime import quantization

        logging.disable(logging.WARNING)  # Its advice to preprocess the model.
        source = named(self.twin).file()
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            staged = Path(scratch, path.name)
            if self.side:
                quantization.quantize_static(
                    source,
                    staged,
                    Calibration(self.peer_inputs(1)),
                    per_channel=True,
                    activation_type=quantization.QuantType.QUInt8,
                )
            else:
                quantization.quantize_dynamic(source, staged)
            staged.rename(path)
        return path


QUANTIZED = [
    Tflite("tflite-mobilenetv1-u8", "mobile", "mobilenet_v1_0.5_160_quant", side=160),
    Tflite("tflite-mobilenetv2-u8", "mobile", "mobilenet_v2_1.0_224_quant", twin="mobilenetv2"),
    Tflite("tflite-mobilenetv2-s8", "mobile", "tf2_mobilenet_v2_1.0_224_ptq", twin="mobilenetv2"),
    QuantizedOnnx("resnet50-int8", "resnet", "", twin="resnet50"),
    QuantizedOnnx("minilm-int8", "transformer", "", side=0, twin="minilm"),
]
