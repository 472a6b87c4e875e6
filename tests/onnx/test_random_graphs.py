"""Seeded graphs of patterns and their near misses, with fusion on and off.

OPSERVE_TEST_ALL=1 runs every variant of every pattern, far more chains, and the GPU's kernels.
"""

import pytest

from tests.onnx.random_graphs.builder import Builder
from tests.onnx.random_graphs.patterns import PATTERNS, move
from tests.onnx.support import TEST_ALL

SERVERS = ["cpu", "cpu-unfused", *(["gpu", "gpu-unfused"] if TEST_ALL else [])]


def first_input(b):
    side = b.random.randint(3, 17)  # Equal lengths let a mix-up of axes go unrefused.
    lengths = [side if b.chance() else b.random.randint(3, 20) for _ in range(3)]
    return b.input(b.random.choice([1, 1, 2]), *lengths)


def alone(pattern, variant, exposed=False):
    name = f"{pattern.__name__}_{variant}{'_exposed' if exposed else ''}"
    b = Builder(name)
    y = pattern(b, first_input(b), variant)
    inner = b.values[:-1]
    return b.case(name, [y, *b.random.sample(inner, min(2, len(inner)) if exposed else 0)])


def chain(seed):
    b = Builder(seed)
    x, results = first_input(b), []
    for _ in range(4):
        while b.chance(0.4):
            x = move(b, x)
        pattern = b.random.choice(list(PATTERNS))
        x = pattern(b, x, "plain" if b.chance(0.4) else b.random.choice(PATTERNS[pattern]))
        if earlier := [y for y in results if y.shape == x.shape and b.chance()]:
            x = b("Add", x, earlier[0])
        results.append(x)
    return b.case(f"chain_{seed}", [x, *(value for value in b.values if b.chance(0.06))])


def variants_of(pattern):
    variants = PATTERNS[pattern]
    return (
        variants if TEST_ALL else ["plain", Builder(pattern.__name__).random.choice(variants[1:])]
    )


CASES = [
    *(alone(pattern, variant) for pattern in PATTERNS for variant in variants_of(pattern)),
    *(alone(pattern, "plain", exposed=True) for pattern in PATTERNS),
    *(chain(seed) for seed in range(150 if TEST_ALL else 3)),
]


@pytest.mark.parametrize("served", SERVERS, indirect=True)
def test_case(case, served):
    served.check(case)
