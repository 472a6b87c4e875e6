"""Maps: arithmetic, logic, casts and activations, on every kind of view."""

import numpy as np

from tests.onnx.support import case, const, graph, integers, ints, node, normal, uniform

SPECIAL = np.float32(
    [0, -0.0, 1, -1, 1e-30, -1e-4, 0.3, 20, -20, 200, -200, np.inf, -np.inf, np.nan]
)
BIG = 2**53 + 1  # A double would lose its last bit.


def in_f64(function):
    def expected(*inputs):
        with np.errstate(all="ignore"):
            return function(*(x.astype(np.float64) for x in inputs)).astype(inputs[0].dtype)

    return expected


# Whose results are normal numbers.
SIGMOID = case("Sigmoid", np.linspace(-87, 100, 50_001, dtype="f4"), name="range", always=True)

CASES = [
    SIGMOID,
    graph(
        "silu_far_below_zero",
        [node("Sigmoid", "x", "gate"), node("Mul", ["x", "gate"], "y")],
        {"x": np.float32([-105, -200, -1e10, -3e38])},
        expected=np.zeros(4, "f4"),
        tolerance=0,
    ),
    *(case("Add", normal(n), normal(n)) for n in (1, 15, 16, 17, 255, 256, 257, 1025)),
    case("Sub", normal(2, 1, 5, 1), normal(3, 1, 7)),
    case("Mul", normal(3, 40), const(normal(40))),
    *(case("Add", normal(2, 150, n), normal(2, 1, n)) for n in (2, 3, 16, 24, 111, 113)),
    case("Sub", normal(99, 7, dtype="f16"), normal(7, dtype="f16")),
    case("Div", const(normal(3, 1)), uniform(2, 3, 33, low=0.5)),
    case("Add", normal(), normal()),
    case("Add", normal(0, 3), normal(3)),
    case("Add", normal(*[2, 1] * 5), normal(*[1, 2] * 5), name="ten_axes"),
    case(
        "Where",
        integers(*[2, 1] * 5, high=2, dtype="bool"),
        normal(*[1, 2] * 5),
        normal(*[2, 1] * 5),
        name="more_axes_than_a_launch_takes",
    ),
    *(case("Mul", normal(5, 19, dtype=t), normal(19, dtype=t)) for t in ("f16", "bf16", "f64")),
    *(
        case(
            "Add",
            integers(40, low=100, high=127, dtype=t),
            const(100, t),
            expected=lambda x: x + x.dtype.type(100),
        )
        for t in ("s8", "u8", "s16", "u32")
    ),
    case("Add", np.int64([BIG, -BIG]), const(2, "s64"), expected=np.int64([BIG + 2, 2 - BIG])),
    case("Less", np.uint64([2**63 + 1, 1]), const(2**63, "u64"), expected=np.bool_([0, 1])),
    case(
        "Div",
        np.int32([7, -7, 7, -(2**31)]),
        np.int32([2, 2, 0, -1]),
        expected=np.int32([3, -3, 0, -(2**31)]),
    ),
    case("Mod", np.int64([7, -7, 7, -7]), np.int64([3, 3, -3, -3])),
    case("Mod", normal(9, scale=5), uniform(9, low=1, high=2), fmod=1),
    *(case("Pow", uniform(20, low=0.1), const(e, "f32")) for e in (1, 2, 3, 0.5, -0.5, -1, 1.7)),
    case("Pow", normal(4), const([[2]], "f32"), name="exponent_adds_axes"),
    case("Pow", np.int64([3, -2]), np.int64([39, 3]), expected=np.int64([3**39, -8])),
    case("Max", SPECIAL, const(0, "f32"), expected=lambda x: np.maximum(x, 0)),
    case("Tanh", SPECIAL, expected=in_f64(np.tanh)),
    case("Exp", SPECIAL[:7], expected=in_f64(np.exp)),
    case("Sigmoid", SPECIAL, expected=in_f64(lambda x: 1 / (1 + np.exp(-x)))),
    case("Log1p", SPECIAL, opset=29, expected=in_f64(np.log1p)),
    case("IsInf", SPECIAL, detect_negative=0),
    *(
        case(name, normal(3, 37, scale=3))
        for name in (
            *("Erf", "Gelu", "Softplus", "Softsign", "Mish", "Elu", "Selu", "Celu", "HardSwish"),
            *("HardSigmoid", "LeakyRelu", "ThresholdedRelu", "Shrink", "Round", "Sign"),
        )
    ),
    case("PRelu", normal(2, 3, 5), const(normal(3, 1))),
    case("Clip", normal(20), None, const(0.2, "f32")),
    case("Clip", normal(20), min=-0.5, opset=7),
    case("Cast", normal(30, scale=50), to=6),
    case("Cast", np.int64([BIG, 0, -1]), to=9),
    case("Cast", np.int32([300, -1]), to=2),
    case("Cast", np.float32([65520, 1e-8, 1.00048828125]), to=10),
    graph(
        "rounds_between_fused_steps",
        [node("Cast", "x", "half", to=10), node("Cast", "half", "y", to=1)],
        {"x": normal(50)},
        expected=lambda x: x.astype("f2").astype("f4"),
        tolerance=0,
    ),
    graph(
        "wraps_between_fused_steps",
        [node("Mul", ["x", "x"], "square"), node("Div", ["square", np.uint8(3)], "y")],
        {"x": integers(50, high=256, dtype="u8")},
    ),
    graph(
        "views",
        [
            node("Transpose", "x", "turned", perm=[2, 0, 1]),
            node("Slice", ["x", ints(-1), ints(-99), ints(0), ints(-1)], "reversed"),
            node("Add", ["turned", "reversed"], "y"),
        ],
        {"x": normal(6, 6, 6)},
    ),
    case("Add", normal(2, 3), normal(4), refused="[2,3] and [4] do not broadcast"),
    case("Add", normal(3), integers(3), refused="the second input is s64; it must be f32"),
    case("BitwiseNot", normal(3), refused="must hold integers"),
]


def test_case(case, served):
    served.check(case)


def test_even_the_least_sigmoids_keep_their_digits(served):
    exact = 1 / (1 + np.exp(-SIGMOID.inputs["x0"].astype(np.float64)))
    # NVIDIA's own exponential loses more than a digit on the way to 87.
    tolerance = 1e-5 if "NVIDIA" in served.client.get_info().devices[0].name else 4e-7
    np.testing.assert_allclose(served.run(SIGMOID)["y0"], exact, rtol=tolerance)
