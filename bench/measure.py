"""Times opserve and a peer in turns, and turns what they did into a row of the report."""

import argparse
import statistics
import sys
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, fields
from typing import Literal

from bench.report import Row, format_seconds, print_table, write_json


@dataclass(frozen=True)
class Load:
    """How long one turn lasts, in seconds."""

    warm_up: float
    duration: float
    idle: tuple[float, float] = (0, 0)  # The range of the pause before each request.


@dataclass(frozen=True)
class Sample:
    """What one side did in one turn. Times are in seconds, and a peer reports no server times."""

    requests_per_second: float
    p50: float
    p99: float
    batch_size: float = 1
    queue_seconds: float = 0
    transfer_seconds: float = 0
    compute_seconds: float = 0

    @classmethod
    def from_json(cls, report: Mapping[str, float]) -> "Sample":
        return cls(**{key.name: report[key.name] for key in fields(cls) if key.name in report})

    @classmethod
    def median(cls, samples: Sequence["Sample"]) -> "Sample":
        columns = zip(*(asdict(sample).values() for sample in samples), strict=True)
        return cls(*map(statistics.median, columns))


@dataclass(frozen=True)
class Case:
    name: str
    peer_name: str
    ours: Callable[[Load], Sample]
    peer: Callable[[Load], Sample]
    load: Load
    target: float | None
    compares: Literal["rate", "p50"] = "rate"
    rounds: int = 5

    def seconds(self, sample: Sample) -> float:
        return sample.p50 if self.compares == "p50" else 1 / sample.requests_per_second


def make_parser(suite: str, description: str | None, cases: bool = True) -> argparse.ArgumentParser:
    """With the options that every suite of the server has, and those that choose among `cases`."""
    parser = argparse.ArgumentParser(f"bench/run {suite}", description=description)
    parser.add_argument("--device", default="auto", help="auto, gpu, cpu or an index")
    if cases:
        parser.add_argument("--quick", action="store_true", help="one short round of each case")
        parser.add_argument(
            "--only", default="", metavar="TEXT", help="the cases with this in the name"
        )
    parser.add_argument(
        "--server-flag",
        action="append",
        default=[],
        metavar="FLAG",
        help="for opserved, as in --server-flag=--lanes=3; repeat it for several",
    )
    return parser


def median_turns(
    sides: Mapping[str, Callable[[Load], Sample]], load: Load, rounds: int
) -> dict[str, Sample]:
    samples: dict[str, list[Sample]] = {name: [] for name in sides}
    order = list(sides)
    for _ in range(rounds):
        for name in order:
            samples[name].append(sides[name](load))
        order.reverse()  # None always follows the same other.
    return {name: Sample.median(turns) for name, turns in samples.items()}


def take_turns(case: Case, quick: bool) -> tuple[Sample, Sample]:
    """The median turn of each side."""
    load, rounds = case.load, case.rounds
    if quick:
        load, rounds = Load(load.warm_up / 4, max(load.idle[1] + 0.1, 0.2), load.idle), 1
    if load.idle[1] > 0:
        # Callers that nearly always sleep do not disturb each other, and meet the same machine.
        with ThreadPoolExecutor() as pool:
            peer_turn = pool.submit(case.peer, load)
            return case.ours(load), peer_turn.result()
    samples = median_turns({"ours": case.ours, "peer": case.peer}, load, rounds)
    return samples["ours"], samples["peer"]


def compare(suite: str, device: str, cases: Sequence[Case], options: argparse.Namespace) -> None:
    """Measures the chosen cases, prints them and writes the suite's file."""
    chosen = [case for case in cases if options.only in case.name]
    if not chosen:
        names = "".join(f"\n  {case.name}" for case in cases)
        raise SystemExit(f"no case has '{options.only}' in its name:{names}")

    rows, lines = [], []
    for case in chosen:
        print(f"Measuring {case.name}", file=sys.stderr, flush=True)
        ours, peer = take_turns(case, options.quick)
        details: dict[str, object] = {"peer_name": case.peer_name, "compares": case.compares}
        details |= {f"ours_{key}": value for key, value in asdict(ours).items()}
        details |= {f"peer_{key}": value for key, value in asdict(peer).items() if value}
        row = Row(case.name, case.seconds(ours), case.seconds(peer), case.target, details)
        rows.append(row)
        lines.append([case.name, "", "", "", "", "", f"{row.speed:.2f}x", row.verdict])
        for name, sample in (("opserve", ours), (case.peer_name, peer)):
            rate = "" if case.compares == "p50" else f"{sample.requests_per_second:,.0f}"
            times = map(format_seconds, (case.seconds(sample), sample.p50, sample.p99))
            lines.append([f"  {name}", *times, rate, f"{sample.batch_size:.1f}", "", ""])

    print(f"\n{suite} on {device}\n")
    print_table(["case", "each", "p50", "p99", "per second", "batch", "speed", "target"], lines)
    write_json(suite, device, rows, quick=options.quick, server_flags=options.server_flag)
