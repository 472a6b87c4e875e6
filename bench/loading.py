"""How long a model takes to become ready, and how much of the host's memory it then holds.

The peer is ONNX Runtime, making a session on the CPU. Unlike the server, it does not run the model.
"""

import re
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

from bench.measure import make_parser
from bench.report import Row, report
from examples.command_line import listening

MIB = 2**20


class Start(NamedTuple):
    seconds: float
    resident_bytes: int
    device: str = ""


def resident_bytes(process: int | str) -> int:
    found = re.search(r"VmRSS:\s+(\d+) kB", Path(f"/proc/{process}/status").read_text())
    assert found is not None
    return int(found[1]) * 1024


def start_server(*flags: str) -> Start:
    start = time.perf_counter()
    with listening("opserved", "--listen=127.0.0.1:0", "--log_level=warn", *flags) as server:
        return Start(time.perf_counter() - start, resident_bytes(server.pid), server.device)


def start_peer(model: Path) -> Start:
    import onnxruntime  # In the process that is measured.

    before, start = resident_bytes("self"), time.perf_counter()
    _session = onnxruntime.InferenceSession(str(model), providers=["CPUExecutionProvider"])
    return Start(time.perf_counter() - start, resident_bytes("self") - before)


def main(argv: list[str]) -> None:
    parser = make_parser("loading", __doc__, cases=False)
    parser.add_argument("model", type=Path, metavar="MODEL.onnx")
    options = parser.parse_args(argv)
    with tempfile.TemporaryDirectory() as cache:
        flags = [f"--device={options.device}", f"--cache_dir={cache}", *options.server_flag]
        cold = start_server(*flags, f"--models={options.model}")
        warm = start_server(*flags, f"--models={options.model}")
        held = warm.resident_bytes - start_server(*flags).resident_bytes
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        peer = pool.submit(start_peer, options.model).result()

    rows = [
        Row("ready, from an empty cache", cold.seconds, peer.seconds),
        Row("ready, from a warm cache", warm.seconds, peer.seconds),
    ]
    report("loading", warm.device, rows, ours_bytes=held, peer_bytes=peer.resident_bytes)
    print(f"It holds {held / MIB:.0f} MiB, and the peer {peer.resident_bytes / MIB:.0f} MiB")
