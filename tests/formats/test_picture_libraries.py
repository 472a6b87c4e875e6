"""BMP, GIF, TIFF and WebP pictures, as Pillow reads them."""

import struct

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from tests.formats.test_pictures import ORIENTATION, assert_reads_as, picture

DEEP = np.random.default_rng(0).integers(0, 65536, (34, 45, 4), np.uint16)


def assert_reads_as_pillow(offline, mode, tolerance=0):
    with Image.open(offline.folder / "x") as image:
        assert_reads_as(offline, "x", ImageOps.exif_transpose(image).convert(mode), tolerance)


@pytest.mark.parametrize(
    ("kind", "mode", "read_as", "options"),
    [
        ("BMP", "1", "L", {}),
        ("BMP", "L", "L", {}),
        ("BMP", "P", "RGB", {}),
        ("BMP", "RGB", "RGB", {}),
        ("BMP", "RGBA", "RGB", {}),  # Without bit masks, the fourth byte is padding.
        ("GIF", "1", "L", {}),
        ("GIF", "L", "L", {}),
        ("GIF", "P", "RGB", {"interlace": False}),
        ("GIF", "P", "RGB", {"interlace": True, "transparency": 0}),
        ("TIFF", "1", "L", {"compression": "group4"}),
        ("TIFF", "L", "L", {}),
        ("TIFF", "LA", "LA", {}),
        ("TIFF", "P", "RGB", {}),
        ("TIFF", "RGB", "RGB", {"compression": "tiff_lzw"}),
        ("TIFF", "RGB", "RGB", {"compression": "jpeg"}),
        ("TIFF", "RGB", "RGB", {"big_tiff": True}),
        ("TIFF", "RGBA", "RGBA", {"compression": "tiff_adobe_deflate"}),
        ("TIFF", "RGBX", "RGB", {}),
        ("TIFF", "YCbCr", "RGB", {"compression": "tiff_lzw"}),
        ("TIFF", "CMYK", "RGB", {}),
        ("WebP", "L", "RGB", {}),
        ("WebP", "RGB", "RGB", {}),
        ("WebP", "RGB", "RGB", {"lossless": True}),
        ("WebP", "RGBA", "RGBA", {}),
        ("WebP", "RGBA", "RGBA", {"lossless": True}),
    ],
)
def test_modes(offline, kind, mode, read_as, options):
    image = Image.merge(mode, picture("RGBA").split()) if mode == "CMYK" else picture(mode)
    image.save(offline.folder / "x", kind, **options)
    assert_reads_as_pillow(offline, read_as, tolerance=int(mode == "CMYK"))


@pytest.mark.parametrize("kind", ["BMP", "TIFF"])
def test_grey_pixels_in_a_colour_file_stay_rgb(offline, kind):
    picture("L").convert("RGB").save(offline.folder / "x", kind)
    assert_reads_as_pillow(offline, "RGB")


def bmp_of(width, height, bits, compression, pixels, masks=(0, 0, 0, 0), palette=b""):
    """For what Pillow cannot write."""
    fields = (108, width, height, 1, bits, compression, len(pixels), 0, 0, len(palette) // 4, 0)
    header = struct.pack("<IiiHHIIiiII4I", *fields, *masks).ljust(108, b"\0") + palette
    start = 14 + len(header)
    return struct.pack("<2sIII", b"BM", start + len(pixels), 0, start) + header + pixels


@pytest.mark.parametrize("direction", [-1, 1])
def test_bmp_with_alpha(offline, direction):
    masks = (0xFF0000, 0xFF00, 0xFF, 0xFF000000)
    pixels = picture("RGBA").tobytes("raw", "BGRA", 0, -direction)
    (offline.folder / "x").write_bytes(bmp_of(45, 34 * direction, 32, 3, pixels, masks))
    assert_reads_as(offline, "x", picture("RGBA"))


def test_bmp_with_run_lengths(offline):
    runs = bytes([3, 0, 1, 1, 0, 0, 4, 1, 0, 0, 0, 1])
    palette = bytes([1, 2, 3, 0, 200, 100, 50, 0])
    (offline.folder / "x").write_bytes(bmp_of(4, 2, 8, 1, runs, palette=palette))
    assert_reads_as_pillow(offline, "RGB")


def test_gif_whose_frame_is_smaller_than_its_canvas(offline):
    path = offline.folder / "x"
    picture("P").save(path, "GIF")
    gif = path.read_bytes().replace(b",\0\0\0\0-\0", b",\3\0\2\0-\0", 1)
    path.write_bytes(gif[:6] + struct.pack("<HH", 60, 40) + gif[10:])
    assert_reads_as_pillow(offline, "RGB")


@pytest.mark.parametrize("kind", ["GIF", "TIFF", "WebP"])
def test_the_first_of_several_frames(offline, kind):
    others = [ImageOps.invert(picture()), ImageOps.mirror(picture())]
    picture().save(offline.folder / "x", kind, save_all=True, append_images=others)
    assert_reads_as_pillow(offline, "RGB")


@pytest.mark.parametrize("options", [{}, {"byteorder": ">"}, {"tile": (16, 16), "compression": 8}])
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_tiff_of_16_bits(offline, channels, options):
    x = DEEP[..., :channels].squeeze()
    colours = {"photometric": "rgb" if channels > 1 else "minisblack"}
    alpha = {"extrasamples": ["unassalpha"]} if channels == 4 else {}
    tifffile.imwrite(offline.folder / "x", x, **colours, **alpha, **options)
    assert_reads_as(offline, "x", x)


def test_tiff_with_private_tags(offline):
    x, path = DEEP[..., 0], offline.folder / "x"
    tags = [(33550, "d", 3, (1, 1, 0)), (34735, "H", 4, (1, 1, 0, 0)), (65000, "s", 0, "note")]
    tifffile.imwrite(path, x, imagej=True, metadata={"Labels": ["one"]}, extratags=tags)
    assert_reads_as(offline, "x", x)


def test_tiff_in_planes_and_with_white_as_zero(offline):
    x, path = np.asarray(picture()), offline.folder / "x"
    tifffile.imwrite(path, x.transpose(2, 0, 1), photometric="rgb", planarconfig="separate")
    assert_reads_as(offline, "x", x)
    tifffile.imwrite(path, x[..., 0], photometric="miniswhite")
    assert_reads_as(offline, "x", 255 - x[..., 0])


@pytest.mark.parametrize(
    ("kind", "mode", "options"),
    [("WebP", "RGB", {}), ("TIFF", "RGB", {}), ("TIFF", "YCbCr", {"compression": "jpeg"})],
)
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation(offline, kind, mode, options, orientation):
    exif = Image.Exif()
    exif[ORIENTATION] = orientation
    picture(mode).save(offline.folder / "x", kind, exif=exif, **options)
    picture(mode).save(offline.folder / "stored", kind, **options)
    with Image.open(offline.folder / "stored") as stored:
        expected = stored.convert("RGB")
    expected.getexif()[ORIENTATION] = orientation
    assert_reads_as(offline, "x", ImageOps.exif_transpose(expected))


@pytest.mark.parametrize(
    ("x", "cause"),
    [
        (DEEP[..., 0].astype("f4"), "floating-point samples of 32 bits"),
        (DEEP[..., 0].astype("i2"), "signed samples of 16 bits"),
        (DEEP[..., 0].astype("u4"), "unsigned samples of 32 bits"),
        (DEEP, "4 bands"),
    ],
)
def test_tiff_of_measurements_is_not_clipped(offline, x, cause):
    bands = {"planarconfig": "contig"} if x.ndim == 3 else {}
    tifffile.imwrite(offline.folder / "x", x, photometric="minisblack", **bands)
    assert cause in offline.error("show", "x")


@pytest.mark.parametrize("mode", ["LAB", "YCbCr"])
def test_tiff_that_would_be_misread(offline, mode):
    Image.new(mode, (4, 4)).save(offline.folder / "x", "TIFF", tiffinfo={ORIENTATION: 3})
    assert "save it as RGB" in offline.error("show", "x")


@pytest.mark.parametrize("kept", [0.03, 0.3, 0.9])
@pytest.mark.parametrize("kind", ["BMP", "GIF", "TIFF", "WebP"])
def test_truncated(offline, kind, kept):
    path = offline.folder / "x"
    picture().save(path, kind)
    path.write_bytes(path.read_bytes()[: max(12, int(kept * path.stat().st_size))])
    assert f"x: cannot decode the {kind} picture: " in offline.error("show", "x")


def test_tiff_with_damaged_pixels(offline):
    path = offline.folder / "x"
    picture().save(path, "TIFF", compression="tiff_adobe_deflate")
    tiff = path.read_bytes()
    path.write_bytes(tiff[:100] + b"\xff" * 500 + tiff[600:])
    assert "cannot decode the TIFF picture" in offline.error("show", "x")


def test_bmp_that_claims_a_huge_size(offline):
    (offline.folder / "x").write_bytes(bmp_of(900_000, 900_000, 24, 0, bytes(64)))
    assert "cannot decode the BMP picture" in offline.error("show", "x")
