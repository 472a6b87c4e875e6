"""Integer convolutions and matrix products. Their sums are exact, so they must equal NumPy's."""

import itertools
import subprocess

import numpy as np
import pytest

from tests.conftest import BIN
from tests.onnx.quantized import stored
from tests.onnx.support import TEST_ALL, Served, case, const

TYPES = list(itertools.product(["u8", "s8"], repeat=2))


def mat_mul(a_shape, b_shape, types=("u8", "s8"), weights=True, zeros=((), ()), name=""):
    a, b = stored(*a_shape, dtype=types[0]), stored(*b_shape, dtype=types[1])
    a_zero, b_zero = (
        None if shape is None else stored(*shape, dtype=dtype)
        for shape, dtype in zip(zeros, types, strict=True)
    )

    def expected(*_):
        rows = 0 if a_zero is None else a_zero[..., None] if a_zero.ndim == 1 else a_zero
        return (a.astype(np.int32) - rows) @ (
            b.astype(np.int32) - (0 if b_zero is None else b_zero)
        )

    fixed = (lambda x: x if x is None else const(x)) if weights else (lambda x: x)
    vary = [0] if weights else [0, 1]
    return case(
        "MatMulInteger", a, fixed(b), a_zero, fixed(b_zero), expected=expected, vary=vary, name=name
    )


def conv(x_shape, w_shape, types=("u8", "s8"), weights=True, zeros=(), **attributes):
    x, w = stored(*x_shape, dtype=types[0]), stored(*w_shape, dtype=types[1])
    x_zero, w_zero = stored(dtype=types[0]), stored(*zeros, dtype=types[1])

    def expected(*_):
        centred = w.astype("f8") - w_zero.reshape(-1, *[1] * (w.ndim - 1))
        real = case("Conv", x.astype("f8") - x_zero, centred, expected="reference", **attributes)
        return real.expected_outputs()[0].astype(np.int32)

    fixed = const if weights else np.asarray
    vary = [0] if weights else [0, 1]
    return case(
        "ConvInteger",
        x,
        fixed(w),
        x_zero,
        fixed(w_zero),
        expected=expected,
        vary=vary,
        **attributes,
    )


def depthwise(channels, height, width, taps, types=("u8", "s8"), multiplier=1, **attributes):
    w_shape = (channels * multiplier, 1, *taps)
    return conv(
        (2, channels, height, width),
        w_shape,
        types,
        zeros=w_shape[:1],
        group=channels,
        **attributes,
    )


def extreme(depth, a, b, a_zero, b_zero):
    """Instructions that multiply pairs of bytes saturate on these."""
    operands = (
        np.full((2, depth), a),
        np.full((depth, 17), b),
        np.asarray(a_zero),
        np.asarray(b_zero),
    )
    total = depth * (int(a) - int(a_zero)) * (int(b) - int(b_zero))
    return case("MatMulInteger", *operands, expected=[np.full((2, 17), total, np.int32)])


CASES = [
    *(mat_mul((13, 70), (70, 83), types, zeros=((), (83,))) for types in TYPES),
    *(
        mat_mul((rows, depth), (depth, columns))
        for rows, depth, columns in [
            (1, 1, 1),
            (5, 3, 8),
            (6, 64, 16),
            (7, 65, 24),
            (97, 17, 33),
            (200, 129, 48),
            (2, 1030, 260),
        ]
    ),
    mat_mul((9, 20), (20, 64), zeros=(None, None), name="no_zero_points"),
    mat_mul((2, 3, 7, 10), (3, 10, 19), ("s8", "u8"), weights=False, zeros=((), (19,))),
    mat_mul((7, 10), (2, 10, 19), name="shared_a"),
    mat_mul((2, 7, 10), (2, 10, 19), name="constant_matrices"),
    mat_mul((7, 10), (10, 5), zeros=((7,), (5,)), name="zero_for_each_row"),
    mat_mul((10,), (10, 5), name="vector"),
    mat_mul((3, 0), (0, 5), name="empty"),
    mat_mul((7, 32769), (32769, 2), name="too_deep_for_bytes"),
    extreme(32768, np.uint8(255), np.int8(-128), np.uint8(0), np.int8(127)),
    extreme(64, np.int8(-128), np.uint8(255), np.int8(127), np.uint8(0)),
    *(
        conv((2, 3, 9, 11), (20, 3, 3, 3), types, zeros=(20,), pads=[1] * 4, strides=[2, 1])
        for types in TYPES
    ),
    conv((1, 16, 7, 8), (24, 16, 1, 1)),
    conv((2, 3, 20, 45), (8, 3, 7, 7), strides=[2, 2], pads=[3] * 4),
    conv((1, 4, 9, 120), (8, 4, 2, 4), dilations=[3, 1], pads=[0, 0, 0, 9]),
    depthwise(128, 16, 31, (5, 5), strides=[2, 2], pads=[2, 1, 2, 40]),
    depthwise(16, 3, 3, (3, 3), pads=[20] * 4),
    conv((1, 16, 7, 8), (24, 16, 1, 1), strides=[2, 2]),
    conv((1, 8, 4, 4), (5, 8, 1, 1), pads=[0, 0, 1, 2]),
    conv((1, 70, 6, 7), (40, 70, 3, 2), dilations=[2, 3], pads=[2, 4, 1, 0]),
    conv((2, 12, 6, 7), (18, 4, 3, 3), group=3, zeros=(18,), auto_pad="SAME_UPPER"),
    conv((2, 10, 5, 5), (6, 5, 2, 2), group=2, weights=False),
    conv((1, 6, 5, 5), (6, 1, 3, 3), group=6, weights=False),
    conv((2, 5, 30), (7, 5, 4), strides=[3], pads=[2, 1]),
    conv((2, 20, 30), (20, 1, 3), group=20, pads=[1, 1]),
    *(depthwise(40, 9, 15, (3, 3), types, pads=[1] * 4) for types in TYPES[1:3]),
    depthwise(16, 1, 1, (3, 3), pads=[1] * 4),
    depthwise(19, 10, 17, (3, 3), strides=[2, 2], auto_pad="SAME_UPPER"),
    depthwise(8, 6, 9, (3, 3), pads=[1] * 4),
    depthwise(3, 6, 9, (3, 3), multiplier=2, pads=[1] * 4),
    depthwise(32, 8, 16, (4, 5), strides=[3, 2], pads=[2] * 4),
    depthwise(24, 8, 9, (3, 3), dilations=[2, 4], pads=[2, 4, 2, 4]),
    conv((1, 3, 4, 4, 5), (4, 3, 2, 3, 2), zeros=(4,), pads=[1] * 6),
    case("MatMulInteger", stored(2, 2, dtype="u16"), stored(2, 2), refused="u8 or s8"),
]
if TEST_ALL:  # Each length up to just past two vectors, or two tiles.
    CASES += [mat_mul((1 + n % 14, 1 + n * 7 % 33), (1 + n * 7 % 33, n)) for n in range(1, 131)]
    CASES += [depthwise(c, 1 + c % 4, 1 + c % 16, (3, 3), pads=[1] * 4) for c in range(2, 35)]


def test_case(case, served):
    served.check(case)


@pytest.mark.parametrize("way", ["portable", "avx2"])
def test_other_instructions_give_the_same_sums(way, environment, tmp_path):
    flags = ["--vendor_paths=false"] if way == "portable" else []
    if way == "avx2":
        if "avx512" not in subprocess.check_output([BIN / "opserved", "--list_devices"], text=True):
            pytest.skip("this is the way that the other tests take, or no x86 CPU")
        environment = {
            **environment,
            "POCL_KERNELLIB_NAME": "avx2",
            "POCL_LLVM_CPU_NAME": "haswell",
        }
    chosen = [each for each in CASES if not each.refused and each.name.endswith("_u8")][:40]
    with Served.of(environment, tmp_path, chosen, "cpu", [*flags, "--device=cpu"]) as served:
        for each in chosen:
            served.check(each)
