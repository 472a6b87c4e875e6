"""A warning for pictures that `resize` would take with their channels as columns."""

import inspect
import warnings

from ._tensors import StoredTensor, Tensor

_MAX_CHANNELS = 4


def warn_if_channels_last(given: Tensor | StoredTensor) -> None:
    """`given` is resized with no layout, and so as NCHW."""
    shape = (given.tensor if isinstance(given, StoredTensor) else given).array.shape
    if len(shape) in (3, 4) and 0 < shape[-1] <= _MAX_CHANNELS < shape[-3]:
        warnings.warn(
            f"resize takes x {list(shape)} as {shape[-3]} channels of {shape[-2]}x{shape[-1]} "
            'pixels, since layout is "nchw" by default. Pass layout="nhwc" if the channels come '
            'last, or layout="nchw" to silence this.',
            stacklevel=_callers_level(),
        )


def _callers_level() -> int:
    """How far above the function that asks is the first frame outside this package."""
    frame, level = inspect.currentframe(), 0
    while frame is not None and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    return level
