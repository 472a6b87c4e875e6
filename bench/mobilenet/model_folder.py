"""Writes MobileNetV1 as a folder that `opserved --models` loads."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from timm.data.imagenet_info import ImageNetInfo
from torch import nn

from bench.mobilenet.network import SIDE, Network


class Steps:
    """A chain of steps in protobuf's text format, each of which reads the one before it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.last = "x"
        self.text = ""

    def add(self, output: str, operator: str, attributes: str, **weights: ArrayLike) -> None:
        fields = [f'x {{ ref: "{self.last}" }}']
        for operand, values in weights.items():
            file = f"{output}.{operand}.npy"
            np.save(self.folder / file, np.ascontiguousarray(values, dtype=np.float32))
            fields.append(f'{operand} {{ file: "{file}" }}')
        body = "".join(f"    {field}\n" for field in [*fields, *attributes.splitlines()])
        self.text += f'steps {{\n  output: "{output}"\n  {operator} {{\n{body}  }}\n}}\n'
        self.last = output


def window_of(convolution: nn.Conv2d) -> str:
    rows, columns = convolution.padding
    return (
        f"layout: LAYOUT_NHWC stride: {list(convolution.stride)} "
        f"pad: {[rows, rows, columns, columns]}"
    )


def add_stem(steps: Steps, dense: nn.Conv2d) -> None:
    """A dense 3x3 convolution is a separable one whose first stage only gathers the taps.

    Each colour has nine filters that pick one pixel of the window each. The pointwise stage then
    weighs those 27 values as the dense filters did.
    """
    one_hot = np.tile(np.eye(9).reshape(1, 3, 3, 9), dense.in_channels)
    steps.add(
        "stem",
        "separable_conv",
        f"{window_of(dense)}\npointwise_activation: ACTIVATION_RELU6",
        weights=one_hot,
        pointwise_weights=dense.weight.detach().flatten(1),
        pointwise_bias=dense.bias.detach(),
    )


def add_block(steps: Steps, name: str, depthwise: nn.Conv2d, pointwise: nn.Conv2d) -> None:
    steps.add(
        name,
        "separable_conv",
        f"{window_of(depthwise)}\n"
        "activation: ACTIVATION_RELU6 pointwise_activation: ACTIVATION_RELU6",
        weights=depthwise.weight.detach().permute(1, 2, 3, 0),
        bias=depthwise.bias.detach(),
        pointwise_weights=pointwise.weight.detach().flatten(1),
        pointwise_bias=pointwise.bias.detach(),
    )


def write_model_folder(network: Network, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    steps = Steps(folder)
    steps.add("real", "convert", "y_dtype: DTYPE_F32")
    # Folding this into the stem would change what the stem's zero border stands for.
    gain, offset = network.normalisation()
    steps.add(
        "normalised",
        "depthwise_conv",
        "layout: LAYOUT_NHWC",
        weights=gain.reshape(1, 1, 1, 3),
        bias=offset,
    )
    stem, *rest = network.convolutions()
    add_stem(steps, stem)
    for number, pair in enumerate(zip(rest[::2], rest[1::2], strict=True), start=1):
        add_block(steps, f"block{number}", *pair)
    steps.add("features", "reduce_mean", "axes { values: [1, 2] }")
    head = network.module.classifier
    steps.add("logits", "pointwise_conv", "", weights=head.weight.detach(), bias=head.bias.detach())

    imagenet = ImageNetInfo()
    labels = (imagenet.index_to_description(index) for index in range(head.out_features))
    (folder / "labels.txt").write_text("".join(f"{label}\n" for label in labels), "utf-8")
    (folder / "model.txtpb").write_text(
        "format_version: 1\n"
        'description: "MobileNetV1 with seeded weights"\n'
        'labels_file: "labels.txt"\n'
        f'inputs {{ name: "x" dtype: DTYPE_U8 shape: [-1, {SIDE}, {SIDE}, 3] '
        "layout: LAYOUT_NHWC }\n" + steps.text,
        "utf-8",
    )
