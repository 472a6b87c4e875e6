"""Exports a pretrained ResNet from PyTorch, serves the file, and classifies a photo."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import opserve
import timm
import torch
from timm.data.imagenet_info import ImageNetInfo

from examples.command_line import local_server
from examples.photos import read_rgb, sample_photo

NETWORK = "timm/resnet18.a1_in1k"
SIDE = 224
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
TOLERANCE = 1e-3


def export(network: torch.nn.Module, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    example = torch.zeros(1, 3, SIDE, SIDE)
    torch.onnx.export(network, (example,), str(folder / "resnet18.onnx"), input_names=["x"])
    labels = ImageNetInfo().label_descriptions()
    (folder / "labels.txt").write_text("\n".join(labels) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m examples.classifier", description=__doc__)
    parser.add_argument("photo", nargs="?", type=Path, help="default: a cat")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the model's files here")
    arguments = parser.parse_args()

    pixels = read_rgb(arguments.photo or sample_photo(), SIDE, SIDE)
    x = ((pixels / 255 - MEAN) / STD).astype(np.float32).transpose(0, 3, 1, 2)
    network = timm.create_model(f"hf-hub:{NETWORK}", pretrained=True).eval()
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        export(network, folder)
        with (
            local_server(f"--models={folder / 'resnet18.onnx'}") as address,
            opserve.Client(address) as client,
        ):
            logits = client.run("resnet18", {"x": x}).output[0]
            labels = client.get_model("resnet18").labels

    powers = np.exp(logits - logits.max())
    for index in np.argsort(-logits)[:5]:
        print(f"{powers[index] / powers.sum():7.2%}  {labels[index]}")
    expected = network(torch.from_numpy(x))[0].detach().numpy()
    difference = np.abs(logits - expected).max() / np.abs(expected).max()
    print(f"Largest difference from PyTorch: {difference:.1e} of its largest logit")
    if not difference <= TOLERANCE:
        raise SystemExit("the result does not match PyTorch's")


if __name__ == "__main__":
    main()
