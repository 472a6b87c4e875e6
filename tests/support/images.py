"""Images to send."""

import io

import numpy as np
from PIL import Image


def noise(width, height, seed=0):
    """Every pixel is an edge, and half of them are black or white, where filters overshoot."""
    levels = np.random.default_rng(seed).integers(-128, 384, (height, width, 3))
    return Image.fromarray(levels.clip(0, 255).astype(np.uint8))


def encoded(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()
