"""Each recipe gives the pixels that Pillow gives, in both kernel shapes."""

import io
import json

import numpy as np
import opserve
import pytest
from PIL import Image, ImageOps

from tests.support.images import encoded, noise
from tests.support.servers import Server
from tests.support.small_models import mirror, put

BILINEAR, BICUBIC, LANCZOS = Image.BILINEAR, Image.BICUBIC, Image.LANCZOS
MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
SIZES = [
    (64, 48),
    (31, 97),
    (333, 201),
    (1000, 750),
    (5, 3),
    (1, 1),
    (40, 40),
    (700, 9),
    (9, 700),
    (47, 48),
]


def cover(image, side, resample):
    short = min(image.size)
    return image.resize([int(side * length / short) for length in image.size], resample)


def centre(image, width, height, rounding=round):
    left, top = rounding((image.width - width) / 2), rounding((image.height - height) / 2)
    return image.crop((left, top, left + width, top + height))


def letterbox(image, width, height, fill):
    factor = min(width / image.width, height / image.height)
    inner = image.resize([max(round(length * factor), 1) for length in image.size], BILINEAR)
    page = Image.new("RGB", (width, height), (fill,) * 3)
    page.paste(inner, ((width - inner.width) // 2, (height - inner.height) // 2))
    return page


def bounded(image):
    scaled = cover(image, 40, BILINEAR)
    if max(scaled.size) <= 60:
        return scaled
    return image.resize([max(round(n * 60 / max(image.size)), 1) for n in image.size], BILINEAR)


def planar(image, mean=0, std=1):
    return ((np.asarray(image) / 255 - mean) / std).transpose(2, 0, 1)[np.newaxis]


def processor(**settings):
    return {"preprocessor_config.json": json.dumps(settings)}


def timm(**settings):
    config = {"input_size": [3, 36, 36], "mean": MEAN, "std": STD} | settings
    return {"config.json": json.dumps({"architecture": "some", "pretrained_cfg": config})}


def own(text):
    return {"model.txtpb": f"format_version: 1\nimage {{ {text} }}"}


FIXED, OPEN = mirror([1, 3, 36, 36]), mirror(["n", 3, "h", "w"])
NORMALISED = {"image_mean": MEAN, "image_std": STD, "do_normalize": True}
# Each has a model, the files beside it, and what it makes of an image.
RECIPES = {
    "assumed": (FIXED, {}, lambda x: planar(centre(cover(x, 36, BILINEAR), 36, 36), MEAN, STD)),
    "assumed_own_size": (OPEN, {}, lambda x: planar(x, MEAN, STD)),
    "assumed_bytes": (
        mirror([1, 21, 21, 3], "uint8"),
        {},
        lambda x: np.asarray(centre(cover(x, 21, BILINEAR), 21, 21))[np.newaxis],
    ),
    "assumed_signed": (
        mirror([21, 21, 3], "int8"),
        {},
        lambda x: np.asarray(centre(cover(x, 21, BILINEAR), 21, 21)).astype(int) - 128,
    ),
    "grey": (
        mirror(["n", 1, 28, 28]),
        own("fit: IMAGE_FIT_STRETCH mean: 0.1307 deviation: 0.3081"),
        lambda x: (
            (np.asarray(x.convert("L").resize((28, 28), BILINEAR))[None, None] / 255 - 0.1307)
            / 0.3081
        ),
    ),
    "timm": (
        OPEN,
        timm(crop_pct=0.875, interpolation="bicubic"),
        lambda x: planar(centre(cover(x, 41, BICUBIC), 36, 36), MEAN, STD),
    ),
    "timm_at_another_size": (
        mirror([1, 3, 50, 50]),
        timm(crop_pct=0.9, interpolation="bilinear", crop_mode="squash"),
        lambda x: planar(centre(x.resize((55, 55), BILINEAR), 50, 50), MEAN, STD),
    ),
    "vit": (
        OPEN,
        processor(size=36, image_mean=[0.5] * 3, image_std=[0.5] * 3, resample=2, crop_size=None),
        lambda x: planar(x.resize((36, 36), BILINEAR), 0.5, 0.5),
    ),
    "clip": (
        OPEN,
        processor(
            size={"shortest_edge": 43},
            crop_size={"height": 36, "width": 30},
            resample=3,
            **NORMALISED,
        ),
        lambda x: planar(centre(cover(x, 43, BICUBIC), 30, 36, int), MEAN, STD),
    ),
    "convnext": (
        FIXED,
        processor(
            size=36,
            crop_pct=0.875,
            resample=3,
            feature_extractor_type="ConvNextFeatureExtractor",
            **NORMALISED,
        ),
        lambda x: planar(centre(cover(x, 41, BICUBIC), 36, 36, int), MEAN, STD),
    ),
    "mobilevit": (
        FIXED,
        processor(
            image_processor_type="MobileViTImageProcessor",
            size={"shortest_edge": 40},
            image_mean=MEAN,
            do_flip_channel_order=True,
        ),
        lambda x: planar(centre(cover(x, 40, BILINEAR), 36, 36, int))[:, ::-1],
    ),
    "levit": (
        OPEN,
        processor(image_processor_type="LevitImageProcessor", size=36, crop_size=36),
        lambda x: planar(centre(cover(x, 41, BILINEAR), 36, 36, int)),
    ),
    "efficientnet": (
        OPEN,
        processor(size=36, rescale_offset=True, include_top=True, image_mean=0.25, image_std=0.5),
        lambda x: planar(x.resize((36, 36), BILINEAR), 1.25, 0.25),
    ),
    "detr": (
        OPEN,
        processor(size={"shortest_edge": 40, "longest_edge": 60}, **NORMALISED),
        lambda x: planar(bounded(x), MEAN, STD),
    ),
    "letterbox": (
        mirror([1, 3, 30, 45]),
        own("fit: IMAGE_FIT_LETTERBOX"),
        lambda x: planar(letterbox(x, 45, 30, 114)),
    ),
    "caffe": (
        mirror(["n", "h", "w", 3], "float16"),
        own(
            "height: 33 width: 33 shorter_side: 37 filter: IMAGE_FILTER_LANCZOS bgr: true "
            "white: 255 mean: [104, 117, 123]"
        ),
        lambda x: (
            np.asarray(centre(cover(x, 37, LANCZOS), 33, 33))[None, :, :, ::-1] - [104, 117, 123]
        ),
    ),
}


@pytest.fixture(scope="module", params=["cpu", "gpu"])
def client(request, environment, tmp_path_factory):
    models = tmp_path_factory.mktemp("models")
    for name, (model, files, _) in RECIPES.items():
        for file, contents in {"model.onnx": model, **files}.items():
            put(models / name / file, contents)
    with (
        Server(environment, f"--models={models}", f"--kernel_shape={request.param}") as server,
        opserve.Client(server.address) as connected,
    ):
        yield connected


def check(client, name, file, image):
    got, expected = client.run(name, file).output, RECIPES[name][2](image)
    assert got.shape == expected.shape
    # A grey level is at least 1/255 here, so this allows none.
    np.testing.assert_allclose(got, expected, rtol=0, atol=1e-5)


@pytest.mark.parametrize("name", RECIPES)
def test_every_size(client, name):
    for size in SIZES:
        check(client, name, encoded(noise(*size), "PNG"), noise(*size))


@pytest.mark.parametrize(
    ("kind", "mode", "options"),
    [
        ("JPEG", "RGB", {}),
        ("JPEG", "RGB", {"progressive": True, "subsampling": 0}),
        ("JPEG", "L", {}),
        ("PNG", "RGBA", {}),
        ("PNG", "LA", {}),
        ("PNG", "P", {}),
        ("PNG", "1", {}),
        ("WEBP", "RGB", {}),
        ("WEBP", "RGB", {"lossless": True}),
    ],
)
def test_every_kind_of_file(client, kind, mode, options):
    file = encoded(noise(150, 100).convert(mode), kind, **options)
    for name in ("timm", "grey"):
        check(client, name, file, Image.open(io.BytesIO(file)).convert("RGB"))


@pytest.mark.parametrize("subsampling", [0, 1, 2])
@pytest.mark.parametrize("progressive", [False, True])
def test_the_centre_of_a_wide_jpeg(client, subsampling, progressive):
    for size in ((1001, 333), (700, 9), (131, 41), (90, 20)):
        file = encoded(noise(*size), "JPEG", subsampling=subsampling, progressive=progressive)
        for name in ("timm", "clip"):
            check(client, name, file, Image.open(io.BytesIO(file)))


def test_sixteen_bits_give_their_high_byte(client):
    levels = np.random.default_rng(0).integers(0, 1 << 16, (50, 60), np.uint16)
    image = Image.fromarray((levels >> 8).astype(np.uint8)).convert("RGB")
    check(client, "timm", encoded(Image.fromarray(levels), "PNG"), image)


@pytest.mark.parametrize("orientation", [3, 6, 7])
def test_a_photo_is_turned_upright(client, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    file = encoded(noise(90, 60), "JPEG", exif=exif)
    check(client, "letterbox", file, ImageOps.exif_transpose(Image.open(io.BytesIO(file))))


def test_a_recipe_says_where_it_is_from(client):
    assumed, given = (client.get_model(name).inputs[0] for name in ("assumed", "timm"))
    colours = "levels from 0 to 1, mean 0.485 0.456 0.406, deviation 0.229 0.224 0.225"
    assert (assumed.image_recipe_assumed, given.image_recipe_assumed) == (True, False)
    assert (
        assumed.image_recipe
        == f"scaled to cover 36x36 (bilinear), centre 36x36, {colours} (assumed)"
    )
    assert (
        given.image_recipe
        == f"scaled to cover 41x41 (bicubic), centre 36x36, {colours} (from config.json)"
    )
