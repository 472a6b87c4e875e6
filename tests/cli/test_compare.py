import numpy as np
import pytest

ONE_ULP = np.nextafter(np.float32(1), np.float32(2))
TINY = np.finfo(np.float16).smallest_subnormal


@pytest.mark.parametrize(
    ("actual", "expected", "enough", "too_little"),
    [
        (np.uint8([0, 255]), np.uint8([2, 254]), "--abs=2", "--abs=1"),
        (np.float32([90]), np.float64([100]), "--rel=0.101", "--rel=0.099"),
        (np.float32([90]), np.float32([100]), "--abs=6 --rel=0.05", "--abs=4 --rel=0.05"),
        (np.float32([1]), np.float32([ONE_ULP]), "--ulp=1", ""),
        (np.float16([-TINY]), np.float16([TINY]), "--ulp=2", "--ulp=1"),
        (np.uint64([2**64 - 1]), np.uint64([2**64 - 2]), "--abs=1", ""),
    ],
)
def test_tolerances(offline, actual, expected, enough, too_little):
    assert "match" in offline("compare", actual, expected, *enough.split())
    assert "differ" in offline.error("compare", actual, expected, *too_little.split())


def test_special_values_match_only_themselves(offline):
    x = np.float32([np.nan, np.inf, -np.inf, 0])
    offline("compare", x, np.float64([np.nan, np.inf, -np.inf, -0.0]))
    assert "4 of 4" in offline.error("compare", x, np.roll(x, 1), "--abs=inf")


def test_names_the_worst_element(offline):
    assert offline.error(
        "compare", np.int32([[1, 2, 3], [9, 5, 7]]), np.arange(1, 7).reshape(2, 3)
    ) == ("opserve: 2 of 6 elements differ; the worst, at [1,0], is 9 against 4\n")


def test_refusals(offline):
    x = np.zeros((2, 3))
    assert "f64 [2,3] against f64 [3,2]" in offline.error("compare", x, x.T)
    assert "one type" in offline.error("compare", x, x.astype("f4"), "--ulp=1")
    assert "--abs" in offline.error("compare", x, x, "--abs=-1")
