"""A seeded sample of ONNX's backend suite. scripts/test-onnx runs all of it."""

import dataclasses
import random

import numpy as np
import pytest

from tests.onnx.suite import cases, page
from tests.onnx.suite.run import PASSED, REFUSED_AT_CALL, REFUSED_AT_LOAD, WRONG, run

SAMPLE = 48


@pytest.fixture(scope="module")
def suite():
    return cases.load()


def test_a_sample(suite, environment):
    results = list(run(random.Random(0).sample(suite, SAMPLE), environment))
    complete = page.complete_operators()
    failures = [
        f"{case.name}: {verdict}: {cause}"
        for case, verdict, cause in results
        if verdict == WRONG or (verdict != PASSED and case.operator in complete)
    ]
    assert failures == []
    assert sum(result.verdict == PASSED for result in results) > SAMPLE / 2


def test_each_verdict_is_reached(suite, environment):
    by_name = {case.name: case for case in suite}
    relu = by_name["test_relu"]
    ((inputs, (y,)),) = relu.calls
    chosen = {
        PASSED: relu,
        WRONG: dataclasses.replace(relu, name="off", calls=[(inputs, [y * np.float32(1.01)])]),
        REFUSED_AT_CALL: dataclasses.replace(relu, name="no_input", calls=[({}, [y])]),
        REFUSED_AT_LOAD: by_name["test_sequence_insert_at_back"],
    }
    assert [result.verdict for result in run([*chosen.values()], environment)] == [*chosen]
