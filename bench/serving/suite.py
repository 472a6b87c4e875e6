"""One depthwise layer through stock clients, on opserve and on Triton with ONNX Runtime."""

import contextlib
import os
import statistics
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import asdict, astuple, dataclass
from pathlib import Path

import onnxruntime
from tritonclient.grpc import InferenceServerClient

from bench.measure import make_parser
from bench.programs import opserved
from bench.report import Row, format_seconds, print_table, write_json
from bench.serving import triton
from bench.serving.clients import CLIENTS
from bench.serving.layers import LAYERS, Layer
from bench.serving.sides import Side, Turn, children_of

TARGET = 2.0  # For the geometric mean of the throughput ratios.
ROUNDS = 3


@dataclass(frozen=True)
class Case:
    client: str
    layer: Layer
    callers: int

    @property
    def name(self) -> str:
        return f"{self.client}, {self.layer.size}, {self.callers} caller{'s' * (self.callers > 1)}"


def take_turns(sides: Sequence[Side], case: Case, quick: bool) -> list[Turn]:
    """The median turn of each side."""
    print(f"Measuring {case.name}", file=sys.stderr, flush=True)
    turns: dict[Side, list[Turn]] = {side: [] for side in sides}
    for side in sides:
        side.check(case.layer)
    for first in range(1 if quick else ROUNDS):
        for side in (*sides[first:], *sides[:first]):
            turns[side].append(CLIENTS[case.client](side, case.layer, case.callers, quick))
    columns = (zip(*map(astuple, each), strict=True) for each in turns.values())
    return [Turn(*map(statistics.median, each)) for each in columns]


def line_of(name: str, turn: Turn) -> list[str]:
    cpu = (turn.server_cpu_seconds, turn.client_cpu_seconds, turn.other_cpu_seconds)
    rate, batch = f"{turn.requests_per_second:,.1f}", f"{turn.batch_size:.1f}"
    return [f"  {name}", rate, *map(format_seconds, (turn.p50, turn.p99, *cpu)), batch, ""]


def summarise(client: str, rows: Sequence[Row]) -> float:
    """Prints how one client's rows stand against the targets, and gives their mean speed."""
    own = [row for row in rows if row.details["client"] == client]
    mean = statistics.geometric_mean(row.speed for row in own)
    lower = sum(bool(row.details["lower_p99"]) for row in own)
    print(
        f"\n{client}: geometric mean {mean:.2f}x, {TARGET}x {'met' if mean >= TARGET else 'MISSED'}"
    )
    print(
        f"  a lower p99 in {lower} of {len(own)} cases: {'met' if lower == len(own) else 'MISSED'}"
    )
    return mean


def compare(device: str, sides: Sequence[Side], cases: Sequence[Case], quick: bool) -> None:
    rows, lines = [], []
    for case in cases:
        ours, *peers = take_turns(sides, case, quick)
        peer = max(peers, key=lambda turn: turn.requests_per_second)
        peer_name = sides[1 + peers.index(peer)].name
        details: dict[str, object] = {"client": case.client, "peer_name": peer_name}
        details |= {"lower_p99": all(ours.p99 < each.p99 for each in peers)}
        details |= {f"ours_{key}": value for key, value in asdict(ours).items()}
        details |= {f"peer_{key}": value for key, value in asdict(peer).items()}
        row = Row(
            case.name, 1 / ours.requests_per_second, 1 / peer.requests_per_second, None, details
        )
        rows.append(row)
        lines.append([case.name, *[""] * 7, f"{row.speed:.2f}x"])
        lines += [line_of("opserve", ours), line_of(peer_name, peer)]

    runtime = f"ONNX Runtime {onnxruntime.__version__} on the CPU"
    print(f"\nserving on {device}, beside Triton with {runtime}\n")
    header = ["case", "per second", "p50", "p99", "server CPU", "client CPU", "other CPU"]
    print_table([*header, "batch", "speed"], lines)
    means = {client: summarise(client, rows) for client in sorted({case.client for case in cases})}
    write_json("serving", device, rows, quick=quick, runtime=runtime, target=TARGET, means=means)


def main(argv: list[str]) -> None:
    options = make_parser("serving", __doc__).parse_args(argv)
    every = [Case(client, layer, n) for client in CLIENTS for layer in LAYERS for n in (1, 32)]
    cases = [case for case in every if options.only in case.name]
    if not cases:
        names = "".join(f"\n  {case.name}" for case in every)
        raise SystemExit(f"no case has '{options.only}' in its name:{names}")

    with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as servers:
        for layer in LAYERS:
            layer.write_for_opserve(Path(scratch, "models"))
        ours = servers.enter_context(opserved(options, f"--models={scratch}/models"))
        (pid,) = children_of(os.getpid())
        sides = [Side("opserve", ours.address, pid)]
        for number, setting in enumerate(triton.SETTINGS):  # Each case counts the fastest.
            folder = Path(scratch, f"triton{number}")
            address, pid = servers.enter_context(triton.running(LAYERS, folder, setting))
            with InferenceServerClient(address) as client:
                version = client.get_server_metadata().version
            sides.append(Side(f"Triton {version}, {setting.name}", address, pid))
        compare(ours.device, sides, cases, options.quick)
