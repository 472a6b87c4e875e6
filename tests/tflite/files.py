"""Writes TFLite files, and runs them on LiteRT's reference kernels."""

import copy
import dataclasses

import flatbuffers
import numpy as np
from ai_edge_litert import interpreter
from ai_edge_litert import schema_py_generated as schema


@dataclasses.dataclass
class Tensor:
    """An input or a weight has an array, and an output only a type."""

    array: object
    scale: object = None
    zero_point: object = 0
    axis: int = 0
    constant: bool = False


def weight(values, dtype=None, **quantization):
    return Tensor(np.asarray(values, dtype), constant=True, **quantization)


def ints(*values):
    return weight(values, "i4")


def _described(tensor, name):
    described = schema.TensorT()
    described.name = name
    has_values = isinstance(tensor.array, np.ndarray)
    dtype = tensor.array.dtype if has_values else np.dtype(tensor.array)
    described.type = getattr(schema.TensorType, dtype.name.upper())
    described.shape = list(tensor.array.shape) if has_values else []
    if tensor.scale is not None:
        described.quantization = q = schema.QuantizationParametersT()
        scales, zeros = np.broadcast_arrays(np.ravel(tensor.scale), tensor.zero_point)
        q.scale, q.zeroPoint, q.quantizedDimension = scales.tolist(), zeros.tolist(), tensor.axis
    return described


class Writer:
    """A model of one subgraph. A tensor is known by its number."""

    def __init__(self):
        self.model, self.graph = schema.ModelT(), schema.SubGraphT()
        self.model.version, self.model.subgraphs = 3, [self.graph]
        self.model.buffers, self.model.operatorCodes = [schema.BufferT()], []
        self.graph.tensors, self.graph.operators = [], []
        self.graph.inputs, self.graph.outputs = [], []
        self.inputs = {}

    def tensor(self, tensor):
        if tensor is None or isinstance(tensor, int):
            return -1 if tensor is None else tensor
        tensor = tensor if isinstance(tensor, Tensor) else Tensor(tensor)
        number = len(self.graph.tensors)
        self.graph.tensors.append(described := _described(tensor, f"t{number}"))
        if tensor.constant:
            described.buffer = len(self.model.buffers)
            self.model.buffers.append(
                schema.BufferT(data=np.frombuffer(tensor.array.tobytes(), "u1"))
            )
        elif isinstance(tensor.array, np.ndarray):
            self.graph.inputs.append(number)
            self.inputs[described.name] = tensor.array
        return number

    def __call__(self, name, inputs, outputs=("f4",), options=None, shape=(), **fields):
        """Adds an operator, whose outputs become the model's. Gives the first.

        `options` names the table that has the `fields`, or is the bytes of a custom operator."""
        code, operator = schema.OperatorCodeT(), schema.OperatorT()
        code.builtinCode = getattr(schema.BuiltinOperator, name, schema.BuiltinOperator.CUSTOM)
        code.version = 2 if name == "BROADCAST_TO" else 1
        code.deprecatedBuiltinCode = min(code.builtinCode, 127)
        if code.builtinCode == schema.BuiltinOperator.CUSTOM:
            code.customCode, operator.customOptions = name, list(options or b"")
        elif options:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, f"{options}Options")
            operator.builtinOptions = getattr(schema, f"{options}OptionsT")(**fields)
        operator.opcodeIndex = len(self.model.operatorCodes)
        operator.inputs = [self.tensor(each) for each in inputs]
        operator.outputs = self.graph.outputs = [self.tensor(each) for each in outputs]
        self.graph.tensors[operator.outputs[0]].shape = list(shape)
        self.model.operatorCodes.append(code)
        self.graph.operators.append(operator)
        return operator.outputs[0]


def bytes_of(model):
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def model_of(contents):
    return schema.ModelT.InitFromPackedBuf(contents, 0)


class Reference:
    def __init__(self, contents, keeps_all=False, kernels="BUILTIN_REF"):
        self.peer = interpreter.Interpreter(
            model_content=contents,
            experimental_op_resolver_type=interpreter.OpResolverType[kernels],
            experimental_preserve_all_tensors=keeps_all,
        )
        self.inputs = {each["name"]: each for each in self.peer.get_input_details()}

    def run(self, inputs):
        """The outputs in their order."""
        for name, x in inputs.items():
            self.peer.resize_tensor_input(self.inputs[name]["index"], x.shape)
        self.peer.allocate_tensors()
        for name, x in inputs.items():
            self.peer.set_tensor(self.inputs[name]["index"], x)
        self.peer.invoke()
        return [self.peer.get_tensor(each["index"]) for each in self.peer.get_output_details()]


def layers_apart(contents, inputs):
    """The same model, but each operator has its own inputs and all results are outputs.

    Also gives those inputs and outputs, as the reference computes them in the whole model."""
    reference, model = Reference(contents, keeps_all=True), model_of(contents)
    reference.run(inputs)
    graph, fed = model.subgraphs[0], {}
    computed = {*graph.inputs, *(y for each in graph.operators for y in each.outputs)}
    graph.inputs, graph.outputs, model.metadata, model.signatureDefs = [], [], None, None
    for operator in graph.operators:
        operator.inputs = list(operator.inputs)
        for place, number in enumerate(operator.inputs):
            if number not in computed:
                continue
            operator.inputs[place] = len(graph.tensors)
            graph.inputs.append(len(graph.tensors))
            graph.tensors.append(own := copy.copy(graph.tensors[number]))
            own.name = f"input_{len(fed)}"
            fed[own.name] = reference.peer.get_tensor(number)
        graph.outputs.extend(operator.outputs)
    return bytes_of(model), fed, [reference.peer.get_tensor(number) for number in graph.outputs]
