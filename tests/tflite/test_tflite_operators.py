"""Each TFLite operator through the real server, against LiteRT's reference kernels."""

import numpy as np
import pytest

from tests.onnx.support import TEST_ALL, Served, assert_close
from tests.tflite.cases import CASES
from tests.tflite.files import Reference

IN_FIXED_POINT = ("CONV_2D", "DEPTHWISE_CONV_2D", "ADD", "MEAN")


def cases_for(kernel_shape):
    """Only those in fixed point have kernels that the tests of ONNX do not run."""
    return [
        c for c in CASES if kernel_shape == "cpu" or TEST_ALL or c.name.startswith(IN_FIXED_POINT)
    ]


@pytest.fixture(scope="module")
def served(request, environment, tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    for case in cases_for(request.param):
        (folder / f"{case.name}.tflite").write_bytes(case.contents)
    with Served(environment, folder, request.param) as started:
        yield started


def without_unused_detections(outputs):
    """LiteRT leaves them as it finds them."""
    *lists, count = outputs
    used = int(count[0]) * lists[0].shape[1] // 9
    for each in lists:
        each[:, used:] = 0
    return outputs


@pytest.mark.parametrize(
    ("served", "case"),
    [
        pytest.param(shape, c, id=f"{shape}-{c.name}")
        for shape in ("cpu", "gpu")
        for c in cases_for(shape)
    ],
    indirect=["served"],
    scope="module",
)
def test_case(case, served):
    # The reference kernel's window lacks its last channel, unlike that of the usual kernel.
    kernels = "BUILTIN" if case.name.startswith("LOCAL_RESPONSE") else "BUILTIN_REF"
    expected = Reference(case.contents, kernels=kernels).run(case.inputs)
    if "Detection" in case.name:
        expected = without_unused_detections(expected)
    flipped = {
        name: np.ascontiguousarray(np.flip(x)).reshape(x.shape) for name, x in case.inputs.items()
    }
    _, outputs, _ = served.check_batch(case.name, [flipped, case.inputs, flipped])
    for (name, got), wanted in zip(outputs.items(), expected, strict=True):
        if wanted.dtype.name in ("int8", "uint8", "int16"):
            assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
            exact = case.name.startswith(IN_FIXED_POINT)
            assert np.abs(np.asarray(got, int) - wanted).max() <= (0 if exact else 1), name
        else:
            assert_close(got, wanted, what=name)
