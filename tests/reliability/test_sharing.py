"""What callers share: batches, the device's time and the budgets of memory."""

import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import opserve
import pytest
from tritonclient import grpc as triton

from tests.reliability.front_ends import pad
from tests.reliability.subject import HANG, OUT_OF_RESOURCES
from tests.support.servers import wait_until

PAIRS = ("--max_batch_size=2", "--batch_delay_us=60000000")


def test_one_pixel_pictures_of_two_callers_stay_apart(subject):
    server = subject(*PAIRS)
    xs = [np.arange(first, first + 7, dtype=np.float32).reshape(1, 7, 1, 1) for first in (100, 200)]
    with ThreadPoolExecutor() as pool:
        ys = list(pool.map(server.client.pointwise_conv, xs, [np.eye(7, dtype=np.float32)] * 2))
    assert np.array_equal(ys, xs)
    assert server.count("batches") == 1


def test_the_order_of_inputs_splits_no_batch(subject):
    server = subject(*PAIRS)

    def infer(value, order):
        arrays = {"x": np.full((1, 2), value, np.float32), "weights": np.ones((1, 2), np.float32)}
        inputs = [triton.InferInput(name, [1, 2], "FP32") for name in order]
        for given in inputs:
            given.set_data_from_numpy(arrays[given.name()])
        with triton.InferenceServerClient(server.address) as client:
            return client.infer("pointwise_conv", inputs).as_numpy("y").item()

    with ThreadPoolExecutor() as pool:
        assert list(pool.map(infer, [3, 4], [["x", "weights"], ["weights", "x"]])) == [6, 8]
    assert server.count("batches") == 1


def run_named(client, name, value):
    padded = opserve.placeholder(name).pad(before=[0], after=[1]).named(f"{name}_once")
    twice = padded.pad(before=[1], after=[0]).named(f"{name}_twice")
    try:
        result = client.run(twice, {name: np.full(1, value, np.float32)})
    except opserve.Error as error:
        return str(error)
    return {output: y.tolist() for output, y in result.items()}


def test_names_split_no_batch_and_stay_with_their_callers(subject):
    server = subject(*PAIRS, faults=True)
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(run_named, [server.client] * 2, ["ann", "bob"], [1, 2]))
        assert results == [{"ann_twice": [0, 1, 0]}, {"bob_twice": [0, 2, 0]}]
        assert server.count("batches") == 1
        server.faults.set("launch", OUT_OF_RESOURCES)
        errors = list(pool.map(run_named, [server.client] * 2, ["ann", "bob"], [1, 2]))
    assert all("error -5" in error for error in errors)
    assert "bob" not in errors[0]
    assert "ann_" not in errors[1]


@pytest.mark.parametrize(
    ("operator", "shape", "attributes"),
    [
        ("transpose", (1 << 22, 2, 2), {"perm": [0, 2, 1]}),
        ("pad", (1 << 23, 1), {"before": [0, 1], "after": [0, 0]}),
        ("resize", (3, 500, 500), {"size": [2000, 2000], "layout": "nchw"}),
        ("resize", (1, 20000, 4000), {"size": [4, 1000], "layout": "nchw", "antialias": True}),
    ],
)
def test_a_small_request_passes_one_that_only_moves_elements(subject, operator, shape, attributes):
    server = subject(faults=True)
    caller = server.connect()
    caller.check()
    server.faults.forget()
    server.faults.set("finish", HANG)
    with ThreadPoolExecutor() as pool:
        long = pool.submit(getattr(server.client, operator), np.ones(shape, np.uint8), **attributes)
        wait_until(lambda: server.faults.seen("finish") and server.faults.seen("launch"))
        turn = caller.start(pad([1]))
        server.wait_for("waiting_jobs", 1)
        server.faults.clear()
        assert list(caller.finish(turn)) == [1, 0]
        assert long.result().max() == 1
    sizes = [size for _, size in server.faults.seen("launch")]
    assert sizes.index(1) < len(sizes) - 1


def test_tiny_stored_tensors_are_charged_what_they_take(subject):
    server = subject("--max_stored_bytes=64KiB")
    for value in range(100):
        server.client.store(np.full(4, value, np.float32))
    assert server.count("stored_tensors") == 16
    server.wait_for("device_bytes", 64 << 10)
    assert server.count("stored_bytes") == 64 << 10


def test_thousands_of_tiny_inputs_are_charged_what_they_take(subject):
    server = subject("--max_queued_bytes=1MiB")
    outputs = [opserve.placeholder(f"x{i}").reshape(shape=[-1]) for i in range(500)]
    with pytest.raises(opserve.ResourceExhaustedError, match="--max_queued_bytes"):
        server.client.run(outputs, {f"x{i}": np.ones(1, np.uint8) for i in range(500)})


def test_sighup_does_not_stop_the_server(subject):
    server = subject()
    server.process.send_signal(signal.SIGHUP)
    wait_until(lambda: "rescanning the models for SIGHUP" in server.log())
    assert server.serving()
    server.connect().check()
