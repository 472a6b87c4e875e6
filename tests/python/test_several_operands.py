"""Operators with several data operands: arithmetic on expressions, and lists of tensors."""

import asyncio

import numpy as np
import opserve
import pytest
from numpy.testing import assert_array_equal

A = np.float32([[1, -2, 3], [4, 5, -6]])
ROW = np.float32([10, 20, 30])


def test_arithmetic_by_method(client):
    assert_array_equal(client.add(A, ROW), A + ROW, strict=True)
    assert_array_equal(client.mul(A, ROW, activation="relu"), np.maximum(A * ROW, 0))
    assert_array_equal(client.mul(A, 2), A * 2, strict=True)


@pytest.mark.parametrize(
    "formula",
    [
        lambda x: x * x + x,
        lambda x: ROW + x * ROW,
        lambda x: np.float32(2) * x,
        lambda x: 0.5 * (x + ROW) + 1,
    ],
)
def test_a_formula_gives_what_numpy_does(client, formula):
    y = client.run(formula(opserve.placeholder()), A).output
    assert_array_equal(y, formula(A), strict=True)


@pytest.mark.parametrize(
    ("other", "dtype"),
    [
        (opserve.constant(np.uint8([1])).transpose(), np.uint8),
        (opserve.constant(A).convert(y_dtype="f16").reduce_sum(), np.float16),
        (opserve.concat([opserve.placeholder(), np.int64([1])], axis=0), np.int64),
    ],
)
def test_a_number_takes_the_type_of_the_other_side(other, dtype):
    number = (other * 3)._pipeline.constants["other"].array
    assert_array_equal(number, dtype(3), strict=True)


@pytest.mark.parametrize(
    ("other", "number", "cause"),
    [
        (opserve.placeholder().transpose(), 2, r"write it like np.float32\(2\)"),
        (opserve.constant(A).convert(y_dtype="u8", y_scale=0.5), 2, "quantized"),
        (opserve.constant(np.uint8([1])), 0.5, "u8, which cannot hold the number 0.5"),
        (opserve.constant(np.uint8([1])), -1, "cannot hold"),
        (opserve.constant(np.int32([1])), float("nan"), "cannot hold"),
        (opserve.constant(np.float16([1])), 1e6, "cannot hold"),
    ],
)
def test_a_number_is_never_guessed_or_cut(other, number, cause):
    with pytest.raises(opserve.InvalidArgumentError, match=cause):
        other + number


def test_a_list_keeps_its_order(client, server):
    parts = [A + i for i in range(12)]  # More than ten, since "x10" sorts before "x2".
    assert_array_equal(client.concat(parts, axis=1), np.concatenate(parts, 1))

    x = opserve.placeholder()
    joined = opserve.concat([x, client.store(A * 2), x], axis=0)
    assert_array_equal(client.run(joined, A).output, np.concatenate([A, A * 2, A]))

    async def join():
        async with opserve.AsyncClient(server) as awaited:
            return await awaited.concat((A, -A), axis=0)

    assert_array_equal(asyncio.run(join()), np.concatenate([A, -A]))


def test_a_list_is_required(client):
    with pytest.raises(opserve.InvalidArgumentError, match="x is a list of tensors, not one"):
        client.concat(A, axis=0)
    with pytest.raises(opserve.InvalidArgumentError, match="x is required"):
        client.concat([], axis=0)
