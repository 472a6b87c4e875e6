"""Retries, and balancing over several servers."""

import contextlib
import functools
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import opserve
import pytest

from tests.support.servers import wait_until

DOUBLED = opserve.placeholder().pointwise_conv(opserve.StoredTensor(np.float32([[2]])))


def call(client, i=1):
    assert client.run(DOUBLED, np.float32([[i]])).output == 2 * i


@pytest.mark.parametrize("address", ["", "host", "host:0", "http://host:1", "::1:50", "a:1,", []])
def test_bad_address(address):
    with pytest.raises(opserve.InvalidArgumentError, match="HOST:PORT or unix:PATH"):
        opserve.Client(address)


def test_waits_only_for_a_server_that_has_answered_or_is_expected(own_server, tmp_path):
    address = f"unix:{tmp_path}/s"
    with opserve.Client(address, reconnect_timeout=1000, timeout=1000) as client:
        with pytest.raises(opserve.UnavailableError, match="is opserved running there"):
            call(client)
        with opserve.Client(address, wait_for_server=True) as patient, ThreadPoolExecutor() as pool:
            early = pool.submit(call, patient)
            server = own_server(address=address)
            early.result()
        call(client)
        server.stop()
        for impatient in (client.with_options(retry=False), client.with_options(timeout=0.2)):
            with pytest.raises((opserve.UnavailableError, opserve.DeadlineExceededError)):
                call(impatient)
        with pytest.raises(opserve.UnavailableError):
            client.check_health()


def test_waits_out_a_full_queue(own_server, counts):
    server = own_server("--max_queued_requests=1", "--batch_delay_us=600000000")
    with opserve.Client(server.address) as client, ThreadPoolExecutor() as pool:
        with client.open_stream() as stream:
            stream.submit(opserve.constant([1]).transpose())
            wait_until(lambda: counts(server.address)["waiting_jobs"] == 1)
            with pytest.raises(opserve.ResourceExhaustedError) as failure:
                client.with_options(retry=False).store([1])
            assert failure.value.reason == "queue_full" and failure.value.retry_after > 0
            retried = pool.submit(client.store, [1])
            wait_until(lambda: counts(server.address)["refused_requests"] > 2)
            stream.close(cancel=True)
        retried.result()


def test_replicas_take_fair_shares(own_server, counts):
    addresses = [own_server().address for _ in range(3)]
    with opserve.Client(",".join(addresses)) as client:
        for i in range(60):
            call(client, i)
    assert all(15 <= counts(address)["batched_jobs"] <= 25 for address in addresses)


def test_no_request_is_lost_to_a_kill_or_a_rolling_restart(own_server, counts):
    servers = [own_server() for _ in range(3)]
    stop = threading.Event()

    def by_calls(client):
        for i in iter(lambda: None if stop.is_set() else 7, None):
            call(client, i)

    def by_stream(client):
        inputs = iter(lambda: None if stop.is_set() else [[np.float32(3)]], None)
        with client.open_stream(8) as stream:
            assert all(response.output == 6 for response in stream.map(DOUBLED, inputs))

    def until_all_work():
        for server in servers:
            wait_until(lambda s=server: counts(s.address)["batched_jobs"] > 10)

    addresses = [server.address for server in servers]
    with opserve.Client(addresses, health_interval=0.05) as client, ThreadPoolExecutor(4) as pool:
        loads = [pool.submit(load, client) for load in (by_calls, by_calls, by_calls, by_stream)]
        try:
            for server, end in zip([*servers, servers[0]], ("stop",) * 3 + ("kill",), strict=True):
                until_all_work()
                getattr(server, end)()
                server.start()
            until_all_work()
        finally:
            stop.set()
        for load in loads:
            load.result()


def test_calls_leave_a_silent_replica_unless_it_may_write_their_output(own_server, counts):
    good = own_server("--shared_memory")
    hung = own_server("--shared_memory", "--batch_delay_us=600000000")
    x = np.float32([[3]])

    def held_back(submit, **options):
        """Makes calls, one at a time, until one waits at the replica that will fall silent."""
        before = counts(hung.address)["waiting_jobs"]
        while True:
            answer = submit(DOUBLED, x, **options)
            wait_until(lambda a=answer: a.done() or counts(hung.address)["waiting_jobs"] > before)
            if not answer.done():
                return answer
            assert answer.result().output == 6

    with contextlib.ExitStack() as stack:
        pool = stack.enter_context(ThreadPoolExecutor(2))
        # A client avoids a replica that holds one of its calls, so each call has its own.
        clients = [
            stack.enter_context(
                opserve.Client([good.address, hung.address], health_interval=0.05, timeout=60)
            )
            for _ in range(4)
        ]
        submits = [functools.partial(pool.submit, client.run) for client in clients[:2]]
        submits += [stack.enter_context(client.open_stream()).submit for client in clients[2:]]
        movable = [held_back(submits[i]) for i in (0, 2)]
        bound = [held_back(submits[i], out=clients[i].create_shared_memory(4)) for i in (1, 3)]
        hung.process.send_signal(signal.SIGSTOP)
        assert [answer.result().output for answer in movable] == [6, 6]
        for answer in bound:
            with pytest.raises(opserve.UnavailableError, match="may still write"):
                answer.result()
        assert all(clients[0].get_info(timeout=5) for _ in range(10))
        hung.kill()  # Or closing would wait to unregister the regions.


def test_follows_a_dns_name(own_server, counts, monkeypatch):
    first = own_server(address="127.0.0.2:0")
    port = int(first.address.rpartition(":")[2])
    second = own_server(address=f"127.0.0.3:{port}")
    records = ["127.0.0.2"]

    def look_up(host, port, **options):
        assert host == "replicas.test"
        if not records:
            raise socket.gaierror("the name server is away")
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (ip, port)) for ip in records]

    def served_by(server):
        before = counts(server.address)["batched_jobs"]
        for _ in range(4):
            call(client)
        return counts(server.address)["batched_jobs"] - before

    monkeypatch.setenv("no_proxy", "replicas.test")
    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    with opserve.Client(
        f"replicas.test:{port}", resolve_interval=0.02, health_interval=0.02
    ) as client:
        assert served_by(second) == 0
        records.append("127.0.0.3")
        wait_until(lambda: served_by(second) == 2)
        records.remove("127.0.0.2")
        wait_until(lambda: served_by(second) == 4)
        records.clear()
        assert [served_by(first) for _ in range(10)] == [0] * 10


def test_localhost(server):
    with opserve.Client(server.replace("127.0.0.1", "localhost"), retry=False) as client:
        for i in range(4):
            call(client, i)


def test_a_region_follows_calls_to_every_replica(own_server, counts):
    addresses = [own_server("--shared_memory").address for _ in range(2)]
    with opserve.Client(addresses) as client:
        memory = client.create_shared_memory(4)
        for i in range(4):
            assert client.run(DOUBLED, np.float32([[i]]), out=memory).output == 2 * i
        assert [counts(address)["regions"] for address in addresses] == [1, 1]
    assert [counts(address)["regions"] for address in addresses] == [0, 0]


@pytest.mark.parametrize("in_place", [False, True])
def test_a_call_that_may_have_overwritten_its_input_is_not_retried(own_server, counts, in_place):
    server = own_server("--shared_memory", "--batch_delay_us=600000000")
    with opserve.Client(server.address) as client, ThreadPoolExecutor() as pool:
        memory = client.create_shared_memory(32)
        x, out = memory.array(4, "f32"), memory[12 if in_place else 16 :]
        lost = pool.submit(client.transpose, x, out=out)
        wait_until(lambda: counts(server.address)["waiting_jobs"] == 1)
        server.kill()
        own_server("--shared_memory", address=server.address)
        assert isinstance(lost.exception(), opserve.UnavailableError) == in_place
        assert client.transpose(x, out=out).shape == (4,)
