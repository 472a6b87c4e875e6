"""Writes MobileNetV1 as an ONNX file, to compare with ONNX Runtime.

It builds the graph itself, since PyTorch's exporter needs other packages in each version.
"""

from pathlib import Path

import onnx
from onnx import TensorProto, helper, numpy_helper
from torch import nn

from bench.mobilenet.network import SIDE, Network


def write_onnx_file(network: Network, path: Path) -> None:
    """From "x", normalised f32 [N, 3, 224, 224], to "logits"."""
    constants = [
        helper.make_tensor("zero", TensorProto.FLOAT, [], [0]),
        helper.make_tensor("six", TensorProto.FLOAT, [], [6]),
    ]
    nodes: list[onnx.NodeProto] = []

    def add(operator: str, *operands: str, **attributes: object) -> None:
        x = nodes[-1].output[0] if nodes else "x"
        output = f"{operator}{len(nodes)}"
        nodes.append(helper.make_node(operator, [x, *operands], [output], **attributes))

    def parameters(layer: nn.Module) -> list[str]:
        for values in (layer.weight, layer.bias):
            constants.append(numpy_helper.from_array(values.detach().numpy(), f"p{len(constants)}"))
        return [constant.name for constant in constants[-2:]]

    for conv in network.convolutions():
        add(
            "Conv",
            *parameters(conv),
            kernel_shape=conv.kernel_size,
            strides=conv.stride,
            pads=conv.padding * 2,
            group=conv.groups,
        )
        add("Clip", "zero", "six")
    add("GlobalAveragePool")
    add("Flatten")
    classifier = network.module.classifier
    add("Gemm", *parameters(classifier), transB=1)
    nodes[-1].output[0] = "logits"

    x = helper.make_tensor_value_info("x", TensorProto.FLOAT, ["N", 3, SIDE, SIDE])
    y = helper.make_tensor_value_info("logits", TensorProto.FLOAT, ["N", classifier.out_features])
    graph = helper.make_graph(nodes, "mobilenet", [x], [y], constants)
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)])
    onnx.save(model, str(path))
