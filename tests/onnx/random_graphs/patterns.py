"""What exporters spell out and the server may fuse, and near misses that it must not mistake.

Each pattern takes a builder, a value of rank 4 and one of its variants, and gives such a value.
"""

import math

import numpy as np

PATTERNS = {}


def pattern(*variants):
    def register(function):
        PATTERNS[function] = ("plain", *variants)
        return function

    return register


def _square(b, x, variant):
    if variant == "fourth_power":
        return b("Pow", x, 4)
    return b("Mul", x, x) if b.chance() else b("Pow", x, 2)


def _divide_by_root(b, x, variance, variant):
    epsilon = 0.3 if variant in ("large_epsilon", "epsilon_outside") else 1e-3
    if variant == "epsilon_vector":
        epsilon = b.weight(x.shape[-1], low=0.1)
    if variant == "epsilon_outside":
        return b("Div", x, b("Add", b("Sqrt", variance), epsilon))
    root = b("Add", variance, epsilon)
    root = root if variant == "no_root" else b("Sqrt", root)
    if variant == "reciprocal":
        return b("Mul", x, b("Reciprocal", root) if b.chance() else b("Div", 1, root))
    return b("Div", x, root)


def _affine(b, x, variant):
    shape = {"scale_of_rows": (x.shape[-2], 1), "whole_scale": x.shape}.get(variant, x.shape[-1:])
    if variant == "bias_first":
        return b("Mul", b("Add", x, b.operand(*shape)), b.operand(*shape, low=0.5))
    scaled = b("Mul", x, b.operand(*shape, low=0.5))
    return b("Add", scaled, b.operand(x.shape[-1])) if b.chance(0.8) else scaled


NORM_VARIANTS = (
    *("other_axis", "two_axes", "fourth_power", "sum", "large_epsilon", "epsilon_outside"),
    *("epsilon_vector", "no_root", "reciprocal", "other_numerator"),
    *("scale_of_rows", "whole_scale", "bias_first"),
)
NORM_AXES = {"other_axis": [1], "two_axes": [2, 3]}


@pattern(*NORM_VARIANTS, "axes_differ", "reversed", "maximum", "other_mean", "subtracted_twice")
def layer_norm(b, x, variant):
    axes = NORM_AXES.get(variant, [3])
    source = b("Abs", x) if variant == "other_mean" else x
    mean = b.reduce("ReduceMax" if variant == "maximum" else "ReduceMean", source, axes)
    centred = b("Sub", mean, x) if variant == "reversed" else b("Sub", x, mean)
    variance = b.reduce(
        "ReduceSum" if variant == "sum" else "ReduceMean",
        _square(b, centred, variant),
        [2] if variant == "axes_differ" else axes,
    )
    numerator = x if variant == "other_numerator" else centred
    if variant == "subtracted_twice":
        numerator = b("Sub", x, mean)
    return _affine(b, _divide_by_root(b, numerator, variance, variant), variant)


@pattern(*NORM_VARIANTS)
def rms_norm(b, x, variant):
    reduction = "ReduceSum" if variant == "sum" else "ReduceMean"
    power = b.reduce(reduction, _square(b, x, variant), NORM_AXES.get(variant, [3]))
    numerator = b("Tanh", x) if variant == "other_numerator" else x
    return _affine(b, _divide_by_root(b, numerator, power, variant), variant)


def _gated_half(b, x, curve, variant):
    gate = b("Add", curve, 1.1 if variant == "other_one" else 1)
    half = {"other_half": 0.55, "vector_half": b.weight(x.shape[-1])}.get(variant, 0.5)
    factors = [b("Neg", x) if variant == "other_factor" else x, gate]
    b.random.shuffle(factors)
    if b.chance(1 / 3):
        return b("Mul", b("Mul", *factors), half)
    return b("Mul", b("Mul", factors[0], half), factors[1])


GELU_VARIANTS = ("other_one", "other_half", "vector_half", "other_factor", "other_scale")


@pattern(*GELU_VARIANTS, "multiplied", "tanh")
def gelu_by_erf(b, x, variant):
    if variant == "multiplied":
        scaled = b("Mul", x, math.sqrt(2))
    elif variant == "other_scale":
        scaled = b("Div", x, 1.45)
    else:
        scaled = b("Div", x, math.sqrt(2)) if b.chance() else b("Mul", x, math.sqrt(0.5))
    return _gated_half(b, x, b("Tanh" if variant == "tanh" else "Erf", scaled), variant)


@pattern(*GELU_VARIANTS, "square", "other_coefficient")
def gelu_by_tanh(b, x, variant):
    if variant == "square":
        cube = b("Pow", x, 2)
    else:
        cube = b("Pow", x, 3) if b.chance() else b("Mul", x, b("Mul", x, x))
    inner = b("Add", x, b("Mul", cube, 0.06 if variant == "other_coefficient" else 0.044715))
    scale = 0.75 if variant == "other_scale" else math.sqrt(2 / math.pi)
    return _gated_half(b, x, b("Tanh", b("Mul", inner, scale)), variant)


@pattern("other_factor", "scaled", "added", "gate_of_mean")
def silu(b, x, variant):
    source = b("Mul", x, 1.702) if variant == "scaled" else x
    gate = b("Sigmoid", b.reduce("ReduceMean", x, [2, 3]) if variant == "gate_of_mean" else source)
    factor = b("Abs", x) if variant == "other_factor" else x
    return b("Add" if variant == "added" else "Mul", factor, gate)


@pattern("default_slope", "other_factor", "clipped", "other_limit", "other_offset", "other_divisor")
def hard_swish(b, x, variant):
    x = b("Mul", x, 3)  # To reach both bends.
    if variant in ("plain", "default_slope", "other_factor"):
        gate = b("HardSigmoid", x, alpha=None if variant == "default_slope" else 1 / 6)
        return b("Mul", b("Neg", x) if variant == "other_factor" else x, gate)
    shifted = b("Add", x, 2.5 if variant == "other_offset" else 3)
    gate = b("Clip", shifted, 0, 4 if variant == "other_limit" else 6)
    return b("Div", b("Mul", x, gate), 5 if variant == "other_divisor" else 6)


@pattern("log", "other_axis", "axes_differ", "minimum", "other_numerator")
def softmax(b, x, variant):
    axes = [1] if variant == "other_axis" else [3]
    shifted = b("Sub", x, b.reduce("ReduceMin" if variant == "minimum" else "ReduceMax", x, axes))
    powers = b("Exp", shifted)
    total = b.reduce("ReduceSum", powers, [2] if variant == "axes_differ" else axes)
    if variant == "log":
        return b("Sub", shifted, b("Log", total))
    return b("Div", shifted if variant == "other_numerator" else powers, total)


def _product(b, left, right):
    outer = np.broadcast_shapes(left.shape[:-2], right.shape[:-2])
    return b("MatMul", left, right, shape=(*outer, left.shape[-2], right.shape[-1]))


@pattern(
    *("mask", "causal", "where", "scaled_operands", "shared_heads", "other_axis", "log_softmax"),
    *("scale_after_mask", "scale_vector", "negative_scale", "scaled_weights", "weights_transposed"),
    *("cleared_nans", "cleared_rows", "cleared_columns", "filled_rows", "widened"),
)
def attention(b, x, variant):
    count, heads, rows, depth = x.shape
    keys = rows if variant == "weights_transposed" else b.random.randint(2, 19)
    shared = 1 if variant == "shared_heads" else heads
    k = b.transpose(b.input(count, keys, shared, depth), 0, 2, 3, 1)
    v = b.transpose(b.input(count, keys, shared, b.random.randint(2, 19)), 0, 2, 1, 3)
    scale = {"scale_vector": b.weight(keys), "negative_scale": -0.4}.get(variant, depth**-0.5)
    if variant == "scaled_operands":
        scores = _product(b, b("Mul", x, scale**0.5), b("Mul", k, scale**0.5))
    elif variant == "scale_after_mask":
        scores = b("Mul", b("Add", _product(b, x, k), b.operand(rows, keys)), scale)
    elif variant == "scale_vector" or b.chance():
        scores = b("Mul", _product(b, x, k), scale)
    else:
        scores = b("Div", _product(b, x, k), 1 / scale)
    allowed = np.tri(rows, keys, dtype=bool)
    if variant == "mask":
        scores = b("Add", scores, b.input(count, 1, 1, keys))
    elif variant == "causal":
        scores = b("Add", scores, np.where(allowed, 0, -np.inf).astype(np.float32))
    elif variant == "where":
        scores = b("Where", allowed, scores, -2)
    elif variant == "cleared_nans":
        scores = b("Add", scores, np.where(np.tri(rows, keys, -1), 0, -np.inf).astype(np.float32))
    elif variant == "widened":
        scores = b("Cast", scores, to=1)
    softmax = "LogSoftmax" if variant == "log_softmax" else "Softmax"
    weights = b(softmax, scores, axis=2 if variant == "other_axis" else b.random.choice([3, -1]))
    if variant == "scaled_weights":
        weights = b("Mul", weights, b.operand(keys))
    elif variant == "weights_transposed":
        weights = b.transpose(weights, 0, 1, 3, 2)
    elif variant == "cleared_nans":
        weights = b("Where", b("IsNaN", weights), 0, weights)
    elif variant in ("cleared_rows", "cleared_columns", "filled_rows"):
        chosen = ~allowed[:1] if variant == "cleared_columns" else ~allowed[:, 1:2]
        weights = b("Where", chosen, 0.5 if variant == "filled_rows" else 0, weights)
    return _product(b, weights, v)


def _convolution(b, x, kind=None):
    count, channels, *sides = x.shape
    kind = kind or b.random.choice(["dense", "dense", "pointwise", "depthwise"])
    window = 1 if kind == "pointwise" else 3
    groups = channels if kind == "depthwise" else 1
    filters = channels if kind == "depthwise" else b.random.choice([channels, 5, 16, 19])
    reach = 2 / (window * math.sqrt(channels / groups))
    shape = (channels, filters) if kind == "transposed" else (filters, channels // groups)
    weights = b.operand(*shape, window, window, low=-reach, high=reach)
    return b(
        "ConvTranspose" if kind == "transposed" else "Conv",
        *(x, weights, *([b.operand(filters)] if b.chance() else [])),
        group=groups,
        pads=[window // 2] * 4,
        shape=(count, filters, *sides),
    )


@pattern("depthwise", "transposed", "activated", "swapped_axes", "input_mean", "before", "twice")
def batch_norm(b, x, variant):
    def normalised(y):
        n = y.shape[1]
        mean = b.input(n) if variant == "input_mean" else b.weight(n)
        statistics = b.weight(n), b.weight(n), mean, b.weight(n, low=0.2)
        return b("BatchNormalization", y, *statistics, epsilon=0.1, shape=y.shape)

    if variant == "before":  # Folding this would change what the padding stands for.
        return _convolution(b, normalised(x), "dense")
    y = _convolution(b, x, variant if variant in ("depthwise", "transposed") else None)
    if variant == "activated":
        y = b("Relu", y)
    elif variant == "swapped_axes":
        y = b.transpose(y, 0, 2, 1, 3)
    return normalised(normalised(y) if variant == "twice" else y)


def _activation(b, x):
    if b.chance(0.2):
        return b("Clip", x, -0.5, 1)
    return b(b.random.choice(["Relu", "Relu", "LeakyRelu", "Sigmoid", "Tanh", "HardSigmoid"]), x)


ENDINGS = (
    *("other_axis", "activation_first", "subtracted", "own_residual", "small_residual"),
    *("wider_residual", "moved_residual", "scaled", "silu"),
)


def _ending(b, y, channel_axis, variant):
    axis = 2 if variant == "other_axis" else channel_axis
    bias = b.operand(y.shape[axis], *[1] * (3 - axis))
    if variant == "activation_first":
        return b("Add", _activation(b, y), bias)
    if variant == "subtracted":
        return _activation(b, b("Sub", bias, y))
    y = b("Mul" if variant == "scaled" else "Add", y, bias)
    if variant == "silu":
        return silu(b, y, "plain")
    if variant == "own_residual":
        residual = _activation(b, y)
    elif variant == "small_residual":
        residual = b.input(y.shape[0], y.shape[1], 1, 1)
    elif variant == "wider_residual" and y.shape[0] == 1:
        residual = b.input(2, *y.shape[1:])
    elif variant == "moved_residual":
        residual = b.transpose(b.input(*y.shape[::-1]), 3, 2, 1, 0)
    else:
        residual = b.input(*y.shape)
    return _activation(b, b("Add", y, residual))


@pattern(*ENDINGS, "padded", "padded_with_ones", "two_branches")
def convolution(b, x, variant):
    if variant.startswith("padded"):
        shape = (*x.shape[:2], x.shape[2] + 1, x.shape[3] + 3)
        pads = np.int64([0, 0, 1, 2, 0, 0, 0, 1])
        x = b("Pad", x, pads, int(variant == "padded_with_ones"), shape=shape)
    if variant == "two_branches":
        return b("Relu", b("Add", *(_convolution(b, x, "depthwise") for _ in range(2))))
    return _ending(b, _convolution(b, x), 1, variant)


@pattern(*ENDINGS, "gelu")
def matrix_product(b, x, variant):
    depth = x.shape[-1]
    reach = 2 / math.sqrt(depth)
    weights = b.operand(depth, b.random.choice([depth, 7, 16, 33]), low=-reach, high=reach)
    y = _product(b, x, weights)
    if variant == "gelu":
        return gelu_by_erf(b, b("Add", y, b.weight(y.shape[-1])), "plain")
    return _ending(b, y, 3, variant)


@pattern("long", "branching", "through_integers")
def elementwise(b, x, variant):
    seen = [x]
    for _ in range(40 if variant == "long" else b.random.randint(3, 8)):
        x = seen[-1]
        if variant == "branching" and b.chance():
            other = b.random.choice(seen)
        else:
            other = b.operand(*(n if b.chance() else 1 for n in x.shape[b.random.randint(0, 4) :]))
        kind = b.random.choice(["Add", "Sub", "Mul", "Max", "Min", "Div", "Where", "unary"])
        if kind == "unary":
            x = b(b.random.choice(["Abs", "Neg", "Sin", "Softplus", "Elu", "Erf"]), x)
        elif kind == "Div":
            x = b("Div", x, b("Add", b("Abs", other), 1))
        elif kind == "Where":  # Continuous, so that rounding cannot flip a result.
            x = b("Where", b("Less", x, other), b("Mul", b("Add", x, other), 0.5), x)
        else:
            x = b(kind, x, other)
        seen.append(x)
    if variant == "through_integers":
        whole = b("Cast", b("Mul", b.input(*x.shape), 4), to=6)
        x = b("Add", x, b("Cast", b("Div", whole, np.int32(3)), to=1))
    return b("Add", x, seen[0])


def move(b, x):
    """A transpose, slice, reshape, concat or broadcast."""
    kind, axis, shape = b.random.randrange(6), b.random.randint(1, 3), list(x.shape)
    if kind == 0 and shape[axis] > 5:
        start, end, step = b.random.choice(
            [(1, 2**63 - 1, 1), (0, -1, 2), (-2, -99, -1), (2, -1, 1)]
        )
        shape[axis] = len(range(shape[axis])[start:end:step])
        return b("Slice", x, *(np.int64([n]) for n in (start, end, axis, step)), shape=shape)
    if kind == 1:
        return b.reshape(x, shape[0], *b.random.sample(shape[1:], 3))
    if kind == 2 and shape[axis] < 12:
        shape[axis] *= 2
        return b("Concat", x, b("Cos", x), axis=axis, shape=shape)
    if kind == 3 and shape[0] == 1:
        return b("Expand", x, np.int64([2, 1, 1, 1]), shape=(2, *shape[1:]))
    if kind == 4:
        flat = b.reshape(x, shape[0], shape[1], shape[2] * shape[3])
        return b.reshape(b.transpose(flat, 0, 2, 1), shape[0], shape[2], shape[3], shape[1])
    return b.transpose(x, 0, *b.random.sample([1, 2, 3], 3))
