"""Shared memory that is overwritten in place while the device fails, or that shrinks in a call."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import opserve
import pytest

from tests.reliability.subject import HANG, OUT_OF_MEMORY
from tests.support.servers import wait_until

COUNT = 1 << 14  # Enough for the device itself to write the result.
DOUBLE = np.full((1, 1), 2, np.float32)


def double(client, x, out):
    """The result, or else the error."""
    try:
        return client.pointwise_conv(x, DOUBLE, out=out).copy()
    except opserve.Error as error:
        return error


def ones_in(memory):
    x = memory.array((COUNT, 1), np.float32)
    x[:] = 1
    return x


@pytest.mark.parametrize("zero_copy", ["true", "false"])
@pytest.mark.parametrize("in_place", [True, False])
@pytest.mark.parametrize(("call", "least_size"), [("later_read", 0), ("finish", 2)])
def test_a_split_batch_applies_no_job_twice(subject, zero_copy, in_place, call, least_size):
    flags = ["--shared_memory", "--max_batch_size=2", "--batch_delay_us=60000000"]
    server = subject(*flags, f"--zero_copy={zero_copy}", faults=True)
    client = server.client
    memories = [client.create_shared_memory(4 * COUNT) for _ in range(2)]
    xs = [ones_in(memory) if in_place else np.ones((COUNT, 1), np.float32) for memory in memories]
    server.faults.set(call, OUT_OF_MEMORY, least_size=least_size)
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(double, [client] * 2, xs, memories))
    for result, memory in zip(results, memories, strict=True):
        assert memory.array((COUNT,), np.float32).max() <= 2
        if in_place:
            assert isinstance(result, opserve.ResourceExhaustedError)
            assert "may be partly written" in str(result)
        else:
            assert np.all(result == 2)


def test_evenly_spaced_tensors_move_in_one_command(subject):
    flags = ["--shared_memory", "--max_batch_size=4", "--batch_delay_us=60000000"]
    server = subject(*flags, "--zero_copy=false", faults=True)
    size, pitch = 4 * COUNT, 4 * COUNT + 64
    memory = server.client.create_shared_memory(4 * pitch)
    slots = [memory[i * pitch :] for i in (2, 0, 3, 1)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(double, [server.client] * 4, map(ones_in, slots), slots))
    assert np.all(np.array(results) == 2)
    for call in ("write", "read"):
        assert [moved for _, moved in server.faults.seen(call) if moved >= size] == [4 * size]


@pytest.mark.parametrize("zero_copy", ["true", "false"])
@pytest.mark.parametrize("shrunk", ["input", "output"])
def test_memory_that_shrinks_during_a_call_fails_that_call_alone(subject, zero_copy, shrunk):
    flags = ["--shared_memory", "--max_batch_size=2", "--batch_delay_us=60000000"]
    server = subject(*flags, f"--zero_copy={zero_copy}", faults=True)
    client = server.client
    lost, kept, other = (client.create_shared_memory(4 * COUNT) for _ in range(3))
    source, target = (lost, kept) if shrunk == "input" else (kept, lost)
    with ThreadPoolExecutor() as pool:
        doomed = pool.submit(double, client, ones_in(source), target)
        server.wait_for("waiting_jobs", 1)
        os.truncate(f"/dev/shm/{lost.region.name}", 0)
        assert np.all(double(client, ones_in(other), other) == 2)
        assert isinstance(doomed.result(), opserve.InvalidArgumentError)
        assert "has shrunk" in str(doomed.result())
    # The server no longer shares those pages, however large the object is now.
    os.truncate(f"/dev/shm/{lost.region.name}", 4 * COUNT)
    assert "register it again" in str(double(client, ones_in(lost), lost))
    assert server.serving()


def test_memory_that_shrinks_under_a_kernel(subject):
    server = subject("--shared_memory", faults=True)
    memory = server.client.create_shared_memory(4 * COUNT)
    x = ones_in(memory)
    server.faults.set("launch", HANG)
    with ThreadPoolExecutor() as pool:
        doomed = pool.submit(double, server.client, x, None)
        wait_until(lambda: server.faults.seen("launch"))
        os.truncate(f"/dev/shm/{memory.region.name}", 4096)
        server.faults.clear()
        assert "has shrunk" in str(doomed.result())
    server.connect().check()


def test_memory_that_shrinks_once_the_device_has_read_it(subject):
    server = subject("--shared_memory", "--zero_copy=false", faults=True)
    memory = server.client.create_shared_memory(4 * COUNT)
    x = ones_in(memory)
    server.faults.set("read", HANG)
    with ThreadPoolExecutor() as pool:
        doomed = pool.submit(double, server.client, x, None)
        wait_until(lambda: server.faults.seen("read"))
        os.truncate(f"/dev/shm/{memory.region.name}", 4 * COUNT - 4096)
        server.faults.clear()
        assert "has shrunk" in str(doomed.result())
    server.connect().check()
