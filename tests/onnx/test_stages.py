"""Models whose data decide a branch or a shape, and which therefore run in stages."""

import numpy as np
import opserve
import pytest
import tritonclient.grpc as triton

from tests.onnx.support import Served, assert_same_bytes, graph, ints, node, normal, subgraph

BRANCHES = graph(
    "branches",
    [
        node("Relu", "x", "positive"),
        node("ReduceSum", "x", "sum", keepdims=0),
        node("Less", [np.float32(0), "sum"], "choice"),
        node(
            "If",
            "choice",
            "chosen",
            then_branch=subgraph([node("Concat", ["positive", "x"], "both", axis=0)], ["both"]),
            else_branch=subgraph([node("Mul", ["x", np.float32([3])], "triple")], ["triple"]),
        ),
        node("Neg", "chosen", "y"),
    ],
    {"x": np.float32([2, -1])},
    outputs=("y", "positive"),
    always=True,
)
INNER = node(
    "If",
    "b",
    "inner",
    then_branch=subgraph([node("Abs", "x", "size")], ["size"]),
    else_branch=subgraph([node("Exp", "x", "power")], ["power"]),
)

CASES = [
    BRANCHES,
    graph(
        "nested",
        [
            node(
                "If",
                "a",
                "y",
                then_branch=subgraph([INNER], ["inner"]),
                else_branch=subgraph([node("Neg", "x", "minus")], ["minus"]),
            )
        ],
        {"x": normal(5), "a": np.bool_(True), "b": np.bool_(False)},
    ),
    graph(
        "selected_rows",
        [
            node("Less", ["scores", np.float32(0)], "low"),
            node("NonZero", "low", "places"),
            node("Squeeze", ["places", ints(0)], "rows"),
            node("Gather", ["x", "rows"], "picked"),
            node("MatMul", ["picked", normal(4, 3)], "y"),
        ],
        {"scores": normal(20), "x": normal(20, 4)},
    ),
]


def test_case(case, served):
    served.check(case)


def test_callers_of_one_batch_take_their_own_branches(served):
    calls = [{"x": np.float32(x)} for x in ([2, -1], [1, -4], [5, 5])]
    answers = served.check_batch("branches", calls, must_form=False)
    assert [list(answer["y"]) for answer in answers] == [[-2, 0, -2, 1], [-3, 12], [-5] * 4]


def test_what_zeros_skip_is_ready_too(environment, tmp_path):
    def programs():
        counts = served.client.get_info().counts
        return counts["programs_built"] + counts["programs_loaded"]

    with Served.of(environment, tmp_path, [BRANCHES, CASES[-1]]) as served:
        before = programs()
        served.run(BRANCHES)
        served.run(CASES[-1])
        assert programs() == before


def test_stored_inputs_and_chosen_outputs(served):
    expected = served.run(BRANCHES)
    stored = {"x": served.client.store(BRANCHES.inputs["x"])}
    assert_same_bytes(served.client.run("branches", stored), expected, "with a stored input")
    assert list(served.client.run("branches", BRANCHES.inputs, outputs=["positive"])) == [
        "positive"
    ]
    with pytest.raises(opserve.InvalidArgumentError, match="it gives y, positive"):
        served.client.run("branches", BRANCHES.inputs, outputs=["sum"])


def test_classes_come_from_the_last_stage(served):
    x = triton.InferInput("x", [2], "FP32")
    x.set_data_from_numpy(np.float32([2, -1]))
    with triton.InferenceServerClient(served.server.address) as client:
        answer = client.infer(
            "branches", [x], outputs=[triton.InferRequestedOutput("y", class_count=1)]
        )
    assert [text.split(b":")[1] for text in answer.as_numpy("y")] == [b"3"]
