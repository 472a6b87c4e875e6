"""Reads the examples' pictures."""

from importlib import resources
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps


def sample_photo() -> Path:
    """A photo of a cat that comes with scikit-image."""
    return Path(str(resources.files("skimage") / "data" / "chelsea.png"))


def read_rgb(photo: Path, width: int, height: int) -> NDArray[np.uint8]:
    """The middle of the photo, upright and scaled to fill [1, height, width, 3]."""
    try:
        with Image.open(photo) as image:
            upright = ImageOps.exif_transpose(image)
            if upright.mode.startswith("I"):  # Pillow would clip 16-bit grey, not scale it.
                upright = Image.fromarray((np.asarray(upright) >> 8).astype(np.uint8))
            fitted = ImageOps.fit(upright.convert("RGB"), (width, height))
    except OSError as error:
        raise SystemExit(f"cannot read {photo}: {error}") from error
    return np.array(fitted, dtype=np.uint8)[np.newaxis]
