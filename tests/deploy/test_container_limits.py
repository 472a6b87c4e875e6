"""Threads and budgets follow the limits in the files that a container would show the server."""

import os
import subprocess

import opserve
import pytest

from tests.support.tools import unshare

# After exec, the shell's id is the server's.
SHOW_FILES = 'mount --bind groups /sys/fs/cgroup && mount --bind mine /proc/$$/cgroup && exec "$@"'
NONE, ONE, MANY = "max 100000", "100000 100000", "409600000 100000"
VERSION_1 = "3:cpuset:/\n2:cpu,cpuacct:/docker/a:b\n0::/"


@pytest.fixture
def contained(environment, tmp_path):
    """What a server with these control groups says of itself."""

    def ask(memberships, files, *flags, **variables):
        (tmp_path / "mine").write_text(f"{memberships}\n")
        (tmp_path / "groups").mkdir(exist_ok=True)
        for name, text in files.items():
            (tmp_path / "groups" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "groups" / name).write_text(f"{text}\n")
        server = (f"{environment['OPSERVE_BIN']}/opserved", "--listen=127.0.0.1:0", "--device=cpu")
        command = [*unshare("--mount"), "sh", "-c", SHOW_FILES, "sh", *server, *flags]
        options = {"cwd": tmp_path, "env": environment | variables, "text": True}
        with subprocess.Popen(command, stdout=subprocess.PIPE, **options) as process:
            try:
                with opserve.Client(process.stdout.readline().split()[3]) as client:
                    return client.get_info()
            finally:
                process.terminate()

    return ask


@pytest.fixture
def compute_units(contained):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("with one core, no quota makes a difference")
    return lambda *groups, **variables: contained(*groups, **variables).devices[0].compute_units


@pytest.mark.parametrize(
    ("memberships", "files"),
    [
        ("0::/", {"cpu.max": ONE}),
        ("0::/", {"cpu.max": "25000 100000"}),
        ("0::/pod/box", {"cpu.max": NONE, "pod/cpu.max": ONE, "pod/box/cpu.max": MANY}),
        (VERSION_1, {"cpu/cpu.cfs_quota_us": 50000, "cpu/cpu.cfs_period_us": 50000}),
    ],
)
def test_a_quota_of_one_core(compute_units, memberships, files):
    assert compute_units(memberships, files) == 1


@pytest.mark.parametrize(
    ("memberships", "files"),
    [
        ("0::/", {"cpu.max": NONE, "other/cpu.max": ONE}),
        ("0::/", {"cpu.max": MANY}),
        (VERSION_1, {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100000}),
    ],
)
def test_no_quota_that_binds(compute_units, memberships, files):
    assert compute_units("", {}) == compute_units(memberships, files) > 1


def test_the_users_own_count_stands(compute_units):
    assert compute_units("0::/", {"cpu.max": ONE}, POCL_MAX_PTHREAD_COUNT="3") == 3


@pytest.mark.parametrize(
    ("memberships", "files"),
    [
        ("0::/pod/box", {"pod/memory.max": 1 << 30, "pod/box/memory.max": "max"}),
        ("4:memory:/docker/a\n0::/", {"memory/memory.limit_in_bytes": 1 << 30}),
    ],
)
def test_budgets_fit_a_memory_limit_unless_a_flag_sets_them(contained, memberships, files):
    limits = contained(memberships, files).limits
    budgets = [limits[f"max_{name}_bytes"] >> 20 for name in ("queued", "working", "stored")]
    assert budgets == [170, 170, 32]
    limits = contained(memberships, files, "--max_queued_bytes=8GiB").limits
    assert (limits["max_queued_bytes"], limits["max_working_bytes"]) == (8 << 30, 170 << 20)


def test_budgets_fit_the_device(contained):
    info = contained("0::/", {}, POCL_MEMORY_LIMIT="1")
    assert info.limits["max_working_bytes"] == 512 << 20
