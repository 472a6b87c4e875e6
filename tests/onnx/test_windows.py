"""Pools, resizing and sampling."""

import numpy as np

from tests.onnx.support import case, const, integers, ints, normal, uniform


def scales(*values):
    return const(values, "f32")


MAPPINGS = (
    "half_pixel",
    "pytorch_half_pixel",
    "align_corners",
    "asymmetric",
    "half_pixel_symmetric",
)
BOXES = np.float32([[0, 0, 8, 6], [1.5, 2, 3, 5.5], [-2, 4, 12, 9]])

CASES = [
    case("MaxPool", normal(2, 19, 9, 8), kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4),
    case(
        "MaxPool",
        normal(1, 3, 9, 8),
        kernel_shape=[2, 3],
        dilations=[2, 1],
        strides=[2, 2],
        ceil_mode=1,
        outputs=2,
    ),
    case(
        "MaxPool", integers(1, 3, 20, high=256, dtype="u8"), kernel_shape=[3], auto_pad="SAME_UPPER"
    ),
    case("AveragePool", normal(1, 33, 5, 6), kernel_shape=[3, 2], pads=[1, 0, 2, 1]),
    case(
        "AveragePool",
        normal(1, 2, 4, 5, 6),
        kernel_shape=[2, 3, 2],
        strides=[2, 1, 3],
        auto_pad="SAME_LOWER",
        count_include_pad=1,
    ),
    case(
        "AveragePool",
        normal(1, 1, 6),
        kernel_shape=[2],
        dilations=[2],
        strides=[2],
        ceil_mode=1,
        count_include_pad=1,
        refused="count it differently",
    ),
    case("AveragePool", normal(1, 2, 4, 4), kernel_shape=[7, 7], strides=[7, 7], opset=17),
    case("MaxPool", normal(1, 2, 3, 1), kernel_shape=[2, 2], strides=[2, 2]),
    case("AveragePool", normal(1, 1, 2), kernel_shape=[4], refused="the window spans 4 pixels"),
    case("LpPool", normal(1, 3, 7, 7), kernel_shape=[3, 3], p=3),
    case("GlobalAveragePool", normal(2, 19, 7, 7)),
    case("GlobalMaxPool", normal(2, 19, 7, 7)),
    *(
        case(
            "Resize",
            normal(1, 3, 7, 10),
            None,
            scales(1, 1, 1.6, 0.7),
            mode=mode,
            coordinate_transformation_mode=mapping,
        )
        for mode in ("nearest", "linear", "cubic")
        for mapping in MAPPINGS
    ),
    case("Resize", normal(2, 5, 6, 19), None, None, ints(9, 4), axes=[1, 2], mode="linear"),
    case("Resize", normal(1, 2, 3, 4, 5), None, None, ints(1, 2, 5, 3, 7), mode="linear"),
    case(
        "Resize",
        normal(1, 2, 20, 17),
        None,
        None,
        ints(1, 2, 6, 7),
        mode="cubic",
        antialias=1,
        expected="reference",
    ),
    case(
        "Resize", integers(1, 2, 3, 4, dtype="u8"), None, scales(1, 1, 2, 3), nearest_mode="floor"
    ),
    case("Resize", normal(1, 2, 3, 4), None, scales(1, 1, 1, 1), name="unchanged"),
    case("Resize", normal(1, 2, 6, 4), scales(1, 1, 0.6, 1.5), opset=10),
    case("Upsample", normal(1, 2, 3, 4), mode="linear", scales=[1.0, 1.0, 2.0, 2.5], opset=7),
    case("Resize", normal(1, 2, 3, 4), None, scales(1, 1, -1, 2), refused="cannot be resized"),
    *(
        case(
            "GridSample",
            normal(2, 18, 5, 6),
            uniform(2, 3, 4, 2, low=-1.6, high=1.6),
            mode=mode,
            padding_mode=outside,
            align_corners=corners,
        )
        for mode, outside, corners in [
            ("linear", "zeros", 0),
            ("linear", "reflection", 1),
            ("nearest", "border", 0),
            ("cubic", "zeros", 1),
        ]
    ),
    case("GridSample", normal(1, 2, 3, 4, 5), uniform(1, 2, 3, 2, 3, low=-1.2, high=1.2)),
    case(
        "RoiAlign",
        normal(2, 18, 7, 9),
        BOXES,
        np.int64([1, 0, 1]),
        output_height=2,
        output_width=3,
        vary=[0],
    ),
]


def test_case(case, served):
    served.check(case)
