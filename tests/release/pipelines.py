"""Seeded pipelines of the eleven operators of release 0.1.0.

They are rich in what a compiler rewrites: pads before convolutions and converts, transposes around
other steps, and weights that steps compute. Types, modes and windows come from short lists, because
each combination is a program that PoCL takes seconds to build. They avoid the results that
docs/upgrading.md lists as corrected.
"""

import math
import random
from dataclasses import dataclass, field, replace

import numpy as np
from opserve import QuantizedArray

MIN_STEPS, MAX_STEPS = 2, 8
MAX_ELEMENTS = 20_000
MODEL_SAMPLES = (1, 3)

# Besides the element types, "q8" stands for a u8 that is quantized per tensor.
PAD_MODES = {
    "f32": ("constant", "constant", "reflect", "edge", "symmetric", "wrap"),
    "f16": ("constant",),
    "u8": ("constant", "edge"),
    "q8": ("constant", "edge"),
}
CONVERSIONS = {
    "f32": ("q8", "q8", "f16", "u8"),
    "f16": ("f32",),
    "u8": ("f32",),
    "q8": ("f32", "q8"),
}
# Height, width, stride and dilation. Only the first is also used with q8 and with other borders.
WINDOWS = ((3, 3, 1, 1), (3, 3, 2, 1), (2, 3, 1, 2))
ACTIVATIONS = ("none", "none", "relu", "relu1", "relu6")
# The pixels and channels with which the release's 1x1 convolution mixed up images.
CORRECTED_POINTWISE = {(1, 7), (2, 3), (3, 2)}
INTO = {"nhwc": (0, 2, 3, 1), "nchw": (0, 3, 1, 2)}
OTHER = {"nhwc": "nchw", "nchw": "nhwc"}


@dataclass(frozen=True)
class Step:
    output: str
    operator: str
    operands: dict  # For each role, an array, or the name of the input or of an earlier step.
    attributes: dict


@dataclass
class Pipeline:
    """Its one input is "x". A model's has an input for each of MODEL_SAMPLES, and others one."""

    inputs: list = field(default_factory=list)
    steps: list = field(default_factory=list)
    outputs: list = field(default_factory=list)


@dataclass(frozen=True)
class _Value:
    name: str
    kind: str
    shape: tuple
    layout: str  # How to take it if it has four axes.
    zero_border: bool = True  # False after a pad that would give a convolution another program.
    signed_zeros: bool = False  # It may hold -0, which the release's resize turned into 0.

    def image(self):
        """The channels, height and width."""
        _require(len(self.shape) == 4)
        return self.shape[1:] if self.layout == "nchw" else (self.shape[3], *self.shape[1:3])

    def with_image(self, channels, height, width):
        image = (channels, height, width) if self.layout == "nchw" else (height, width, channels)
        return replace(self, shape=(self.shape[0], *image), zero_border=True)


class _UnsuitableError(Exception):
    """The steps that were drawn do not fit their input."""


def _require(condition):
    if not condition:
        raise _UnsuitableError


def generate(seed, model=False):
    """With `model`, the pipeline is valid for any length of its input's first axis."""
    return _Generator(seed, model).generate()


class _Generator:
    def __init__(self, seed, model):
        # Both generators give the same numbers in every version of Python and NumPy.
        self.random = random.Random(seed)
        self.numbers = np.random.RandomState(seed)
        self.model = model
        self.pipeline = Pipeline()
        self.first_axis = 0  # The first axis that steps may change.

    def generate(self):
        motifs = {
            self.pad: 2,
            self.convert: 3,
            self.reduce: 2,
            self.transpose: 1,
            self.reshape: 1,
            self.resize: 2,
            self.convolve: 7,
            self.pad_and_convolve: 4,
            self.pad_and_convert: 2,
            self.in_other_layout: 5,
        }
        steps, values = self.pipeline.steps, [self.input()]
        wanted = self.random.randint(MIN_STEPS, MAX_STEPS)
        while (before := len(steps)) < wanted:
            x = self.random.choice(values) if self.chance(0.1) else values[-1]
            (motif,) = self.random.choices(list(motifs), list(motifs.values()))
            # Only a model's last step may touch the samples, whose number is not known here.
            last = before == wanted - 1 and motif in (self.pad, self.reduce, self.transpose)
            self.first_axis = int(self.model and not last)
            try:
                values.append(motif(x))
                _require(len(steps) <= MAX_STEPS)
            except _UnsuitableError:
                del steps[before:]
                values = [v for v in values if v.name in ("x", *(s.output for s in steps))]
        used = {o for step in steps for o in step.operands.values() if isinstance(o, str)}
        extra = self.random.choice(steps).output if self.chance(0.15) else None
        names = [step.output for step in reversed(steps)]
        self.pipeline.outputs = [name for name in names if name not in used or name == extra]
        return self.pipeline

    def chance(self, probability):
        return self.random.random() < probability

    def reals(self, shape, dtype=np.float32):
        return self.numbers.uniform(-1, 1, shape).astype(dtype)

    def quantization(self, prefix):
        scale = self.random.choice((1 / 64, 0.02, 0.05, 0.11))
        return {f"{prefix}scale": scale, f"{prefix}zero_point": self.random.randint(90, 160)}

    def input(self):
        kind = self.random.choice(("f32", "f32", "f32", "f32", "q8", "q8", "u8", "f16"))
        x = _Value("x", kind, (self.random.choice((1, 1, 2, 3)),), self.random.choice(list(INTO)))
        channels = self.random.choice((1, 2, 3, 3, 4, 5, 8, 16, 19))
        x = x.with_image(channels, self.random.randint(3, 12), self.random.randint(3, 20))
        quantization = self.quantization("")
        for samples in MODEL_SAMPLES if self.model else x.shape[:1]:
            shape = (samples, *x.shape[1:])
            if kind in ("f32", "f16"):
                array = self.reals(shape, f"float{kind[1:]}") * 4
            else:
                array = self.numbers.randint(0, 256, shape, np.uint8)
            quantized = kind == "q8"
            self.pipeline.inputs.append(
                QuantizedArray(array, **quantization) if quantized else array
            )
        return x

    def add(self, operator, operands, **attributes):
        name = f"t{len(self.pipeline.steps)}"
        self.pipeline.steps.append(Step(name, operator, operands, attributes))
        return name

    def apply(self, operator, x, y, weights=None, **attributes):
        """Adds the step that makes a value like `y` from `x`."""
        _require(min(y.shape, default=1) > 0 and math.prod(y.shape) <= MAX_ELEMENTS)
        return replace(y, name=self.add(operator, {"x": x.name, **(weights or {})}, **attributes))

    def pad(self, x, axes=None):
        if axes is None:
            axes = [a for a in range(self.first_axis, len(x.shape)) if self.chance(0.6)]
        _require(x.shape)
        before, after = [0] * len(x.shape), [0] * len(x.shape)
        for axis in axes:
            crops = axis > 0 and x.shape[axis] > 2 and self.chance(0.15)
            before[axis], after[axis] = (self.random.randint(-crops, 2) for _ in range(2))
        mode = self.random.choice(PAD_MODES[x.kind])
        value = (
            {"value": self.random.randint(0, 9)} if mode == "constant" and self.chance(0.3) else {}
        )
        shape = tuple(map(sum, zip(before, x.shape, after, strict=True)))
        y = replace(x, shape=shape, zero_border=x.zero_border and mode == "constant")
        return self.apply("pad", x, y, before=before, after=after, mode=mode, **value)

    def convert(self, x):
        kind = self.random.choice(CONVERSIONS[x.kind])
        to = {"y_dtype": "u8", **self.quantization("y_")} if kind == "q8" else {"y_dtype": kind}
        y = replace(x, kind=kind, signed_zeros=x.signed_zeros and kind in ("f32", "f16"))
        return self.apply("convert", x, y, **to)

    def reduce(self, x):
        _require(x.kind in ("f32", "q8") and len(x.shape) > self.first_axis)
        operators = ("reduce_mean", "reduce_sum", "reduce_sum_square")
        operator = self.random.choice(operators if x.kind == "f32" else operators[:2])
        candidates = range(self.first_axis, len(x.shape))
        axes = self.random.sample(candidates, self.random.randint(1, min(2, len(candidates))))
        if len(x.shape) == 4 and self.chance(0.4):
            axes = self.image_axes(x)
        keep = self.chance(0.5)
        shape = tuple(1 if a in axes else n for a, n in enumerate(x.shape) if keep or a not in axes)
        to = self.quantization("y_") if x.kind == "q8" and self.chance(0.5) else {}
        return self.apply(operator, x, replace(x, shape=shape), axes=axes, keep_dims=keep, **to)

    def transpose(self, x, perm=None):
        _require(len(x.shape) > 1)
        if perm is None:
            moved = range(self.first_axis, len(x.shape))
            perm = [*range(self.first_axis), *self.random.sample(moved, len(moved))]
        y = replace(x, shape=tuple(x.shape[axis] for axis in perm))
        return self.apply("transpose", x, y, perm=list(perm))

    def reshape(self, x):
        _require(x.shape)
        rest, lengths = math.prod(x.shape[1:]), []
        for _ in range(self.random.choice((0, 0, 1, 2, 2))):
            lengths.append(self.random.choice([n for n in range(1, 17) if rest % n == 0]))
            rest //= lengths[-1]
        y = replace(x, shape=(x.shape[0], *lengths, rest))
        return self.apply("reshape", x, y, shape=[-1, *y.shape[1:]])

    def resize(self, x):
        _require(x.kind != "f16" and not x.signed_zeros)
        size = [self.random.randint(2, 14), self.random.randint(2, 18)]
        y = x.with_image(x.image()[0], *size)
        return self.apply("resize", x, y, size=size, layout=x.layout, antialias=self.chance(0.4))

    def image_axes(self, x):
        _require(len(x.shape) == 4)
        return [2, 3] if x.layout == "nchw" else [1, 2]

    def pad_and_convolve(self, x):
        return self.convolve(self.pad(x, self.image_axes(x)))

    def pad_and_convert(self, x):
        return self.convert(self.pad(x)) if self.chance(0.5) else self.pad(self.convert(x))

    def change_layout(self, x):
        _require(len(x.shape) == 4)
        return replace(self.transpose(x, INTO[OTHER[x.layout]]), layout=OTHER[x.layout])

    def in_other_layout(self, x):
        inner = (self.convolve, self.convolve, self.pad_and_convolve, self.pad, self.convert)
        y = self.random.choice((*inner, self.pad_and_convert, self.resize))(self.change_layout(x))
        return self.change_layout(y) if self.chance(0.75) else y

    def convolve(self, x):
        _require(x.kind in ("f32", "q8"))
        operator = self.random.choice(("depthwise_conv", "pointwise_conv", "separable_conv"))
        y, operands, attributes = x, {}, {"layout": x.layout} if len(x.shape) == 4 else {}
        if operator != "pointwise_conv":
            y = self.depthwise_stage(y, operands, attributes)
        if operator != "depthwise_conv":
            prefix = "pointwise_" if operator == "separable_conv" else ""
            y = self.pointwise_stage(y, operands, attributes, prefix)
        if x.kind == "q8":
            attributes |= self.quantization("y_")
            if operator == "separable_conv":
                attributes |= self.quantization("mid_")
        last_bias = "pointwise_bias" if operator == "separable_conv" else "bias"
        y = replace(y, signed_zeros=x.kind == "f32" and last_bias not in operands)
        return self.apply(operator, x, y, operands, **attributes)

    def depthwise_stage(self, x, operands, attributes):
        channels, *sides = x.image()
        any_window = x.kind == "f32" and x.zero_border
        *window, stride, dilation = chosen = self.random.choice(
            WINDOWS if any_window else WINDOWS[:1]
        )
        spans = [(taps - 1) * dilation + 1 for taps in window]
        attributes |= {"stride": [stride] * 2, "dilation": [dilation] * 2}
        border = self.random.choice(("none", "pad", "auto_pad"))
        if border == "auto_pad":
            attributes["auto_pad"] = self.random.choice(("same_upper", "same_lower"))
            sides = [math.ceil(side / stride) for side in sides]
        else:
            pad = [self.random.randint(0, 2) if border == "pad" else 0 for _ in range(4)]
            attributes["pad"] = pad
            room = [sides[i] + sum(pad[2 * i : 2 * i + 2]) - spans[i] for i in range(2)]
            sides = [length // stride + 1 for length in room]
        if border != "none" and x.kind == "f32" and chosen == WINDOWS[0] and self.chance(0.3):
            attributes["pad_mode"] = self.random.choice(("edge", "reflect"))
        filters = channels * self.random.choice((1, 1, 1, 2))
        _require(filters <= 64 and min(sides) > 0)
        attributes["weights_layout"] = self.random.choice(("oihw", "1hwo"))
        if attributes["weights_layout"] == "oihw":
            self.add_weights(x, (filters, 1, *window), 0, operands, attributes)
        else:
            self.add_weights(x, (1, *window, filters), 3, operands, attributes)
        return x.with_image(filters, *sides)

    def pointwise_stage(self, x, operands, attributes, prefix):
        filters = self.random.choice((1, 2, 3, 4, 8, 10, 16, 21))
        if len(x.shape) == 2:
            channels, y = x.shape[1], replace(x, shape=(x.shape[0], filters))
        else:
            channels, height, width = x.image()
            _require((height * width, channels) not in CORRECTED_POINTWISE)
            y = x.with_image(filters, height, width)
        _require(channels <= 512)
        self.add_weights(x, (filters, channels), 0, operands, attributes, prefix)
        return y

    def add_weights(self, x, shape, filter_axis, operands, attributes, prefix=""):
        """The weights, bias and activation of one stage of a convolution."""
        attributes[f"{prefix}activation"] = self.random.choice(ACTIVATIONS)
        filters = shape[filter_axis]
        if x.kind == "q8":
            operands[f"{prefix}weights"] = self.quantized_weights(shape, filter_axis)
        else:
            operands[f"{prefix}weights"] = self.real_weights(shape)
        if self.chance(0.7):
            integers = self.numbers.randint(-2000, 2000, filters, np.int32)
            operands[f"{prefix}bias"] = (
                integers if x.kind == "q8" else self.real_weights((filters,))
            )

    def real_weights(self, shape):
        """An array, or now and then the name of a step that computes one from constants."""
        if self.chance(0.8):
            return self.reals(shape)
        how = self.random.choice(("convert", "dequantize", "transpose", "reshape", "pad", "reduce"))
        if how == "convert":
            return self.add("convert", {"x": self.reals(shape, np.float16)}, y_dtype="f32")
        if how == "dequantize":
            stored = self.numbers.randint(0, 256, shape, np.uint8)
            return self.add("convert", {"x": QuantizedArray(stored, 1 / 128, 128)}, y_dtype="f32")
        if how == "transpose":
            perm = self.random.sample(range(len(shape)), len(shape))
            source = self.real_weights(tuple(shape[perm.index(a)] for a in range(len(shape))))
            return self.add("transpose", {"x": source}, perm=perm)
        if how == "reshape":
            source = self.real_weights((math.prod(shape),))
            return self.add("reshape", {"x": source}, shape=list(shape))
        if how == "pad":
            after = [int(length > 2) for length in shape]
            source = self.reals([n - added for n, added in zip(shape, after, strict=True)])
            return self.add("pad", {"x": source}, before=[0] * len(shape), after=after, mode="edge")
        return self.add("reduce_mean", {"x": self.reals((3, *shape))}, axes=[0])

    def quantized_weights(self, shape, filter_axis):
        if self.chance(0.1):
            return self.add("convert", {"x": self.reals(shape)}, y_dtype="s8", y_scale=1 / 127)
        stored = self.numbers.randint(-127, 128, shape, np.int8)
        if self.chance(0.5):
            weights = QuantizedArray(stored, 0.004, self.random.choice((0, 0, 5)))
            if self.chance(0.2):
                reverse = list(reversed(range(len(shape))))
                return self.add("transpose", {"x": weights.T}, perm=reverse)
            return weights
        scales = self.numbers.uniform(0.001, 0.008, shape[filter_axis])
        return QuantizedArray(stored, scales, 0, filter_axis)
