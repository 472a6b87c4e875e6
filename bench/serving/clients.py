"""The stock clients. Each caller calls again as soon as it is answered."""

import csv
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from tritonclient.grpc import InferenceServerClient

from bench.install import install
from bench.serving.layers import Layer
from bench.serving.sides import Side, Turn, input_of
from bench.serving.triton import install_triton

PERF_ANALYZER_PACKAGE = "tritonclient==2.50.0"  # Later wheels leave the program out.


def python_client(side: Side, layer: Layer, callers: int, quick: bool) -> Turn:
    """A thread for each caller. It counts every request, and the time until the last answer."""
    seconds = 0.2 if quick else 1.5
    x = input_of(layer)
    with InferenceServerClient(side.address) as client, ThreadPoolExecutor(callers) as threads:

        def call_until(end: float) -> list[float]:
            stamps = [time.perf_counter()]
            while len(stamps) == 1 or stamps[-1] < end:
                client.infer(layer.name, [x]).as_numpy("y")
                stamps.append(time.perf_counter())
            return list(np.diff(stamps))

        def load_for(duration: float) -> list[float]:
            ends = [time.perf_counter() + duration] * callers
            return [each for caller in threads.map(call_until, ends) for each in caller]

        load_for(seconds / 4)
        before, start = side.counters(layer), time.perf_counter()
        latencies = load_for(seconds)
        rate = len(latencies) / (time.perf_counter() - start)
    p50, p99 = np.percentile(latencies, (50, 99), method="inverted_cdf").tolist()
    return side.counters(layer).turn_since(before, rate, p50, p99)


def borrow_libraries(package: Path) -> None:
    """Triton's wheel has the two that perf_analyzer needs, under other names."""
    libraries = install_triton() / "nvidia_pytriton.libs"
    for name, pattern in (("libb64.so.0d", "libb64-*"), ("libcudart.so.12", "libcudart-*")):
        (package / "bin" / name).symlink_to(next(libraries.glob(pattern)))


def perf_analyzer(side: Side, layer: Layer, callers: int, quick: bool, http: str = "") -> Turn:
    """The mean of its three windows, each of a second or more, and of a request for each caller.

    It calls over gRPC, unless `http` gives an address.
    """
    folder = install(PERF_ANALYZER_PACKAGE, borrow_libraries) / "bin"
    with tempfile.TemporaryDirectory() as scratch:
        table = Path(scratch, "table.csv")
        command: list[str | Path] = [folder / "perf_analyzer", "-m", layer.name]
        command += ["-i", "http" if http else "grpc", "-u", http or side.address]
        command += ["-f", table, f"--concurrency-range={callers}", "--stability-percentage=999"]
        command += ["--measurement-mode=count_windows", f"--measurement-request-count={callers}"]
        variables = os.environ | {"LD_LIBRARY_PATH": str(folder)}
        before = side.counters(layer)
        run = subprocess.run(command, env=variables, capture_output=True, text=True, check=False)
        if run.returncode != 0 or not table.exists():
            raise SystemExit(f"perf_analyzer failed on {side.name}:\n{run.stdout}{run.stderr}")
        (row,) = csv.DictReader(table.read_text().splitlines())
    p50, p99 = (float(row[f"p{percent} latency"]) / 1e6 for percent in (50, 99))
    return side.counters(layer).turn_since(before, float(row["Inferences/Second"]), p50, p99)


CLIENTS: dict[str, Callable[[Side, Layer, int, bool], Turn]] = {
    "perf_analyzer": perf_analyzer,
    "tritonclient": python_client,
}
