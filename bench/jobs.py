"""The jobs that the suites time, as words for the command line, and the checks of their results."""

import argparse
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from bench.programs import Server

if TYPE_CHECKING:
    from bench.mobilenet.network import Network

KIB = 2**10
MIB = 2**20


def shared(output_bytes: int) -> list[str]:
    """Makes a single call pass its tensors as `opserve bench --shared-memory` does."""
    return ["--shared-memory", f"--shared-output-bytes={output_bytes}"]


def checked_convert(server: Server, folder: Path, size: int) -> list[object]:
    """`size` bytes from u8 to s8, once the server has got them right by both ways."""
    x = np.random.default_rng(0).integers(0, 256, size, np.uint8)
    path = folder / f"x{size}.npy"
    np.save(path, x)
    words: list[object] = ["convert", path, "--y-dtype=s8"]
    for way in ([], shared(size)):
        y = server.result(*words, *way)
        if y.dtype != np.int8 or not np.array_equal(y, np.minimum(x, 127)):
            raise SystemExit(f"convert of {size} bytes gives a wrong result")
    return words


@dataclass(frozen=True)
class MobileNet:
    """MobileNetV1 with seeded weights, which take as long as trained ones, and one picture."""

    network: "Network"
    folder: Path
    pixels: NDArray[np.uint8]
    logits: NDArray[np.float32]  # By PyTorch on the CPU.

    @classmethod
    def export(cls, folder: Path) -> "MobileNet":
        # PyTorch takes seconds to import, and the other jobs do without it.
        from bench.mobilenet.model_folder import write_model_folder
        from bench.mobilenet.network import SIDE, seeded

        network = seeded()
        write_model_folder(network, folder / "models/mobilenet")
        pixels = np.random.default_rng(0).integers(0, 256, (1, SIDE, SIDE, 3), np.uint8)
        np.save(folder / "pixels.npy", pixels)
        return cls(network, folder, pixels, network.logits(pixels))

    @property
    def server_flag(self) -> str:
        return f"--models={self.folder / 'models'}"

    def check(self, who: str, logits: NDArray[np.float32]) -> None:
        """Each row of `logits` must be the picture's, within a thousandth of the largest."""
        error = np.abs(logits - self.logits).max() / np.abs(self.logits).max()
        if not error <= 1e-3:
            raise SystemExit(f"the logits of {who} are off by {error:.2g} of the largest")

    def checked(self, server: Server) -> list[object]:
        """One picture through the model, once the server has got it right by both ways."""
        words: list[object] = ["run", "mobilenet", self.folder / "pixels.npy"]
        for way in ([], shared(self.logits.nbytes)):
            self.check("opserve", server.result(*words, *way))
        return words


# How the network's callers pass their tensors.
WAYS = {"socket": [], "shared memory": ["--shared-memory"]}


def add_connections_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--connections", type=int, default=8, help="that the network's callers share (default: 8)"
    )


def callers(count: int, options: argparse.Namespace) -> list[str]:
    return [f"--callers={count}", f"--connections={min(count, options.connections)}"]
