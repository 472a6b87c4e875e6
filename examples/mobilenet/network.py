"""MobileNetV1 in PyTorch. With seeded weights or a file of them, it needs no network access."""

import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import timm
import torch
from numpy.typing import NDArray
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

ARCHITECTURE = "mobilenetv1_100.ra4_e3600_r224_in1k"
PRETRAINED = f"timm/{ARCHITECTURE}"
SEEDED = "seeded"
SIDE = 224


@dataclass(frozen=True)
class Network:
    module: nn.Module  # From normalised f32 [N, 3, 224, 224] to logits [N, 1000].
    origin: str  # Where the weights come from, in words.

    def normalisation(self) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """The gain and the offset that turn each colour's u8 pixels into the module's input."""
        mean, std = (np.array(self.module.pretrained_cfg[key]) for key in ("mean", "std"))
        return (1 / (255 * std)).astype(np.float32), (-mean / std).astype(np.float32)

    def normalise(self, pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
        """The module's input for RGB pixels [N, 224, 224, 3]."""
        gain, offset = self.normalisation()
        return np.ascontiguousarray((pixels * gain + offset).transpose(0, 3, 1, 2), np.float32)

    def logits(self, pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
        with torch.no_grad():
            return np.asarray(self.module(torch.from_numpy(self.normalise(pixels))).numpy())

    def convolutions(self) -> list[nn.Conv2d]:
        """With batch norm folded in: the dense 3x3 one, then 13 pairs of depthwise and 1x1."""
        pairs = [(self.module.conv_stem, self.module.bn1)]
        for stage in self.module.blocks:
            for block in stage:
                pairs += [(block.conv_dw, block.bn1), (block.conv_pw, block.bn2)]
        return [fuse_conv_bn_eval(convolution, norm) for convolution, norm in pairs]

    def folded(self) -> nn.Module:
        """The module as one would deploy it in PyTorch, with no batch norm left to compute."""
        layers = [layer for conv in self.convolutions() for layer in (conv, nn.ReLU6(inplace=True))]
        head = [nn.AdaptiveAvgPool2d(1), nn.Flatten(), self.module.classifier]
        return nn.Sequential(*layers, *head).eval()


def seeded() -> Network:
    """Random weights that keep every layer's signal alive, so that a fault anywhere shows."""
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.manual_seed(0)
        module = timm.create_model(ARCHITECTURE)
        nn.init.normal_(module.classifier.weight, std=0.1)
        nn.init.normal_(module.classifier.bias)
        for layer in module.modules():
            if isinstance(layer, nn.BatchNorm2d):
                nn.init.uniform_(layer.weight, 0.5, 1.5)
                nn.init.uniform_(layer.bias, 0.5, 2)
                layer.momentum = 1.0
        # One pass in training mode measures each batch norm's statistics, here on blotchy noise.
        blotches = nn.functional.interpolate(torch.randn(4, 3, 7, 7), SIDE, mode="bicubic")
        module.train()(0.5 * blotches + 0.1 * torch.randn_like(blotches))
    return Network(module.eval(), "seeded random weights, so its labels mean nothing")


def load(weights: str | None = None) -> Network:
    """`weights` is "seeded", a checkpoint file of timm's, or a model's name on Hugging Face.

    By default it is PRETRAINED, or with a warning seeded weights if that cannot be downloaded.
    """
    if weights == SEEDED:
        return seeded()
    name = weights or PRETRAINED
    if Path(name).is_file():
        module = timm.create_model(ARCHITECTURE, checkpoint_path=name)
        return Network(module.eval(), f"the weights in {Path(name).name}")
    try:
        module = timm.create_model(
            ARCHITECTURE, pretrained=True, pretrained_cfg_overlay={"hf_hub_id": name}
        )
    except (OSError, ValueError) as error:
        cause = str(error.__cause__ or error).strip().splitlines()[0]
        problem = f"cannot download {name} from Hugging Face ({cause})"
        if weights is not None:
            raise SystemExit(f"{problem}, and there is no such file") from error
        print(f"warning: {problem}; using seeded weights", file=sys.stderr)
        return seeded()
    return Network(module.eval(), f"the weights of {name}")
