"""Pretrained TFLite files, and crops of real photos for them.

The quantized ones lie beside the outside test cases, and the float ones in MediaPipe's wheel.
"""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from bench.install import install
from examples.photos import sample_photo
from tests.support.vectors import FOLDER
from tests.tflite.files import bytes_of, model_of

CLASSIFIERS = [
    "mobilenet_v1_0.5_160_quant",
    "mobilenet_v2_1.0_224_quant",
    "tf2_mobilenet_v2_1.0_224_ptq",
    "person_detect",
]
QUANTIZED = [*CLASSIFIERS, "deeplabv3_mnv2_dm05_pascal_quant"]
FLOAT = [
    *("face_detection_full_range_sparse", "face_detection_short_range", "face_landmark"),
    *("hand_landmark_full", "hand_landmark_lite", "hand_recrop", "iris_landmark"),
    *("palm_detection_full", "palm_detection_lite", "pose_detection", "pose_landmark_full"),
]
PHOTOS = [
    *("astronaut.png", "chelsea.png", "coffee.png", "rocket.jpg", "motorcycle_left.png"),
    *("camera.png", "coins.png", "clock_motion.png"),
]


def file_of(name):
    if name not in QUANTIZED:
        return next(install("mediapipe==0.10.14").rglob(f"{name}.tflite"))
    file = FOLDER.parent / "models" / f"{name}.tflite"
    if not file.exists():
        leave = pytest.fail if os.environ.get("OPSERVE_REQUIRE_VECTORS") else pytest.skip
        leave(f"there is no {file}")
    return file


def for_reference(name):
    """The file's bytes. LiteRT refuses the axis that old converters gave the scales of a bias."""
    contents = file_of(name).read_bytes()
    if name != "person_detect":
        return contents
    model = model_of(contents)
    for tensor in model.subgraphs[0].tensors:
        if len(tensor.shape) == 1 and tensor.quantization:
            tensor.quantization.quantizedDimension = 0
    return bytes_of(model)


def copy_to(folder, *names):
    for name in names:
        shutil.copyfile(file_of(name), Path(folder, f"{name}.tflite"))
    return folder


def crops(count, shape, dtype):
    """Squares of at least half a photo's shorter side, as an input of this shape and type."""
    random = np.random.default_rng(0)
    _, height, width, channels = shape
    files = (sample_photo().with_name(name) for name in PHOTOS)
    photos = [Image.open(file).convert("RGB" if channels == 3 else "L") for file in files]
    for number in range(count):
        photo = photos[number % len(photos)]
        side = int(min(photo.size) * random.uniform(0.5, 1))
        left, top = (int(random.integers(length - side + 1)) for length in photo.size)
        crop = photo.resize((width, height), box=(left, top, left + side, top + side))
        levels = np.asarray(crop, int).reshape(shape)
        kind = np.dtype(dtype).kind
        yield (levels / 255 if kind == "f" else levels - 128 * (kind == "i")).astype(dtype)
