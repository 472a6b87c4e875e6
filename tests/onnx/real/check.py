"""Checks a real model on a real server against ONNX Runtime."""

import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx

from tests.onnx.support import (
    BATCH,
    Served,
    assert_close,
    onnxruntime_session,
    with_unsigned_weights,
)

TOLERANCES = {"f32": 1e-3, "f16": 0.1}  # By --precision.
# One byte that rounds the other way changes many in the next layer, so the differences add up.
QUANTIZED_TOLERANCE = 0.1


class Figures(NamedTuple):
    error: float  # The worst, as a share of its output's largest element.
    load_seconds: float
    call_seconds: float  # On the device, at the first shape.
    programs: int


def _programs(served):
    counts = served.client.get_info().counts
    return counts["programs_built"] + counts["programs_loaded"]


def _check_shape(served, peer, model, shape, tolerance):
    names = [value.name for value in peer.get_inputs()]
    calls = [dict(zip(names, model.inputs(seed, *shape), strict=True)) for seed in range(BATCH)]
    answers, error = served.check_batch(model.name, calls), 0
    for inputs, answer in zip(calls, answers, strict=True):
        for (name, got), expected in zip(answer.items(), peer.run(None, inputs), strict=True):
            largest = np.abs(expected).max()
            assert 0 < largest < np.inf, f"{name} of ONNX Runtime reaches {largest}"
            assert_close(got, expected, tolerance, f"{name} at {shape}")
            error = max(error, np.abs(got - expected).max() / largest)
    return error, min(answer.execution.compute_seconds for answer in answers)


def check(model, environment, kernel_shape="auto", flags=(), precision="f32"):
    """At each shape, alone and batched. Only the first shape may need programs."""
    source = with_unsigned_weights(onnx.load(model.file())) if model.quantized else model.file()
    peer = onnxruntime_session(source)
    flags, tolerance = [*flags, f"--precision={precision}"], TOLERANCES[precision]
    if model.quantized:
        tolerance = QUANTIZED_TOLERANCE
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "models")
        (folder / model.name).mkdir(parents=True)
        for file in model.file().parent.iterdir():
            _link_or_copy(file, folder / model.name / file.name)
        start = time.monotonic()
        with Served(environment, folder, kernel_shape, flags, delay_us=100_000) as served:
            load_seconds = time.monotonic() - start
            error, call_seconds = _check_shape(served, peer, model, model.shapes[0], tolerance)
            programs = _programs(served)
            for shape in model.shapes[1:]:
                error = max(error, _check_shape(served, peer, model, shape, tolerance)[0])
                assert _programs(served) == programs, f"the shape {shape} needed a new program"
            for shape in model.other_modes:
                error = max(error, _check_shape(served, peer, model, shape, tolerance)[0])
    return Figures(error, load_seconds, call_seconds, programs)


def _link_or_copy(file, target):
    try:
        target.hardlink_to(file)
    except OSError:
        target.write_bytes(file.read_bytes())
