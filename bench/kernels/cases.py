"""What the kernel benchmark measures: the listed cases, and a seeded sweep of other shapes."""

import math
import random
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product
from typing import Any

LAYOUTS = ("nchw", "nhwc")
FLOATS = ("f32", "f16")


@dataclass(frozen=True)
class Operand:
    dtype: str
    shape: tuple[int, ...]
    scale: tuple[float, ...] = ()
    zero_point: tuple[int, ...] = ()
    axis: int | None = None


@dataclass(frozen=True)
class Case:
    name: str
    op: str
    dtype: str  # Of x; "q8" if it is quantized.
    inputs: tuple[Operand, ...]
    attributes: dict[str, Any]
    layout: str = "nchw"
    tuning: dict[str, int] = field(default_factory=dict)


def picture(dtype: str, layout: str, n: int, c: int, h: int, w: int) -> Operand:
    shape = (n, c, h, w) if layout == "nchw" else (n, h, w, c)
    return Operand("u8", shape, (0.02,), (120,)) if dtype == "q8" else Operand(dtype, shape)


def label(*lengths: int) -> str:
    return "x".join(map(str, lengths))


def convolution(x: Operand, weights: tuple[int, ...], filter_axis: int) -> tuple[Operand, ...]:
    filters = weights[filter_axis]
    if not x.scale:
        return x, Operand(x.dtype, weights), Operand(x.dtype, (filters,))
    scales = tuple(0.002 + 0.001 * (f % 5) for f in range(filters))
    return x, Operand("s8", weights, scales, (0,), filter_axis), Operand("s32", (filters,))


def depthwise(
    dtype: str,
    layout: str,
    size: tuple[int, int, int, int],
    window: int,
    stride: int = 1,
    dilation: int = 1,
    multiplier: int = 1,
) -> Case:
    filters = size[1] * multiplier
    weights = (filters, 1, window, window) if layout == "nchw" else (1, window, window, filters)
    attributes: dict[str, Any] = {
        "layout": layout,
        "stride": [stride] * 2,
        "dilation": [dilation] * 2,
        "pad": [(window - 1) * dilation // 2] * 4,
    }
    if dtype == "q8":
        attributes |= {"y_scale": 0.03, "y_zero_point": 128}
    name = f"depthwise {label(*size)} k{window} s{stride}"
    name += f" d{dilation}" * (dilation > 1) + f" m{multiplier}" * (multiplier > 1)
    inputs = convolution(picture(dtype, layout, *size), weights, 0 if layout == "nchw" else 3)
    return Case(f"{name} {layout}", "depthwise_conv", dtype, inputs, attributes, layout)


def pointwise(dtype: str, layout: str, size: tuple[int, int, int, int], filters: int) -> Case:
    inputs = convolution(picture(dtype, layout, *size), (filters, size[1]), 0)
    name = f"pointwise {label(*size)} to {filters} {layout}"
    return Case(name, "pointwise_conv", dtype, inputs, {"layout": layout}, layout)


def pad(dtype: str, layout: str, size: tuple[int, int, int, int], mode: str, count: int) -> Case:
    counts = [count if axis in "hw" else 0 for axis in layout]
    attributes = {"before": counts, "after": counts, "mode": mode}
    name = f"pad {label(*size)} {mode} {count} {layout}"
    return Case(name, "pad", dtype, (picture(dtype, layout, *size),), attributes, layout)


def mean(dtype: str, layout: str, size: tuple[int, int, int, int], over: str) -> Case:
    attributes = {"axes": sorted(layout.index(axis) for axis in over)}
    name = f"mean {label(*size)} over {over} {layout}"
    return Case(name, "reduce_mean", dtype, (picture(dtype, layout, *size),), attributes, layout)


def transpose(x: Operand, perm: tuple[int, ...]) -> Case:
    name = f"transpose {label(*x.shape)} by {''.join(map(str, perm))}"
    return Case(name, "transpose", x.dtype, (x,), {"perm": perm})


def resize(
    dtype: str,
    layout: str,
    size: tuple[int, int, int, int],
    to: tuple[int, int],
    antialias: bool = False,
) -> Case:
    attributes = {"size": to, "layout": layout, "antialias": str(antialias).lower()}
    name = f"resize {label(*size)} to {label(*to)}{' antialias' * antialias} {layout}"
    return Case(name, "resize", dtype, (picture(dtype, layout, *size),), attributes, layout)


def converts(shape: tuple[int, ...]) -> Iterator[Case]:
    def case(what: str, x: Operand, **attributes: Any) -> Case:
        name = f"convert {label(*shape)} {what} {attributes['y_dtype']}"
        return Case(name, "convert", "q8" if x.scale else x.dtype, (x,), attributes)

    for other in ("f16", "bf16", "u8"):
        yield case("to", Operand("f32", shape), y_dtype=other)
        yield case("to", Operand(other, shape), y_dtype="f32")
    yield case("shifted to", Operand("u8", shape), y_dtype="s16", shift=4)
    yield case("saturated to", Operand("s32", shape), y_dtype="s8")
    yield case("quantized to", Operand("f32", shape), y_dtype="u8", y_scale=0.01, y_zero_point=120)
    yield case("dequantized to", Operand("u8", shape, (0.01,), (120,)), y_dtype="f32")
    scales = tuple(0.01 + 0.001 * (c % 7) for c in range(shape[1]))
    zero_points = tuple(120 + c % 9 for c in range(shape[1]))
    per_channel = {"y_scale": scales, "y_zero_point": zero_points, "y_axis": 1}
    yield case("quantized per channel to", Operand("f32", shape), y_dtype="u8", **per_channel)
    x = Operand("u8", shape, scales, zero_points, 1)
    yield case("dequantized per channel to", x, y_dtype="f32")


def listed(batch: int) -> Iterator[Case]:
    layers = [  # Channels, size, window, stride, dilation, multiplier.
        (32, 112, 3, 1, 1, 1),
        (96, 112, 3, 2, 1, 1),
        (64, 112, 3, 3, 1, 1),
        (144, 56, 3, 1, 1, 1),
        (384, 14, 3, 1, 1, 1),
        (960, 7, 3, 1, 1, 1),
        (240, 28, 5, 1, 1, 1),
        (96, 56, 7, 1, 1, 1),
        (72, 57, 3, 1, 2, 1),
        (3, 224, 3, 1, 1, 8),
    ]
    for dtype, layout in [*product(FLOATS, LAYOUTS), ("q8", "nhwc")]:
        for channels, side, window, *rest in layers:
            if dtype != "q8" or window == 3:
                yield depthwise(dtype, layout, (batch, channels, side, side), window, *rest)
    large, small = (batch, 64, 112, 112), (batch, 1280, 7, 7)
    borders = list(product(("constant", "reflect"), (1, 3)))
    for dtype, layout, border in product(FLOATS, LAYOUTS, borders):
        yield pad(dtype, layout, large, *border)
    for border in borders:
        yield pad("u8", "nhwc", (batch, 3, 1080, 1920), *border)
    for dtype, size, layout in product((*FLOATS, "q8"), (large, small), LAYOUTS):
        for over in ("n", "c", "h", "w", "hw", "nchw"):
            yield mean(dtype, layout, size, over)
    yield from converts((64, 64, 128, 128))


def mobilenet_pointwise(batch: int) -> Iterator[Case]:
    layers = [(27, 112, 32), (32, 112, 64), (64, 56, 128), (128, 56, 128), (256, 28, 256)]
    layers += [(512, 14, 512), (1024, 7, 1024), (1024, 1, 1000)]
    for layout, (channels, side, filters) in product(LAYOUTS, layers):
        yield pointwise("f32", layout, (batch // 2, channels, side, side), filters)


def cliffs(batch: int) -> Iterator[Case]:
    """Common shapes that fill no vector: images of three channels, bytes, and tiny axes."""
    frames, photos = (max(batch // 8, 1), 3, 1080, 1920), (4 * batch, 3, 224, 224)
    for dtype in ("f32", "q8"):
        yield depthwise(dtype, "nhwc", photos, 3)
        yield depthwise(dtype, "nhwc", (4 * batch, 1, 333, 333), 5)
        yield depthwise(dtype, "nhwc", (batch, 7, 201, 201), 3, multiplier=2)
        yield depthwise(dtype, "nchw", (batch, 64, 75, 75), 3)
        yield mean(dtype, "nchw", photos, "c")
        yield mean(dtype, "nchw", (4 * batch, 3, 227, 227), "c")
        yield mean(dtype, "nhwc", photos, "c")
    for layout in LAYOUTS:
        yield pointwise("f32", layout, photos, 3)
        yield resize("u8", layout, frames, (2160, 3840))
        yield resize("u8", layout, frames, (224, 398), antialias=True)
    long = batch << 18
    for x, counts, mode in (
        (picture("u8", "nhwc", *frames), [0, 0, 0, 1], "reflect"),
        (Operand("u8", (long, 1)), [0, 1], "constant"),
        (Operand("f32", (long, 1)), [0, 1], "edge"),
    ):
        attributes = {"before": counts, "after": counts, "mode": mode}
        yield Case(f"pad {label(*x.shape)} {mode} last axis", "pad", x.dtype, (x,), attributes)
    for dtype in ("f32", "u8"):
        yield transpose(Operand(dtype, (long, 2, 2)), (0, 2, 1))
        yield transpose(picture(dtype, "nhwc", *frames), (0, 3, 1, 2))
        yield transpose(picture(dtype, "nchw", *frames), (0, 2, 3, 1))
        yield transpose(picture(dtype, "nhwc", *frames), (0, 2, 1, 3))


def random_size(rng: random.Random, elements: int) -> tuple[int, int, int, int]:
    """Of about so many elements: odd sizes, few channels, huge planes, thin rows."""
    channels = rng.choice((1, 3, 3, rng.randint(2, 40), 8 * rng.randint(2, 80)))
    if rng.random() < 0.25:
        height = round(math.sqrt(elements / channels) * rng.uniform(0.5, 1))
        width = elements // channels // height
    else:
        height = round(2 ** rng.uniform(2.5, 8.5))
        width = rng.choice((height, round(height * rng.uniform(0.6, 1.8))))
    return max(elements // (channels * height * width), 1), channels, height, width


def random_move(rng: random.Random, elements: int) -> Case:
    """A transpose or a resize."""
    dtype, layout = rng.choice(("f32", "f32", "f16", "u8")), rng.choice(LAYOUTS)
    size = random_size(rng, elements)
    if rng.random() < 0.5:
        other_layout = (0, 2, 3, 1) if layout == "nchw" else (0, 3, 1, 2)
        perm = rng.choice((other_layout, tuple(rng.sample(range(4), 4))))
        return transpose(picture(dtype, layout, *size), perm)
    scale = rng.uniform(0.25, 1)
    smaller = max(round(size[2] * scale), 1), max(round(size[3] * scale), 1)
    if rng.random() < 0.5:
        return resize(dtype, layout, (*size[:2], *smaller), size[2:])
    return resize(dtype, layout, size, smaller, antialias=rng.random() < 0.5)


def sweep(seed: int, elements: int, count: int = 100) -> Iterator[Case]:
    """So many random shapes, and a third as many of transpose and resize."""
    rng = random.Random(seed)
    for _ in range(count):
        size = random_size(rng, elements)
        dtype, layout = rng.choice(("f32", "f32", "f16", "q8")), rng.choice(LAYOUTS)
        kind = rng.randrange(10)
        if kind < 4:
            window, stride = rng.choice(((3, 1), (3, 1), (3, 2), (5, 1), (5, 2), (7, 1), (4, 1)))
            yield depthwise(dtype, layout, size, window, stride)
        elif kind < 6:
            mode = rng.choice(("constant", "reflect", "edge"))
            yield pad(dtype, layout, size, mode, rng.randint(1, 4))
        elif kind < 9:
            yield mean(dtype, layout, size, rng.choice(("n", "c", "h", "w", "hw", "nhw", "nchw")))
        else:
            yield rng.choice(list(converts(size)))
    for _ in range(count // 3):
        yield random_move(rng, elements)


def tenfold(seed: int, elements: int) -> Iterator[Case]:
    """Random shapes, each followed by its like with ten times the elements."""
    for pair in zip(sweep(seed, elements, 30), sweep(seed, 10 * elements, 30), strict=True):
        yield from pair
