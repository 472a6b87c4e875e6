"""MobileNetV1 through the server, beside PyTorch (on a GPU) or ONNX Runtime in-process."""

import tempfile
from functools import partial
from pathlib import Path

from bench.jobs import WAYS, MobileNet, add_connections_flag, callers
from bench.measure import Case, Load, compare, make_parser
from bench.programs import opserved
from bench.runtimes import onnx_runtime, pytorch


def main(argv: list[str]) -> None:
    parser = make_parser("network", __doc__)
    add_connections_flag(parser)
    options = parser.parse_args(argv)
    many = 4 if options.quick else 64

    with tempfile.TemporaryDirectory() as folder:
        model = MobileNet.export(Path(folder))
        with opserved(options, model.server_flag) as server:
            job = model.checked(server)
            # By the number of callers: a peer that has as many pictures at hand, and the target.
            if server.on_gpu:
                peers = {many: (pytorch(model, many), 1.0), 1: (pytorch(model, 1), None)}
            else:
                peers = {count: (onnx_runtime(model, count), 0.5) for count in (many, 1)}
            cases = [
                Case(
                    f"MobileNetV1 f32, {count} caller{'s' * (count > 1)}, {way}",
                    peer.name,
                    partial(server.time, [*job, *callers(count, options), *flags]),
                    peer.time,
                    Load(warm_up=0.3, duration=0.8) if count > 1 else Load(0.1, 0.3),
                    target,
                    rounds=3,
                )
                for count, (peer, target) in peers.items()
                for way, flags in WAYS.items()
            ]
            compare("network", server.device, cases, options)
