"""A driver's compiler that crashes, hangs or is slow, and a device that refuses large groups."""

import os
import re
import resource
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import opserve
import pytest

from tests.reliability.front_ends import CallError, blur, pad
from tests.reliability.subject import CRASH, HANG, INVALID_GROUP_SIZE, OUT_OF_RESOURCES
from tests.support.servers import wait_until


@pytest.fixture
def cold(subject, tmp_path):
    """Like subject, with faults and with no program built."""
    return lambda *flags: subject(f"--cache_dir={tmp_path / 'cache'}", *flags, faults=True)


def check_convert(server, dtype=np.float32):
    """Each type needs a program of its own, which a caller's check() does not build."""
    assert server.client.convert(np.ones(2, dtype), y_dtype="s32").tolist() == [1, 1]


def runs(process):
    """Until it is collected, an ended process stays as one thread in the state Z."""
    try:
        status = Path(f"/proc/{process}/status").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return False
    return not re.search(r"State:\sZ.*Threads:\s1\n", status, re.S)


@pytest.mark.parametrize(
    ("call", "fault", "told"),
    [
        ("build", CRASH, r"compiler crashed \(Aborted"),
        ("child_launch", CRASH, r"compiler crashed \(Aborted"),
        ("build", HANG, "did not finish within --max_build_seconds=1"),
    ],
)
def test_a_broken_build_fails_only_its_request(subject, tmp_path, call, fault, told):
    cache = f"--cache_dir={tmp_path}"
    subject(cache).connect().check()
    server = subject(cache, f"--max_build_seconds={1 if fault == HANG else 120}", faults=True)
    caller = server.connect()
    caller.check()
    server.faults.set(call, fault)
    with pytest.raises(opserve.Error, match=f"convert.cl: the driver's .*{told}"):
        check_convert(server)
    caller.check()
    assert server.serving()
    assert server.children() == []
    assert re.search(f"cannot use .*convert.cl: .*{told}", server.log())
    server.faults.clear()
    if fault == CRASH:
        check_convert(server)


def test_one_process_builds_program_after_program_and_is_replaced_if_it_dies(cold):
    server = cold()
    server.connect().check()
    (child,) = server.children()
    check_convert(server)
    assert server.children() == [child]
    assert len(server.faults.seen("child_launch")) == 3  # Two kernels of pad, one of convert.
    assert len(re.findall(r"compiling \S+\.cl .*\n.*compiled \S+\.cl in ", server.log())) == 2
    os.kill(child, signal.SIGKILL)
    wait_until(lambda: not runs(child))
    check_convert(server, np.uint8)


def test_hung_compilers_hold_up_no_request_that_needs_none(subject, tmp_path):
    cache = f"--cache_dir={tmp_path / 'cache'}"
    subject(cache).connect().check()
    server = subject(cache, faults=True)
    server.faults.set("child_launch", HANG)
    with ThreadPoolExecutor() as pool:
        calls = [pool.submit(check_convert, server, t) for t in ("u1", "f4")]
        wait_until(lambda: len(server.children()) == 2)
        server.connect().check()  # Its program is only on disk.
        assert not any(call.done() for call in calls)
        server.faults.clear()
        for call in calls:
            call.result()


def test_a_lack_of_descriptors_fails_the_build_alone(cold):
    server = cold()
    server.client.check_health()
    usual = resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE)
    resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, (3, usual[1]))
    with pytest.raises(opserve.Error, match="cannot start a process: Too many open files"):
        check_convert(server)
    resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, usual)
    check_convert(server)


def test_a_hung_compiler_ends_with_its_server(cold):
    server = cold()
    server.faults.set("build", HANG)
    call = server.connect().start(pad([1]))
    wait_until(lambda: server.faults.seen("build"))
    (child,) = server.children()
    server.kill()
    call.cancel()
    wait_until(lambda: not runs(child))


def test_sigterm_does_not_wait_for_a_hung_compiler(cold):
    server = cold("--grace_seconds=0.1")
    server.faults.set("build", HANG)
    call = server.connect().start(pad([1]))
    wait_until(server.children)
    server.process.terminate()
    assert server.process.wait(timeout=60) == 0
    call.cancel()


def test_a_caller_that_runs_out_of_time_hears_that_the_server_is_compiling(cold, kind):
    server = cold()
    server.faults.set("build", HANG)
    with pytest.raises(CallError, match=r"DEADLINE_EXCEEDED: .*deadline.*still compiling"):
        server.connect(kind).run(pad([1]), timeout=1)
    server.faults.clear()


def test_both_clients_say_so(cold, offline):
    server = cold()
    server.faults.set("build", HANG)
    x = np.ones(3, np.float32)
    with pytest.raises(opserve.DeadlineExceededError, match="still compiling"):
        server.client.pad(x, before=[1], after=[1], timeout=1)
    told = offline.at(server.address).error("pad", x, "--before=1", "--after=1", "--timeout=1")
    assert "still compiling" in told
    server.faults.clear()


@pytest.mark.parametrize(
    ("call", "error"),
    [("kernel_limit", -1), ("group", OUT_OF_RESOURCES), ("group", INVALID_GROUP_SIZE)],
)
def test_a_device_that_refuses_large_groups_gives_the_same_bytes(subject, cold, call, error):
    random = np.random.default_rng(1)
    x, weights = random.random((2, 40, 9, 7), np.float32), random.random((70, 40), np.float32)
    rows = random.random((3, 20_000), np.float32)

    def results(client):
        if call == "group":
            return [client.transpose(x).tobytes()]
        return [
            client.pointwise_conv(x, weights).tobytes(),
            client.reduce_sum(rows, axes=[1]).tobytes(),
        ]

    usual = subject("--kernel_shape=gpu")
    server = cold("--kernel_shape=gpu")
    server.faults.set(f"{call} child_{call}", error, least_size=128)
    assert results(server.client) == results(usual.client)
    assert {size for _, size in server.faults.seen("group")} == {64}
    assert server.count("working_devices") == 1


def test_pocl_is_given_no_grid_wider_than_one_group(cold):
    # PoCL 5 can abort when one lane widens the grid of a kernel that another is running.
    server = cold()
    x = np.arange(1 << 22, dtype=np.uint8)
    assert np.array_equal(server.client.convert(x, y_dtype="f32"), x)
    assert max(size for _, size in server.faults.seen("launch")) > 1
    assert {size for _, size in server.faults.seen("width")} == {1}


def test_a_cache_that_is_removed_under_a_running_server(cold, tmp_path):
    server = cold()
    caller = server.connect()
    caller.check()
    shutil.rmtree(tmp_path / "cache")
    assert set(caller.run(blur(side=8, window=3))) == {9}
    caller.check()
    assert len(list((tmp_path / "cache/programs").iterdir())) == 1


def test_a_program_built_with_other_options_is_not_taken_from_the_cache(subject, tmp_path):
    for options, built in [("-cl-opt-disable", 1), ("", 1), ("", 0)]:
        server = subject(
            f"--cache_dir={tmp_path}", wrapper=["env", f"POCL_EXTRA_BUILD_FLAGS={options}"]
        )
        check_convert(server)
        assert server.count("programs_built") == built


def test_the_drivers_own_folder_may_be_removed_too(subject, tmp_path):
    # With no place for temporary files, that folder lies in the cache.
    server = subject(f"--cache_dir={tmp_path}/cache", wrapper=["env", f"TMPDIR={tmp_path}/none"])
    server.connect().check()
    assert list((tmp_path / "cache").glob("opserved-driver-*"))
    shutil.rmtree(tmp_path / "cache")
    check_convert(server)
    server.connect().check()


def self_test(environment, folder, rules):
    (folder / "rules").write_text(rules)
    programs = environment["OPSERVE_BIN"]
    faults = {"LD_PRELOAD": f"{programs}/libopencl_faults.so", "OPSERVE_FAULTS": str(folder)}
    command = [f"{programs}/opserved", "--device=cpu", "--self_test", "--self_test_seconds=2"]
    return subprocess.run(command, env=environment | faults, capture_output=True, text=True)


def test_the_self_test_passes_on_a_sound_device(environment, tmp_path):
    result = self_test(environment, tmp_path, "")
    assert result.returncode == 0, result.stdout
    assert re.search(r"^[1-9]\d* groups of cases passed, 0 failed", result.stdout, re.M)


def test_the_self_test_prints_the_cases_that_a_device_gets_wrong(environment, tmp_path):
    result = self_test(environment, tmp_path, "skip_launch -1 0 -1\n")
    assert result.returncode == 1
    assert re.search(
        r"^FAILED +convert_\w+\n +convert.*\n +x: u8.*\n.* elements are wrong", result.stdout, re.M
    )
