"""Small ONNX files for the tests of serving."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper


def onnx_bytes(nodes, inputs, outputs, weights=(), output_type=TensorProto.UNDEFINED):
    """`inputs` gives each one's type and shape. `outputs` are names, or give shapes."""
    shapes = outputs if isinstance(outputs, dict) else dict.fromkeys(outputs)
    types = {name: helper.np_dtype_to_tensor_dtype(np.dtype(t)) for name, (t, _) in inputs.items()}
    graph = helper.make_graph(
        nodes,
        "model",
        [helper.make_tensor_value_info(name, types[name], inputs[name][1]) for name in inputs],
        [helper.make_tensor_value_info(name, output_type, shapes[name]) for name in shapes],
        [numpy_helper.from_array(array, name) for name, array in dict(weights).items()],
    )
    opsets = [helper.make_opsetid("", 17)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()


def mirror(shape, dtype="float32"):
    """It gives its input back."""
    return onnx_bytes(
        [helper.make_node("Identity", ["pixels"], ["y"])], {"pixels": (dtype, shape)}, ["y"]
    )


def mean_colour(side=32):
    """A classifier whose three scores are the means of the channels."""
    node = helper.make_node("ReduceMean", ["pixels"], ["scores"], axes=[2, 3], keepdims=0)
    inputs = {"pixels": ("float32", ["n", 3, side, side])}
    return onnx_bytes([node], inputs, {"scores": ["n", 3]}, output_type=TensorProto.FLOAT)


def times(factor, width=4):
    """It multiplies rows of this width by a number, as a matrix of so many rows."""
    weights = {"w": np.eye(width, dtype=np.float32) * np.float32(factor)}
    node = helper.make_node("MatMul", ["x", "w"], ["y"])
    return onnx_bytes([node], {"x": ("float32", ["n", width])}, ["y"], weights)


def put(path, contents):
    """The file appears whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    staged = path.with_name(f".{path.name}")
    staged.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
    staged.rename(path)
