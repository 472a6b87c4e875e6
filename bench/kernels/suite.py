"""Times the kernels that the server would choose, beside the device's limit and a peer."""

import argparse
import json
import os
import re
import statistics
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bench.kernels import cases as tables
from bench.kernels import ours
from bench.kernels.cases import Case
from bench.report import ROOT, format_seconds, print_table

Row = dict[str, Any]
# A case that moves fewer bytes shows the cost of a launch as much as that of its kernel.
LARGE_BYTES = 64 << 20


def parse_arguments(argv: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser("bench/run kernels", description=__doc__)
    parser.add_argument("--device", default="auto", help="auto, gpu, cpu or an index")
    parser.add_argument(
        "--cases",
        choices=("listed", "sweep", "cliffs", "tenfold", "pointwise"),
        default="listed",
        help="the listed cases, 133 random shapes, awkward ones, 40 at two sizes, or 1x1 layers",
    )
    parser.add_argument("--seed", type=int, default=1, help="of the random shapes")
    parser.add_argument("--only", default="", metavar="REGEX", help='on "CASE DTYPE"')
    parser.add_argument("--no-peer", action="store_true", help="compare with the limit alone")
    parser.add_argument("--quick", action="store_true", help="a few small cases, as a check")
    arguments = parser.parse_args(argv)
    if arguments.cases == "tenfold" and (arguments.only or arguments.quick):
        parser.error("--cases=tenfold compares pairs, and takes neither --only nor --quick")
    return arguments


def choose_cases(arguments: argparse.Namespace, gpu: bool) -> list[Case]:
    batch = 2 if arguments.quick else 128 if gpu else 8
    chosen = {
        "listed": tables.listed(batch),
        "sweep": tables.sweep(arguments.seed, batch << 19),
        "cliffs": tables.cliffs(batch),
        "tenfold": tables.tenfold(arguments.seed, 1 << (24 if gpu else 21)),
        "pointwise": tables.mobilenet_pointwise(batch),
    }[arguments.cases]
    matching = [case for case in chosen if re.search(arguments.only, f"{case.name} {case.dtype}")]
    if not matching:
        raise SystemExit(f"no case matches {arguments.only!r}")
    return (
        list({case.op: case for case in matching[::-1]}.values()) if arguments.quick else matching
    )


def measure_peer(
    cases: Sequence[Case], device: dict[str, Any], seconds: float
) -> tuple[str, list[float | None]]:
    if device["kind"] == "gpu":
        from bench.kernels import torch_peer

        return torch_peer.measure(cases)
    from bench.kernels import onnx_peer

    return onnx_peer.measure(cases, device["compute_units"], seconds)


def print_rows(rows: Sequence[Row]) -> None:
    lines = [
        [
            f"{row['case']} {row['dtype']}",
            row["kernel"],
            format_seconds(row["ours"]),
            f"{row['limit'] / row['ours']:.0%}",
            f"{row['peer'] / row['ours']:.2f}x" if row["peer"] else "",
        ]
        for row in rows
    ]
    print_table(["case", "kernel", "ours", "of limit", "over peer"], lines)


def print_summary(rows: Sequence[Row]) -> None:
    groups: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        groups[row["op"]].append(row)
        groups[f"{row['op']} {row['dtype']}"].append(row)
        if row["dtype"] == "f32" and row["bytes"] >= LARGE_BYTES:
            groups[f"{row['op']} f32, large"].append(row)
    lines = []
    for name, members in sorted(groups.items()):
        shares = [row["limit"] / row["ours"] for row in members]
        speeds = [row["peer"] / row["ours"] for row in members if row["peer"]]
        line = [name, str(len(members)), f"{statistics.geometric_mean(shares):.0%}"]
        line.append(f"{min(shares):.0%}")
        line += [f"{f(speeds):.2f}x" if speeds else "" for f in (statistics.geometric_mean, min)]
        lines.append(line)
    print_table(["geometric mean", "cases", "of limit", "worst", "over peer", "worst"], lines)


def print_growth(rows: Sequence[Row]) -> None:
    """Rows come in pairs. Their sizes are only about tenfold, so the limits stand in for them."""
    growths = [
        (10 * (large["ours"] / large["limit"]) / (small["ours"] / small["limit"]), large["case"])
        for small, large in zip(rows[::2], rows[1::2], strict=True)
    ]
    usual = statistics.geometric_mean(growth for growth, _ in growths)
    worst, case = max(growths)
    print(f"\nTen times the elements take {usual:.1f} times as long; at worst {worst:.1f} ({case})")


def main(argv: list[str]) -> None:
    arguments = parse_arguments(argv)
    program = Path(os.environ.get("OPSERVE_BIN", ROOT / "build/release/bin")) / "kernels_bench"
    kind = ours.device_kind(program, arguments.device)
    cases = choose_cases(arguments, kind != "cpu")
    seconds = 0.2 if kind == "cpu" and not arguments.quick else 0.03
    device, results = ours.measure(program, arguments.device, cases, seconds)
    for case, result in zip(cases, results, strict=True):
        if "error" in result:
            raise SystemExit(f"{case.name} {case.dtype}: {result['error']}")
    times: list[float | None] = [None] * len(cases)
    if not arguments.no_peer:
        device["peer"], times = measure_peer(cases, device, seconds)

    rows: list[Row] = [
        {"case": case.name, "op": case.op, "dtype": case.dtype, "ours": result["seconds"]}
        | {"peer": peer, "limit": result["limit"]}
        | {"bytes": result["bytes"], "kernel": result["kernel"]}
        for case, result, peer in zip(cases, results, times, strict=True)
    ]
    print(
        f"\nkernels on {device['device']}: copies {device['copy_rate'] / 1e9:.1f} GB/s, "
        f"{device['fma_rate'] / 1e9:.0f} G multiply-adds/s, "
        f"{format_seconds(device['launch_seconds'])} for an empty launch; "
        f"peer: {device.get('peer', 'none')}\n"
    )
    if arguments.cases == "sweep":  # The worst come last, next to the summary.
        rows.sort(key=lambda row: row["ours"] / row["limit"])
    print_rows(rows)
    print()
    print_summary(rows)
    if arguments.cases == "tenfold":
        print_growth(rows)
    name = "kernels" if arguments.cases == "listed" else f"kernels-{arguments.cases}"
    path = Path(os.environ.get("OPSERVE_BENCH_OUTPUT", ROOT / "build/bench")) / f"{name}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(device | {"rows": rows}, indent=2) + "\n")
    print(f"\nWrote {path}")
