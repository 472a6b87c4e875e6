"""Every kind of array goes in, and ordinary arrays come out."""

import pickle
import tracemalloc

import numpy as np
import opserve
import pytest
from numpy.testing import assert_array_equal

from tests.support import vectors

X = np.arange(24).reshape(2, 3, 4)


def echo(client, x):
    return client.reshape(x, shape=tuple(np.shape(x)))


def test_outside_cases(client):
    for case in vectors.cases():
        inputs = {name: vectors.array_of(tensor) for name, tensor in case["inputs"].items()}
        call = getattr(client, case["op"])
        if "error" in case:
            with pytest.raises(opserve.Error) as failure:
                call(**inputs, **vectors.attributes_of(case))
            assert failure.value.code.name == case["error"], case["name"]
        else:
            vectors.check(case, call(**inputs, **vectors.attributes_of(case)))


@pytest.mark.parametrize("dtype", vectors.DTYPES.values(), ids=vectors.DTYPES)
def test_every_type(client, dtype):
    y = echo(client, X.astype(dtype))
    assert (type(y), y.dtype, y.tobytes()) == (np.ndarray, dtype, X.astype(dtype).tobytes())
    assert y.flags.writeable and y.flags.aligned


FORMS = {
    "fortran": np.asfortranarray(X),
    "strided": X[::-1, 1:, ::2],
    "broadcast": np.broadcast_to(X[0, 0], (5, 4)),
    "big-endian": X.astype(">f4"),
    "big-endian transposed": X.astype(">i2").T,
    "unaligned read-only": np.frombuffer(b"." + X.tobytes(), X.dtype, offset=1),
    "field": np.array([(1, 2.5), (3, 4.5)], "u1,f4")["f1"],
    "rank 0": np.array(2.5),
    "scalar": np.float16(3),
    "empty": np.zeros((2, 0, 3), np.float32),
    "list": [[1, 2], [3, 4]],
    "long long": X.astype(np.longlong),
}


@pytest.mark.parametrize("x", FORMS.values(), ids=FORMS)
def test_every_form(client, x):
    expected = np.asarray(x)
    assert_array_equal(echo(client, x), expected.astype(expected.dtype.name), strict=True)


@pytest.mark.parametrize(
    ("x", "cause"),
    [
        (np.zeros(2, np.complex64), "the type of x is complex64"),
        (np.array(["a"]), "the type of x is <U1"),
        ("photo.png", "the type of x is <U9"),
        ([[1], [2, 3]], "x is not an array"),
        (np.ma.masked_equal([1, 2], 1), "x has masked elements"),
    ],
)
def test_what_is_no_tensor_is_refused(client, x, cause):
    with pytest.raises(opserve.InvalidArgumentError, match=cause):
        client.transpose(x)


def test_pytorch(client):
    torch = pytest.importorskip("torch")
    x = torch.arange(24.0, requires_grad=True).reshape(2, 3, 4).permute(2, 0, 1)
    for dtype in (torch.float32, torch.float16, torch.bfloat16, torch.int64, torch.bool):
        y = opserve.to_torch(client.reshape(x.to(dtype), shape=x.shape))
        assert y.dtype == dtype and torch.equal(y, x.to(dtype))
    assert client.convert(X, y_dtype=torch.bfloat16).dtype == vectors.DTYPES["bf16"]

    scales, zero_points = torch.tensor([0.5, 1, 2, 4]), torch.tensor([0, 1, 2, 3])
    for quantized in (
        torch.quantize_per_tensor(x.detach(), 0.5, 3, torch.quint8),
        torch.quantize_per_channel(x.detach(), scales, zero_points, 0, torch.qint8),
    ):
        assert_array_equal(client.convert(quantized, y_dtype="f32"), quantized.dequantize().numpy())
    with pytest.raises(opserve.InvalidArgumentError, match="x is on the device meta"):
        client.transpose(torch.empty(2, device="meta"))


def test_a_quantized_result_keeps_its_meaning(client):
    q = client.convert(X.astype("f4"), y_dtype="u8", y_scale=0.5, y_zero_point=10)
    assert q.quantization == opserve.Quantization((0.5,), (10,))
    assert_array_equal(q, 2 * X + 10)
    assert_array_equal(client.convert(q, y_dtype=np.float32), X)
    assert_array_equal(client.convert(q[1].T, y_dtype=np.float32), X[1].T)
    assert_array_equal(client.convert(pickle.loads(pickle.dumps(q)), y_dtype=np.float32), X)
    assert_array_equal(client.convert(q.astype("u2"), y_dtype=np.float32), 2 * X + 10)
    assert (type(q + 1), type(q.max())) == (np.ndarray, np.uint8)


def test_scales_along_an_axis_are_never_moved_in_silence(client):
    q = opserve.QuantizedArray(np.ones((2, 2), np.int8), [2, 3], axis=-1)
    assert_array_equal(client.convert(q, y_dtype="f32"), [[2, 3], [2, 3]])
    with pytest.raises(opserve.InvalidArgumentError, match="derived from"):
        client.convert(q.T[:], y_dtype="f32")


def test_a_large_tensor_is_copied_only_into_its_result(client):
    x = np.arange(16 << 20, dtype=np.int32)
    tracemalloc.start()
    try:
        y = echo(client, x)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert_array_equal(y, x)
    assert peak < 1.5 * x.nbytes


JOINS = {
    "stack": lambda a, b: np.stack([a, b]),
    "vstack": lambda a, b: np.vstack([a, b]),
    "concatenate": lambda a, b: np.concatenate((a, b), axis=1),
    "append": np.append,
    "block": lambda a, b: np.block([[a], [b]]),
    "list": lambda a, b: [a, b],
    "nested": lambda a, b: ([a], [b]),
}


@pytest.mark.parametrize("join", JOINS.values(), ids=JOINS)
def test_joining_keeps_a_shared_quantization_or_fails(client, join):
    values = X[0].astype(np.uint8)
    q, real = opserve.QuantizedArray(values, 0.5, 2), (X[0] - 2) / 2
    assert_array_equal(client.convert(join(q, q), y_dtype="f32"), join(real, real))
    by_axis = opserve.QuantizedArray(values, [1, 2, 3], axis=0)
    for pair in ((q, opserve.QuantizedArray(values, 2)), (values, q), (by_axis, by_axis)):
        with pytest.raises(opserve.InvalidArgumentError, match="QuantizedArray"):
            client.convert(join(*pair), y_dtype="f32")


def test_copying_keeps_a_single_scale_or_fails():
    q = opserve.QuantizedArray(np.uint8([1, 2]), 0.5, 2)
    for copy in (np.copy(q), np.copy(a=q), np.broadcast_to(q, (3, 2))):
        assert copy.quantization == q.quantization
    with pytest.raises(opserve.InvalidArgumentError, match="single scale"):
        np.copy(opserve.QuantizedArray(np.uint8([1, 2]), [1, 2], axis=0))


def test_names_of_types_never_count_bytes(client):
    for name, dtype in (("u8", np.uint8), ("int8", np.int8), (np.dtype("i8"), np.int64)):
        assert client.convert(X, y_dtype=name).dtype == dtype
    for name in ("i8", "f8", "u4", "<f4", "float"):
        with pytest.raises(opserve.InvalidArgumentError, match="must be one of"):
            client.convert(X, y_dtype=name)


def test_a_chain_holds_copies(client):
    x, weights = np.float32([[3]]), np.float32([[2]])
    chain = opserve.constant(x).pointwise_conv(weights)
    x[:] = weights[:] = 0
    assert client.run(chain).output == 6
