"""Usage: python -m bench.models.networks NETWORK FILE

Exports a network with seeded weights, which take as long as trained ones and need no download.
"""

import sys
from typing import Any

import torch


def seeded(name: str) -> Any:
    """One of timm's. With the initial weights, activations fade and every norm is the identity."""
    import timm

    torch.manual_seed(0)
    model = timm.create_model(name)
    for key, weight in model.named_parameters():
        if weight.ndim == 1:
            weight.uniform_(*((-0.2, 0.2) if key.endswith("bias") else (0.5, 1)))
    norms = [layer for layer in model.modules() if isinstance(layer, torch.nn.BatchNorm2d)]
    for norm in norms:
        norm.momentum = None  # So that one batch sets its statistics.
    if norms:
        coarse = torch.nn.functional.interpolate(torch.randn(8, 3, 6, 6), size=96, mode="bilinear")
        model.train()(coarse + torch.randn(8, 3, 96, 96) / 2)
    return model


class MiniLM(torch.nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        import transformers

        super().__init__()
        torch.manual_seed(0)
        config = transformers.BertConfig(
            hidden_size=384, num_hidden_layers=6, num_attention_heads=12, intermediate_size=1536
        )
        self.bert = transformers.BertModel(config, add_pooling_layer=False)

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> torch.Tensor:
        # BertModel would look at the mask on the host, which no graph can replay.
        x = self.bert.embeddings(input_ids=input_ids)
        mask = (1 - attention_mask[:, None, None].to(x.dtype)) * torch.finfo(x.dtype).min
        return self.bert.encoder(x, attention_mask=mask)[0]


def network(name: str) -> Any:
    with torch.no_grad():
        return (MiniLM() if name == "minilm" else seeded(name)).eval()


def main(name: str, file: str) -> None:
    example = {"x": torch.randn(2, 3, 224, 224)}
    if name == "minilm":
        example = {key: torch.ones(2, 128).long() for key in ("input_ids", "attention_mask")}
    torch.onnx.export(
        network(name),
        tuple(example.values()),
        file,
        input_names=list(example),
        output_names=["y"],
        dynamic_axes={key: {0: "batch"} for key in example},
        opset_version=17,
        dynamo=False,
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
