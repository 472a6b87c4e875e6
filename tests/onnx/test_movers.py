"""Shapes, slices, joins, borders and generated tensors."""

import numpy as np

from tests.onnx.support import case, const, graph, integers, ints, node, normal

LAST = 2**63 - 1


def padded(mode):
    return lambda x: np.pad(x, [(7, 2), (0, 9)], mode)


CASES = [
    case("Reshape", normal(2, 3, 4), ints(0, -1, 2)),
    case("Reshape", normal(2, 3, 4), np.int64([4, -1]), name="shape_from_the_call"),
    case("Reshape", normal(0, 3), ints(3, 0), allowzero=1),
    case(
        "Reshape",
        normal(2, 3),
        ints(4, -1),
        refused="6 elements of [2,3] do not fit the shape [4,-1]",
    ),
    case("Flatten", normal(2, 3, 4), axis=-1),
    case("Squeeze", normal(1, 3, 1)),
    case("Squeeze", normal(1, 3, 1), axes=[-1], opset=11),
    case("Squeeze", normal(1, 3), ints(1), refused="is not of length 1"),
    case("Unsqueeze", normal(3, 2), ints(-1, 0)),
    *(case("Transpose", normal(3, 17, 35, dtype=t), perm=[2, 0, 1]) for t in ("f32", "f16", "f64")),
    case("Transpose", integers(3, 5, 7, dtype="u8")),
    case("Transpose", normal(3, 5, 7), perm=[1, 0, 2]),
    case("Transpose", normal(3, 5), perm=[0, 0], refused="no permutation"),
    case("Expand", normal(3, 1), ints(2, 1, 20)),
    case("Slice", normal(5, 9), ints(LAST, 1), ints(-LAST, 8), ints(1, 0), ints(-2, 3)),
    case("Slice", normal(5, 9), starts=[1], ends=[-1], axes=[1], opset=9),
    case("Slice", normal(5), ints(3), ints(1), name="empty"),
    case(
        "Slice",
        normal(5),
        ints(4),
        ints(-9),
        ints(0),
        ints(-LAST - 1),
        name="longest_step",
        expected=lambda x: x[4:],
    ),
    case("Slice", normal(5), ints(0), ints(5), ints(0), ints(0), refused="a step is 0"),
    case("Split", normal(7, 3), outputs=3, num_outputs=3),
    case("Split", normal(2, 6), outputs=2, split=[1, 5], axis=1, opset=11),
    case("Split", normal(6), ints(2, 5), outputs=2, refused="add up to 6"),
    case("Concat", normal(2, 3), const(normal(2, 1)), normal(2, 0), normal(2, 40), axis=-1),
    case("Concat", normal(2, 3), normal(3, 3), axis=1, refused="it must be [2,3]"),
    case("Tile", normal(2, 3), ints(3, 2)),
    case("Tile", normal(2, 3), ints(0, 2), name="empty"),
    case("DepthToSpace", normal(2, 18, 2, 3), blocksize=3, mode="CRD"),
    case("SpaceToDepth", normal(2, 3, 4, 6), blocksize=2),
    *(
        case("Pad", normal(3, 4), ints(7, 0, 2, 9), mode=m, expected=padded(m))
        for m in ("constant", "edge", "reflect", "wrap")
    ),
    case("Pad", normal(2, 5, 6), ints(2, -1, -2, 3), normal(), ints(1, 2)),
    case("Pad", normal(4, 5), pads=[1, 2, 3, 0], mode="reflect", opset=10),
    case("Pad", normal(3), ints(-2, -2), refused="do not fit axis 0"),
    case("Range", np.int64(3), const(5000, "s64"), const(2, "s64"), batches=False),
    case("Range", np.float32(1), np.float32(-1), np.float32(-0.3)),
    case("Trilu", normal(2, 4, 5), np.int64(-1), upper=0),
    graph(
        "shape_arithmetic",
        [
            node("Shape", "x", "shape"),
            node("Gather", ["shape", ints(0)], "rows"),
            node("Slice", ["shape", ints(1), ints(LAST)], "rest"),
            node("ReduceProd", "rest", "size"),
            node("Cast", "size", "real", to=1),
            node("Mul", ["real", np.float32(0.5)], "half"),
            node("Cast", "half", "columns", to=7),
            node("Concat", ["rows", "columns", ints(2)], "target", axis=0),
            node("Reshape", ["x", "target"], "y"),
        ],
        {"x": normal(3, 4, 5)},
        outputs=("y", "target"),
        dynamic=True,
    ),
    graph("input_as_output", [node("Identity", "x", "y")], {"x": normal(3)}, outputs=("y", "x")),
]


def test_case(case, served):
    served.check(case)
