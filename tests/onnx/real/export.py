"""Usage: python -m tests.onnx.real.export NETWORK legacy|dynamo FILE

Exports a network with one of PyTorch's exporters. It needs a newer PyTorch than the other tests, so
scripts/test-models gives it a Python of its own.
"""

import sys

import timm
import torch
import transformers

from bench.models.networks import seeded


class Outputs(torch.nn.Module):
    """A model of transformers, with tensors for results."""

    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, x):
        return self.model(pixel_values=x).to_tuple()


def network(name):
    """The module, and whether it takes pictures of any size."""
    if name.startswith("google/vit"):
        return Outputs(transformers.AutoModelForImageClassification.from_pretrained(name)), False
    if name.startswith("facebook/"):
        return Outputs(transformers.AutoModel.from_pretrained(name)), True
    if name.startswith("timm/"):
        return timm.create_model(f"hf-hub:{name}", pretrained=True), True
    return seeded(name), True


def main(name, exporter, file):
    with torch.no_grad():
        model, any_size = network(name)
    axes = {0: "batch", 2: "height", 3: "width"} if any_size else {0: "batch"}
    if exporter == "dynamo":
        options = {"dynamo": True, "dynamic_shapes": (axes,), "opset_version": 20}
    else:
        options = {"dynamo": False, "dynamic_axes": {"x": axes}, "opset_version": 17}
    example = torch.randn(2, 3, 224, 224)
    torch.onnx.export(model.eval(), (example,), file, input_names=["x"], verbose=False, **options)


if __name__ == "__main__":
    main(*sys.argv[1:])
