"""JPEGs of mixed sizes to labels, over REST.

On a CPU the peer is Pillow with ONNX Runtime, in one process for each core. On a GPU it is Pillow
decoding alone on every core, which no server on that host can pass.
"""

import argparse
import http.client
import io
import json
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from PIL import Image

from bench.measure import Case, Load, Sample, compare, make_parser
from bench.models.catalog import named
from bench.programs import free_address, opserved

CORES = len(os.sched_getaffinity(0))
SIZES = [(320, 240), (500, 375), (375, 500), (640, 480), (1024, 768), (1280, 720), (1920, 1080)]
MEAN, DEVIATION = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
SHORTER_SIDE, SIDE = 256, 224
RECIPE = {
    "input_size": [3, SIDE, SIDE],
    "crop_pct": SIDE / SHORTER_SIDE,
    "interpolation": "bicubic",
    "mean": MEAN,
    "std": DEVIATION,
}

# Called once in each thread, for that thread's way to turn a JPEG into a class.
Worker = Callable[[], Callable[[bytes], int]]


def photo(width: int, height: int) -> bytes:
    """Noise at every scale, which takes about as many bytes as a photograph."""
    random = np.random.default_rng(width)
    pixels = np.full((height, width, 3), 128.0)
    for scale in (2, 8, 32, 128):
        coarse = random.integers(0, 256, (height // scale + 2, width // scale + 2, 3), np.uint8)
        layer = Image.fromarray(coarse).resize((width, height), Image.Resampling.BICUBIC)
        pixels += (np.asarray(layer) - 128.0) * scale**0.5 / 16
    file = io.BytesIO()
    Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(file, "JPEG", quality=85)
    return file.getvalue()


def prepared(jpeg: bytes) -> NDArray[np.float32]:
    image: Image.Image = Image.open(io.BytesIO(jpeg))
    width, height = (SHORTER_SIDE * length // min(image.size) for length in image.size)
    left, top = round((width - SIDE) / 2), round((height - SIDE) / 2)
    image = image.resize((width, height), Image.Resampling.BICUBIC)
    x = np.asarray(image.crop((left, top, left + SIDE, top + SIDE)), np.float32)
    x = (x / 255 - np.array(MEAN, np.float32)) / np.array(DEVIATION, np.float32)
    return np.ascontiguousarray(x.transpose(2, 0, 1))[np.newaxis]


@cache
def session_of(model: Path) -> Any:
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(str(model), settings, ["CPUExecutionProvider"])


def in_process(model: Path) -> Callable[[bytes], int]:
    session = session_of(model)
    name = session.get_inputs()[0].name
    return lambda jpeg: int(session.run(None, {name: prepared(jpeg)})[0].argmax())


def decoding() -> Callable[[bytes], int]:
    return lambda jpeg: int(Image.open(io.BytesIO(jpeg)).load() is None)


def over_rest(address: str, model: str) -> Callable[[bytes], int]:
    connection = http.client.HTTPConnection(address)

    def classify(jpeg: bytes) -> int:
        connection.request("POST", f"/v2/models/{model}/classify", jpeg)
        answer = json.load(connection.getresponse())
        if "error" in answer:
            raise SystemExit(answer["error"])
        return int(answer["classes"][0]["index"])

    return classify


def latencies(worker: Worker, threads: int, photos: list[bytes], load: Load) -> list[float]:
    """Of the calls that ended within the turn."""

    def go_round(place: int) -> list[float]:
        classify, found = worker(), []
        start = time.perf_counter() + load.warm_up
        while (before := time.perf_counter()) < start + load.duration:
            classify(photos[(place := place + 1) % len(photos)])
            if 0 <= (after := time.perf_counter()) - start < load.duration:
                found.append(after - before)
        return found

    with ThreadPoolExecutor(threads) as pool:
        return [each for found in pool.map(go_round, range(threads)) for each in found]


@contextmanager
def timer(photos: list[bytes]) -> Iterator[Callable[[Worker, int, int, Load], Sample]]:
    with ProcessPoolExecutor(CORES, get_context("spawn")) as pool:

        def measure(worker: Worker, processes: int, threads: int, load: Load) -> Sample:
            turns = [
                pool.submit(latencies, worker, threads, photos, load) for _ in range(processes)
            ]
            found = np.concatenate([turn.result() for turn in turns])
            return Sample(found.size / load.duration, *np.percentile(found, [50, 99]))

        measure(decoding, CORES, 1, Load(0, 1))  # Starts the processes.
        yield measure


def run(options: argparse.Namespace, models: list[Path], folder: Path) -> None:
    for model in models:
        (folder / model.stem).mkdir()
        (folder / model.stem / "model.onnx").write_bytes(model.read_bytes())
        (folder / model.stem / "config.json").write_text(json.dumps({"pretrained_cfg": RECIPE}))
    photos, address, cases = [photo(*size) for size in SIZES], free_address(), []
    print(f"The JPEGs have {', '.join(f'{len(each) // 1000} kB' for each in photos)}")
    flags = (f"--models={folder}", f"--http={address}")
    with opserved(options, *flags) as server, timer(photos) as measure:
        for model in models:
            ours, reference = partial(over_rest, address, model.stem), partial(in_process, model)
            if list(map(ours(), photos)) != list(map(reference(), photos)):
                raise SystemExit(f"{model.stem}: the classes differ from ONNX Runtime's")
            name = "Pillow, decoding alone" if server.on_gpu else "Pillow and ONNX Runtime"
            our_turn = partial(measure, ours, max(CORES // 4, 1), 32 if server.on_gpu else 16)
            peer_turn = partial(measure, decoding if server.on_gpu else reference, CORES, 1)
            load, target = (Load(0.5, 1.5), 0.8) if server.on_gpu else (Load(1, 4), 1.5)
            cases.append(Case(model.stem, name, our_turn, peer_turn, load, target, rounds=3))
        compare("images", server.device, cases, options)


def main(argv: list[str]) -> None:
    parser = make_parser("images", __doc__)
    about = f"classifiers of f32 [1,3,{SIDE},{SIDE}]; by default MobileNetV2 and ResNet-50"
    parser.add_argument("models", nargs="*", type=Path, metavar="MODEL.onnx", help=about)
    options = parser.parse_args(argv)
    models = options.models or [named(name).file() for name in ("mobilenetv2", "resnet50")]
    with tempfile.TemporaryDirectory() as folder:
        run(options, models, Path(folder))
