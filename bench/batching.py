"""What batching gains: many callers, beside the same server with a batch cap of 1."""

import tempfile
from functools import partial
from pathlib import Path

from bench.jobs import KIB, WAYS, MobileNet, add_connections_flag, callers, checked_convert
from bench.measure import Case, Load, compare, make_parser
from bench.programs import opserved

STREAM = "convert u8 to s8, 4 KiB, 64 in flight on a stream"
OFF = "batching off"


def main(argv: list[str]) -> None:
    parser = make_parser("batching", __doc__)
    add_connections_flag(parser)
    options = parser.parse_args(argv)
    count = 4 if options.quick else 64
    network_cases = {f"MobileNetV1 f32, {count} callers, {way}": WAYS[way] for way in WAYS}
    needs_network = any(options.only in name for name in network_cases)

    with tempfile.TemporaryDirectory() as folder:
        model = MobileNet.export(Path(folder)) if needs_network else None
        flags = [model.server_flag] if model else []
        with (
            opserved(options, *flags) as on,
            opserved(options, *flags, "--max_batch_size=1") as off,
        ):
            streams = (
                partial(
                    side.time, [*checked_convert(side, Path(folder), 4 * KIB), "--in-flight=64"]
                )
                for side in (on, off)
            )
            target = 2 if on.on_gpu else 0.95
            cases = [Case(STREAM, OFF, next(streams), next(streams), Load(0.1, 0.5), target)]
            if model:
                job = [*model.checked(on), *callers(count, options)]
                model.checked(off)
                cases += [
                    Case(
                        name,
                        OFF,
                        partial(on.time, [*job, *way]),
                        partial(off.time, [*job, *way]),
                        Load(warm_up=0.3, duration=0.8 if on.on_gpu else 2),
                        target=3 if on.on_gpu else None,
                        rounds=3,
                    )
                    for name, way in network_cases.items()
                ]
            compare("batching", on.device, cases, options)
