"""Starts the servers and the C++ callers that the suites measure."""

import argparse
import contextlib
import json
import re
import socket
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.measure import Load, Sample
from examples.command_line import listening, program


def run(name: str, *words: object) -> str:
    """What a program prints. If it fails, so does the suite."""
    command = [str(program(name)), *map(str, words)]
    result = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if result.returncode != 0:
        raise SystemExit(f"failed: {' '.join(command)}")
    return result.stdout


def free_address() -> str:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return f"127.0.0.1:{probe.getsockname()[1]}"


def time_peer(name: str, where: str, size: int, load: Load) -> Sample:
    """Runs one of the programs in bench/peers."""
    output = run(name, where, size, load.warm_up, load.duration, *load.idle)
    return Sample.from_json(json.loads(output))


@dataclass(frozen=True)
class Server:
    address: str
    device: str
    device_index: int
    on_gpu: bool
    pid: int

    def result(self, *words: object) -> NDArray[Any]:
        """The output of one call of the command line."""
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "y.npy"
            run("opserve", *words, "-o", path, f"--server={self.address}")
            return np.asarray(np.load(path))

    def time(self, words: Sequence[object], load: Load) -> Sample:
        """Runs `opserve bench`, which fails if any request does."""
        flags = [f"--warm-up={load.warm_up}", f"--duration={load.duration}"]
        flags += [f"--idle={load.idle[0]}", f"--max-idle={load.idle[1]}"]
        output = run("opserve", "bench", *words, *flags, "--json", f"--server={self.address}")
        return Sample.from_json(json.loads(output))


@contextlib.contextmanager
def opserved(options: argparse.Namespace, *flags: str) -> Iterator[Server]:
    """A server with the user's device and flags, and then these."""
    common = ["--listen=127.0.0.1:0", "--shared_memory", "--log_level=warn"]
    chosen = [f"--device={options.device}", *options.server_flag]
    # The last word on each flag stands.
    merged = {flag.partition("=")[0]: flag for flag in [*common, *chosen, *flags]}
    with listening("opserved", *merged.values()) as process:
        info = run("opserve", "info", f"--server={process.address}")
        device = re.search(r"^device (\d+): (.+) \((\w+)\)$", info, re.MULTILINE)
        assert device is not None
        yield Server(process.address, device[2], int(device[1]), device[3] == "gpu", process.pid)
