"""Exports MobileNetV1 to a model folder, with batch norm folded."""

import argparse
from pathlib import Path

from examples.mobilenet.model_folder import write_model_folder
from examples.mobilenet.network import PRETRAINED, SEEDED, load
from examples.mobilenet.onnx_file import write_onnx_file


def add_weights_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--weights",
        help=f"a name on Hugging Face, a checkpoint file, or '{SEEDED}' "
        f"(default: {PRETRAINED}, or seeded ones if that cannot be downloaded)",
    )


def main() -> None:
    parser = argparse.ArgumentParser("python -m examples.mobilenet.export", description=__doc__)
    parser.add_argument("folder", type=Path, help="its name is the model's: models/mobilenet")
    parser.add_argument("--onnx", type=Path, help="also write the network to this ONNX file")
    add_weights_flag(parser)
    arguments = parser.parse_args()

    network = load(arguments.weights)
    try:
        write_model_folder(network, arguments.folder)
        if arguments.onnx:
            write_onnx_file(network, arguments.onnx)
    except OSError as error:
        raise SystemExit(f"cannot export: {error}") from error
    print(f"Wrote {arguments.folder} with {network.origin}")


if __name__ == "__main__":
    main()
