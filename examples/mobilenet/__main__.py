"""Exports MobileNetV1, serves it, classifies a photo in one call and checks it against PyTorch."""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from examples.command_line import local_server, opserve
from examples.mobilenet.export import add_weights_flag
from examples.mobilenet.model_folder import write_model_folder
from examples.mobilenet.network import SIDE, load
from examples.photos import read_rgb, sample_photo

TOLERANCE = 1e-3  # As a share of the largest logit.


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m examples.mobilenet", description=__doc__)
    parser.add_argument("photo", nargs="?", type=Path, help="PNG or JPEG (default: a cat)")
    add_weights_flag(parser)
    arguments = parser.parse_args()

    photo = arguments.photo or sample_photo()
    pixels = read_rgb(photo, SIDE, SIDE)
    network = load(arguments.weights)
    print(f"MobileNetV1 with {network.origin}")

    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        write_model_folder(network, folder / "models/mobilenet")
        with local_server(f"--models={folder / 'models'}") as server:
            print(opserve("run", "mobilenet", photo, server=server), end="")
            # For the comparison, both sides get the very same pixels.
            np.save(folder / "x.npy", pixels)
            opserve("run", "mobilenet", folder / "x.npy", "-o", folder / "y.npy", server=server)
        logits = np.load(folder / "y.npy")

    expected = network.logits(pixels)
    difference = float(np.abs(logits - expected).max() / np.abs(expected).max())
    print(f"Largest difference from PyTorch: {difference:.2g} of the largest logit")
    if not difference <= TOLERANCE:
        raise SystemExit(f"the logits differ from PyTorch's by more than {TOLERANCE}")


if __name__ == "__main__":
    main()
