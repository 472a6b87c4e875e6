"""Small TFLite models: each operator in floats, and the usual ones on bytes too."""

import numpy as np

from tests.onnx.support import integers, normal, restart_draws, uniform
from tests.tflite.builders import (
    IMAGE,
    RELU,
    RELU6,
    RELU_N1_TO_1,
    SAME,
    STEPS,
    VALID,
    computed_shape,
    dead_channels,
    detector,
    dynamic_range,
    flags,
    layer,
    like,
    one,
    open_channels,
    pool,
    quantized,
    residual,
    sixteen_bits,
    sparse,
    strided,
)
from tests.tflite.files import ints, weight

restart_draws()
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
