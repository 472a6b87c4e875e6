"""Imported models through the server, beside ONNX Runtime on a CPU or PyTorch on a GPU.

A quantized one stands beside ONNX Runtime or LiteRT on a CPU, and beside our own f32 on a GPU.
"""

import argparse
import contextlib
import itertools
import re
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from bench.measure import Load, Sample, make_parser, median_turns
from bench.models import peers
from bench.models.catalog import MODELS, Model, named
from bench.models.ours import Served
from bench.models.quantized import QUANTIZED, Quantized, Tflite
from bench.programs import Server, opserved, time_peer
from bench.report import Row, format_seconds, print_table, write_json
from examples.command_line import listening

# The least speed over the peer, by device, precision, and whether there are many callers.
TARGETS = {
    ("cpu", "f32", True): {"mobile": 1.2, "resnet": 1.0, "transformer": 1.0},
    ("cpu", "f32", False): {"mobile": 1.0, "resnet": 0.8, "transformer": 0.8},
    ("gpu", "f32", True): {"mobile": 1.4, "resnet": 1.0, "transformer": 0.85},
    ("gpu", "f16", True): {"mobile": 1.0, "resnet": 0.7, "transformer": 0.55},
    ("cpu", "int8", True): {"mobile": 1.0, "resnet": 0.8, "transformer": 0.8},
    ("gpu", "int8", True): {"mobile": 2.0, "resnet": 2.0, "transformer": 2.0},
}
# One caller on a GPU may wait so many times the peer's time, and for one bare gRPC call.
GPU_PATIENCE = 1.5
OTHER_SIDES = ("socket", "portable", "openvino")

Sides = dict[str, Callable[[Load], Sample]]


@dataclass(frozen=True)
class Bench:
    options: argparse.Namespace
    folder: Path
    servers: Mapping[str, Server]  # By precision, and then "f16 portable" for vendor paths off.
    workers: Mapping[tuple[str, str], peers.TorchWorker]
    echo_seconds: float

    def gpu_peer(self, model: Model, precision: str, callers: int) -> peers.Peer:
        if not isinstance(model, Quantized):
            return self.workers[model.name, precision].peer(min(callers, model.gpu_batch))
        twin = Served(self.servers["f32"], named(model.twin), "f32", self.folder)
        return peers.Peer("opserve in f32", partial(twin.time, callers, ["--shared-memory"]))

    def row(self, model: Model, precision: str, callers: int) -> Row:
        flavour = "f32" if precision == "int8" else precision
        expected = np.load(self.folder / f"{model.name}.npy")
        ours = Served(self.servers[flavour], model, precision, self.folder)
        error = ours.check(expected)
        sides: Sides = {
            "ours": partial(ours.time, callers, ["--shared-memory"]),
            "socket": partial(ours.time, callers, []),
        }
        batch = 1
        if ours.server.on_gpu:
            batch = min(callers, model.gpu_batch)
            peer = self.gpu_peer(model, precision, callers)
            portable = Served(self.servers[f"{flavour} portable"], model, precision, self.folder)
            portable.check(expected)
            sides["portable"] = partial(portable.time, callers, ["--shared-memory"])
        elif isinstance(model, Tflite):
            peer = peers.lite_rt(model, callers)
        else:
            peer = peers.onnx_runtime(model, callers)
            if self.options.openvino and precision == "f32":
                sides["openvino"] = peers.openvino(model, callers, expected).time
        sides["peer"] = peer.time

        duration = 0.03 if self.options.quick else 0.1 if callers == 1 else 0.3
        load = Load(duration / 2, duration if ours.server.on_gpu else 3 * duration)
        if callers > 1 and not self.options.quick:  # A turn must outlast a few answers.
            wait = sides["ours"](load).p50
            load = Load(load.warm_up, max(load.duration, 3 * wait))
        compared = {side: sides.pop(side) for side in ("ours", "peer")}
        samples = median_turns(compared, load, 1 if self.options.quick else self.options.rounds)
        samples |= median_turns(sides, load, 1)
        seconds = {
            side: sample.p50 if callers == 1 else 1 / sample.requests_per_second
            for side, sample in samples.items()
        }
        kind = "gpu" if ours.server.on_gpu else "cpu"
        target = TARGETS.get((kind, precision, callers > 1), {}).get(model.family)
        if target is None and precision != "int8":
            target = seconds["peer"] / (GPU_PATIENCE * seconds["peer"] + self.echo_seconds)
        details = {"model": model.name, "precision": precision, "callers": callers}
        details |= {
            "limit": ours.limit(1 if isinstance(model, Tflite) else batch),
            "peer_name": peer.name,
            "error": error,
        }
        details |= {side: seconds.get(side) for side in OTHER_SIDES}
        details |= {"batch_size": samples["ours"].batch_size, "p99": samples["ours"].p99}
        name = f"{model.name} {precision}, {callers} caller{'s' * (callers > 1)}"
        return Row(name, seconds["ours"], seconds["peer"], target, details)


@contextlib.contextmanager
def prepared(options: argparse.Namespace, models: list[Model], folder: Path) -> Iterator[Bench]:
    def write_files(model: Model) -> None:
        model.write_served(folder / "models" / f"{model.name}.onnx")
        np.save(folder / f"{model.name}.npy", peers.expected_output(model))

    (folder / "models").mkdir()
    with contextlib.ExitStack() as stack, ThreadPoolExecutor(peers.CORES) as pool:
        with opserved(options) as bare:
            precisions = ["f32", "f16"] if bare.on_gpu else ["f32"]
        plain = [model for model in models if not isinstance(model, Quantized)]
        quantized = [model for model in models if isinstance(model, Quantized)]
        twins = {named(model.twin) for model in quantized if model.twin and bare.on_gpu}
        list(pool.map(write_files, {*plain, *twins}))
        list(pool.map(write_files, quantized))
        flags = {precision: [f"--precision={precision}"] for precision in precisions}
        workers = {}
        if bare.on_gpu:
            for precision in precisions:
                flags[f"{precision} portable"] = [*flags[precision], "--vendor_paths=false"]
                for model in plain:
                    worker = peers.torch_worker(model, precision, folder / f"{model.name}.npy")
                    workers[model.name, precision] = stack.enter_context(worker)

        def start(more: list[str]) -> Server:
            return stack.enter_context(opserved(options, f"--models={folder / 'models'}", *more))

        servers = dict(zip(flags, pool.map(start, flags.values()), strict=True))
        for each in workers.values():
            each.wait_until_compiled()
        with listening("grpc_echo") as echo:
            echo_seconds = time_peer("grpc_echo", echo.address, 4096, Load(0.1, 0.3)).p50
        yield Bench(options, folder, servers, workers, echo_seconds)


def precisions_of(model: Model, server: Server) -> list[str]:
    if isinstance(model, Quantized):
        return ["int8"] if model.twin or not server.on_gpu else []
    return ["f32", "f16"] if server.on_gpu else ["f32"]


def cells_of(row: Row) -> list[str]:
    def share(key: str, form: str, value: Callable[[float], float]) -> str:
        seconds = row.details[key]
        return form.format(value(seconds)) if isinstance(seconds, float) else ""

    others = (share(side, "{:.2f}x", lambda seconds: row.peer / seconds) for side in OTHER_SIDES)
    limit = share("limit", "{:.0%}", lambda seconds: seconds / row.ours)
    times = map(format_seconds, (row.ours, row.peer))
    return [row.case, *times, limit, f"{row.speed:.2f}x", *others, row.verdict]


def main(argv: list[str]) -> None:
    parser = make_parser("models", __doc__)
    parser.add_argument("--no-openvino", dest="openvino", action="store_false", help="leave it out")
    parser.add_argument("--rounds", type=int, default=3, help="turns for ours and the peer (3)")
    options = parser.parse_args(argv)
    known = [*MODELS, *(m for m in QUANTIZED if not isinstance(m, Tflite) or m.file().exists())]
    if len(known) < len(MODELS) + len(QUANTIZED):
        print("$OPSERVE_TFLITE lacks some TFLite files, which are left out", file=sys.stderr)
    models = [model for model in known if re.search(options.only, model.name)]
    if not models:
        raise SystemExit(f"no model matches; there are {', '.join(m.name for m in known)}")

    rows = []
    with tempfile.TemporaryDirectory() as folder, prepared(options, models, Path(folder)) as bench:
        server = bench.servers["f32"]
        many = 4 if options.quick else 256 if server.on_gpu else 16 if peers.CORES < 8 else 64
        for model in models:
            for precision, callers in itertools.product(precisions_of(model, server), (many, 1)):
                try:
                    rows.append(bench.row(model, precision, callers))
                except peers.WrongPeerError as error:
                    print(f"Left out: {error}", file=sys.stderr, flush=True)
                    continue
                print(*cells_of(rows[-1]), sep="  ", file=sys.stderr, flush=True)
    print(f"\nmodels on {server.device}. Times are for one sample, and speeds are over the peer.\n")
    header = ["case", "ours", "peer", "of limit", "speed", *OTHER_SIDES, "target"]
    print_table(header, [cells_of(row) for row in rows])
    about = {"cores": peers.CORES, "echo": bench.echo_seconds, "quick": options.quick}
    write_json("models", server.device, rows, **about, server_flags=options.server_flag)
