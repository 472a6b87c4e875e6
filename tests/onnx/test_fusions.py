"""What exporters spell out takes one operator's launches. test_random_graphs.py checks results."""

import pytest

from tests.onnx.random_graphs import patterns
from tests.onnx.random_graphs.builder import Builder
from tests.onnx.support import Served

LAUNCHES = [
    (patterns.layer_norm, "plain", 1),
    (patterns.layer_norm, "reciprocal", 1),
    (patterns.layer_norm, "subtracted_twice", 1),
    (patterns.rms_norm, "plain", 1),
    (patterns.softmax, "plain", 1),
    (patterns.softmax, "log", 1),
    # These results are then put in row-major order.
    (patterns.attention, "mask", 2),
    (patterns.attention, "cleared_nans", 2),
    (patterns.attention, "widened", 2),
]
# A product's store applies them.
ACTIVATIONS = [patterns.gelu_by_erf, patterns.gelu_by_tanh, patterns.silu]


def spelled(pattern, variant):
    b = Builder(pattern.__name__)
    return b.case(f"{pattern.__name__}_{variant}", [pattern(b, b.input(2, 3, 5, 8), variant)])


def after_product(pattern):
    b = Builder(pattern.__name__)
    y = b("MatMul", b.input(2, 3, 5, 8), b.weight(8, 9), shape=(2, 3, 5, 9))
    return b.case(pattern.__name__, [pattern(b, b("Add", y, b.weight(9)), "plain")])


def residual_block():
    b = Builder(0)
    x = b.input(1, 4, 1, 1)  # Its channels are already side by side.
    y = b("Conv", x, b.weight(4, 4, 3, 3), pads=[1] * 4, shape=x.shape)
    y = b("BatchNormalization", y, *(b.weight(4, low=0.2) for _ in range(4)), shape=x.shape)
    return b.case("residual_block", [b("Relu", b("Add", y, x))])


def mobile_block():
    """On a CPU, the depthwise convolution and the gate are parts of the products after them."""
    b = Builder(0)
    x = b.input(1, 16, 1, 1)
    y = b("Conv", x, b.weight(16, 1, 3, 3), pads=[1] * 4, group=16, shape=x.shape)
    y = b("Conv", b("HardSwish", b("Mul", y, b.weight(1))), b.weight(16, 16, 1, 1), shape=x.shape)
    y = b("Conv", b("Mul", y, x), b.weight(16, 16, 1, 1), shape=x.shape)
    return b.case("mobile_block", [y])


EXPECTED = {
    **{spelled(pattern, variant): count for pattern, variant, count in LAUNCHES},
    **{after_product(pattern): 1 for pattern in ACTIVATIONS},
    residual_block(): 1,
    mobile_block(): 2,
}


def launches_of(served, case):
    before = served.client.get_info().counts["launches"]
    served.run(case)
    return served.client.get_info().counts["launches"] - before


@pytest.mark.parametrize("fuse", [True, False])
def test_launches(fuse, environment, tmp_path):
    flags = [f"--fuse={str(fuse).lower()}"]
    with Served.of(environment, tmp_path, EXPECTED, "cpu", flags) as served:
        found = {case.name: launches_of(served, case) for case in EXPECTED}
    for case, count in EXPECTED.items():
        assert found[case.name] == count if fuse else found[case.name] > count, found
