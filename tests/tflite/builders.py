"""The functions that build the models of cases.py."""

import collections
import dataclasses
import itertools

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers

from tests.onnx.quantized import stored
from tests.onnx.support import integers, normal, uniform
from tests.tflite.files import Tensor, Writer, bytes_of, ints, weight

SAME, VALID = 0, 1
RELU, RELU_N1_TO_1, RELU6 = 1, 2, 3
IMAGE = (2, 7, 6, 8)
STEPS = {"strideW": 2, "strideH": 1}
_counts = collections.defaultdict(itertools.count)


@dataclasses.dataclass
class Case:
    name: str
    contents: bytes
    inputs: dict


def case_of(name, writer):
    return Case(f"{name}_{next(_counts[name])}", bytes_of(writer.model), writer.inputs)


def one(name, *inputs, gives=("f4",), options=None, **fields):
    writer = Writer()
    writer(name, inputs, gives, options, **fields)
    return case_of(name, writer)


def quantized(*shape, dtype="s8", scale=0.0173, zero=117):
    """With no shape, an output."""
    least = np.iinfo(stored(dtype=dtype).dtype).min
    array = stored(*shape, dtype=dtype) if shape else stored(dtype=dtype).dtype
    return Tensor(array, scale, least + zero)


def like(dtype="s8", **quantization):
    return [quantized(dtype=dtype, **quantization)]


def layer(name, x_shape, w_shape, options, dtype=None, first=(), **fields):
    """Weights in s8 have a scale for each filter, and those in u8 a zero point."""
    axis = 3 if name.startswith("DEPTHWISE") else 0
    count = w_shape[axis]
    if dtype is None:
        x, w, b, y = normal(*x_shape), weight(normal(*w_shape)), weight(normal(count)), ["f4"]
    else:
        scale = np.sqrt(count / np.prod(w_shape)) / 100
        scale *= uniform(count, low=0.5) if dtype == "s8" else 1
        values = np.maximum(stored(*w_shape, dtype=dtype), -127, dtype=int).astype(
            stored(dtype=dtype).dtype
        )
        x, y = quantized(*x_shape, dtype=dtype), like(dtype, scale=0.0211)
        w = weight(values, scale=scale, zero_point=0 if dtype == "s8" else 140, axis=axis)
        b = weight(integers(count, low=-999, high=999), "i4", scale=scale * x.scale)
    inputs = [*first, w, x, b] if first else [x, w, b]
    return one(name, *inputs, gives=y, options=options, **fields)


def pool(name, x, gives=("f4",), padding=SAME, **fields):
    window = {"strideW": 2, "strideH": 1, "filterWidth": 2, "filterHeight": 3}
    return one(name, x, gives=gives, options="Pool2D", padding=padding, **window, **fields)


def strided(starts, ends, steps, **masks):
    lists = ints(*starts), ints(*ends), ints(*steps)
    return one("STRIDED_SLICE", normal(4, 5, 6), *lists, options="StridedSlice", **masks)


def detector(regular, classes_per_box=1, boxes=60, background=1, least=0.6, on_bytes=False):
    settings = {"max_detections": 9, "max_classes_per_detection": classes_per_box}
    settings |= {"num_classes": 4, "use_regular_nms": regular, "detections_per_class": 3}
    settings |= {"nms_score_threshold": least, "nms_iou_threshold": 0.3}
    settings |= {"y_scale": 10.0, "x_scale": 9.0, "h_scale": 5.0, "w_scale": 4.0}
    moves, scores = normal(1, boxes, 4), uniform(1, boxes, 4 + background)
    anchors = weight(uniform(boxes, 4, low=0.2, high=0.6))
    if on_bytes:
        distinct = np.random.default_rng(0).permutation(256)[: scores.size].astype("u1")
        moves, scores = (
            quantized(1, boxes, 4, dtype="u8"),
            Tensor(distinct.reshape(scores.shape), 1 / 256),
        )
        anchors = weight(integers(boxes, 4, low=50, high=150), "u1", scale=1 / 256)
    options = flexbuffers.Dumps(settings)
    return one(
        "TFLite_Detection_PostProcess", moves, scores, anchors, gives=["f4"] * 4, options=options
    )


def residual(other_shape):
    writer, strides = Writer(), {"strideW": 1, "strideH": 1}
    half = writer("DEQUANTIZE", [weight(normal(8, 3, 3, 8), "f2")], shape=(8, 3, 3, 8))
    y = writer(
        "CONV_2D",
        [normal(*IMAGE), half, weight(normal(8))],
        options="Conv2D",
        shape=IMAGE,
        **strides,
    )
    writer("ADD", [y, normal(*other_shape)], options="Add", fusedActivationFunction=RELU6)
    return case_of("residual", writer)


def computed_shape():
    writer = Writer()
    x = writer.tensor(normal(3, 4, 5))
    shape = writer("SHAPE", [x], ["i4"], "Shape", shape=[3], outType=2)
    first = writer(
        "STRIDED_SLICE",
        [shape, ints(0), ints(1), ints(1)],
        ["i4"],
        "StridedSlice",
        shrinkAxisMask=1,
    )
    packed = writer("PACK", [first, weight(-1, "i4")], ["i4"], "Pack", shape=[2], valuesCount=2)
    writer("RESHAPE", [x, packed])
    return case_of("computed_shape", writer)


def sparse():
    """Three blocks of 1 by 2 in a matrix of 3 by 4."""
    writer = Writer()
    w = writer.tensor(weight(normal(6)))
    segments, indices = schema.Uint8VectorT([0, 2, 2, 3]), schema.Uint16VectorT([0, 1, 1])
    listed = schema.DimensionMetadataT(1, 0, 3, segments, 2, indices)
    levels = [
        schema.DimensionMetadataT(denseSize=3),
        listed,
        schema.DimensionMetadataT(denseSize=2),
    ]
    writer.graph.tensors[w].shape = [3, 4]
    writer.graph.tensors[w].sparsity = schema.SparsityParametersT([0, 1, 2], [1], levels)
    writer("MAXIMUM", [writer("DENSIFY", [w], shape=(3, 4)), normal(3, 4) - 2])
    return case_of("sparse", writer)


def dead_channels(name, w_shape, options, **fields):
    """Converters scale weights that are nearly 0 until their bias takes 31 bits."""
    biases = np.int32([2**30 + 5000, -(2**30) - 5000, 15 * 10**8, -15 * 10**8, 0, 2**30 - 1, 9, -9])
    scale, axis = uniform(8, low=2e-8, high=5e-8), w_shape.index(8)
    w = weight(integers(*w_shape, low=-3, high=4), "i1", scale=scale, axis=axis)
    x, b = quantized(1, 4, 4, 4), weight(biases, scale=scale * 0.0173)
    return one(name, x, w, b, gives=like(), options=options, **STEPS, **fields)


def open_channels():
    writer = Writer()
    x = writer.tensor(normal(*IMAGE))
    writer.graph.tensors[x].shapeSignature = [-1] * 4
    writer(
        "CONV_2D",
        [writer("ABS", [x]), weight(normal(6, 1, 1, 4)), weight(normal(6))],
        options="Conv2D",
        **STEPS,
    )
    return case_of("open_channels", writer)


def sixteen_bits():
    x, y = Tensor(stored(*IMAGE, dtype="s16"), 1e-4), Tensor("i2", 2e-3)
    w = weight(
        integers(5, 1, 1, 8, low=-127, high=128), "i1", scale=uniform(5, low=0.01, high=0.02)
    )
    b = weight(integers(5, high=999), "i8", scale=w.scale * x.scale)
    writer = Writer()
    writer("CONV_2D", [x, w, b], [y], "Conv2D", **STEPS)
    return case_of("sixteen_bits", writer)


def dynamic_range():
    """LiteRT quantizes x, which loses nothing of whole numbers up to 127."""
    x = np.append(integers(3, 19, low=-127, high=127), np.full((3, 1), 127), 1).astype("f4")
    w = weight(integers(7, 20, low=-127, high=128), "i1", scale=0.01)
    return one("FULLY_CONNECTED", x, w, weight(normal(7)), options="FullyConnected")


def flags(*shape):
    return integers(*shape, high=2, dtype="bool")
