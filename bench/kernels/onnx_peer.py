"""The CPU peer: ONNX Runtime, on the types that it computes in.

Its convolutions get the layout that it prefers: NCHW for floats, and NHWC if they are quantized.
A resize takes the faster of it and OpenCV.
"""

import math
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import helper

from bench.install import install
from bench.kernels.cases import Case, Operand

TYPES = {"f32": "float32", "f16": "float16", "u8": "uint8", "s8": "int8", "s32": "int32"}
OPENCV = "opencv-python-headless==4.14.0.94"
ROTATED_BYTES = 256 << 20
Node = tuple[str, list[Any], dict[str, Any]]  # The operator, its constant inputs, its attributes.


def random_array(dtype: str, shape: Sequence[int]) -> Any:
    block = np.random.default_rng(1).uniform(0, 1, 100_003) * (1 if dtype[0] == "f" else 127)
    return np.resize(block.astype(TYPES[dtype]), shape)


def onnx_type(dtype: str) -> int:
    return int(helper.np_dtype_to_tensor_dtype(np.dtype(TYPES[dtype])))


def nchw_shape(case: Case, x: Operand) -> list[int]:
    return [x.shape[case.layout.index(axis)] for axis in "nchw"]


def convolution(case: Case) -> Node:
    x, weights, bias = case.inputs
    filters, options = bias.shape[0], {}
    shape = [*weights.shape, 1, 1]
    if case.op == "depthwise_conv":
        shape = [filters, 1, *nchw_shape(case, weights)[2:]]
        options = {name + "s": case.attributes[name] for name in ("stride", "dilation", "pad")}
        options["group"] = nchw_shape(case, x)[1]
    w, b = random_array(weights.dtype, shape), random_array(bias.dtype, bias.shape)
    if not x.scale:
        return "Conv", [w, b], options
    x_pair = [np.float32(x.scale[0]), np.uint8(x.zero_point[0])]
    w_pair = [np.array(weights.scale, "float32"), np.zeros(filters, "int8")]
    y_pair = [np.float32(case.attributes["y_scale"]), np.uint8(case.attributes["y_zero_point"])]
    return "QLinearConv", [*x_pair, w, *w_pair, *y_pair, b], options


def conversion(case: Case) -> Node | None:
    x, attributes = case.inputs[0], case.attributes
    if x.scale or "y_scale" in attributes:
        scale = np.array(attributes.get("y_scale", x.scale), "float32").squeeze()
        zero = np.array(attributes.get("y_zero_point", x.zero_point), "uint8").squeeze()
        return "DequantizeLinear" if x.scale else "QuantizeLinear", [scale, zero], {"axis": 1}
    if x.dtype not in TYPES or attributes["y_dtype"] not in TYPES:
        return None
    return "Cast", [], {"to": onnx_type(attributes["y_dtype"])}


def resizing(case: Case) -> Node | None:
    lengths = dict(zip(case.layout, case.inputs[0].shape, strict=True))
    lengths["h"], lengths["w"] = case.attributes["size"]
    unused = np.zeros(0, "float32")
    options = {"mode": "linear", "antialias": int(case.attributes["antialias"] == "true")}
    constants = [unused, unused, np.array(list(lengths.values()))]
    return None if case.dtype == "f16" else ("Resize", constants, options)


def node_for(case: Case) -> Node | None:
    if case.op == "convert":
        return conversion(case)
    if case.op == "pad":
        counts = np.array(case.attributes["before"] + case.attributes["after"])
        return "Pad", [counts], {"mode": case.attributes["mode"]}
    if case.op == "transpose":
        return "Transpose", [], {"perm": case.attributes["perm"]}
    if case.op == "resize":
        return resizing(case)
    if case.op == "reduce_mean":
        axes = np.array(case.attributes["axes"])
        return ("ReduceMean", [axes], {}) if case.dtype == "f32" else None
    return None if case.dtype == "f16" else convolution(case)


def session_for(node: Node, dtype: str, shape: Sequence[int], threads: int) -> Any:
    operator, constants, attributes = node
    names = [f"c{i}" for i in range(len(constants))]
    nodes = [helper.make_node(operator, ["x", *names], ["y"], **attributes)]
    if operator == "QLinearConv":  # Its optimiser cancels these against transposes of its own.
        nodes = [
            helper.make_node("Transpose", ["x"], ["planes"], perm=[0, 3, 1, 2]),
            helper.make_node(operator, ["planes", *names], ["filtered"], **attributes),
            helper.make_node("Transpose", ["filtered"], ["y"], perm=[0, 2, 3, 1]),
        ]
    graph = helper.make_graph(
        nodes,
        operator,
        [helper.make_tensor_value_info("x", onnx_type(dtype), shape)],
        [helper.make_empty_tensor_value_info("y")],
        [
            onnx.numpy_helper.from_array(np.asarray(value), name)
            for name, value in zip(names, constants, strict=True)
        ],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 18)])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def median_seconds(run: Callable[[int], object], seconds: float) -> float:
    times: list[float] = []
    while len(times) < 7 or math.fsum(times) < seconds:
        start = time.perf_counter()
        run(len(times))
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def time_case(case: Case, threads: int, seconds: float) -> float | None:
    node, x = node_for(case), case.inputs[0]
    if node is None:
        return None
    order = {"Conv": "nchw", "QLinearConv": "nhwc"}.get(node[0], case.layout)
    shape = x.shape if order == case.layout else [x.shape[case.layout.index(a)] for a in order]
    session = session_for(node, x.dtype, shape, threads)
    first = random_array(x.dtype, shape)
    (result,) = session.run(None, {"x": first})
    bindings = []
    for _ in range(min(ROTATED_BYTES // (first.nbytes + result.nbytes) + 1, 256)):
        values = [onnxruntime.OrtValue.ortvalue_from_numpy(a.copy()) for a in (first, result)]
        binding = session.io_binding()
        binding.bind_ortvalue_input("x", values[0])
        binding.bind_ortvalue_output("y", values[1])
        bindings.append((binding, values))
    return median_seconds(
        lambda turn: session.run_with_iobinding(bindings[turn % len(bindings)][0]), seconds
    )


def time_opencv(case: Case, threads: int, seconds: float) -> float | None:
    """It takes one image of up to 128 channels at a time, and has no such antialiasing."""
    x = case.inputs[0]
    if case.op != "resize" or case.attributes["antialias"] == "true" or x.dtype == "f16":
        return None
    pixel = x.shape[1:] if case.layout == "nhwc" else (*x.shape[2:], 1)
    if pixel[2] > 128:
        return None
    sys.path.append(str(install(OPENCV)))
    import cv2

    cv2.setNumThreads(threads)
    height, width = case.attributes["size"]
    images = random_array(x.dtype, x.shape).reshape(-1, *pixel)
    results = np.ones((len(images), height, width, pixel[2]), images.dtype)
    copies = ROTATED_BYTES // (images.nbytes + results.nbytes) + 1
    pairs = [(images.copy(), results.copy()) for _ in range(min(copies, 256))]

    def run(turn: int) -> None:
        for image, result in zip(*pairs[turn % len(pairs)], strict=True):
            cv2.resize(image, (width, height), result)

    return median_seconds(run, seconds)


def measure(cases: Sequence[Case], threads: int, seconds: float) -> tuple[str, list[float | None]]:
    def best(case: Case) -> float | None:
        times = (timer(case, threads, seconds) for timer in (time_case, time_opencv))
        return min(filter(None, times), default=None)

    return f"ONNX Runtime {onnxruntime.__version__}, or {OPENCV}", list(map(best, cases))
