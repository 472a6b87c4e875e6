"""The real command line and the real server, for every Python test.

The programs are in $OPSERVE_BIN, by default build/release/bin. $OPSERVED names another server.
"""

import contextlib
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

from tests.support.servers import Server

ROOT = Path(__file__).resolve().parent.parent
BIN = Path(os.environ.get("OPSERVE_BIN", ROOT / "build/release/bin")).resolve()
ENVIRONMENT = {
    **os.environ,
    "OPSERVE_BIN": str(BIN),
    "XDG_CACHE_HOME": os.environ.get("OPSERVE_TEST_CACHE", str(ROOT / "build/test-cache")),
}


class CommandLine:
    """Runs opserve in one folder. An array among the words stands for a file that holds it."""

    def __init__(self, folder, server=None):
        self.folder = folder
        self.server = server

    def at(self, server):
        return CommandLine(self.folder, server)

    def save(self, array, name=None):
        name = name or f"array{len(list(self.folder.iterdir()))}.npy"
        np.save(self.folder / name, array)
        return name

    def run(self, *words, **options):
        words = [self.save(word) if isinstance(word, np.ndarray) else word for word in words]
        if self.server:
            words.append(f"--server={self.server}")
        return subprocess.run(
            [BIN / "opserve", *words], cwd=self.folder, capture_output=True, timeout=120, **options
        )

    def __call__(self, *words):
        """What a successful command prints."""
        result = self.run(*words, text=True)
        assert (result.returncode, result.stderr) == (0, "")
        return result.stdout

    def result(self, *words):
        """The array that a successful command writes."""
        self(*words, "-o", "result.npy")
        return np.load(self.folder / "result.npy")

    def error(self, *words):
        """The one line of a command that fails and leaves the folder as it was."""
        words = [self.save(word) if isinstance(word, np.ndarray) else word for word in words]
        before = self._files()
        result = self.run(*words, text=True)
        assert result.returncode in (1, 2)
        assert re.fullmatch(r"opserve: .+\n", result.stderr)
        assert self._files() == before
        return result.stderr

    def _files(self):
        return {path: path.read_bytes() for path in self.folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="session")
def environment():
    """The variables with which to start programs."""
    return ENVIRONMENT


@pytest.fixture(scope="module")
def start_server():
    """start_server(*flags) gives the address of a server that lasts to the end of the module."""
    with contextlib.ExitStack() as servers:
        yield lambda *flags: servers.enter_context(Server(ENVIRONMENT, *flags)).address


@pytest.fixture(scope="session")
def server():
    with Server(ENVIRONMENT, "--shared_memory") as started:
        yield started.address


@pytest.fixture
def offline(tmp_path):
    """The command line, for commands that need no server."""
    return CommandLine(tmp_path)


@pytest.fixture
def opserve(offline, server):
    return offline.at(server)
