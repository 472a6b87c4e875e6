"""Calls opserve's programs: those in $OPSERVE_BIN, or else those of this checkout's build."""

import contextlib
import os
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
BIN = Path(os.environ.get("OPSERVE_BIN", ROOT / "build/release/bin"))


def program(name: str) -> Path:
    if not (BIN / name).exists():
        raise SystemExit(f"{BIN / name} does not exist: run scripts/build, or set OPSERVE_BIN")
    return BIN / name


def opserve(*words: str | Path, server: str) -> str:
    """Runs one command and gives what it prints. If it fails, so does this program."""
    result = subprocess.run(
        [program("opserve"), *words, f"--server={server}"], stdout=subprocess.PIPE, text=True
    )
    if result.returncode != 0:
        raise SystemExit(result.returncode)
    return result.stdout


class Listening(NamedTuple):
    address: str
    device: str  # Empty if the program names none.
    pid: int


@contextlib.contextmanager
def listening(name: str, *flags: str) -> Iterator[Listening]:
    """Runs a server, and waits until it is ready."""
    with subprocess.Popen([program(name), *flags], stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout is not None
            ready = re.search(r"listening on (\S+)(?: \((.*)\))?", process.stdout.readline())
            if ready is None:
                raise SystemExit(f"{name} did not start")
            yield Listening(ready[1], ready[2] or "", process.pid)
        finally:
            process.terminate()


@contextlib.contextmanager
def local_server(*flags: str) -> Iterator[str]:
    """Runs opserved on a free loopback port, and gives its address."""
    with listening("opserved", "--listen=127.0.0.1:0", *flags) as server:
        yield server.address
