"""A small network in each of the forms that ONNX Runtime's quantizer writes."""

import itertools

import numpy as np
import onnx
import pytest
from onnxruntime.quantization import QuantFormat, QuantType, quantize_dynamic, quantize_static

from bench.models.quantized import Calibration
from tests.onnx.support import Served, assert_close, graph, node, normal, run_onnxruntime


def conv(x, y, channels, filters, taps, group=1):
    w = normal(filters, channels // group, taps, taps, scale=(taps**2 * channels / group) ** -0.5)
    return node("Conv", [x, w, normal(filters, scale=0.1)], y, pads=[taps // 2] * 4, group=group)


NETWORK = graph(
    "network",
    [
        conv("x", "stem", 3, 16, 3),
        node("Relu", "stem", "rectified"),
        node("MaxPool", "rectified", "block", kernel_shape=[2, 2], strides=[2, 2]),
        conv("block", "filtered", 16, 16, 3, group=16),
        node("Sigmoid", "filtered", "gate"),
        node("Mul", ["filtered", "gate"], "gated"),
        conv("gated", "mixed", 16, 16, 1),
        node("Add", ["mixed", "block"], "sum"),
        node("LeakyRelu", "sum", "leaked"),
        node("Concat", ["leaked", "gated"], "joined", axis=1),
        node("AveragePool", "joined", "pooled", kernel_shape=[2, 2]),
        node("GlobalAveragePool", "pooled", "mean"),
        node("Flatten", "mean", "flat"),
        node("MatMul", ["flat", normal(32, 24, scale=0.3)], "hidden"),
        node("Gemm", ["hidden", normal(10, 24, scale=0.3), normal(10)], "logits", transB=1),
        node("Softmax", "logits", "y"),
    ],
    {"x": normal(4, 3, 12, 12)},
    opset=17,
)
FORMS = {
    f"{form.name}_{kind.name}_{'channels' if each else 'tensors'}": (form, kind, each)
    for form, kind, each in itertools.product(
        QuantFormat, (QuantType.QUInt8, QuantType.QInt8), (False, True)
    )
}


@pytest.fixture(scope="module")
def quantized(environment, tmp_path_factory):
    source, folder = (
        tmp_path_factory.mktemp("source") / "f32.onnx",
        tmp_path_factory.mktemp("models"),
    )
    onnx.save(NETWORK.model(), source)
    for name, (form, kind, each) in FORMS.items():
        calibration = Calibration(NETWORK.inputs)
        quantize_static(
            source,
            folder / f"{name}.onnx",
            calibration,
            form,
            per_channel=each,
            activation_type=kind,
        )
    quantize_dynamic(source, folder / "dynamic.onnx", weight_type=QuantType.QUInt8)
    with Served(environment, folder) as served:
        yield folder, served


@pytest.mark.parametrize("name", [*FORMS, "dynamic"])
def test_agrees_with_onnx_runtime(quantized, name):
    folder, served = quantized
    calls = [NETWORK.inputs, NETWORK.other_inputs(1), NETWORK.other_inputs(2)]
    (expected,) = run_onnxruntime(onnx.load(folder / f"{name}.onnx"), calls[0])
    assert np.ptp(expected) > 0.1
    assert_close(served.check_batch(name, calls)[0]["y"], expected, 0.03)
