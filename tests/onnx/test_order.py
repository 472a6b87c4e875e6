"""Sorting, running totals, and the operators whose data decide how many results they have."""

import numpy as np

from tests.onnx.support import TEST_ALL, case, const, graph, integers, ints, node, normal, uniform

SPECIALS = np.float32([0, np.nan, -np.inf, -0.0, 1e-42, np.inf, -np.nan, 0, -1e-42, -2, 2])


def top_k(x, k, axis=-1, largest=1):
    """Against a stable sort, in which NaN is the greatest."""

    def expected(x):
        exact = x if x.dtype.kind in "iu" else x.astype(np.float64)
        ranks = np.unique(exact, return_inverse=True)[1].reshape(x.shape)
        indices = np.argsort(-ranks if largest else ranks, axis, kind="stable").take(range(k), axis)
        return np.take_along_axis(x, indices, axis), indices

    options = {"outputs": 2, "opset": 24, "expected": expected, "tolerance": 0}
    return case("TopK", x, ints(k), axis=axis, largest=largest, **options)


def running(operator, x, axis, exclusive=0, reverse=0):
    def expected(x):
        join = np.add if operator == "CumSum" else np.multiply
        wide = np.moveaxis(x if x.dtype.kind in "iu" else x.astype(np.float64), axis, 0)
        y = join.accumulate(wide[::-1] if reverse else wide)
        if exclusive:
            y = np.concatenate([np.full_like(y[:1], join.identity), y[:-1]])
        return np.moveaxis(y[::-1] if reverse else y, 0, axis).astype(x.dtype)

    options = {"exclusive": exclusive, "reverse": reverse, "opset": 26, "expected": expected}
    return case(operator, x, const(axis, "s32"), **options)


def mask(*shape):
    return integers(*shape, high=2, dtype="bool")


def selection(operator, *operands, **keywords):
    return case(operator, *operands, batches=False, **keywords)


def suppression(images, classes, count, *settings, centred=0):
    """Many scores are equal, and corners come in any order."""
    boxes = uniform(images, count, 4)
    scores = (integers(images, classes, count, low=-10, high=40) / 40).astype(np.float32)
    return selection("NonMaxSuppression", boxes, scores, *settings, center_point_box=centred)


CASES = [
    case("TopK", normal(3, 9, 4), k=2, axis=1, outputs=2, opset=9),
    case("TopK", normal(2, 1000), np.int64([5]), outputs=2, batches=False, name="k_in_call"),
    *(top_k(normal(3, n), k) for n, k in [(1, 1), (32, 32), (33, 1), (65, 40), (130, 130)]),
    top_k(normal(5000), 70, largest=0),
    top_k(normal(700, 8), 2),
    top_k(np.arange(300, dtype=np.float32), 7),
    top_k(np.tile(SPECIALS, 9), 99),
    top_k(np.tile(SPECIALS, 9).astype(np.float16), 60, largest=0),
    top_k(integers(150, 3, low=-4, high=4) * 2**60, 100, axis=0),
    top_k(normal(4, 5), 0),
    top_k(normal(0, 5), 2),
    case("TopK", normal(4, 5), ints(6), outputs=2, refused="k is 6"),
    running("CumSum", normal(3, 7, 5), 1),
    running("CumSum", normal(5, 130), 0, exclusive=1, reverse=1),
    running("CumSum", normal(2, 4099), -1),
    running("CumSum", normal(2049, 3), 0, exclusive=1, reverse=1),
    running("CumSum", normal(900, 5), 1, reverse=1),
    running("CumSum", np.ones(3000, np.float16), 0),
    running("CumSum", integers(2, 77, low=-(2**62), high=2**62), 1, exclusive=1),
    running("CumSum", normal(3, 0), 1),
    running("CumProd", uniform(2, 100, low=0.8, high=1.2), 1, exclusive=1),
    running("CumProd", normal(4, 6), 0, reverse=1),
    case("CumSum", normal(4), const(1, "s64"), refused="axis"),
    selection("NonZero", mask(5, 31, 40)),
    selection("NonZero", np.float32([0, np.nan, -0.0, -2, 0.25])),
    selection("NonZero", np.zeros((2, 3), np.int64), name="none"),
    selection("NonZero", mask(2, 0), name="empty"),
    selection("NonZero", np.float32(3), expected="reference", name="scalar"),
    graph(
        "known_non_zero",
        [
            node("Shape", "x", "shape"),
            node("Mod", ["shape", np.int64(2)], "odd"),
            node("NonZero", "odd", "axes"),
            node("Gather", ["shape", "axes"], "lengths"),
            node("Reshape", ["lengths", ints(-1)], "new"),
            node("Reshape", ["x", "new"], "y"),
        ],
        {"x": normal(3, 1, 5)},
    ),
    graph(
        "masked_rows",
        [
            node("NonZero", "mask", "found"),
            node("Transpose", "found", "tuples"),
            node("GatherND", ["x", "tuples"], "y"),
        ],
        {"mask": mask(4, 9), "x": normal(4, 9, 3)},
        batches=False,
    ),
    selection("Compress", normal(4, 70, 3), mask(66), axis=-2, vary=[0, 1]),
    selection("Compress", normal(4, 5), mask(20), vary=[0, 1]),
    selection("Compress", normal(4, 5), np.zeros(4, bool), axis=0, name="none"),
    case("Compress", normal(4, 5), const([True, False, True, True]), axis=0),
    suppression(2, 3, 600, ints(40), np.float32([0.3]), np.float32([0.2])),
    suppression(1, 2, 300, ints(2**63 - 1), const(0.5, "f32"), centred=1),
    suppression(1, 1, 9, np.int64([4])),
    suppression(1, 2, 9, ints(4), const(0.5, "f32"), const(2, "f32")),
    suppression(1, 2, 9),
    suppression(1, 2, 0, ints(4)),
    case("NonMaxSuppression", normal(1, 5, 4), normal(1, 2, 6), ints(3), refused="boxes"),
]
if TEST_ALL:
    for dtype in ["u8", "s8", "u16", "s32", "u64", "bf16", "f64"]:
        x = integers(3, 200, low=-100, high=100, dtype=dtype)
        CASES += [top_k(x, 50), top_k(x, 3, largest=0), running("CumSum", x, 1)]


def test_case(case, served):
    served.check(case)
