"""perf_analyzer with binary tensors over HTTP, beside the same calls over gRPC."""

import itertools
import tempfile
from pathlib import Path

from bench.measure import make_parser
from bench.programs import free_address, opserved
from bench.report import Row, print_table, write_json
from bench.serving.clients import perf_analyzer
from bench.serving.layers import LAYERS
from bench.serving.sides import Side, Turn
from bench.serving.suite import HEADER, line_of, median_of

TARGET = 0.8


def main(argv: list[str]) -> None:
    options = make_parser("rest", __doc__).parse_args(argv)
    rows, lines, http = [], [], free_address()
    with tempfile.TemporaryDirectory() as models:
        for layer in LAYERS:
            layer.write_for_opserve(Path(models))
        with opserved(options, f"--models={models}", f"--http={http}") as server:
            side = Side("opserve", server.address, server.pid)
            for layer, callers in itertools.product(LAYERS, (1, 32)):
                name = f"{layer.size}, {callers} caller{'s' * (callers > 1)}"
                if options.only not in name:
                    continue
                side.check(layer)
                turns: dict[str, list[Turn]] = {http: [], "": []}
                for way in [http, ""] * (1 if options.quick else 3):
                    turns[way].append(perf_analyzer(side, layer, callers, options.quick, way))
                ours, peer = map(median_of, turns.values())
                seconds = 1 / ours.requests_per_second, 1 / peer.requests_per_second
                rows.append(Row(name, *seconds, TARGET))
                lines.append([name, *[""] * 7, f"{rows[-1].speed:.2f}x"])
                lines += [line_of("HTTP", ours), line_of("gRPC", peer)]
    print(f"\nrest on {server.device}\n")
    print_table(HEADER, lines)
    write_json("rest", server.device, rows, quick=options.quick)
