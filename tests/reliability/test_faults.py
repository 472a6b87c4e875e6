"""Failures at the boundary to OpenCL, on one device and on two."""

import numpy as np
import opserve
import pytest

from tests.reliability.front_ends import KINDS, CallError, blur, pad
from tests.reliability.subject import BUILD_FAILURE, HANG, OUT_OF_MEMORY, OUT_OF_RESOURCES
from tests.support.servers import wait_until, write_models

SMALL = pad([1, 2, 3])
EVERY_COMMAND = "allocate launch write finish"


@pytest.mark.parametrize("zero_copy", ["true", "false"])
@pytest.mark.parametrize(
    ("call", "error", "told"),
    [
        ("allocate", OUT_OF_MEMORY, "RESOURCE_EXHAUSTED: .*out of memory"),
        ("build", BUILD_FAILURE, "INTERNAL: .*build failed"),
        ("launch", OUT_OF_MEMORY, "RESOURCE_EXHAUSTED: .*out of memory"),
        ("launch", OUT_OF_RESOURCES, "UNAVAILABLE: .*error -5"),
        ("execute", OUT_OF_RESOURCES, "UNAVAILABLE: .*error -5"),
    ],
)
def test_a_failure_costs_only_its_requests(subject, zero_copy, call, error, told):
    server = subject(f"--zero_copy={zero_copy}", faults=True)
    server.faults.set(call, error)
    for kind in KINDS:
        with pytest.raises(CallError, match=told):
            server.connect(kind).check()
    server.faults.clear()
    server.connect().check()
    assert server.count("working_devices") == 1
    server.wait_until_idle()
    server.wait_for("device_bytes", 0)


def test_a_slow_build_holds_up_no_other_request(subject):
    server = subject(faults=True)
    caller = server.connect()
    caller.check()
    server.faults.forget()
    server.faults.set("build", HANG)
    waiting = caller.start(blur(side=8, window=3))
    wait_until(lambda: server.faults.seen("build"))
    caller.check()
    server.faults.clear()
    assert set(caller.finish(waiting)) == {9}


def test_a_batch_too_large_for_memory_is_split(subject):
    server = subject("--max_batch_size=10", "--batch_delay_us=60000000", faults=True)
    server.faults.set("allocate", OUT_OF_MEMORY, least_size=1 << 20)
    callers = [server.connect(kind) for kind in KINDS * 2]
    calls = [caller.start(pad([i], after=60_000)) for i, caller in enumerate(callers)]
    for i, caller in enumerate(callers):
        assert np.array_equal(caller.finish(calls[i]), [i] + [0] * 60_000)
    assert 2 < server.count("batches") < 10


@pytest.mark.parametrize("idle", [False, True])
def test_a_lost_device_turns_health_off(subject, idle):
    server = subject("--metrics=127.0.0.1:0", faults=True)
    caller = server.connect()
    caller.check()
    server.faults.set(EVERY_COMMAND, OUT_OF_RESOURCES)
    if not idle:
        assert caller.outcome(caller.start(SMALL)) == "UNAVAILABLE"
        assert server.count("working_devices") == 0
    wait_until(lambda: not server.serving())
    for kind in KINDS:
        with pytest.raises(CallError, match="UNAVAILABLE: every device"):
            server.connect(kind).check()
    assert server.get("/livez") == server.get("/readyz") == (503, "failed\n")
    assert "opserve_working_devices 0\n" in server.get("/metrics")[1]
    assert "is lost" in server.log()


def test_a_hung_device_turns_health_off_until_it_answers(subject):
    server = subject("--max_device_wait_seconds=2", "--metrics=127.0.0.1:0", faults=True)
    caller = server.connect()
    running = server.hold(caller, SMALL)
    waiting = caller.start(SMALL)
    with pytest.raises(CallError, match=r"UNAVAILABLE: .*--max_device_wait_seconds=2"):
        caller.finish(running)
    assert caller.outcome(waiting) == "UNAVAILABLE"
    wait_until(lambda: not server.serving())
    assert server.get("/livez") == server.get("/readyz") == (503, "failed\n")
    server.faults.clear()
    wait_until(server.serving)
    assert server.get("/livez") == server.get("/readyz") == (200, "ok\n")
    caller.check()
    server.wait_until_idle()


def test_sigterm_does_not_wait_for_a_hung_device(subject):
    server = subject("--grace_seconds=0.1", faults=True)
    caller = server.connect()
    running = server.hold(caller, SMALL)
    server.process.terminate()
    assert server.process.wait(timeout=60) == 0
    assert caller.outcome(running) == "UNAVAILABLE"


def devices_used(server):
    return [device for device, _ in server.faults.seen("launch")]


@pytest.mark.parametrize("zero_copy", ["true", "false"])
def test_work_goes_round_a_busy_device_with_all_that_it_needs(subject, tmp_path, zero_copy):
    flags = [f"--zero_copy={zero_copy}", "--shared_memory", f"--models={write_models(tmp_path)}"]
    server = subject("--device=all", *flags, faults=True, devices=2)
    client, caller = server.client, server.connect()
    assert [device.index for device in client.get_info().devices] == [0, 1]
    assert set(devices_used(server)) == {0, 1}  # The model is warm on both.
    stored = client.store(np.arange(3, dtype=np.float32))
    busy = server.hold(caller, SMALL, device=0)

    server.faults.forget()
    assert list(client.pad(stored, before=[0], after=[1])) == [0, 1, 2, 0]
    assert client.run("colours", np.ones((1, 4, 4, 3), np.uint8)).output.tolist() == [[1, 2]]
    with client.create_shared_memory(8192) as memory:
        x = memory.array((3,), np.float32)
        x[:] = 5
        assert list(client.pad(x, before=[0], after=[1], out=memory[4096:])) == [5, 5, 5, 0]
    assert set(devices_used(server)) == {1}
    server.faults.clear()
    assert list(caller.finish(busy)) == [1, 2, 3, 0]


@pytest.mark.parametrize("error", [OUT_OF_RESOURCES, HANG])
def test_a_failed_device_is_dropped_and_its_waiting_jobs_move(subject, error):
    server = subject("--device=0,1", "--max_device_wait_seconds=4", faults=True, devices=2)
    caller = server.connect()
    calls = [server.hold(caller, SMALL), server.hold(caller, SMALL)]
    calls += [caller.start(SMALL) for _ in range(6)]
    wait_until(lambda: server.count("waiting_jobs") == 6)
    server.faults.set(EVERY_COMMAND, error, device=0)
    assert caller.outcome(calls[0]) == "UNAVAILABLE"
    assert all(list(caller.finish(call)) == [1, 2, 3, 0] for call in calls[1:])
    assert server.count("working_devices") == 1
    assert server.serving()
    with opserve.Client(server.address, retry=False) as client:
        assert list(client.pad(client.store(np.ones(1, np.float32)), before=[0], after=[1])) == [
            1,
            0,
        ]


def test_shared_memory_is_registered_without_a_failed_device(subject):
    server = subject("--device=0,1", "--shared_memory", faults=True, devices=2)
    server.faults.set(EVERY_COMMAND, OUT_OF_RESOURCES, device=0)
    server.wait_for("working_devices", 1)
    server.faults.set("allocate", HANG, device=0)
    with server.client.create_shared_memory(8192) as memory:
        x = memory.array((3,), np.float32)
        x[:] = 5
        assert list(server.client.pad(x, before=[0], after=[1], out=memory[4096:])) == [5, 5, 5, 0]
