"""Gathers, scatters, and the operators that are made of them."""

import numpy as np
import opserve
import pytest

from tests.onnx.support import (
    TEST_ALL,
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


def picks(*shape, length, dtype="s64"):
    return integers(*shape, low=-length, high=length, dtype=dtype)


def tuples(*shape, lengths):
    return np.stack([picks(*shape, length=n) for n in lengths], axis=-1)


def shape_arithmetic(name, nodes):
    """The nodes turn the shape of x, [2,3,4,5], into another one."""
    nodes = [node("Shape", "x", "shape"), *nodes, node("Reshape", ["x", "new"], "y")]
    return graph(name, nodes, {"x": normal(2, 3, 4, 5)})


def scattered(reduction):
    """ScatterND, one update after another."""
    join = {"add": np.add, "mul": np.multiply, "min": np.minimum, "max": np.maximum}

    def compute(data, indices, updates):
        y = data.copy()
        for at in np.ndindex(indices.shape[:-1]):
            place = tuple(indices[at])
            y[place] = join.get(reduction, lambda _, new: new)(y[place], updates[at])
        return y

    return compute


def scatter_nd(reduction, dtype, row=3):
    """Most rows get several updates, so their order shows."""
    draw = normal if "f" in dtype else integers
    options = {"dtype": dtype} | ({"high": 2} if dtype == "bool" else {})
    data, updates = draw(4, 5, row, **options), draw(7, 11, row, **options)
    operands = data, tuples(7, 11, lengths=[4, 5]), updates
    expected = scattered(reduction)
    return case("ScatterND", *operands, reduction=reduction, expected=expected, tolerance=0)


def losses(operator, *shape, weighted=False, dtype="f32", **keywords):
    target = integers(shape[0], *shape[2:], high=shape[1], dtype=keywords.pop("labels", "s64"))
    target.flat[::3] = keywords.get("ignore_index", 0)
    weights = [uniform(shape[1], dtype=dtype)] if weighted else []
    x = normal(*shape, dtype=dtype)
    return case(operator, x, target, *weights, expected="reference", vary=[0, 1], **keywords)


BOTH = {"vary": [0, 1]}
CACHE = {"opset": 24, "expected": "reference"}

GATHERS = [
    case(
        "Gather", np.float32([1, 2, 3, 4, 5]), np.int64([-1, -3, 0]), expected=np.float32([5, 3, 1])
    ),
    case("Gather", const(normal(300, 24)), picks(2, 9, length=300), name="embedding"),
    case(
        "Gather", normal(3, 7, 5, dtype="f16"), picks(4, 2, length=7, dtype="s32"), axis=1, **BOTH
    ),
    case("Gather", normal(3, 7, 5), const(-2, "s64"), axis=-2, name="scalar"),
    case("Gather", normal(3, 7, 5), const([[6, 4], [2, 0]], "s32"), axis=1, name="spaced"),
    case("Gather", normal(3, 7), ints(2, 2, 2), axis=1, name="repeated"),
    case("Gather", normal(3, 7), ints(0, 1, 3), axis=1, name="uneven"),
    case("Gather", normal(3, 7), picks(0, 2, length=3), name="empty"),
    case("Gather", normal(3, 7), ints(3), refused="out of range"),
    case("Gather", normal(3, 7), normal(2), refused="s32 or s64"),
    case("Gather", normal(3, 7), ints(0), axis=2, refused="axis"),
    shape_arithmetic("gathered_shape", [node("Gather", ["shape", ints(3, 0, 2, 1)], "new")]),
    case("GatherElements", normal(5, 6, 7), picks(4, 9, 3, length=6), axis=1, **BOTH),
    case("GatherElements", normal(70, 90), picks(70, 80, length=90, dtype="s32"), axis=-1, **BOTH),
    case("GatherElements", const(integers(5, 6, dtype="u8")), picks(8, 6, length=5)),
    case("GatherElements", normal(5, 6), const(picks(2, 3, length=5))),
    case("GatherElements", normal(5, 6), picks(0, 3, length=5), name="empty"),
    case("GatherElements", normal(5, 6), picks(2, 7, length=5), refused="longer than data"),
    case("GatherElements", normal(0, 6), picks(2, 6, length=1), refused="empty"),
    case("GatherND", normal(4, 5, 6), tuples(3, 2, lengths=[4, 5])),
    case("GatherND", normal(4, 5, 6), tuples(lengths=[4, 5, 6]), name="scalar"),
    case("GatherND", normal(2, 3, 5, 7), tuples(2, 3, 4, lengths=[5]), batch_dims=2, **BOTH),
    case("GatherND", normal(4, 5, 6), const(tuples(4, 9, lengths=[5, 6])), batch_dims=1),
    case("GatherND", normal(4, 5), picks(2, 3, length=4), refused="length from 1 to 2"),
    case("GatherND", normal(4, 5), picks(3, 1, length=5), batch_dims=1, refused="batch axis"),
    case("ReverseSequence", normal(6, 4, 3), np.int64([6, 1, 3, 2]), **BOTH),
    case(
        "ReverseSequence",
        normal(3, 5),
        ints(0, 5, 2),
        batch_axis=0,
        time_axis=1,
        expected="reference",
    ),
    case("ReverseSequence", normal(3, 2), np.int64([4, 1]), refused="out of range"),
    case("ReverseSequence", normal(3, 2), np.int64([-1, 1]), refused="out of range"),
    case("OneHot", picks(3, 4, length=9), ints(7), np.float32([-1, 3]), axis=1),
    case(
        "OneHot",
        np.float32([0.5, 2, -1]),
        const(3, "f32"),
        ints(0, 1),
        axis=-2,
        expected=np.int64([[1, 0, 0], [0, 0, 0], [0, 1, 1]]),
    ),
    case(
        "OneHot",
        np.int64([-1, 1]),
        ints(2),
        ints(0, 1),
        opset=9,
        expected=np.int64([[0, 0], [0, 1]]),
    ),
    case("OneHot", np.int64([1]), ints(-2), ints(0, 1), refused="depth"),
]

SCATTERS = [
    case("Scatter", normal(3, 5), picks(3, 2, length=5), normal(3, 2), axis=1, opset=9),
    case(
        "ScatterElements",
        normal(4, 6, 5),
        picks(3, 50, 4, length=6),
        normal(3, 50, 4),
        axis=-2,
        vary=[0, 1, 2],
    ),
    case(
        "ScatterElements",
        const(normal(9)),
        picks(5000, length=9, dtype="s32"),
        normal(5000),
        reduction="add",
        tolerance=0,
    ),
    case(
        "ScatterElements",
        normal(4, 3),
        const(picks(40, 3, length=4)),
        normal(40, 3),
        reduction="max",
    ),
    case(
        "ScatterElements",
        normal(4, 3),
        picks(6, 3, length=4),
        const(normal(6, 3)),
        reduction="mul",
        **BOTH,
    ),
    case("ScatterElements", normal(4, 3), picks(0, 3, length=4), normal(0, 3), name="empty"),
    case("ScatterElements", normal(4), picks(2, length=4), normal(3), refused="updates"),
    case("ScatterElements", normal(4), ints(1), normal(1), reduction="median", refused="reduction"),
    *(scatter_nd(reduction, "f32") for reduction in ["none", "add", "mul", "min", "max"]),
    scatter_nd("add", "f32", row=1030),
    scatter_nd("add", "f16"),
    scatter_nd("mul", "s8"),
    case(
        "ScatterND",
        np.float32([1, np.nan, 3]),
        ints(0),
        np.float32(np.nan),
        reduction="max",
        expected=np.float32([np.nan, np.nan, 3]),
    ),
    shape_arithmetic(
        "scattered_shape", [node("ScatterND", ["shape", np.int64([[0], [-1]]), ints(5, 2)], "new")]
    ),
    case(
        "TensorScatter",
        normal(2, 3, 9, 4),
        normal(2, 3, 2, 4),
        np.int64([7, 0]),
        vary=[0, 1, 2],
        **CACHE,
    ),
    case(
        "TensorScatter",
        normal(2, 5),
        normal(2, 4),
        np.int64([13, 2]),
        axis=1,
        mode="circular",
        **CACHE,
    ),
    case("TensorScatter", normal(2, 5, 3), normal(2, 3, 3), **CACHE),
    case(
        "TensorScatter",
        normal(1, 5, 3),
        normal(1, 3, 3),
        np.int64([3]),
        opset=24,
        refused="out of range",
    ),
    case(
        "TensorScatter",
        normal(1, 5, 3),
        normal(1, 1, 3),
        np.int64([-1]),
        opset=24,
        refused="out of range",
    ),
]
if TEST_ALL:
    SCATTERS += [
        scatter_nd(reduction, dtype)
        for dtype in ["bool", "u8", "s16", "u32", "s64", "f16", "bf16", "f64"]
        for reduction in ["none", "add", "mul", "min", "max"]
    ]

LOSSES = [
    losses("NegativeLogLikelihoodLoss", 7, 5),
    losses("NegativeLogLikelihoodLoss", 3, 5, 4, 2, weighted=True, ignore_index=-100),
    losses("NegativeLogLikelihoodLoss", 3, 5, 4, ignore_index=2, reduction="none", labels="s32"),
    losses("SoftmaxCrossEntropyLoss", 4, 6, 3, weighted=True, reduction="sum", outputs=2),
    losses("SoftmaxCrossEntropyLoss", 9, 6, ignore_index=6, dtype="f16"),
    case("NegativeLogLikelihoodLoss", normal(2, 3), np.int64([0, 3]), refused="out of range"),
    case("SoftmaxCrossEntropyLoss", normal(2, 3), np.int64([0]), refused="target"),
]

# The second input holds indices into axes of length 5.
FALLIBLE = [
    case("Gather", normal(5, 3), picks(4, length=5), always=True),
    case("GatherElements", normal(5, 3), picks(4, 3, length=5), always=True),
    case("GatherND", normal(5, 5, 2), picks(3, 2, length=5), always=True),
    case("ScatterND", normal(5, 2), picks(3, 1, length=5), normal(3, 2), always=True),
]

CASES = GATHERS + SCATTERS + LOSSES + FALLIBLE


def test_case(case, served):
    served.check(case)


@pytest.mark.parametrize("index", [5, -6, 2**32, -(2**63)])
@pytest.mark.parametrize("model", FALLIBLE, ids=lambda model: model.graph.name)
def test_an_index_out_of_range_fails_its_caller_alone(model, index, served):
    faulty = {**model.inputs, "x1": model.inputs["x1"].copy()}
    faulty["x1"].flat[-1] = index
    calls = [model.inputs, faulty, model.other_inputs(1)]
    alone = [served.run(model, inputs) for inputs in calls[::2]]
    with served.client.open_stream() as stream:
        for _ in range(40):  # On a busy machine a call can miss the batch.
            first, failed, last = [stream.submit(model.name, inputs) for inputs in calls]
            with pytest.raises(opserve.InvalidArgumentError, match="out of range"):
                failed.result()
            assert_same_bytes(first.result(), alone[0], "before a faulty call")
            assert_same_bytes(last.result(), alone[1], "after a faulty call")
            if first.result().execution.batch_size == len(calls):
                return
    pytest.fail("the calls never shared a batch")
