"""One depthwise layer through stock clients, on opserve and on Triton with ONNX Runtime."""

import os
import statistics
import sys
import tempfile
from collections.abc import Mapping, Sequence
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
HEADER = [
    "case",
    "per second",
    "p50",
    "p99",
    "server CPU",
    "client CPU",
    "other CPU",
    "batch",
    "speed",
]


@dataclass(frozen=True)
class Case:
    client: str
    layer: Layer
    callers: int

    @property
    def name(self) -> str:
        return f"{self.client}, {self.layer.size}, {self.callers} caller{'s' * (self.callers > 1)}"


Turns = dict[str, list[Turn]]  # Of one case, by the name of the side.


def take_turns(ours: Side, peer: Side, case: Case, quick: bool, turns: Turns) -> None:
    """Adds all the peer's turns, and one of ours among them: it gets one beside each setting."""
    for side in (ours, peer):
        side.check(case.layer)
    for side in (ours, peer) if quick else (peer, ours, peer, peer):
        turn = CLIENTS[case.client](side, case.layer, case.callers, quick)
        turns.setdefault(side.name, []).append(turn)
        rate = f"{turn.requests_per_second:,.1f}/s"
        print(f"{case.name}: {rate} on {side.name}", file=sys.stderr, flush=True)


def median_of(turns: Sequence[Turn]) -> Turn:
    return Turn(*map(statistics.median, zip(*map(astuple, turns), strict=True)))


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


def compare(device: str, measured: Mapping[Case, Turns], quick: bool) -> None:
    rows, lines = [], []
    for case, turns in measured.items():
        peers = {name: median_of(each) for name, each in turns.items()}
        ours = peers.pop("opserve")
        peer_name, peer = max(peers.items(), key=lambda each: each[1].requests_per_second)
        details: dict[str, object] = {"client": case.client, "peer_name": peer_name}
        details |= {"lower_p99": all(ours.p99 < each.p99 for each in peers.values())}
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
    print_table(HEADER, lines)
    clients = sorted({case.client for case in measured})
    means = {client: summarise(client, rows) for client in clients}
    write_json("serving", device, rows, quick=quick, runtime=runtime, target=TARGET, means=means)


def main(argv: list[str]) -> None:
    options = make_parser("serving", __doc__).parse_args(argv)
    every = [Case(client, layer, n) for client in CLIENTS for layer in LAYERS for n in (1, 32)]
    cases = [case for case in every if options.only in case.name]
    if not cases:
        names = "".join(f"\n  {case.name}" for case in every)
        raise SystemExit(f"no case has '{options.only}' in its name:{names}")

    measured: dict[Case, Turns] = {case: {} for case in cases}
    with tempfile.TemporaryDirectory() as scratch:
        for layer in LAYERS:
            layer.write_for_opserve(Path(scratch, "models"))
        with opserved(options, f"--models={scratch}/models") as server:
            (pid,) = children_of(os.getpid())
            ours = Side("opserve", server.address, pid)
            # One Triton at a time, since each comes to hold up to 6 GB.
            for setting in triton.SETTINGS:
                folder = Path(tempfile.mkdtemp(dir=scratch))
                with triton.running(LAYERS, folder, setting) as (address, pid):
                    with InferenceServerClient(address) as client:
                        version = client.get_server_metadata().version
                    peer = Side(f"Triton {version}, {setting.name}", address, pid)
                    for case, turns in measured.items():
                        take_turns(ours, peer, case, options.quick, turns)
    compare(server.device, measured, options.quick)
