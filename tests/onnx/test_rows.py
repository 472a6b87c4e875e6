"""Reductions, softmax and norms."""

import numpy as np

from tests.onnx.support import (
    Served,
    assert_same_bytes,
    case,
    const,
    graph,
    integers,
    ints,
    node,
    normal,
    uniform,
)


def per_channel(count, channels):
    return [const(uniform(channels, low=0.5)) for _ in range(count)]


def channels_last(operator, x, *others, **attributes):
    """As after a convolution."""
    nodes = [
        node("Transpose", "x", "planes", perm=[0, 3, 1, 2]),
        node(operator, ["planes", *others], "y", **attributes),
    ]
    return graph(f"{operator}_channels_last", nodes, {"x": x})


REDUCTIONS = ("Sum", "Mean", "Max", "Min", "Prod", "L1", "L2", "SumSquare", "LogSum", "LogSumExp")

CASES = [
    *(case(f"Reduce{r}", uniform(3, 5, 19, low=0.5, high=1.5), ints(0, -1)) for r in REDUCTIONS),
    case("ReduceMax", normal(2, 5000), ints(1), keepdims=0),
    case("ReduceMean", normal(4, 3), axes=[0], opset=13, name="never_mixes_callers"),
    # Over pixels: in one, two and three passes, and with channels round each cut.
    *(
        case(
            "ReduceMean", x, ints(1), expected=lambda x: x.mean(1, "f8", keepdims=True).astype("f4")
        )
        for x in (
            *(normal(2, rows, 17) for rows in (1, 2, 5, 128, 129, 128 * 128 + 3)),
            *(normal(3, 131, columns) for columns in (2, 15, 16, 256, 257, 511, 512, 777)),
        )
    ),
    case("ReduceMean", normal(3, 4, 5, 20), ints(0, 2), name="of_axes_apart"),
    case("ReduceMean", normal(3, 1, 5, 20), ints(0, 2), name="round_an_axis_of_one"),
    channels_last("GlobalAveragePool", normal(2, 13, 11, 40)),
    case("ReduceSum", normal(2, 3), noop_with_empty_axes=1),
    case("ReduceSum", integers(3, 70, low=-(2**40), high=2**40), ints(1)),
    case("ReduceSum", integers(3, 70, dtype="s32"), ints(1)),
    case("ReduceMean", np.int32([[1, 2], [-1, -2]]), ints(1)),
    case("ReduceMax", integers(3, 4, high=2, dtype="bool"), ints(1)),
    case("ReduceMin", normal(2, 0), ints(1), expected=np.full((2, 1), np.inf, np.float32)),
    case(
        "ReduceLogSumExp",
        np.float32([[1000, 1000], [-np.inf] * 2]),
        ints(1),
        expected=np.float32([[1000 + np.log(2)], [-np.inf]]),
    ),
    case("ReduceSum", normal(2, 3), ints(2), refused="the axis 2 is out of range for [2,3]"),
    case("ArgMax", integers(3, 300, dtype="f32"), axis=1),
    case("ArgMin", integers(70, 18, dtype="f32"), select_last_index=1, keepdims=0),
    channels_last("ArgMax", normal(2, 3, 4, 21), axis=1),
    case("Softmax", normal(3, 40, 2), axis=1),
    channels_last("Softmax", normal(2, 3, 4, 21), axis=1),
    *(case("LogSoftmax", normal(3, n, scale=4)) for n in (1, 16, 17, 1100)),
    case(
        "LogSoftmax",
        np.float32([0, -18, -18, -np.inf]),
        expected=np.float32([-3.0459958e-08, -18, -18, -np.inf]),
        tolerance=1e-15,
    ),
    case("LogSoftmax", normal(2, 3, 4), opset=11),
    case("Hardmax", normal(2, 3, 4), opset=11),
    *(case("LayerNormalization", normal(2, 3, n), *per_channel(2, n)) for n in (2, 15, 33, 1100)),
    case("LayerNormalization", normal(2, 3, 5), normal(3, 5), axis=1, outputs=3),
    case("LayerNormalization", normal(4, 40, dtype="f16"), const(normal(40, dtype="f16"))),
    case("RMSNormalization", normal(4, 40), *per_channel(1, 40), opset=23),
    case("LpNormalization", normal(4, 40), axis=0, p=1),
    case("BatchNormalization", normal(2, 5, 3, 4), *per_channel(4, 5)),
    case("BatchNormalization", normal(7, 5), *per_channel(4, 5)),
    case("BatchNormalization", normal(2, 5, 3), *per_channel(4, 4), refused="it must be [5]"),
    case("InstanceNormalization", normal(2, 3, 9, 11), *per_channel(2, 3)),
    channels_last("InstanceNormalization", normal(2, 9, 11, 3), *per_channel(2, 3)),
    channels_last("GroupNormalization", normal(2, 5, 4, 12), *per_channel(2, 12), num_groups=3),
    case(
        "GroupNormalization",
        np.float32([[[1], [3], [5], [9]]]),
        const([2, 3], "f32"),
        const([0, 1], "f32"),
        num_groups=2,
        epsilon=0.0,
        opset=18,
        name="a_scale_for_each_group",
        expected=np.float32([[[-2], [2], [-2], [4]]]),
    ),
    case("LRN", normal(2, 7, 3, 5), size=3, alpha=0.5),
    channels_last("LRN", normal(2, 3, 5, 20), size=5, alpha=0.5),
]


def test_case(case, served):
    served.check(case)


def test_a_smaller_work_group_changes_no_byte(environment, tmp_path):
    norm = case("LayerNormalization", normal(200, 768), *per_channel(2, 768))
    results = []
    for items in ("256", "128"):
        (folder := tmp_path / items).mkdir()
        limited = {**environment, "POCL_MAX_WORK_GROUP_SIZE": items}
        with Served.of(limited, folder, [norm], "gpu") as served:
            results.append(served.run(norm))
    assert_same_bytes(*results, "in a smaller group")
