"""Matrix products and convolutions, at sizes round their tiles."""

import numpy as np

from tests.onnx.support import case, const, graph, integers, node, normal


def weights(*shape, **options):
    return const(normal(*shape, **options))


def einsum(equation, *shapes):
    operands = [normal(*shape) for shape in shapes]
    return case("Einsum", *operands, equation=equation, expected=lambda *x: np.einsum(equation, *x))


def winograd(name, shape, filters, *ending, **options):
    operands = ["x", normal(filters, shape[1], 3, 3, scale=0.05), normal(filters)]
    conv = node("Conv", operands, "a" if ending else "y", **options)
    return graph(f"winograd_{name}", [conv, *ending], {"x": normal(*shape)}, tolerance=5e-5)


SIZES = [(1, 1, 1), (1, 300, 70), (5, 15, 17), (7, 16, 48), (97, 257, 65), (13, 600, 273)]
SIZES += [(14, 33, 24), (50, 600, 40), (8, 20, 25)]  # Round a panel and a half.

CASES = [
    *(case("MatMul", normal(m, k), weights(k, n)) for m, k, n in SIZES),
    *(
        graph(
            f"sigmoid_of_{m}x{k}x{n}",
            [node("MatMul", ["x", normal(k, n, scale=0.1)], "a"), node("Sigmoid", "a", "y")],
            {"x": normal(m, k)},
        )
        for m, k, n in (*SIZES, (200, 16, 96), (98, 300, 1030))
    ),
    graph(
        "residual_with_uneven_rows",
        [
            node("MatMul", ["x", normal(20, 24, scale=0.2)], "a"),
            node("Add", ["a", normal(24)], "b"),
            node("Add", ["b", "r"], "c"),
            node("Sigmoid", "c", "y"),
        ],
        {"x": normal(5, 4, 20), "r": normal(5, 1, 24)},
    ),
    case("MatMul", normal(2, 1, 9, 20), normal(3, 20, 33)),
    case("MatMul", weights(4, 6), normal(2, 6, 5)),
    case("MatMul", normal(6), normal(2, 6, 5)),
    case("MatMul", normal(2, 5, 6), normal(6)),
    case("MatMul", normal(3, 0), normal(0, 4), expected=np.zeros((3, 4), np.float32)),
    *(case("MatMul", normal(9, 70, dtype=t), weights(70, 20, dtype=t)) for t in ("f16", "bf16")),
    case("MatMul", integers(4, 20, low=-99, high=99), integers(20, 3, low=-99, high=99)),
    case("MatMul", normal(2, 3), normal(4, 2), refused="has 3 columns, but B [4,2] has 4 rows"),
    case(
        "Gemm",
        normal(20, 7),
        weights(33, 20),
        weights(7, 1),
        transA=1,
        transB=1,
        alpha=0.5,
        beta=2.0,
    ),
    case(
        "Conv",
        normal(2, 3, 15, 17),
        weights(20, 3, 7, 7),
        weights(20),
        strides=[2, 2],
        pads=[3] * 4,
    ),
    case("Conv", normal(1, 35, 6, 5), weights(70, 35, 3, 3), pads=[0, 2, 1, 0], dilations=[1, 2]),
    case("Conv", normal(1, 20, 7, 7), weights(17, 20, 1, 1), strides=[2, 3]),
    case("Conv", normal(1, 6, 4, 4), weights(4, 6, 1, 1), pads=[1, 0, 0, 2]),
    case("Conv", normal(2, 12, 5, 6), weights(9, 4, 2, 3), group=3, auto_pad="SAME_LOWER"),
    case("Conv", normal(1, 19, 9, 8), weights(19, 1, 3, 3), weights(19), group=19, pads=[1] * 4),
    case(
        "Conv", normal(1, 4, 9, 8), weights(12, 1, 3, 3), group=4, pads=[1] * 4, name="multiplier"
    ),
    case(
        "Conv",
        normal(1, 4, 6, 6),
        normal(4, 1, 3, 3),
        normal(4),
        group=4,
        name="weights_of_the_call",
    ),
    case("Conv", normal(2, 1, 300), weights(18, 1, 64), strides=[32]),
    case(
        "Conv",
        normal(1, 3, 5, 6, 7),
        weights(4, 3, 2, 3, 2),
        strides=[1, 2, 1],
        pads=[1, 0, 1, 0, 1, 1],
    ),
    case("Conv", normal(1, 5, 6, 6, dtype="f16"), weights(7, 5, 3, 3, dtype="f16")),
    case("Conv", normal(1, 3, 2, 2), weights(4, 3, 3, 3), refused="spans 3 pixels"),
    case("Conv", normal(1, 3, 5, 5), weights(4, 2, 3, 3), refused="does not fit the 3 channels"),
    case("ConvTranspose", normal(2, 6, 4, 5), weights(6, 17, 2, 2), weights(17), strides=[2, 2]),
    case(
        "ConvTranspose",
        normal(1, 4, 3, 4),
        weights(4, 3, 3, 3),
        group=2,
        strides=[2, 3],
        pads=[1, 0, 0, 2],
        output_padding=[1, 1],
        dilations=[2, 1],
    ),
    case("ConvTranspose", normal(1, 2, 9), weights(2, 3, 4), strides=[2], auto_pad="SAME_UPPER"),
    case("ConvTranspose", normal(1, 2, 2, 3, 2), weights(2, 1, 2, 2, 3)),
    graph(
        "reads_views",
        [
            node("Transpose", "x", "turned", perm=[0, 2, 1]),
            node("MatMul", ["turned", "x"], "y"),
        ],
        {"x": normal(2, 21, 18)},
    ),
    *(
        case("MatMul", normal(m, k, dtype=t), weights(k, n, dtype=t), name="aligned")
        for m, k, n in [(130, 72, 136), (33, 8, 4), (260, 520, 24)]
        for t in ("f32", "f16", "bf16")
    ),
    *(
        case(
            "Conv",
            normal(2, 16, 9, 20, dtype=t),
            weights(40, 16, 3, 3, dtype=t),
            weights(40, dtype=t),
            pads=[1, 1, 0, 2],
            strides=strides,
            name="aligned",
        )
        for t, strides in [("f32", [1, 1]), ("f32", [1, 2]), ("f16", [2, 1])]
    ),
    case("ConvTranspose", normal(1, 24, 9, 7), weights(24, 12, 2, 2), weights(12), strides=[2, 2]),
    case("ConvTranspose", normal(1, 8, 3, 7), weights(8, 1, 2, 3), strides=[2, 3]),
    winograd("whole_tiles", (2, 64, 8, 4), 64, pads=[1] * 4),
    winograd("no_border", (1, 80, 7, 13), 128, node("Relu", "a", "y")),
    winograd("one_pixel", (1, 64, 1, 1), 64, node("Tanh", "a", "y"), pads=[2, 0, 7, 2]),
    winograd(
        "residual",
        (1, 64, 5, 6),
        64,
        node("Add", ["x", "a"], "b"),
        node("Relu", "b", "y"),
        pads=[1] * 4,
    ),
    winograd("common_residual", (1, 64, 3, 4), 64, node("Add", ["a", normal(1, 64, 1, 2)], "y")),
    winograd(
        "broadcast_residual",
        (1, 64, 4, 4),
        64,
        node("Add", ["a", normal(64, 1, 1)], "b"),
        node("Relu", "b", "y"),
    ),
    einsum("bhqd,bhkd->bhqk", (2, 3, 5, 4), (2, 3, 6, 4)),
    einsum("ij,jk,kl", (2, 3), (3, 4), (4, 5)),
    einsum("...ii->...i", (2, 3, 3)),
    einsum("i,j->ji", (3,), (4,)),
    einsum("...a,b...->b...", (2, 1, 3), (4, 5)),
    einsum("ab,ab->", (3, 4), (3, 4)),
    einsum("aBc", (2, 3, 4)),
    case("Einsum", normal(2, 3), equation="ij->ik", refused="must be there once, and in an input"),
]


def test_case(case, served):
    served.check(case)
