"""Callers that give up or die at any moment. scripts/sanitize gives these their full force."""

import fcntl
import itertools
import os
import random
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import opserve
import pytest
from opserve import _proto

from tests.reliability.front_ends import KINDS, CallError, pad
from tests.reliability.subject import HANG
from tests.support.servers import wait_until

DOOMED = """
import sys, numpy as np
from tests.reliability.front_ends import KINDS, FrontEnd, pad
callers = [FrontEnd(kind, sys.argv[1]) for kind in KINDS]
unread = [caller.start(pad([1], after=2 << 20)) for caller in callers]
while True:
    for call in [caller.start(pad(np.ones(1 << 18))) for caller in callers]:
        list(call)
"""
SHARING = """
import sys, opserve
client = opserve.Client(sys.argv[1])
memory = client.create_shared_memory(4096)
print(memory.region.name, flush=True)
sys.stdin.read()
"""
CALLERS_ENVIRONMENT = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}


@pytest.mark.parametrize("zero_copy", ["true", "false"])
def test_short_deadlines_and_cancellations(subject, zero_copy):
    server = subject(f"--zero_copy={zero_copy}", "--max_queued_requests=16", "--max_reads=4")
    server.connect().check()

    def pester(kind):
        caller, chance, outcomes = server.connect(kind), random.Random(kind), set()
        for _ in range(100):
            x = np.full(chance.choice([3, 4000, 200_000]), chance.random(), np.float32)
            call = caller.start(pad(x), timeout=chance.choice([0.001, 0.002, 0.003, 0.004, 60, 60]))
            if chance.random() < 0.3:
                time.sleep(chance.uniform(0, 0.002))
                call.cancel()
            try:
                assert np.array_equal(caller.finish(call), np.append(x, 0))
                outcomes.add("OK")
            except CallError as error:
                outcomes.add(str(error).split(":")[0])
        return outcomes

    with ThreadPoolExecutor(2 * len(KINDS)) as threads:
        outcomes = set().union(*threads.map(pester, KINDS * 2))
    assert outcomes - {"RESOURCE_EXHAUSTED"} == {"OK", "CANCELLED", "DEADLINE_EXCEEDED"}
    server.wait_until_idle()
    server.wait_for("device_bytes", 0)


def test_killed_clients_leave_nothing_behind(subject):
    server = subject()
    server.connect().check()
    server.wait_until_idle()
    descriptors = server.descriptors()
    command = [sys.executable, "-c", DOOMED, server.address]
    doomed = [subprocess.Popen(command, env=CALLERS_ENVIRONMENT) for _ in range(2)]
    try:
        wait_until(lambda: server.count("batched_jobs") > 100)
    finally:
        for process in doomed:
            process.kill()
            process.wait()
    server.wait_until_idle()
    server.wait_for("device_bytes", 0)
    wait_until(lambda: server.descriptors() <= descriptors)


def test_a_killed_client_loses_its_shared_memory_and_others_keep_theirs(subject):
    server = subject("--shared_memory")
    register = server.connect().channel.unary_unary(_proto.method_path("RegisterSharedMemory"))
    command = [sys.executable, "-c", SHARING, server.address]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        tempfile.NamedTemporaryFile(dir="/dev/shm", prefix="opserve-") as never_locked,
        tempfile.NamedTemporaryFile(dir="/dev/shm", prefix="other-") as foreign,
        server.client.create_shared_memory(4096),
        subprocess.Popen(command, env=CALLERS_ENVIRONMENT, **pipes) as doomed,
    ):
        fcntl.flock(foreign, fcntl.LOCK_EX)
        for file in (never_locked, foreign):
            file.truncate(4096)
            key = "/" + Path(file.name).name
            register(
                _proto.new("RegisterSharedMemoryRequest", name=key, key=key).SerializeToString()
            )
        fcntl.flock(foreign, fcntl.LOCK_UN)
        abandoned = Path("/dev/shm", doomed.stdout.readline().strip())
        assert (server.count("regions"), abandoned.is_file()) == (4, True)
        doomed.kill()
        wait_until(lambda: not abandoned.exists())
        assert server.count("regions") == 3


def test_a_killed_cpp_client_loses_its_shared_memory(subject, environment):
    server = subject("--shared_memory")
    words = ["bench", "reshape", "random:u8:6", "--shape=3,2", "--shared_memory", "--duration=600"]
    command = [Path(environment["OPSERVE_BIN"], "opserve"), *words, f"--server={server.address}"]
    with subprocess.Popen(command) as doomed:
        try:
            wait_until(lambda: server.count("regions") > 0)
        finally:
            doomed.kill()
    server.wait_for("regions", 0)


@pytest.mark.parametrize("zero_copy", ["true", "false"])
def test_a_reused_buffer_shows_nothing_of_its_last_caller(subject, zero_copy):
    server = subject(f"--zero_copy={zero_copy}")
    for kind, length in itertools.product(KINDS, [1000, 50_000]):
        first, second = server.connect(kind), server.connect(kind)
        first.run(pad(np.full(length, 7), after=0))
        server.wait_for("device_bytes", 0)
        pooled = server.count("pooled_bytes")
        # The same sizes of buffer, with an input that leaves the end of its own unwritten.
        assert not second.run(pad(np.zeros(length - 9), after=8)).any()
        server.wait_for("device_bytes", 0)
        assert server.count("pooled_bytes") == pooled
    chunked, work = server.connect("chunked"), pad(np.zeros(50_000))
    assert chunked.outcome(chunked.open(work, chunked.messages(work)[:1])) == "INVALID_ARGUMENT"


def test_ever_new_shapes_weights_and_connections_level_off(subject):
    server = subject("--max_plans=8", "--max_stored_bytes=64KiB", "--max_pooled_bytes=256KiB")

    def churn(numbers):
        for n in numbers:
            with opserve.Client(server.address) as client:
                weights = client.store(np.full((1, 1, 1, 1), n, np.float32))
                y = client.depthwise_conv(np.ones((1, 1, 64, 64 + n), np.float32), weights)
                assert (y == n).all()
        server.wait_until_idle()

    churn(range(20))
    descriptors, threads = server.descriptors(), server.status("Threads")
    churn(range(20, 120))
    assert (server.count("plans_cached"), server.count("stored_tensors")) == (8, 16)
    assert server.count("pooled_bytes") <= 256 << 10
    server.wait_for("device_bytes", 16 * 4096)
    wait_until(lambda: server.descriptors() <= descriptors and server.status("Threads") <= threads)


def test_a_client_waits_out_a_restart(subject):
    first = subject()
    with opserve.Client(first.address) as client, ThreadPoolExecutor(1) as thread:
        x = client.store(np.arange(3, dtype=np.float32))
        first.kill()
        padded = thread.submit(client.pad, x, before=[0], after=[1])
        subject(f"--listen={first.address}")
        assert list(padded.result()) == [0, 1, 2, 0]


def test_a_call_that_expires_while_it_runs_leaves_its_shared_memory_alone(subject):
    server = subject("--shared_memory", faults=True)
    x = np.ones(1 << 21, np.float32)
    assert server.client.reduce_sum(x) == 1 << 21
    with server.client.create_shared_memory(4096) as memory:
        server.faults.set("finish", HANG)
        with pytest.raises(opserve.DeadlineExceededError):
            server.client.reduce_sum(x, out=memory, timeout=0.5)
        server.faults.clear()
        server.wait_until_idle()
        assert memory.array((1,), np.float32) == 0
