"""Serves a quantized MobileNet from its TFLite file, and classifies a photo."""

import argparse
from pathlib import Path

import numpy as np
import opserve
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from numpy.typing import NDArray

from examples.command_line import local_server
from examples.command_line import opserve as command_line
from examples.photos import read_rgb, sample_photo


def reference_scores(file: Path, pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    peer = Interpreter(str(file), experimental_op_resolver_type=OpResolverType.BUILTIN_REF)
    peer.allocate_tensors()
    peer.set_tensor(peer.get_input_details()[0]["index"], pixels)
    peer.invoke()
    return np.asarray(peer.get_tensor(peer.get_output_details()[0]["index"]))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m examples.mobilenet", description=__doc__)
    parser.add_argument("model", type=Path, metavar="MODEL.tflite", help="it takes u8 pixels")
    parser.add_argument("photo", nargs="?", type=Path, help="default: a cat")
    arguments = parser.parse_args()
    photo = arguments.photo or sample_photo()

    with (
        local_server(f"--models={arguments.model}", "--model_name=mobilenet") as address,
        opserve.Client(address) as client,
    ):
        # The file says how to prepare an image, and has the labels.
        print(command_line("run", "mobilenet", photo, server=address), end="")
        (port,) = client.get_model("mobilenet").inputs
        pixels = read_rgb(photo, port.shape[2], port.shape[1])
        scores = client.run("mobilenet", {port.name: pixels}).output

    difference = np.abs(np.asarray(scores, int) - reference_scores(arguments.model, pixels)).max()
    print(f"Largest difference from LiteRT's reference kernels: {difference} of 256 steps")
    if difference > 1:
        raise SystemExit("the result does not match LiteRT's")


if __name__ == "__main__":
    main()
