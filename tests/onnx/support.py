"""Small ONNX models as test cases, checked through the real server.

A module lists its cases in CASES, and has one test that takes `case` and `served`:

    from tests.onnx.support import case, const, graph, ints, node, normal

    CASES = [
        # One node. An array is an input of the call, const() a weight, and None an absent input.
        # Keywords are the node's attributes, apart from the fields of Case.
        case("Conv", normal(1, 3, 9, 7), const(normal(4, 3, 3, 3)), strides=[2, 1]),
        case("Split", normal(6, 5, dtype="f16"), ints(2, 4), outputs=2, opset=13),
        case("Gather", normal(5, 3), np.int64([4, -1]), vary=[0, 1], name="negative"),
        case("Relu", np.float32([-1, 2]), expected=[np.float32([0, 2])]),
        case("Softmax", normal(2, 3), axis=2, refused="axis"),
        # Several nodes. An array among a node's inputs is a weight.
        graph(
            "scaled_sum",
            [node("Add", ["a", "b"], "sum"), node("Mul", ["sum", np.float32(2)], "y")],
            {"a": normal(2, 3), "b": normal(3)},
        ),
    ]

    def test_case(case, served):
        served.check(case)

`served` is one server for each module and kernel shape, which loads only the selected cases:
`pytest tests/onnx/test_conv.py -k "cpu and Conv_3"`. A case's name is its operator, its number
among that operator's cases in the module, its first input's type, and `name`. Other tests of the
module may call `served.run(case, inputs)` and `served.client` for a case whose `always` is set.

The file name of a test module must be unique in all of tests/. This folder must have no
__init__.py, which would hide the package onnx.
"""

import collections
import contextlib
import dataclasses
import importlib
import itertools
import os
import zlib
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import onnx.reference
import opserve
from onnx import helper, numpy_helper

from tests.support.servers import Server

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

# Whether to run the cases that take too long for CI.
TEST_ALL = os.environ.get("OPSERVE_TEST_ALL") == "1"

DTYPES = {
    "bool": np.bool_,
    "bf16": ml_dtypes.bfloat16,
    **{f"f{bits}": np.dtype(f"float{bits}").type for bits in (16, 32, 64)},
    **{f"s{bits}": np.dtype(f"int{bits}").type for bits in (8, 16, 32, 64)},
    **{f"u{bits}": np.dtype(f"uint{bits}").type for bits in (8, 16, 32, 64)},
}
# The error allowed, as a share of the largest expected element. Other types must be exact.
TOLERANCES = {"float64": 1e-10, "float32": 2e-5, "float16": 2e-3, "bfloat16": 1.6e-2}
BATCH = 3

_draws = collections.Counter()


def cache_folder():
    """For what is slow to generate or download. It is $CACHE of scripts/common.sh."""
    folder = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "opserve-dev")
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _generator(*request):
    """Equal requests get different numbers, and the same ones in every run of the same modules."""
    _draws[request] += 1
    return np.random.default_rng([zlib.crc32(repr(request).encode()), _draws[request]])


def _typed(values, dtype):
    return np.asarray(values).astype(DTYPES.get(dtype, dtype))


def normal(*shape, dtype="f32", scale=1.0):
    return _typed(_generator("normal", shape).normal(0, scale, shape), dtype)


def uniform(*shape, low=0.0, high=1.0, dtype="f32"):
    return _typed(_generator("uniform", shape).uniform(low, high, shape), dtype)


def integers(*shape, low=0, high=10, dtype="s64"):
    """From `low` up to, and without, `high`. For bool, pass high=2."""
    return _typed(_generator("integers", shape).integers(low, high, shape), dtype)


@dataclasses.dataclass
class Weight:
    array: np.ndarray


def const(values, dtype=None):
    return Weight(_typed(values, dtype) if dtype else np.asarray(values))


def ints(*values):
    """A constant list, such as axes or a shape."""
    return const(values, "s64")


@dataclasses.dataclass
class Node:
    proto: onnx.NodeProto
    weights: dict


def node(operator, inputs, outputs, **attributes):
    """Inputs are names, None or weights. Outputs are a name or several."""
    outputs = [outputs] if isinstance(outputs, str) else list(outputs)
    names, weights = [], {}
    for place, given in enumerate([inputs] if isinstance(inputs, str) else inputs):
        if given is None or isinstance(given, str):
            names.append(given or "")
        else:
            names.append(f"{next(filter(None, outputs))}_w{place}")
            weights[names[-1]] = given.array if isinstance(given, Weight) else np.asarray(given)
    proto = helper.make_node(operator, names, outputs, domain=attributes.pop("domain", None))
    for key, value in attributes.items():
        if isinstance(value, np.ndarray):
            value = numpy_helper.from_array(value)
        kind = onnx.AttributeProto.INTS if isinstance(value, list | tuple) and not value else None
        if value is not None:
            proto.attribute.append(helper.make_attribute(key, value, attr_type=kind))
    return Node(proto, weights)


def subgraph(nodes, outputs, name="body", inputs=()):
    """A GraphProto, such as a branch of If. Inputs are ValueInfoProtos, and outputs names."""
    nodes = [each if isinstance(each, Node) else Node(each, {}) for each in nodes]
    weights = [numpy_helper.from_array(w, key) for each in nodes for key, w in each.weights.items()]
    results = [helper.make_empty_tensor_value_info(output) for output in outputs]
    return helper.make_graph([each.proto for each in nodes], name, inputs, results, weights)


@dataclasses.dataclass(eq=False)
class Case:
    name: str
    graph: onnx.GraphProto
    inputs: dict  # Arrays by name.
    opset: int = 21
    # "onnxruntime", "reference" for onnx.reference, the arrays, or a function from the inputs to
    # them. ONNX Runtime computes a model of bf16 in f32.
    expected: object = "onnxruntime"
    # In place of TOLERANCES. 0 asks for equal values. For bytes, 1 allows a few to be off by one.
    tolerance: float | None = None
    refused: str | None = None  # A part of the error, at load or at the call.
    # The inputs, by name or place, whose elements are shuffled for the other calls of a batch. By
    # default the first, and floats of over 8 elements. Leave out those that decide a shape.
    vary: list | None = None
    batches: bool = True  # False if calls need not share a batch, as where data decides a shape.
    dynamic: bool = False  # Declares the inputs' lengths as unknown.
    always: bool = False  # Loaded even if its test is not selected.
    edit: object = None  # A function that changes the ModelProto in place.

    def model(self):
        opsets = [helper.make_opsetid("", self.opset)]
        model = helper.make_model(self.graph, opset_imports=opsets)
        with contextlib.suppress(ValueError):
            model.ir_version = max(4, helper.find_min_ir_version_for(opsets))
        if any(each.domain == "com.microsoft" for each in self.graph.node):
            model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
        for name, array in self.inputs.items():
            kind = helper.np_dtype_to_tensor_dtype(array.dtype)
            shape = [None] * array.ndim if self.dynamic else array.shape
            model.graph.input.append(helper.make_tensor_value_info(name, kind, shape))
        if not self.refused:
            _declare_outputs(model)
        if self.edit:
            self.edit(model)
        return model

    def expected_outputs(self):
        if callable(self.expected):
            outputs = self.expected(*self.inputs.values())
        elif not isinstance(self.expected, str):
            outputs = self.expected
        else:
            oracle = {"onnxruntime": run_onnxruntime, "reference": run_reference}[self.expected]
            outputs = oracle(self.model(), self.inputs)
        return [
            np.asarray(y) for y in (outputs if isinstance(outputs, list | tuple) else [outputs])
        ]

    def other_inputs(self, seed):
        """For another call of the same batch."""
        generator, inputs = np.random.default_rng(seed), dict(self.inputs)
        for place, (name, x) in enumerate(self.inputs.items()):
            if self.vary is None:
                varies = place == 0 or (x.dtype.name in TOLERANCES and x.size > 8)
            else:
                varies = place in self.vary or name in self.vary
            if varies:
                inputs[name] = x.ravel()[generator.permutation(x.size)].reshape(x.shape)
        return inputs


def _declare_outputs(model):
    """Gives the outputs their types and ranks, as an exporter would. Lengths are left open, since
    ONNX's inference has faults of its own."""
    inferred = onnx.shape_inference.infer_shapes(model).graph
    types = {value.name: value.type for value in [*inferred.output, *inferred.input]}
    for output in model.graph.output:
        output.type.CopyFrom(types[output.name])
        if output.type.HasField("tensor_type"):
            for length in output.type.tensor_type.shape.dim:
                length.Clear()


def graph(name, nodes, inputs, outputs=("y",), weights=None, **options):
    """A case of several nodes, each from node() or a NodeProto. `options` are fields of Case."""
    body = subgraph(nodes, outputs, name)
    body.initializer.extend(numpy_helper.from_array(w, key) for key, w in (weights or {}).items())
    return Case(name, body, {key: np.asarray(x) for key, x in inputs.items()}, **options)


def case(operator, *operands, outputs=1, name="", **keywords):
    """A case of one node. Its inputs are x0, x1 and so on, by their place among the operands.
    `outputs` is a count, or names with "" for an absent one."""
    options = {f.name: keywords.pop(f.name) for f in dataclasses.fields(Case) if f.name in keywords}
    if options.get("vary"):
        options["vary"] = [f"x{v}" if isinstance(v, int) else v for v in options["vary"]]
    given = [x if x is None or isinstance(x, Weight) else f"x{i}" for i, x in enumerate(operands)]
    inputs = {key: x for key, x in zip(given, operands, strict=True) if isinstance(key, str)}
    names = [f"y{i}" for i in range(outputs)] if isinstance(outputs, int) else outputs
    nodes = [node(operator, given, names, **keywords)]
    made = graph(operator, nodes, inputs, list(filter(None, names)), **options)
    types = [key for x in made.inputs.values() for key, kind in DTYPES.items() if x.dtype == kind]
    made.name = "_".join(filter(None, [operator, "#", *types[:1], name]))
    return made


def cases_of(module):
    """The module's CASES, with their numbers filled in."""
    counts = collections.defaultdict(itertools.count)
    for each in (cases := getattr(module, "CASES", [])):
        if "#" in each.name:
            each.name = each.name.replace("#", str(next(counts[each.graph.name])), 1)
    repeated = [name for name, n in collections.Counter(c.name for c in cases).items() if n > 1]
    assert not repeated, f"several cases are named {repeated}"
    return cases


def restart_draws():
    """Before a module is imported, so that its data do not depend on the modules before it."""
    _draws.clear()


def all_cases():
    """Every module's cases, by a name that is unique among them."""
    found = {}
    for path in sorted(Path(__file__).parent.glob("test_*.py")):
        restart_draws()
        for each in cases_of(importlib.import_module(f"tests.onnx.{path.stem}")):
            found[f"{path.stem.removeprefix('test_')}_{each.name}"] = each
    return found


def onnxruntime_session(model):
    """For a ModelProto or a path. It runs the nodes as they are written, on one thread."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    source = model.SerializeToString() if isinstance(model, onnx.ModelProto) else str(model)
    return onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])


def with_unsigned_weights(model):
    """Without VNNI, ONNX Runtime's products of u8 and s8 overflow. Those of u8 and u8 are exact."""
    graph = model.graph
    places = {"MatMulInteger": (1, 3), "DynamicQuantizeMatMul": (1, 3), "QGemm": (3, 5)}
    places |= {"QLinearConv": (3, 5), "QLinearMatMul": (3, 5)}
    signed = {w.name: w for w in graph.initializer if w.data_type == onnx.TensorProto.INT8}
    for each in graph.node:
        found = tuple(place for place, name in enumerate(each.input) if name in signed)
        for place in found if found == places.get(each.op_type) else ():
            shifted = numpy_helper.to_array(signed[each.input[place]]).view(np.uint8) ^ 0x80
            each.input[place] = f"{each.output[0]}_unsigned_{place}"
            graph.initializer.append(numpy_helper.from_array(np.uint8(shifted), each.input[place]))
    return model


def run_onnxruntime(model, inputs):
    """It has hardly any kernels for bf16, so those inputs, weights and outputs are widened."""
    bf16, f32 = onnx.TensorProto.BFLOAT16, onnx.TensorProto.FLOAT
    wide = onnx.ModelProto()
    wide.CopyFrom(model)
    inputs = dict(inputs)
    for value in [*wide.graph.input, *wide.graph.output]:
        if value.type.tensor_type.elem_type == bf16:
            value.type.tensor_type.elem_type = f32
            if value.name in inputs:
                inputs[value.name] = inputs[value.name].astype(np.float32)
    for weight in wide.graph.initializer:
        if weight.data_type == bf16:
            values = numpy_helper.to_array(weight).astype(np.float32)
            weight.CopyFrom(numpy_helper.from_array(values, weight.name))
    outputs = onnxruntime_session(with_unsigned_weights(wide)).run(None, inputs)
    return [
        _typed(y, "bf16") if declared.type.tensor_type.elem_type == bf16 else y
        for y, declared in zip(outputs, model.graph.output, strict=True)
    ]


def run_reference(model, inputs):
    with np.errstate(all="ignore"):
        return onnx.reference.ReferenceEvaluator(model).run(None, inputs)


def assert_close(got, expected, tolerance=None, what=""):
    """NaNs and infinities must be in the same places."""
    assert (got.dtype, got.shape) == (expected.dtype, expected.shape), (
        f"{what} is {got.dtype} {got.shape}, not {expected.dtype} {expected.shape}"
    )
    if tolerance == 1 and expected.dtype.name in ("int8", "uint8"):
        off = np.abs(got.astype(int) - expected)
        assert off.max(initial=0) <= 1 and off.sum() <= 1 + off.size // 50, f"{what}:\n{off}"
        return
    if expected.dtype.name not in TOLERANCES:
        np.testing.assert_array_equal(got, expected, what)
        return
    share = TOLERANCES[expected.dtype.name] if tolerance is None else tolerance
    got, expected = got.astype(np.float64), expected.astype(np.float64)
    largest = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    np.testing.assert_allclose(got, expected, rtol=0, atol=share * largest, err_msg=what)


def assert_same_bytes(got, expected, what):
    for name, y in expected.items():
        same = got[name].shape == y.shape and got[name].tobytes() == y.tobytes()
        assert same, f"{name} differs {what}:\n{got[name]}\n{y}"


class Served:
    """A server with the models of a folder, and a client of it."""

    def __init__(self, environment, folder, kernel_shape="auto", flags=(), delay_us=5000):
        if kernel_shape == "gpu":  # PoCL takes up to a minute to optimise one of these programs.
            environment = {**environment, "POCL_EXTRA_BUILD_FLAGS": "-cl-opt-disable"}
        self.kernel_shape = kernel_shape
        self.server = Server(
            environment,
            f"--models={folder}",
            "--skip_broken_models",
            f"--kernel_shape={kernel_shape}",
            f"--max_batch_size={BATCH}",
            f"--batch_delay_us={delay_us}",
            *flags,
            log=folder.with_name(f"{folder.name}.log"),
        )
        self.client = opserve.Client(self.server.address, retry=False, timeout=500)

    @classmethod
    def of(cls, environment, folder, cases, *arguments, **options):
        for each in cases:
            (folder / f"{each.name}.onnx").write_bytes(each.model().SerializeToString())
        return cls(environment, folder, *arguments, **options)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.client.close()
        self.server.__exit__(*exception)

    def run(self, case, inputs=None):
        return self.client.run(case.name, case.inputs if inputs is None else inputs)

    def check(self, case):
        status = self.server.process.poll()
        assert status is None, f"the server ended with {status}:\n{self.server.log()[-2000:]}"
        if case.refused:
            self._check_refusal(case)
            return
        alone, expected = self.run(case), case.expected_outputs()
        assert list(alone) == [output.name for output in case.graph.output]
        for (name, got), wanted in zip(alone.items(), expected, strict=True):
            assert_close(got, wanted, case.tolerance, name)
        calls = [case.other_inputs(1), case.inputs, case.other_inputs(2)]
        self.check_batch(case.name, calls, must_form=case.batches)

    def _check_refusal(self, case):
        try:
            answer = self.run(case)
        except (opserve.InternalError, opserve.UnavailableError):
            raise
        except opserve.Error as error:
            assert case.refused in str(error).replace(case.name, ""), str(error)
        else:
            raise AssertionError(f"it was not refused, but gave {answer}")

    def check_batch(self, model, calls, must_form=True):
        """Each of these inputs gives the same bytes alone as in one batch with the others.
        Returns the answers."""
        alone = [self.client.run(model, inputs) for inputs in calls]
        with self.client.open_stream() as stream:
            for _ in range(40):  # On a busy machine a call can miss the batch.
                futures = [stream.submit(model, inputs) for inputs in calls]
                together = [future.result() for future in futures]
                for got, expected in zip(together, alone, strict=True):
                    assert_same_bytes(got, expected, f"in a batch of {got.execution.batch_size}")
                if not must_form or together[0].execution.batch_size == len(calls):
                    return alone
        raise AssertionError("the calls never shared a batch")
