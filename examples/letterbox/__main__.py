"""Turns a 1080p BGR frame into a letterboxed, normalised f16 NCHW input in one call."""

import argparse
import contextlib
import tempfile
from pathlib import Path

import numpy as np

from examples.command_line import local_server, opserve
from examples.letterbox.pipeline import TOLERANCE, Letterbox, in_pytorch, pipeline_text
from examples.photos import read_rgb, sample_photo

HEIGHT, WIDTH = 1080, 1920


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m examples.letterbox", description=__doc__)
    parser.add_argument("photo", nargs="?", type=Path, help="what the camera sees (default: a cat)")
    parser.add_argument("--side", type=int, default=640, help="of the square (default: 640)")
    parser.add_argument("--server", help="HOST:PORT (default: start a server)")
    parser.add_argument("-o", "--output", type=Path, help="keep the result in this .npy file")
    arguments = parser.parse_args()
    if arguments.side < 1:
        parser.error("--side must be at least 1")

    frame = read_rgb(arguments.photo or sample_photo(), WIDTH, HEIGHT)[..., ::-1].copy()
    box = Letterbox.fit(HEIGHT, WIDTH, arguments.side)

    with contextlib.ExitStack() as stack:
        server = arguments.server or stack.enter_context(local_server())
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        output = arguments.output or folder / "input.npy"
        np.save(folder / "frame.npy", frame)
        (folder / "steps.txtpb").write_text(pipeline_text(box))
        opserve("run", folder / "steps.txtpb", folder / "frame.npy", "-o", output, server=server)
        result = np.load(output)

    difference = float(np.abs(result - in_pytorch(frame, box)).max())
    print(f"{frame.dtype} {list(frame.shape)} became {result.dtype} {list(result.shape)}")
    print(f"Largest difference from PyTorch: {difference:.2g} (allowed: {TOLERANCE:.2g})")
    if not difference <= TOLERANCE:
        raise SystemExit("the result does not match PyTorch's")


if __name__ == "__main__":
    main()
