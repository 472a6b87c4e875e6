"""Operators that take several files, and models that have an operator's name."""

import json

import numpy as np
from numpy.testing import assert_array_equal

A = np.float32([[1, -2, 3], [4, 5, -6]])


def test_data_is_given_by_position(opserve):
    assert_array_equal(opserve.result("add", A, A[0]), A + A[0])
    assert_array_equal(opserve.result("mul", A, A[0], "--shared-memory"), A * A[0])
    y = opserve.result("concat", A, A[:, :1], -A, "--axis=1")
    assert_array_equal(y, np.concatenate([A, A[:, :1], -A], 1))
    assert "other is required" in opserve.error("add", A)
    assert "x is required" in opserve.error("concat", "--axis=1")


def test_a_model_can_have_the_name_of_an_operator(offline, start_server, tmp_path):
    (tmp_path / "models/add").mkdir(parents=True)
    (tmp_path / "models/add/model.txtpb").write_text("""
        format_version: 1
        inputs { name: "x" dtype: DTYPE_F32 shape: [2, 3] }
        steps { concat { x { ref: "x" } x { ref: "x" } axis: 1 } }
    """)
    opserve = offline.at(start_server(f"--models={tmp_path / 'models'}"))
    assert_array_equal(opserve.result("run", "add", A), np.concatenate([A, A], 1))
    report = json.loads(opserve("bench", "run", "add", A, "--count=2", "--warm-up=0", "--json"))
    assert (report["requests"], report["failures"]) == (2, 0)
    assert_array_equal(opserve.result("add", A, A), A + A)
