"""MobileNetV1 in PyTorch, with seeded weights."""

from dataclasses import dataclass

import numpy as np
import timm
import torch
from numpy.typing import NDArray
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

ARCHITECTURE = "mobilenetv1_100.ra4_e3600_r224_in1k"
SIDE = 224


@dataclass(frozen=True)
class Network:
    module: nn.Module  # From normalised f32 [N, 3, 224, 224] to logits [N, 1000].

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
    return Network(module.eval())
