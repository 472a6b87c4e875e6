"""Threads, asyncio and streams."""

import asyncio
import queue
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import opserve
import pytest
from numpy.testing import assert_array_equal

from tests.support.servers import wait_until

TOTAL = opserve.placeholder().reduce_sum()
WAITS_FOR_A_FULL_BATCH = "--batch_delay_us=600000000"


def sample(i):
    return np.full(8, i, np.float32)


def test_threads_share_a_batch(own_server):
    server = own_server(WAITS_FOR_A_FULL_BATCH, "--max_batch_size=8")
    with opserve.Client(server.address) as client, ThreadPoolExecutor(8) as threads:
        responses = list(threads.map(lambda i: client.run(TOTAL, sample(i)), range(8)))
    assert [(r.output, r.execution.batch_size) for r in responses] == [(8 * i, 8) for i in range(8)]


def test_asyncio(own_server):
    server = own_server("--shared_memory", "--max_message_bytes=64KiB")
    client = opserve.AsyncClient(server.address)

    async def calls():
        await client.check_health()
        totals = await asyncio.gather(*(client.reduce_sum(sample(i)) for i in range(50)))
        assert totals == [8 * i for i in range(50)]
        large = np.arange(1 << 16).reshape(16, -1)
        assert_array_equal(await client.transpose(large), large.T)
        async with await client.create_shared_memory(4) as memory:
            await client.reduce_sum(await client.store(sample(2)), out=memory)
            assert memory.array((), "f32") == 16
        assert (await client.get_info()).counts["regions"] == 0
        with pytest.raises(opserve.NotFoundError):
            await client.get_model("none")

    asyncio.run(calls())
    asyncio.run(calls())
    asyncio.run(client.close())


def test_calls_end_by_deadline_cancellation_and_closing(own_server, counts):
    server = own_server(WAITS_FOR_A_FULL_BATCH)

    async def until_queued(number):
        await asyncio.to_thread(
            wait_until, lambda: counts(server.address)["queued_requests"] == number
        )

    async def calls():
        async with opserve.AsyncClient(server.address) as client:
            with pytest.raises(opserve.DeadlineExceededError):
                await client.reduce_sum(sample(1), timeout=0.05)
            await until_queued(0)
            task = asyncio.create_task(client.reduce_sum(sample(1)))
            await until_queued(1)
            task.cancel()
            await until_queued(0)
            task = asyncio.create_task(client.reduce_sum(sample(1)))
            await until_queued(1)
        for call in (task, client.get_info()):
            with pytest.raises(opserve.CancelledError, match="closed"):
                await call

    asyncio.run(calls())
    with opserve.Client(server.address) as client, client.open_stream() as stream:
        with pytest.raises(TimeoutError):
            client.with_options(timeout=0.05).reduce_sum(sample(1))
        with pytest.raises(opserve.DeadlineExceededError):
            stream.submit(TOTAL, sample(1), timeout=0.05).result()
        waiting = stream.submit(TOTAL, sample(1))
        stream.close(cancel=True)
        assert waiting.cancelled()
    assert counts(server.address)["batches"] == 0


def test_stream_answers_out_of_order_and_survives_errors(own_server):
    server = own_server(WAITS_FOR_A_FULL_BATCH, "--max_batch_size=2")
    with opserve.Client(server.address) as client, client.open_stream() as stream:
        x = sample(1)
        first = stream.submit(TOTAL, x)
        x[:] = 2
        with pytest.raises(opserve.NotFoundError, match="no model"):
            stream.submit("none", x).result()
        assert not first.done()
        assert (stream.submit(TOTAL, x).result().output, first.result().output) == (16, 8)
    with pytest.raises(opserve.CancelledError, match="closed"):
        stream.submit(TOTAL, x)


def test_stream_heals_as_any_call_does(own_server):
    server = own_server("--max_message_bytes=64KiB")
    threads = threading.active_count()
    doubled = opserve.placeholder().pointwise_conv(opserve.StoredTensor(np.float32([[2]])))
    inputs = [np.full((100_000 if i == 7 else 3, 1), i, np.float32) for i in range(100)]
    with opserve.Client(server.address) as client, client.open_stream(max_in_flight=8) as stream:
        for i, response in enumerate(stream.map(doubled, inputs)):
            assert_array_equal(response.output, 2 * inputs[i])
            if i == 50:
                server.kill()
                server.start()
    assert i == 99
    wait_until(lambda: threading.active_count() <= threads)


def test_asyncio_stream(server):
    async def calls():
        async with opserve.AsyncClient(server) as client, client.open_stream(4) as stream:
            totals = [r.output async for r in stream.map(TOTAL, map(sample, range(40)))]
            assert totals == [8 * i for i in range(40)]
            with pytest.raises(opserve.InvalidArgumentError, match="bool"):
                await stream.run(TOTAL, [True])
            last = await stream.submit(TOTAL, sample(3))
        assert last.result().output == 24

    asyncio.run(calls())


def test_a_done_callback_never_waits_for_its_own_thread(own_server):
    server = own_server(WAITS_FOR_A_FULL_BATCH, "--max_batch_size=2")
    outcomes = queue.SimpleQueue()

    def callback(_):
        futures = [stream.submit(TOTAL, sample(i)) for i in (2, 3, 4, 5)]
        with pytest.raises(opserve.FailedPreconditionError, match="done-callback"):
            stream.close()
        with pytest.raises(opserve.FailedPreconditionError, match="done-callback"):
            next(stream.map(TOTAL, [sample(1)]))
        outcomes.put(futures)

    with opserve.Client(server.address) as client, client.open_stream(2) as stream:
        stream.submit(TOTAL, sample(0)).add_done_callback(callback)
        stream.submit(TOTAL, sample(1))
        assert [f.result().output for f in outcomes.get(timeout=60)] == [16, 24, 32, 40]


@pytest.mark.parametrize("from_callback", [False, True])
def test_closing_a_client_ends_its_streams(own_server, counts, from_callback):
    server = own_server(WAITS_FOR_A_FULL_BATCH, "--max_batch_size=2")
    before = set(threading.enumerate())
    client = opserve.Client(server.address)
    idle, busy = client.with_options(retry=False).open_stream(), client.open_stream()
    waiting = busy.submit(TOTAL, np.float32([1]))
    wait_until(lambda: counts(server.address)["queued_requests"] == 1)
    if from_callback:
        busy.submit(TOTAL, sample(1)).add_done_callback(lambda _: client.close())
        busy.submit(TOTAL, sample(2))
    else:
        client.close()
    with pytest.raises(opserve.CancelledError, match="closed"):
        waiting.result()
    wait_until(lambda: set(threading.enumerate()) <= before)
    for refused in (lambda: idle.submit(TOTAL, sample(1)), client.open_stream):
        with pytest.raises(opserve.CancelledError, match="closed"):
            refused()
