"""Quantized graphs in both of ONNX's forms, with their pairs folded and as they are written."""

import numpy as np
import pytest
from onnx import helper

from tests.onnx.quantized import Quantized, grid, stored
from tests.onnx.support import Served, case, const, graph, integers, node, normal, uniform
from tests.onnx.test_fusions import launches_of

IMAGE = (2, 16, 5, 6)
PADDED = {"pads": [1] * 4}
LAUNCHES = {}  # With the pairs folded, on a CPU. Those of NCHW images include two copies.


def made(name, build, launches=None, **options):
    q = Quantized()
    outputs = build(q)
    each = q.case(name, *([outputs] if isinstance(outputs, str) else outputs), **options)
    if launches is not None:
        LAUNCHES[each] = launches
    return each


def residual_block(q, dtype="u8", shape=IMAGE):
    x = q.input(*shape, dtype=dtype)
    y = q.rounded(q("Relu", q.conv(x, 16, 24, 1, 1)), dtype, zero=0)
    y = q.conv(y, 24, 24, 3, 3, group=24, **PADDED)
    y = q.rounded(q("Clip", y, np.float32(0), np.float32(1.5)), dtype, zero=5)
    y = q.rounded(q.conv(y, 24, 16, 1, 1), dtype)
    return q.bytes(q("Relu", q("Add", x, y)), dtype, scale=0.0307)


def read_twice(q):
    x = q.input(*IMAGE)
    real = q.conv(x, 16, 16, 1, 1)
    y = q.rounded(real)
    return [q.bytes(q("Add", y, x)), q.bytes(y, "s8", 0.03), q.bytes(q("Relu", real), scale=0.01)]


def same_grid(q, y):
    return q.bytes(y, scale=0.0173, zero=117)


def moved(q):
    y = q("Pad", q.input(*IMAGE), np.int64([0, 0, 1, 2, 0, 0, 2, 1]))
    y = q("MaxPool", y, kernel_shape=[2, 2])
    y = q("Resize", y, None, np.float32([1, 1, 2, 2]), mode="nearest")
    return same_grid(
        q, q("Concat", q("Transpose", y, perm=[0, 1, 3, 2]), q.input(2, 3, 16, 14), axis=1)
    )


def gemm(q, **attributes):
    shape = (21, 40) if attributes.get("transB") else (40, 21)
    w = q.weights(*shape, depth=40, axis=shape.index(21), centred=False)
    x = q.input(*((40, 5) if attributes.get("transA") else (5, 40)))
    return q.bytes(q("Gemm", x, w, q.bias(21), **attributes))


def dynamic_linear(name, x):
    nodes = [
        node("DynamicQuantizeLinear", "x", ["q", "scale", "zero"]),
        node("MatMulInteger", ["q", stored(24, 40, dtype="s8"), "zero", np.int8(0)], "sums"),
        node("Cast", "sums", "real", to=1),
        node("Mul", ["scale", uniform(40, high=0.01)], "scales"),
        node("Mul", ["real", "scales"], "scaled"),
        node("Add", [normal(40), "scaled"], "y"),
    ]
    return graph(name, nodes, {"x": x})


def operator(name, *operands, output="u8", softmax_opset=None, **attributes):
    """One of ONNX Runtime's own, or a QLinear one of ONNX. Its output's type is declared."""
    domain = None if name in ("QLinearConv", "QLinearMatMul") else "com.microsoft"

    def declare(model):
        model.graph.output[0].type.tensor_type.elem_type = {"u8": 2, "s8": 3, "f32": 1}[output]
        if softmax_opset:
            model.graph.node[0].attribute.append(helper.make_attribute("opset", softmax_opset))

    tolerance = None if output == "f32" else 1
    return case(name, *operands, domain=domain, edit=declare, tolerance=tolerance, **attributes)


def on(scale, dtype="u8", zero=117):
    return map(const, grid(scale, dtype, zero))


def tensor(*shape, dtype="u8", scale=0.0173):
    return stored(*shape, dtype=dtype), *on(scale, dtype)


def filters(*shape, count):
    return (
        const(stored(*shape, dtype="s8")),
        const(uniform(count, high=0.002)),
        const(np.zeros(count, "i1")),
    )


def bias(count):
    return const(integers(count, low=-9999, high=9999, dtype="s32"))


CASES = [
    made("residual_block_u8", residual_block, 5),
    made("residual_block_s8", lambda q: residual_block(q, "s8"), 5),
    made("one_pixel", lambda q: residual_block(q, shape=(1, 16, 1, 1)), 3),
    made("read_twice", read_twice),
    made(
        "u8_weights",
        lambda q: q.bytes(
            q.conv(
                q.input(*IMAGE),
                16,
                20,
                3,
                3,
                weights={"dtype": "u8", "axis": None, "centred": False},
                **PADDED,
            )
        ),
        3,
    ),
    made("real_result", lambda q: q("Relu", q.conv(q.input(*IMAGE), 16, 20, 1, 1))),
    made("real_depthwise", lambda q: q("Sigmoid", q.conv(q.input(*IMAGE), 16, 16, 3, 3, group=16))),
    made(
        "added_to_depthwise",
        lambda q: q.bytes(
            q("Add", q.rounded(q.conv(x := q.input(*IMAGE), 16, 16, 3, 3, group=16, **PADDED)), x)
        ),
    ),
    made(
        "added_by_broadcasting",
        lambda q: q.bytes(
            q("Add", q.rounded(q.conv(q.input(*IMAGE), 16, 16, 1, 1)), q.input(16, 1, 1))
        ),
    ),
    made(
        "scales_along_channels",
        lambda q: q.bytes(q.conv(q.input(*IMAGE), 16, 16, 1, 1, weights={"axis": 1})),
    ),
    made("three_spatial_axes", lambda q: q.bytes(q.conv(q.input(1, 4, 3, 3, 3), 4, 5, 2, 2, 2))),
    made(
        "sixteen_bits",
        lambda q: q.rounded(q.conv(q.input(*IMAGE), 16, 8, 1, 1), "s16", 1e-4, 32768),
        tolerance=1e-4,
    ),
    made("gemm", gemm, 1),
    made("gemm_transposed", lambda q: gemm(q, transA=1, transB=1, alpha=0.7, beta=-2.0)),
    made(
        "linear",
        lambda q: q.bytes(
            q(
                "Add",
                q("MatMul", q.input(2, 7, 30), q.weights(30, 50, depth=30, axis=1)),
                q.bias(50),
            )
        ),
        1,
    ),
    made(
        "two_inputs",
        lambda q: q.bytes(
            q(
                "MatMul",
                q.input(2, 3, 7, 12),
                q("Transpose", q.input(2, 3, 9, 12, dtype="s8"), perm=[0, 1, 3, 2]),
            ),
            scale=0.1,
        ),
        2,
    ),
    made("sum", lambda q: q.bytes(q("Add", q.input(3, 50), q.input(3, 50, dtype="s8"))), 1),
    made("gate", lambda q: q.bytes(q("Mul", q.input(3, 50), q.rounded(q("Sigmoid", q.input(50)))))),
    made("moved", moved, tolerance=0),
    made(
        "unequal_parts",
        lambda q: q.bytes(q("Concat", q.input(2, 5), q.input(3, 5, zero=20), axis=0)),
    ),
    made(
        "padded_with_one",
        lambda q: q.bytes(q("Pad", q.input(2, 5), np.int64([1] * 4), np.float32(1))),
    ),
    made("arg_max", lambda q: q("ArgMax", q.input(9, 40), axis=1), 1),
    made(
        "negative_scale",
        lambda q: q("ReduceMax", q("DequantizeLinear", q.bytes(q.input(9, 40)), np.float32(-1))),
    ),
    made(
        "average",
        lambda q: q.bytes(q("AveragePool", q.input(*IMAGE), kernel_shape=[3, 3], **PADDED)),
    ),
    made(
        "average_with_pads",
        lambda q: q.bytes(
            q("AveragePool", q.input(*IMAGE), kernel_shape=[3, 3], count_include_pad=1, **PADDED)
        ),
    ),
    made(
        "mean",
        lambda q: q.bytes(
            q("ReduceMean", q.input(2, 5, 7, 24, dtype="s8"), np.int64([1, 2]), keepdims=0),
            scale=0.003,
        ),
        2,
    ),
    made("mean_over_apart_axes", lambda q: q("ReduceMean", q.input(3, 5, 7, 24), np.int64([0, 2]))),
    made(
        "global_average",
        lambda q: q.bytes(q("GlobalAveragePool", q.rounded(q.conv(q.input(*IMAGE), 16, 16, 1, 1)))),
    ),
    dynamic_linear("dynamic", normal(2, 5, 24)),
    dynamic_linear("dynamic_zeros", np.zeros((3, 24), "f4")),
    *(
        case("DynamicQuantizeLinear", x, outputs=3)
        for x in (uniform(40), -uniform(1), normal(3, 16391))
    ),
    made("requantized", lambda q: q.bytes(q("Transpose", q.input(9, 40)), "s8")),
    case(
        "QuantizeLinear",
        np.float32([0.5, 1.5, -2.5, 1e30, -np.inf]),
        const(np.float32(1)),
        const(np.int8(3)),
        expected=[np.int8([3, 5, 1, 127, -128])],
    ),
    case(
        "QuantizeLinear",
        normal(3, 7, 2),
        const(uniform(3, 3, 2, low=0.1)),
        axis=1,
        block_size=3,
        output_dtype=5,
    ),
    case("DequantizeLinear", stored(3, 7), const(uniform(2)), refused="it must be [7]"),
    case(
        "DequantizeLinear", stored(3), const(np.float32(1)), const(np.int8(0)), refused="zero point"
    ),
    operator(
        "QLinearConv",
        *tensor(*IMAGE),
        *filters(20, 16, 3, 3, count=20),
        *on(0.03),
        bias(20),
        **PADDED,
    ),
    operator("QLinearMatMul", *tensor(2, 5, 30), *filters(30, 20, count=20), *on(0.02)),
    operator("QLinearAdd", *tensor(3, 20), *tensor(20, scale=0.01), *on(0.0211)),
    operator(
        "QLinearMul",
        *tensor(3, 20, dtype="s8"),
        *tensor(3, 1, dtype="s8"),
        const(np.float32(0.03)),
        output="s8",
    ),
    operator("QLinearGlobalAveragePool", *tensor(*IMAGE), *on(0.003), channels_last=0),
    operator(
        "QLinearAveragePool", *tensor(*IMAGE), *on(0.0111), kernel_shape=[2, 3], strides=[2, 1]
    ),
    operator("QLinearSoftmax", *tensor(2, 3, 9), *on(1 / 256, zero=0), softmax_opset=11),
    operator("QLinearSigmoid", *tensor(40), *on(1 / 256, zero=0)),
    operator("QLinearLeakyRelu", *tensor(40), *on(0.0111), alpha=0.2),
    operator(
        "QLinearConcat", *on(0.0211), *tensor(2, 5), *tensor(2, 3, scale=0.01), axis=1, vary=[2]
    ),
    operator(
        "QLinearWhere",
        integers(40, high=2, dtype="bool"),
        *tensor(40),
        *tensor(40, scale=0.01),
        *on(0.0211),
    ),
    operator(
        "QGemm",
        *tensor(5, 30),
        *filters(20, 30, count=20),
        bias(20),
        *on(0.02),
        transB=1,
        alpha=0.5,
    ),
    operator("QGemm", *tensor(5, 30), *filters(30, 20, count=20), output="f32"),
    operator(
        "DynamicQuantizeMatMul",
        normal(2, 5, 30),
        *filters(30, 20, count=20),
        const(normal(20)),
        output="f32",
    ),
]


@pytest.mark.parametrize("served", ["cpu", "gpu", "cpu-unfused"], indirect=True)
def test_case(case, served):
    served.check(case)


def test_pairs_leave_no_launches(environment, tmp_path):
    with Served.of(environment, tmp_path, LAUNCHES, "cpu") as served:
        found = {each.name: launches_of(served, each) for each in LAUNCHES}
    assert found == {each.name: count for each, count in LAUNCHES.items()}


def test_a_dynamic_range_is_that_of_one_job(environment, tmp_path):
    x = normal(5, 24)
    each = dynamic_linear("linear", x)
    with Served.of(environment, tmp_path, [each]) as served:
        served.check_batch("linear", [{"x": x * 1000}, {"x": x}, {"x": x + 50}])
