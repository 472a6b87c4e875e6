"""The outside test cases, which lie in $OPSERVE_VECTORS, by default ../shared/vectors."""

import contextlib
import json
import os
from pathlib import Path

import numpy as np

FOLDER = Path(
    os.environ.get("OPSERVE_VECTORS", Path(__file__).resolve().parents[3] / "shared/vectors")
)

DTYPES = {
    "bool": np.dtype(bool),
    **{f"u{bits}": np.dtype(f"uint{bits}") for bits in (8, 16, 32, 64)},
    **{f"s{bits}": np.dtype(f"int{bits}") for bits in (8, 16, 32, 64)},
    **{f"f{bits}": np.dtype(f"float{bits}") for bits in (16, 32, 64)},
}
# tests/release/hashes.py uses this module where ml_dtypes and pytest may be missing.
with contextlib.suppress(ImportError):
    import ml_dtypes

    DTYPES["bf16"] = np.dtype(ml_dtypes.bfloat16)


def read(folder):
    lines = [line for f in sorted(folder.glob("*.jsonl")) for line in f.read_text().splitlines()]
    return [json.loads(line) for line in lines if line.strip()]


def cases():
    """Skips the test if there are none, unless $OPSERVE_REQUIRE_VECTORS is set."""
    import pytest

    if not (found := read(FOLDER)):
        leave = pytest.fail if os.environ.get("OPSERVE_REQUIRE_VECTORS") else pytest.skip
        leave(f"there are no cases in {FOLDER}")
    return found


def number(value):
    return float(value) if value in ("nan", "inf", "-inf") else value


def array_of(tensor):
    dtype = DTYPES[tensor["dtype"]]
    with np.errstate(over="ignore"):
        if "fill" in tensor:
            return np.full(tensor["shape"], number(tensor["fill"]), dtype)
        return np.array([number(v) for v in tensor["data"]], dtype).reshape(tensor["shape"])


def attributes_of(case):
    """With the type of y, and every quantization in the form x_scale, x_zero_point, x_axis."""
    attributes = {name: number(value) for name, value in case["attrs"].items()}
    tensors = {**case["inputs"], "y": case.get("expected", {})}
    for name, tensor in tensors.items():
        for part, value in tensor.get("quant", {}).items():
            if name != "bias":
                attributes[f"{name}_{part}"] = value
    if case["op"] == "convert" and "expected" in case:
        attributes["y_dtype"] = case["expected"]["dtype"]
    return attributes


def _ordinals(array):
    """Integers that differ by 1 between neighbouring floats."""
    bits = array.view(f"i{array.itemsize}").astype(object)
    return np.where(bits < 0, -(bits + 2 ** (8 * array.itemsize - 1)), bits)


def check(case, y):
    expected = array_of(case["expected"])
    assert (y.dtype, y.shape) == (expected.dtype, expected.shape), case["name"]
    y, expected = np.asarray(y).ravel(), expected.ravel()
    ((unit, tolerance),) = case["tolerance"].items()
    differ = (y != expected) & ~((y != y) & (expected != expected))
    y, expected = y[differ], expected[differ]
    if unit == "ulp" and expected.dtype.kind not in "biu":
        errors = _ordinals(y) - _ordinals(expected)
    else:
        errors = y.astype(object) - expected.astype(object)
    assert all(abs(error) <= tolerance for error in errors), f"{case['name']}: {y}, not {expected}"
