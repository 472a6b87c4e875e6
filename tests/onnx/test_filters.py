"""Depthwise convolutions, alone and inside the pointwise ones after them, and what they absorb."""

import numpy as np

from tests.onnx.support import case, const, graph, node, normal

ZERO, SIX = np.float32(0), np.float32(6)


def depthwise(channels, taps, stride=1, output="y", dtype="f32", **options):
    w, b = normal(channels, 1, *taps, dtype=dtype, scale=0.4), normal(channels, dtype=dtype)
    options.setdefault("pads", [n // 2 for n in taps] * 2)
    strides = [stride] * len(taps)
    return node("Conv", ["x", w, b], output, group=channels, strides=strides, **options)


def pointwise(x, channels, filters, output="y", **options):
    w = normal(filters, channels, 1, 1, scale=channels**-0.5)
    return node("Conv", [x, w, normal(filters)], output, **options)


def separable(name, shape, taps, stride, filters, *between, **options):
    nodes = [depthwise(shape[1], taps, stride, "a"), *between]
    nodes.append(pointwise("b" if between else "a", shape[1], filters, **options))
    return graph(name, nodes, {"x": normal(*shape)})


def gated(name, shape, gate_shape, filters=24):
    nodes = [
        pointwise("x", shape[1], shape[1], "a"),
        node("Mul", ["gate", "a"], "b"),
        pointwise("b", shape[1], filters),
    ]
    return graph(name, nodes, {"x": normal(*shape), "gate": normal(*gate_shape)})


def rescaled(name, first, dtype="f32"):
    numbers = normal(4, dtype=dtype)
    nodes = [
        first,
        node("Mul", [numbers[:1], "a"], "b"),
        node("Add", ["b", numbers[1:2]], "c"),
        node("HardSwish", "c", "d"),
        node("Mul", ["d", numbers[2:3]], "e"),
        node("Add", ["e", numbers[3:]], "y"),
    ]
    return graph(name, nodes, {"x": normal(1, 20, 5, 9, dtype=dtype)})


WINDOWS = [((3, 3), 1), ((3, 3), 2), ((5, 5), 1), ((2, 5), 2), ((7, 7), 1)]
RELU6 = node("Clip", ["a", ZERO, SIX], "b")

CASES = [
    *(
        graph(f"window_{i}", [depthwise(20, taps, stride)], {"x": normal(2, 20, 6, 17)})
        for i, (taps, stride) in enumerate(WINDOWS)
    ),
    graph("one_pixel", [depthwise(16, (5, 5))], {"x": normal(1, 16, 1, 1)}),
    graph("many_channels", [depthwise(260, (3, 3))], {"x": normal(1, 260, 3, 8)}),
    graph("wide_border", [depthwise(16, (3, 3), pads=[4, 9, 5, 11])], {"x": normal(1, 16, 2, 3)}),
    graph("line", [depthwise(24, (3,))], {"x": normal(2, 24, 30)}),
    graph("halves", [depthwise(24, (3, 3), dtype="f16")], {"x": normal(1, 24, 5, 8, dtype="f16")}),
    *(
        graph(
            f"then_{op}",
            [depthwise(20, (3, 3), 1, "a"), node(op, "a", "y")],
            {"x": normal(1, 20, 4, 9)},
        )
        for op in ("Relu", "Sigmoid", "HardSwish")
    ),
    graph(
        "then_residual",
        [depthwise(16, (3, 3), 1, "a"), node("Add", ["a", "x"], "b"), node("Relu", "b", "y")],
        {"x": normal(1, 16, 4, 9)},
    ),
    separable("separable", (2, 32, 9, 15), (3, 3), 1, 40, RELU6),
    separable("separable_strided", (1, 20, 15, 30), (5, 5), 2, 7),
    separable("separable_in_parts", (1, 516, 4, 5), (3, 3), 1, 70, node("Tanh", "a", "b")),
    separable("separable_of_some_pixels", (1, 16, 6, 6), (3, 3), 1, 8, strides=[2, 2]),
    separable("separable_with_border", (1, 16, 6, 6), (3, 3), 1, 8, pads=[1] * 4),
    gated("gate_on_channels", (2, 20, 3, 5), (2, 20, 1, 1)),
    gated("gate_in_parts", (1, 300, 2, 7), (1, 300, 1, 1)),
    gated("gate_for_all_images", (2, 8, 3, 5), (1, 8, 1, 1)),
    gated("gate_on_pixels", (2, 8, 3, 5), (2, 1, 3, 5)),
    gated("gate_on_columns", (1, 8, 3, 5), (1, 8, 1, 5)),
    rescaled("rescaled_filter", depthwise(20, (3, 3), 1, "a")),
    rescaled("rescaled_halves", depthwise(20, (3, 3), 1, "a", "f16"), "f16"),
    rescaled("rescaled_dilated", depthwise(20, (3, 3), 1, "a", dilations=[2, 1])),
    rescaled("rescaled_product", pointwise("x", 20, 18, "a")),
    case("Conv", normal(1, 18, 4, 4), const(normal(18, 1, 3, 3)), group=18, name="odd_channels"),
]


def test_case(case, served):
    served.check(case)
