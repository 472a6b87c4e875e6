"""What it costs to move a tensor through opserve, with an operator that does next to nothing."""

import tempfile
from functools import partial
from pathlib import Path

from bench.jobs import KIB, MIB, checked_convert
from bench.measure import Case, Load, compare, make_parser
from bench.programs import opserved, time_peer
from examples.command_line import listening


def main(argv: list[str]) -> None:
    options = make_parser("transport", __doc__).parse_args(argv)
    with (
        tempfile.TemporaryDirectory() as folder,
        opserved(options) as server,
        listening("grpc_echo") as (echo, _, _),
    ):
        small, large, huge = (
            checked_convert(server, Path(folder), size) for size in (4 * KIB, 16 * MIB, 64 * MIB)
        )
        time_echo = partial(time_peer, "grpc_echo", echo)
        cases = [
            Case(
                "convert u8 to s8, 16 MiB",
                "gRPC echo",
                partial(server.time, large),
                partial(time_echo, 16 * MIB),
                Load(warm_up=0.15, duration=0.5),
                target=1.5,
            ),
            Case(
                "convert u8 to s8, 4 KiB, back to back",
                "gRPC echo",
                partial(server.time, small),
                partial(time_echo, 4 * KIB),
                Load(warm_up=0.05, duration=0.25),
                target=1 / 1.4,
                compares="p50",
                rounds=7,
            ),
            Case(
                "convert u8 to s8, 4 KiB, after idle gaps of 1 to 2 s",
                "gRPC echo",
                partial(server.time, small),
                partial(time_echo, 4 * KIB),
                Load(warm_up=0.05, duration=20, idle=(1, 2)),
                target=1 / 1.5,
                compares="p50",
            ),
            Case(
                "convert u8 to s8, 64 MiB, shared memory",
                "pinned copies there and back",
                partial(server.time, [*huge, "--shared-memory"]),
                partial(time_peer, "pinned_copies", str(server.device_index), 64 * MIB),
                Load(warm_up=0.1, duration=0.4),
                target=0.7 if server.on_gpu else None,
                rounds=3,
            ),
        ]
        compare("transport", server.device, cases, options)
