"""From a camera's frame to a detector's input, once as an opserve pipeline and once in PyTorch."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

GREY = 114
MEAN = np.array([0.485, 0.456, 0.406])  # Of red, green and blue in ImageNet.
STD = np.array([0.229, 0.224, 0.225])

# Rounding the resized pixels to u8 may cost one grey level, and f16 has steps of 2^-9 near 2.
TOLERANCE = 1 / 255 / float(STD.min()) + 2**-9


@dataclass(frozen=True)
class Letterbox:
    """Where a frame lies in a square, after scaling its longer side to the square's."""

    height: int
    width: int
    top: int
    bottom: int
    left: int
    right: int

    @staticmethod
    def fit(frame_height: int, frame_width: int, side: int) -> "Letterbox":
        scale = side / max(frame_height, frame_width)
        height = max(round(frame_height * scale), 1)
        width = max(round(frame_width * scale), 1)
        top, left = (side - height) // 2, (side - width) // 2
        return Letterbox(height, width, top, side - height - top, left, side - width - left)


def pipeline_text(box: Letterbox) -> str:
    """The steps from u8 BGR [N, H, W, 3] to f16 RGB [N, 3, side, side], for `opserve run`."""
    # One 3x3 matrix both swaps blue with red and scales each colour.
    matrix = np.fliplr(np.diag(1 / (255 * STD)))
    return f"""\
format_version: 1
steps {{
  output: "small"
  resize {{ x {{ ref: "frame" }} size: [{box.height}, {box.width}] layout: LAYOUT_NHWC }}
}}
steps {{
  output: "square"
  pad {{
    x {{ ref: "small" }}
    before: [0, {box.top}, {box.left}, 0]
    after: [0, {box.bottom}, {box.right}, 0]
    value {{ integer: {GREY} }}
  }}
}}
steps {{ output: "planes" transpose {{ x {{ ref: "square" }} perm: [0, 3, 1, 2] }} }}
steps {{ output: "real" convert {{ x {{ ref: "planes" }} y_dtype: DTYPE_F32 }} }}
steps {{
  output: "normalised"
  pointwise_conv {{
    x {{ ref: "real" }}
    weights {{ dtype: DTYPE_F32 shape: [3, 3] values: {matrix.ravel().tolist()} }}
    bias {{ dtype: DTYPE_F32 shape: [3] values: {(-MEAN / STD).tolist()} }}
  }}
}}
steps {{ output: "input" convert {{ x {{ ref: "normalised" }} y_dtype: DTYPE_F16 }} }}
"""


def in_pytorch(frame: NDArray[np.uint8], box: Letterbox) -> NDArray[np.float32]:
    """The same job, all in f32."""
    x = torch.from_numpy(frame).permute(0, 3, 1, 2).float()
    x = functional.interpolate(x, (box.height, box.width), mode="bilinear", align_corners=False)
    x = functional.pad(x, (box.left, box.right, box.top, box.bottom), value=GREY)
    x = x.flip(1) / 255
    x = (x - torch.tensor(MEAN).view(3, 1, 1)) / torch.tensor(STD).view(3, 1, 1)
    return np.asarray(x.numpy(), dtype=np.float32)
