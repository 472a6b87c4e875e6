"""Small TFLite models: each operator in floats, and the usual ones on bytes too."""

import collections
import dataclasses
import itertools

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers

from tests.onnx.quantized import stored
from tests.onnx.support import integers, normal, restart_draws, uniform
from tests.tflite.files import Tensor, Writer, bytes_of, ints, weight

restart_draws()
SAME, VALID = 0, 1
RELU, RELU_N1_TO_1, RELU6 = 1, 2, 3
IMAGE = (2, 7, 6, 8)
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
        values = np.maximum(stored(*w_shape, dtype=dtype), -127).astype(stored(dtype=dtype).dtype)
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


STEPS = {"strideW": 2, "strideH": 1}
PADS = weight([[0, 0], [1, 2], [2, 0], [0, 1]], "i4")
PLAIN = [
    *("ABS", "CEIL", "COS", "ELU", "EXP", "FLOOR", "HARD_SWISH", "LOGISTIC", "LOG_SOFTMAX"),
    *("NEG", "RELU", "ROUND", "SIGN", "SIN", "SQUARE", "TANH", "ZEROS_LIKE"),
]
CASES = [
    *(one(name, normal(3, 20)) for name in PLAIN),
    *(one(name, normal(3, 20, scale=4)) for name in ("RELU6", "RELU_0_TO_1", "RELU_N1_TO_1")),
    *(one(name, uniform(20, low=0.1)) for name in ("LOG", "SQRT", "RSQRT")),
    *(
        one(
            name,
            normal(3, 1, 5),
            normal(4, 1),
            options=name.title(),
            fusedActivationFunction=RELU_N1_TO_1,
        )
        for name in ("ADD", "SUB", "MUL", "DIV")
    ),
    *(
        one(name, uniform(3, 5, low=0.1), normal(5))
        for name in ["MAXIMUM", "MINIMUM", "POW", "SQUARED_DIFFERENCE", "FLOOR_DIV", "FLOOR_MOD"]
    ),
    *(
        one(name, integers(20, low=-9, dtype="s32"), ints(-4), gives=["i4"])
        for name in ("FLOOR_DIV", "FLOOR_MOD")
    ),
    *(
        one(name, normal(20).round(), normal(20).round(), gives=["?"])
        for name in ["EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"]
    ),
    *(one(name, flags(20), flags(20), gives=["?"]) for name in ("LOGICAL_AND", "LOGICAL_OR")),
    one("LOGICAL_NOT", flags(20), gives=["?"]),
    one("SELECT", flags(4), normal(4, 4), normal(4, 4)),
    one("SELECT_V2", flags(4), normal(4, 4), normal(1)),
    one("ADD_N", normal(9), normal(9), normal(9)),
    one("PRELU", normal(*IMAGE), weight(normal(1, 1, 8))),
    one("LEAKY_RELU", normal(20), options="LeakyRelu", alpha=0.3),
    *(one("GELU", normal(20), options="Gelu", approximate=way) for way in (False, True)),
    one("CAST", normal(20, scale=9), gives=["i4"]),
    one("QUANTIZE", normal(40), gives=like()),
    one("QUANTIZE", quantized(40, dtype="u8"), gives=like()),
    one("DEQUANTIZE", quantized(40, dtype="u8")),
    *(
        each
        for dtype in (None, "s8", "u8")
        for each in (
            layer(
                "CONV_2D",
                IMAGE,
                (20, 3, 2, 8),
                "Conv2D",
                dtype,
                **STEPS,
                fusedActivationFunction=RELU6,
            ),
            layer(
                "CONV_2D",
                IMAGE,
                (5, 2, 2, 8),
                "Conv2D",
                dtype,
                strideW=1,
                strideH=1,
                dilationHFactor=3,
                padding=VALID,
            ),
            layer(
                "DEPTHWISE_CONV_2D",
                IMAGE,
                (1, 3, 3, 16),
                "DepthwiseConv2D",
                dtype,
                **STEPS,
                depthMultiplier=2,
            ),
            layer(
                "DEPTHWISE_CONV_2D",
                IMAGE,
                (1, 3, 3, 8),
                "DepthwiseConv2D",
                dtype,
                strideW=1,
                strideH=1,
                depthMultiplier=1,
                dilationWFactor=2,
                fusedActivationFunction=RELU,
            ),
            layer(
                "FULLY_CONNECTED",
                (3, 2, 10),
                (7, 20),
                "FullyConnected",
                dtype,
                fusedActivationFunction=RELU,
            ),
            layer(
                "FULLY_CONNECTED", (3, 2, 10), (7, 10), "FullyConnected", dtype, keepNumDims=True
            ),
            layer(
                "TRANSPOSE_CONV",
                IMAGE,
                (5, 3, 3, 8),
                "TransposeConv",
                dtype,
                [ints(2, 7, 12, 5)],
                **STEPS,
            ),
        )
    ),
    layer("CONV_2D", IMAGE, (6, 3, 3, 4), "Conv2D", **STEPS),
    layer(
        "TRANSPOSE_CONV",
        IMAGE,
        (5, 2, 4, 8),
        "TransposeConv",
        None,
        [ints(2, 8, 14, 5)],
        **STEPS,
        padding=VALID,
    ),
    one(
        "BATCH_MATMUL",
        normal(2, 3, 5, 4),
        normal(3, 6, 5),
        options="BatchMatMul",
        adjX=True,
        adjY=True,
    ),
    one(
        "BATCH_MATMUL",
        quantized(2, 4, 9),
        quantized(2, 9, 5),
        gives=like(scale=0.1),
        options="BatchMatMul",
    ),
    *(
        pool(name, normal(*IMAGE), padding=padding, fusedActivationFunction=RELU)
        for name in ("AVERAGE_POOL_2D", "MAX_POOL_2D", "L2_POOL_2D")
        for padding in (SAME, VALID)
    ),
    *(pool(name, quantized(*IMAGE), like()) for name in ("AVERAGE_POOL_2D", "MAX_POOL_2D")),
    *(
        one(
            name,
            quantized(*IMAGE),
            quantized(8, scale=0.01),
            gives=like(scale=0.0211),
            options=name.title(),
        )
        for name in ("ADD", "SUB", "MUL")
    ),
    one("LOGISTIC", quantized(60, scale=0.05), gives=like(scale=1 / 256, zero=0)),
    one("HARD_SWISH", quantized(60, scale=0.05), gives=like()),
    one(
        "SOFTMAX",
        quantized(3, 20, scale=0.05),
        gives=like(scale=1 / 256, zero=0),
        options="Softmax",
        beta=1.0,
    ),
    one("SOFTMAX", normal(3, 20), options="Softmax", beta=0.6),
    one("L2_NORMALIZATION", normal(3, 20), options="L2Norm"),
    one(
        "LOCAL_RESPONSE_NORMALIZATION",
        normal(*IMAGE),
        options="LocalResponseNormalization",
        radius=2,
        bias=1.5,
        alpha=0.1,
        beta=0.7,
    ),
    *(
        one(name, normal(3, 4, 5), ints(0, -1), options="Reducer", keepDims=len(name) > 4)
        for name in ["MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD"]
    ),
    *(
        one(name, flags(9, 2), weight(1, "i4"), gives=["?"], options="Reducer")
        for name in ("REDUCE_ANY", "REDUCE_ALL")
    ),
    one("MEAN", quantized(*IMAGE), ints(1, 2), gives=like(scale=0.003), options="Reducer"),
    one(
        "MEAN",
        quantized(3, 5, 5, 90, dtype="u8"),
        ints(1, 2),
        gives=like("u8"),
        options="Reducer",
        keepDims=True,
    ),
    one("SUM", quantized(*IMAGE), ints(1, 2), gives=like(scale=0.1), options="Reducer"),
    one(
        "ADD",
        quantized(40000, dtype="u8"),
        quantized(40000, dtype="u8", zero=3),
        gives=like("u8", scale=0.0346),
        options="Add",
        fusedActivationFunction=RELU6,
    ),
    layer("FULLY_CONNECTED", (300, 4), (70, 4), "FullyConnected", "u8"),
    layer("FULLY_CONNECTED", (300, 4), (70, 4), "FullyConnected", "s8"),
    one("ARG_MAX", quantized(*IMAGE), ints(3), gives=["i8"], options="ArgMax", outputType=4),
    one("ARG_MIN", normal(3, 9), ints(0), gives=["i4"], options="ArgMin", outputType=2),
    one("TOPK_V2", normal(3, 20), weight(4, "i4"), gives=["f4", "i4"]),
    one("CUMSUM", normal(3, 9), weight(1, "i4"), options="Cumsum", exclusive=True, reverse=True),
    *(
        one(
            f"RESIZE_{name}",
            normal(*IMAGE),
            ints(*size),
            options=f"Resize{name.title().replace('_', '')}",
            **way,
        )
        for name in ("BILINEAR", "NEAREST_NEIGHBOR")
        for size in ((21, 9), (3, 1))
        for way in ({}, {"alignCorners": True}, {"halfPixelCenters": True})
    ),
    one(
        "RESIZE_NEAREST_NEIGHBOR",
        quantized(*IMAGE),
        ints(14, 12),
        gives=like(),
        options="ResizeNearestNeighbor",
    ),
    one("DEPTH_TO_SPACE", normal(*IMAGE), options="DepthToSpace", blockSize=2),
    one("SPACE_TO_DEPTH", normal(1, 4, 6, 3), options="SpaceToDepth", blockSize=2),
    one(
        "SPACE_TO_BATCH_ND",
        quantized(*IMAGE),
        ints(2, 3),
        weight([[1, 0], [1, 2]], "i4"),
        gives=like(),
    ),
    one("SPACE_TO_BATCH_ND", normal(2, 5, 3), ints(3), weight([[0, 1]], "i4")),
    one("BATCH_TO_SPACE_ND", normal(12, 3, 2, 5), ints(2, 3), weight([[1, 0], [1, 2]], "i4")),
    one("BATCH_TO_SPACE_ND", normal(6, 2, 5), ints(3), weight([[0, 1]], "i4")),
    one("RESHAPE", normal(*IMAGE), ints(4, -1)),
    one("RESHAPE", quantized(*IMAGE), gives=like(), options="Reshape", newShape=[-1, 8]),
    one("SQUEEZE", normal(1, 3, 1, 2), options="Squeeze", squeezeDims=[-2]),
    one("EXPAND_DIMS", normal(3, 2), weight(-1, "i4")),
    one("TRANSPOSE", normal(3, 4, 5), ints(2, 0, 1)),
    one("REVERSE_V2", normal(3, 4, 5), ints(1)),
    one("SLICE", normal(3, 4, 5), ints(1, 0, 2), ints(2, -1, 1)),
    strided([1, -1, 0], [3, 0, 99], [1, -2, 2]),
    strided([2, 3, -2], [0, 0, 0], [1, -1, 1], beginMask=1, endMask=3, shrinkAxisMask=4),
    strided([0, 0, 1], [0, 0, 4], [1, 1, 2], newAxisMask=1, ellipsisMask=2),
    strided([1, 1, 1], [2, 3, 2], [1, 1, 1], offset=True),
    one("SPLIT", weight(1, "i4"), normal(2, 6), gives=["f4"] * 3, options="Split", numSplits=3),
    one(
        "SPLIT_V",
        normal(2, 6),
        ints(1, -1, 2),
        weight(-1, "i4"),
        gives=["f4"] * 3,
        options="SplitV",
        numSplits=3,
    ),
    one("CONCATENATION", normal(2, 3), normal(2, 4), options="Concatenation", axis=-1),
    one(
        "CONCATENATION",
        quantized(2, 3, dtype="u8"),
        quantized(4, 3, dtype="u8", scale=0.01),
        gives=like("u8"),
        options="Concatenation",
    ),
    one("PACK", normal(2, 3), normal(2, 3), options="Pack", valuesCount=2, axis=-1),
    one("UNPACK", normal(3, 2, 4), gives=["f4"] * 2, options="Unpack", num=2, axis=1),
    one("PAD", normal(*IMAGE), PADS),
    one("PAD", quantized(*IMAGE), PADS, gives=like()),
    one("PADV2", normal(*IMAGE), PADS, weight(7, "f4")),
    *(one("MIRROR_PAD", normal(*IMAGE), PADS, options="MirrorPad", mode=mode) for mode in (0, 1)),
    one("TILE", normal(2, 3), ints(2, 3)),
    one("BROADCAST_TO", normal(1, 3), ints(2, 4, 3)),
    one("GATHER", normal(3, 5, 2), integers(2, 4, high=5, dtype="s32"), options="Gather", axis=1),
    one("GATHER_ND", normal(3, 5, 2), integers(4, 2, high=3, dtype="s32")),
    one("EMBEDDING_LOOKUP", integers(6, high=5, dtype="s32"), weight(normal(5, 3))),
    one(
        "ONE_HOT",
        np.int32([2, -1, 0, 7]),
        weight(3, "i4"),
        weight(5, "f4"),
        weight(1, "f4"),
        options="OneHot",
        axis=-1,
    ),
    one("FILL", ints(2, 3), normal()),
    one("RANGE", np.array(2, "i4"), weight(11, "i4"), weight(3, "i4"), gives=["i4"]),
    *(residual(shape) for shape in (IMAGE, (8,), (6, 1))),
    computed_shape(),
    sparse(),
    open_channels(),
    sixteen_bits(),
    dynamic_range(),
    dead_channels("CONV_2D", (8, 1, 1, 4), "Conv2D"),
    dead_channels("DEPTHWISE_CONV_2D", (1, 3, 3, 8), "DepthwiseConv2D", depthMultiplier=2),
    one("MEAN", quantized(2, 7, 7, 90), ints(-2, 1), gives=like(), options="Reducer"),
    *(
        one(
            "RESIZE_BILINEAR",
            quantized(1, 33, 14, 2, dtype=dtype),
            ints(257, 224),
            gives=like(dtype),
            options="ResizeBilinear",
            **way,
        )
        for dtype in ("s8", "u8")
        for way in ({}, {"alignCorners": True}, {"halfPixelCenters": True})
    ),
    detector(regular=False),
    detector(regular=False, classes_per_box=2, background=0),
    detector(regular=False, boxes=5),
    detector(regular=False, boxes=40, on_bytes=True),
    detector(regular=True),
    detector(regular=True, least=0.97),
]
