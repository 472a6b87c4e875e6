"""A model's p99 while new versions of it load one after another, beside its p99 with none.

It also reports the server's memory before and after 200 reloads.
"""

import itertools
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import opserve

from bench.loading import MIB, resident_bytes
from bench.measure import Load, Sample, make_parser, median_turns
from bench.models.catalog import named
from bench.programs import opserved
from bench.report import Row, report

TARGET = 0.5  # The p99 at most doubles.


class Versions:
    """Publishes one file again and again, as the only version of the model "m"."""

    def __init__(self, file: Path, folder: Path, client: opserve.Client) -> None:
        self._file = shutil.copy(file, folder / ".original")
        self._home = folder / "m"
        self._client = client
        self._numbers = itertools.count(1)

    def swap(self) -> None:
        version = self._home / str(next(self._numbers))
        shutil.rmtree(self._home, ignore_errors=True)
        version.mkdir(parents=True)
        (version / "model.onnx").hardlink_to(self._file)
        self._client.load_model("m")


def main(argv: list[str]) -> None:
    parser = make_parser("reloading", __doc__)
    about = "of one f32 input; by default MobileNetV2"
    parser.add_argument("model", nargs="?", type=Path, metavar="MODEL.onnx", help=about)
    options = parser.parse_args(argv)
    file = options.model or named("mobilenetv2").file()
    load, rounds, reloads = (Load(0, 0.3), 1, 5) if options.quick else (Load(0.5, 3), 3, 200)
    with (
        tempfile.TemporaryDirectory() as folder,
        opserved(options, f"--models={folder}", "--model_control=explicit") as server,
        opserve.Client(server.address) as client,
    ):
        versions = Versions(file, Path(folder), client)
        versions.swap()
        (declared,) = client.get_model("m").inputs
        x = Path(folder, ".x.npy")
        np.save(x, np.ones([max(length, 1) for length in declared.shape], np.float32))

        def row(callers: int) -> Row:
            swaps = 0

            def calling(load: Load) -> Sample:
                return server.time(["run", "m", x, f"--callers={callers}"], load)

            def swapping(load: Load) -> Sample:
                nonlocal swaps
                with ThreadPoolExecutor(1) as pool:
                    turn = pool.submit(calling, load)
                    while not turn.done():
                        versions.swap()
                        swaps += 1
                return turn.result()

            busy, quiet = median_turns({"busy": swapping, "quiet": calling}, load, rounds).values()
            name = f"p99, {callers} caller{'s' * (callers > 1)}"
            return Row(name, busy.p99, quiet.p99, TARGET, {"swaps": swaps})

        def bytes_after(swaps: int) -> int:
            for _ in range(swaps):
                versions.swap()
                client.run("m", {declared.name: np.load(x)})
            return resident_bytes(server.pid)

        before, after = bytes_after(1), bytes_after(reloads)
        rows = [row(1), row(64 if server.on_gpu else 8)]
    report("reloading", server.device, rows, bytes_before=before, bytes_after=after)
    print(f"It holds {before / MIB:.0f} MiB, and {after / MIB:.0f} MiB after {reloads} reloads")
