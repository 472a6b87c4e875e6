"""Whatever has happened to --cache_dir, the next start works and gives right results."""

import subprocess

import pytest

from tests.reliability.front_ends import pad
from tests.reliability.subject import HANG
from tests.support.servers import wait_until


def serve_once(subject, cache):
    """How many programs had to be built from source."""
    server = subject(f"--cache_dir={cache}")
    server.connect().check()
    built = server.count("programs_built")
    server.close()
    return built


def test_a_kill_while_writing(subject, tmp_path):
    server = subject(f"--cache_dir={tmp_path}", faults=True)
    server.faults.set("publish", HANG)
    call = server.connect().start(pad([1]))
    wait_until(lambda: server.faults.seen("publish"))
    server.kill()
    call.cancel()
    assert serve_once(subject, tmp_path) == 1
    assert serve_once(subject, tmp_path) == 0
    assert [path.name for path in tmp_path.iterdir()] == ["programs"]


@pytest.mark.parametrize("kept", [0, 0.5])
def test_every_file_is_damaged(subject, tmp_path, kept):
    server = subject(f"--cache_dir={tmp_path}")
    server.connect().check()
    server.kill()
    for path in tmp_path.rglob("*"):
        if path.is_file():
            contents = path.read_bytes()
            path.write_bytes(contents[: int(kept * len(contents))] + b"\xff" * 64)
    assert serve_once(subject, tmp_path) == 1


def test_nothing_can_be_written(subject, tmp_path):
    # Permissions would not stop root.
    (tmp_path / "file").touch()
    assert serve_once(subject, tmp_path / "file/cache") == 1


@pytest.mark.parametrize("options", ["size=4k", "ro", "noexec"])
def test_a_disk_that_is_full_or_restricted(subject, tmp_path, options):
    mount = f'mount -t tmpfs -o {options} none "$0" && exec "$@"'
    wrapper = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, tmp_path]
    if subprocess.run([*wrapper, "true"]).returncode != 0:
        pytest.skip("this user cannot mount a file system of its own")
    subject(f"--cache_dir={tmp_path}", wrapper=wrapper).connect().check()


def test_two_servers_fill_one_cache(subject, tmp_path):
    servers = [subject(f"--cache_dir={tmp_path}") for _ in range(2)]
    callers = [server.connect() for server in servers]
    calls = [caller.start(pad([1])) for caller in callers]
    assert all(list(callers[0].finish(call)) == [1, 0] for call in calls)
    assert serve_once(subject, tmp_path) == 0
    assert callers[0].run(pad([1], after=2)).tolist() == [1, 0, 0]
