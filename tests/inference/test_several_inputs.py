"""Operators with several data operands, and models that have an operator's name."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.inference.stock import infer, inputs_of, refused

A = np.float32([[1, -2, 3], [4, 5, -6]])


def test_two_operands(client):
    assert_array_equal(client.infer("add", inputs_of(other=A[0], x=A)).as_numpy("y"), A + A[0])


def test_a_list_is_ordered_by_its_numbers(client):
    inputs = inputs_of(**{f"x{i}": A + i for i in reversed(range(12))})
    y = client.infer("concat", inputs, parameters={"axis": 1}).as_numpy("y")
    assert_array_equal(y, np.concatenate([A + i for i in range(12)], 1))
    inputs = client.get_model_config("concat").config.input
    assert [(t.name, t.optional) for t in inputs] == [("x0", False), ("x1", True)]


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["x"], 'no input "x"; it takes x0, x1 and so on'),
        (["x0", "x01"], 'no input "x01"'),
        (["x1"], "x0 is required"),
        (["x0", "x4000000000"], "x1 is required"),
    ],
)
def test_a_list_is_numbered_with_no_gap(client, names, cause):
    with refused("INVALID_ARGUMENT", cause):
        client.infer("concat", inputs_of(**dict.fromkeys(names, A)), parameters={"axis": 1})


def test_a_model_wins_over_the_operator_of_its_name(connect, start_server, tmp_path):
    (tmp_path / "add").mkdir()
    (tmp_path / "add/model.txtpb").write_text("""
        format_version: 1
        inputs { name: "x" dtype: DTYPE_F32 shape: [2, 3] }
        steps { reshape { x { ref: "x" } shape: 6 } }
    """)
    client = connect(start_server(f"--models={tmp_path}"))
    metadata = client.get_model_metadata("add")
    assert (metadata.platform, [t.name for t in metadata.inputs]) == ("opserve_pipeline", ["x"])
    assert_array_equal(infer(client, "add", A), A.ravel())
