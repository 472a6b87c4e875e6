"""What batching gains: many callers, beside the same server with a batch cap of 1."""

import tempfile
from functools import partial
from pathlib import Path

from bench.jobs import KIB, WAYS, MobileNet, add_connections_flag, callers, checked_convert
from bench.measure import Case, Load, compare, make_parser
from bench.programs import opserved

# Two ways to have 64 requests in flight.
STREAMS = {
    "convert 4 KiB, 64 in flight on one stream": ["--in-flight=64"],
    "convert 4 KiB, 64 in flight on 4 streams": [
        "--in-flight=16",
        "--callers=4",
        "--connections=4",
    ],
}


def main(argv: list[str]) -> None:
    parser = make_parser("batching", __doc__)
    add_connections_flag(parser)
    options = parser.parse_args(argv)
    count = 4 if options.quick else 64
    crowds = {
        f"MobileNetV1 f32, {count} callers, {way}": [*callers(count, options), *flags]
        for way, flags in WAYS.items()
    }

    with tempfile.TemporaryDirectory() as folder:
        needs_model = any(options.only in name for name in crowds)
        model = MobileNet.export(Path(folder)) if needs_model else None
        flags = [model.server_flag] if model else []
        with (
            opserved(options, *flags) as on,
            opserved(options, *flags, "--max_batch_size=1") as off,
        ):

            def case(name: str, job: list[object], load: Load, target: float | None) -> Case:
                ours, peer = partial(on.time, job), partial(off.time, job)
                return Case(name, "batching off", ours, peer, load, target, rounds=3)

            convert, _ = (checked_convert(side, Path(folder), 4 * KIB) for side in (on, off))
            load = Load(warm_up=0.1, duration=0.6)
            cases = [
                case(name, [*convert, *how], load, 2 if on.on_gpu else 0.95)
                for name, how in STREAMS.items()
            ]
            if model:
                classify, _ = (model.checked(side) for side in (on, off))
                load = Load(warm_up=0.3, duration=0.8 if on.on_gpu else 2)
                cases += [
                    case(name, [*classify, *how], load, 3 if on.on_gpu else None)
                    for name, how in crowds.items()
                ]
            compare("batching", on.device, cases, options)
