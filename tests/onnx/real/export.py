"""Usage: export.py NETWORK legacy|dynamo FILE

Exports a network with one of PyTorch's exporters. It needs a newer PyTorch than the other tests, so
scripts/test-models gives it a Python of its own.
"""

import sys

import timm
import torch
import transformers


class Outputs(torch.nn.Module):
    """A model of transformers, with tensors for results."""

    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, x):
        return self.model(pixel_values=x).to_tuple()


def seeded(name):
    """With the initial weights, activations fade to nothing and every norm is the identity."""
    torch.manual_seed(0)
    model = timm.create_model(name)
    for key, weight in model.named_parameters():
        if weight.ndim == 1:
            weight.uniform_(*((-0.2, 0.2) if key.endswith("bias") else (0.5, 1)))
    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = None  # So that one batch sets its statistics.
    coarse = torch.nn.functional.interpolate(torch.randn(8, 3, 6, 6), size=96, mode="bilinear")
    model.train()(coarse + torch.randn(8, 3, 96, 96) / 2)
    return model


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
