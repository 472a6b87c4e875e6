"""Calls opserve's programs: those in $OPSERVE_BIN, or else those of this checkout's build."""

import contextlib
import os
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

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


@contextlib.contextmanager
def local_server(*flags: str) -> Iterator[str]:
    """Runs opserved on a free loopback port, and gives its address."""
    command = [str(program("opserved")), "--listen=127.0.0.1:0", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout is not None
            ready = re.search(r"listening on (\S+)", process.stdout.readline())
            if ready is None:
                raise SystemExit("the server did not start")
            yield ready[1]
        finally:
            process.terminate()
