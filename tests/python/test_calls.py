"""Operators, pipelines, models, stored tensors, chunks and shared memory."""

import gc
import os
import pickle
from pathlib import Path

import numpy as np
import opserve
import pytest
from numpy.testing import assert_array_equal

from tests.support.servers import wait_until, write_models

X = np.arange(48, dtype=np.float32).reshape(1, 3, 4, 4)
DOUBLING = np.full((3, 1, 1, 1), 2, np.float32)
MIX = np.array([[1, 0, 0], [0, 1, 1]], np.float32)


def test_each_operator(client):
    y = client.pad(X[0], before=(0, 1, 1), after=(0, 1, 1), mode="reflect")
    assert_array_equal(y, np.pad(X[0], ((0, 0), (1, 1), (1, 1)), "reflect"))
    assert_array_equal(client.reduce_mean(X, axes=(2, 3)), X.mean((2, 3)))
    assert_array_equal(client.reduce_sum(X, axes=-1, keep_dims=True), X.sum(-1, keepdims=True))
    assert_array_equal(client.reduce_sum_square(X, axes=()), X**2)
    assert_array_equal(client.reduce_sum(X, axes=None), X.sum())
    assert_array_equal(client.depthwise_conv(X, DOUBLING, stride=2), 2 * X[..., ::2, ::2])
    mixed = np.einsum("oc,nchw->nohw", MIX, X)
    assert_array_equal(client.pointwise_conv(X, MIX, np.ones(2, "f4")), mixed + 1)
    assert_array_equal(client.separable_conv(X, DOUBLING, pointwise_weights=MIX), 2 * mixed)
    assert_array_equal(client.conv(X, MIX[..., None, None], stride=2), mixed[..., ::2, ::2])
    assert_array_equal(client.conv(X, DOUBLING, groups=3), 2 * X)
    assert_array_equal(client.convert(X, y_dtype="u8"), X.astype(np.uint8), strict=True)
    assert_array_equal(client.transpose(X, perm=np.array([0, 2, 3, 1])), X.transpose(0, 2, 3, 1))
    assert_array_equal(client.resize(X, size=(2, 2)), X.reshape(1, 3, 2, 2, 2, 2).mean((3, 5)))
    assert_array_equal(client.add(X, -X[0, 1], activation="relu"), np.maximum(X - X[0, 1], 0))
    assert_array_equal(client.mul(X, DOUBLING), X * DOUBLING)
    assert_array_equal(client.softmax(0 * X, axis=2), np.full_like(X, 0.25))


@pytest.mark.parametrize("value", [np.uint64(2**64 - 1), np.int64(-(2**63) + 1), np.True_])
def test_a_fill_is_exact(client, value):
    for fill in (value, value.item()):
        y = client.pad(np.zeros(0, value.dtype), before=1, after=0, value=fill)
        assert y.tolist() == [value.item()]


@pytest.mark.parametrize(
    ("attributes", "cause"),
    [
        ({"strides": 2}, "no attribute strides; it has layout, "),
        ({"stride": 1.5}, "stride=1.5: it takes whole numbers"),
        ({"stride": 2**70}, "at most 64 bits"),
        ({"layout": "NHWC"}, "must be one of nchw, nhwc"),
        ({"ceil_mode": "no"}, "must be True or False"),
        ({"x_zero_point": 3}, "need x_scale"),
        ({"weights_scale": [1, 2, 3]}, "need an axis"),
        ({"stride": 0}, "depthwise_conv: stride"),
    ],
)
def test_bad_attributes(client, attributes, cause):
    with pytest.raises(opserve.InvalidArgumentError, match=cause) as failure:
        client.depthwise_conv(X, DOUBLING, **attributes)
    assert failure.value.reason == "invalid_request"


def test_a_fixed_limit_is_not_retried(client):
    before = client.get_info().counts["requests"]
    with pytest.raises(opserve.ResourceExhaustedError, match="--max_tensor_bytes") as failure:
        client.pad(np.zeros(1), before=0, after=2**40)
    assert pickle.loads(pickle.dumps(failure.value)).reason == "limit_exceeded"
    assert client.get_info().counts["requests"] == before + 1


def test_pipeline(client):
    doubled = opserve.placeholder().convert(y_dtype="f32").depthwise_conv(DOUBLING)
    mean, total = doubled.reduce_mean(axes=(2, 3)).named("mean"), doubled.reduce_sum()
    response = client.run([mean, total], X.astype(np.uint8))
    assert list(response) == ["mean", "reduce_sum_1"]
    assert_array_equal(response["mean"], 2 * X.mean((2, 3)))
    assert response["reduce_sum_1"] == 2 * X.sum()
    assert response.execution.batch_size == 1

    filtered = opserve.constant(X).depthwise_conv(opserve.placeholder("taps"))
    assert_array_equal(client.run(filtered, {"taps": DOUBLING})["y"], 2 * X)
    with pytest.raises(opserve.InvalidArgumentError, match=r"placeholders are \['taps'\]"):
        client.run(filtered, X)
    with pytest.raises(opserve.InvalidArgumentError, match="flatten"):
        client.run(doubled.reshape(shape=7).named("flatten").transpose(), X)


def test_model(start_server, tmp_path):
    photos = np.broadcast_to(np.array([1, 2, 4], np.uint8), (5, 4, 4, 3))
    with opserve.Client(start_server(f"--models={write_models(tmp_path)}")) as client:
        assert client.get_info().models == ["colours"]
        model = client.get_model("colours")
        assert model.inputs == [opserve.Port("x", "u8", (-1, 4, 4, 3), None, "nhwc")]
        assert model.labels == ["red", "cyan"]
        assert_array_equal(client.run("colours", photos)["scores"], [[1, 6]] * 5)
        assert_array_equal(
            client.run("colours", photos[:1], outputs=["average"]).output, [[1, 2, 4]]
        )
        with pytest.raises(opserve.NotFoundError, match="there are colours") as failure:
            client.run("colors", photos)
        assert failure.value.reason == "model_not_found"


@pytest.mark.parametrize(
    "tensor",
    [
        np.float32(1),
        np.zeros((0, 2), np.int8),
        X.T.astype(">f8"),
        opserve.QuantizedArray(np.ones((2, 3), np.int8), 0.1, -3, axis=1),
        opserve.QuantizedArray(np.ones((2, 3), np.uint8), [0.1, 0.2, 0.3], 7, axis=-1),
    ],
    ids=["rank 0", "empty", "big-endian", "one scale", "scales"],
)
def test_the_server_gives_a_stored_tensor_the_same_id(client, tensor):
    stored = client.store(tensor)
    before = client.get_info().counts["requests"]
    assert_array_equal(client.transpose(stored), np.transpose(np.asarray(tensor)))
    assert client.get_info().counts["requests"] == before + 1


def test_stored_tensors_and_regions_outlive_a_restart(own_server):
    server = own_server("--shared_memory")
    with opserve.Client(server.address) as client:
        weights = DOUBLING.copy()
        stored, bias = client.store(weights), opserve.StoredTensor(np.ones(3, "f4"))
        weights[:] = 0
        memory = client.create_shared_memory(X.nbytes)
        server.kill()
        server.start()
        assert_array_equal(client.depthwise_conv(X, stored, bias, out=memory), 2 * X + 1)
        counts = client.get_info().counts
        assert (counts["stored_tensors"], counts["regions"]) == (2, 1)


def test_jobs_past_the_message_limit(start_server):
    x = np.random.default_rng(0).integers(0, 255, (300, 1001), np.uint8)
    address = start_server("--max_message_bytes=64KiB")
    with opserve.Client(address) as client:
        assert_array_equal(client.pad(x[0], before=0, after=10**5), np.pad(x[0], (0, 10**5)))
        assert_array_equal(client.transpose(x), x.T)
        with pytest.raises(opserve.InvalidArgumentError, match="perm"):
            client.transpose(x, perm=(0, 0))
    with opserve.Client(address) as client:
        given = opserve.constant(client.store(x))
        outputs = [
            given.transpose(),
            given.pad(before=(-300, 0), after=(0, 0)),
            given.reshape(shape=-1),
        ]
        for _ in range(2):
            for y, expected in zip(
                client.run(outputs).values(), (x.T, x[:0], x.ravel()), strict=True
            ):
                assert_array_equal(y, expected, strict=True)
        assert client.get_info().counts["stored_tensors"] == 1


def test_shared_memory_carries_no_bytes(start_server, counts):
    address = start_server("--shared_memory", "--max_message_bytes=64KiB")
    with opserve.Client(address) as client, client.create_shared_memory(2 << 20) as memory:
        x = memory.array((512, 512), np.float32)
        x[:] = np.random.default_rng(0).random(x.shape)
        before = counts(address)["requests"]
        y = client.transpose(x[1:], out=memory[1 << 20 :])
        assert counts(address)["requests"] == before + 1  # Sent bytes would have been refused.
        assert np.shares_memory(y, memory[1 << 20 :].array(1, "u8"))
        assert_array_equal(client.transpose(x[:4, ::2]), x[:4, ::2].T)
        with pytest.raises(opserve.InvalidArgumentError, match="bytes"):
            client.transpose(x, out=memory[-16:])
        with pytest.raises(opserve.InvalidArgumentError, match="the memory has 16"):
            memory[-16:].array(5, "f32")
    assert_array_equal(y, x[1:].T)
    assert counts(address)["regions"] == 0
    assert not Path("/dev/shm", memory.region.name).exists()


def test_a_forgotten_client_removes_its_shared_memory(server, counts):
    before = counts(server)["regions"]
    name = opserve.Client(server).create_shared_memory(16).region.name
    gc.collect()
    wait_until(lambda: counts(server)["regions"] == before)
    assert not Path("/dev/shm", name).exists()


def test_shared_memory_that_cannot_be_had(client, start_server):
    with opserve.Client(start_server()) as other:
        with pytest.raises(opserve.FailedPreconditionError, match="--shared_memory"):
            other.create_shared_memory(16)
        with pytest.raises(opserve.InvalidArgumentError, match="another client"):
            other.transpose(X, out=client.create_shared_memory(X.nbytes))
    with pytest.raises(opserve.ResourceExhaustedError, match="/dev/shm"):
        client.create_shared_memory(2**70)


def test_sizes_of_shared_memory_are_integers_of_any_type(client):
    before = set(Path("/dev/shm").glob(f"opserve-{os.getpid()}-*"))
    with pytest.raises(opserve.InvalidArgumentError, match="must be an integer"):
        client.create_shared_memory(1e6)
    assert set(Path("/dev/shm").glob(f"opserve-{os.getpid()}-*")) <= before
    memory = client.create_shared_memory(np.int64(16))
    assert memory.array(np.int64(4), "f32").shape == (4,)
    with pytest.raises(opserve.InvalidArgumentError, match="must be an integer"):
        memory.array((2, 2.0), "f32")


def test_outputs_may_not_overlap(client):
    x, memory = opserve.constant(np.float32([1, 3])), client.create_shared_memory(512)
    both = [x.reduce_sum().named("a"), x.reduce_mean().named("b")]
    for a, b in ((memory, memory), (memory[:257], memory[256:]), (memory[256:], memory[:257])):
        with pytest.raises(opserve.InvalidArgumentError, match="a and b memory that overlaps"):
            client.run(both, out={"a": a, "b": b})
    for b in (memory[256:], client.create_shared_memory(4)):
        assert client.run(both, out={"a": memory[:256], "b": b}) == {"a": 4, "b": 2}


def test_one_output_may_be_named_by_a_string(client):
    chain = opserve.placeholder().reduce_mean().named("mean").convert(y_dtype="u8")
    assert client.run(chain, np.float32([1, 2]), outputs="mean") == {"mean": 1.5}
