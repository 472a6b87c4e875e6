"""The nodes of every small case, between guard regions and among poisoned neighbours.

CI takes a seeded sample in the CPU's shape. OPSERVE_TEST_ALL=1 takes all, in both shapes.
OPSERVE_TEST_WRAPPER is a command to run the checks under, such as Oclgrind.
"""

import os
import random
import shlex
import subprocess

import numpy as np
import pytest

from tests.conftest import BIN
from tests.onnx.support import BATCH, TEST_ALL, all_cases
from tests.tflite.cases import CASES as TFLITE_CASES


@pytest.mark.parametrize("kernel_shape", ["cpu", "gpu"] if TEST_ALL else ["cpu"])
def test_nodes(kernel_shape, environment, tmp_path):
    cases = [item for item in all_cases().items() if not item[1].refused and not item[1].dynamic]
    for name, case in cases if TEST_ALL else random.Random(0).sample(cases, 150):
        (tmp_path / f"{name}.onnx").write_bytes(case.model().SerializeToString())
        calls = [case.inputs, *(case.other_inputs(seed) for seed in range(1, BATCH))]
        inputs = (x.tobytes() for call in calls for x in call.values())
        (tmp_path / f"{name}.inputs").write_bytes(b"".join(inputs))
    check_nodes(kernel_shape, environment, tmp_path.glob("*.onnx"))


@pytest.mark.parametrize("kernel_shape", ["cpu", "gpu"] if TEST_ALL else ["cpu"])
def test_nodes_of_tflite(kernel_shape, environment, tmp_path):
    for case in (each for each in TFLITE_CASES if not each.name.startswith("open_")):
        (tmp_path / f"{case.name}.tflite").write_bytes(case.contents)
        inputs = (
            np.roll(x, shift).tobytes() for shift in range(BATCH) for x in case.inputs.values()
        )
        (tmp_path / f"{case.name}.inputs").write_bytes(b"".join(inputs))
    check_nodes(kernel_shape, environment, tmp_path.glob("*.tflite"))


def check_nodes(kernel_shape, environment, files):
    if kernel_shape == "gpu":
        environment = {**environment, "POCL_EXTRA_BUILD_FLAGS": "-cl-opt-disable"}
    wrapper = shlex.split(os.environ.get("OPSERVE_TEST_WRAPPER", ""))
    command = [*wrapper, BIN / "check_onnx_nodes", kernel_shape, *sorted(files)]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (0, ""), result.stdout + result.stderr
