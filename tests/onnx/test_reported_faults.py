"""Mistakes that other importers of ONNX have made."""

import numpy as np

from tests.onnx.support import case, const, graph, ints, node, normal

FIVE = np.float32([1, 2, 3, 4, 5])


def softmax_of_rows(x):
    powers = np.exp(x.reshape(2, 12))
    return (powers / powers.sum(axis=1, keepdims=True)).reshape(x.shape)


def layer_norm(x):
    x = x.astype(np.float64)
    return ((x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)).astype("f2")


def with_outlier():
    x = normal(2, 64, dtype="f16")
    x[1, 7] = 800  # Its square is past the largest f16.
    return x


def other_layer_norm(name, squares, scaled):
    nodes = [node("ReduceMean", "x", "mean", axes=[-1]), node("Sub", ["x", "mean"], "centred")]
    nodes += [*squares, node("Add", ["variance", np.float16(1e-5)], "padded"), *scaled]
    return graph(name, nodes, {"x": with_outlier()}, opset=11, expected=layer_norm)


CASES = [
    case(
        "AveragePool",
        np.arange(1, 17, dtype=np.float32).reshape(1, 1, 4, 4),
        kernel_shape=[3, 3],
        strides=[2, 2],
        pads=[1, 1, 1, 1],
        ceil_mode=1,
        count_include_pad=1,
        expected=np.float32([[[[14 / 9, 30 / 9, 2], [57 / 9, 11, 6], [4.5, 7.5, 4]]]]),
    ),
    case(
        "Conv",
        np.ones((1, 1, 22, 22), np.float32),
        const(np.ones((1, 1, 3, 3), np.float32)),
        dilations=[2, 2],
        auto_pad="SAME_UPPER",
        expected=np.outer(*[np.float32([2, 2, *[3] * 18, 2, 2])] * 2)[None, None],
    ),
    case("Gather", FIVE, np.int64([-1, -3, 0]), expected=np.float32([5, 3, 1])),
    case("Slice", FIVE, ints(1), ints(2**63 - 1), expected=FIVE[1:]),
    case("Softmax", normal(2, 3, 4), opset=11, expected=softmax_of_rows),
    graph(
        "f16_layer_norm",
        [
            node("ReduceMean", "x", "mean", axes=[-1]),
            node("Sub", ["x", "mean"], "centred"),
            node("Pow", ["centred", np.float16(2)], "squares"),
            node("ReduceMean", "squares", "variance", axes=[-1]),
            node("Add", ["variance", np.float16(1e-5)], "padded"),
            node("Sqrt", "padded", "deviation"),
            node("Div", ["centred", "deviation"], "y"),
        ],
        {"x": with_outlier()},
        opset=13,
        expected=layer_norm,
    ),
    other_layer_norm(
        "f16_layer_norm_as_keras_spells_it",
        [
            node("Mul", ["centred", "centred"], "squares"),
            node("ReduceMean", "squares", "variance", axes=[-1]),
        ],
        [
            node("Sqrt", "padded", "deviation"),
            node("Reciprocal", "deviation", "scale"),
            node("Mul", ["x", "scale"], "scaled"),
            node("Mul", ["mean", "scale"], "shift"),
            node("Sub", ["scaled", "shift"], "y"),
        ],
    ),
    other_layer_norm(
        "f16_layer_norm_by_a_sum_and_a_power",
        [
            node("ReduceSumSquare", "centred", "sum", axes=[-1]),
            node("Div", ["sum", np.float16(64)], "variance"),
        ],
        [
            node("Pow", ["padded", np.float16(-0.5)], "scale"),
            node("Mul", ["centred", "scale"], "y"),
        ],
    ),
    graph(
        "f16_unit_vector",
        [
            node("Pow", ["x", np.float16(2)], "squares"),
            node("ReduceSum", "squares", "sum"),
            node("Sqrt", "sum", "length"),
            node("Div", ["x", "length"], "y"),
        ],
        {"x": np.full(900, 10, np.float16)},
        expected=np.full(900, 1 / 30, np.float16),
    ),
    case("Mean", np.float16([40000]), np.float16([48000]), expected=np.float16([44000])),
]


def test_case(case, served):
    served.check(case)
