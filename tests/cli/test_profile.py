"""`opserve profile`. No time is judged."""

import itertools
import json

import numpy as np
import pytest

from tests.onnx.support import graph, node, normal
from tests.support.servers import write_models

DEPTH, COLUMNS = 64, 48
MODELS = [
    graph(
        "layers",
        [
            node("MatMul", ["x", normal(DEPTH, COLUMNS)], "a"),
            node("Relu", "a", "b"),
            node("MatMul", ["b", normal(COLUMNS, 2 * DEPTH)], "c"),
            node("Softmax", "c", "y"),
        ],
        {"x": normal(8, DEPTH)},
    ),
    graph(
        "stages",
        [node("NonZero", "x", "places"), node("Neg", "places", "y")],
        {"x": normal(6)},
    ),
]


@pytest.fixture(scope="module")
def address(start_server, tmp_path_factory):
    folder = write_models(tmp_path_factory.mktemp("models"))
    for model in MODELS:
        (folder / f"{model.name}.onnx").write_bytes(model.model().SerializeToString())
    return start_server(f"--models={folder}")


@pytest.fixture
def opserve(offline, address):
    return offline.at(address)


def steps_of(opserve, *words):
    return json.loads(opserve("profile", *words, "--json", "--runs=1"))["steps"]


def test_each_fused_step_has_its_time_and_limits(opserve):
    first, second, softmax = steps_of(opserve, "layers", normal(8, DEPTH))
    assert (first["kernel"], first["result"]) == ("product", f"f32 [8,{COLUMNS}]")
    assert first["step"].startswith("MatMul") and softmax["step"].startswith("Softmax")
    assert min(step["seconds"] for step in (first, second, softmax)) > 0
    assert second["arithmetic_seconds"] == pytest.approx(2 * first["arithmetic_seconds"])
    moved = (8 * DEPTH + DEPTH * COLUMNS + 8 * COLUMNS) / (2 * 8 * 2 * DEPTH)
    assert first["memory_seconds"] == pytest.approx(moved * softmax["memory_seconds"])


def test_pipelines_and_all_stages_of_a_model_are_covered(opserve):
    steps = steps_of(opserve, "colours", np.zeros((1, 4, 4, 3), np.uint8))
    assert [step["step"] for step in steps] == [
        'step 1 "real"',
        'step 2 "average"',
        'step 3 "scores"',
    ]
    steps = steps_of(opserve, "stages", normal(6))
    assert steps[0]["step"].startswith("NonZero") and steps[-1]["step"].startswith("Neg")


def test_the_table_and_the_trace_need_no_input(opserve):
    result = opserve.run("profile", "layers", "--trace=trace.json", text=True)
    assert (result.returncode, result.stderr) == (0, "x: made up as f32 [8,64] of random numbers\n")
    header, *lines = result.stdout.splitlines()
    assert "of limit" in header and lines[0].startswith("product")
    assert lines[-2].startswith("all kernels") and "100.0%" in lines[-2]

    events = json.loads((opserve.folder / "trace.json").read_text())["traceEvents"]
    spans = [event for event in events if event["ph"] == "X"]
    assert [span["name"] for span in spans[:2]] == ["product"] * 2 and len(spans) == 3
    assert all(a["ts"] + a["dur"] <= b["ts"] for a, b in itertools.pairwise(spans))


def test_errors_name_their_cause(opserve):
    x = normal(8, DEPTH)
    assert 'no model "missing"' in opserve.error("profile", "missing")
    assert "nowhere/trace.json" in opserve.error(
        "profile", "layers", x, "--trace=nowhere/trace.json"
    )
