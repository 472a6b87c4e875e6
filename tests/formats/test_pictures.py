"""Pictures as Pillow saves and reads them."""

import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

ORIENTATION = 0x0112


def picture(mode="RGB"):
    noise = np.random.default_rng(0).integers(0, 256, (6, 8, 4), np.uint8)
    rgba = Image.fromarray(noise).resize((45, 34), Image.Resampling.BICUBIC)
    return rgba.convert(mode) if "A" in mode else rgba.convert("RGB").convert(mode)


def assert_reads_as(offline, name, expected, tolerance=0):
    expected = np.atleast_3d(np.asarray(expected))[None]
    bits = 8 * expected.itemsize
    assert f"u{bits} [{','.join(map(str, expected.shape))}]" in offline("show", name)
    offline("compare", name, expected, f"--abs={tolerance}")


def png_of(width, height, depth, color_type, scanlines, interlace=0):
    """For what Pillow cannot write."""

    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    header = struct.pack(">IIBBBBB", width, height, depth, color_type, 0, 0, interlace)
    data = zlib.compress(b"".join(b"\0" + line.tobytes() for line in scanlines))
    return (
        b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", data) + chunk(b"IEND", b"")
    )


@pytest.mark.parametrize(
    ("mode", "read_as", "options"),
    [
        ("1", "L", {}),
        ("L", "L", {}),
        ("LA", "LA", {}),
        ("RGB", "RGB", {}),
        ("RGB", "RGB", {"transparency": (0, 0, 0)}),
        ("RGBA", "RGBA", {}),
        ("P", "RGB", {}),
        ("P", "RGB", {"transparency": 3}),
    ],
)
def test_png_modes(offline, mode, read_as, options):
    picture(mode).save(offline.folder / "x.png", **options)
    assert_reads_as(offline, "x.png", picture(mode).convert(read_as))


def test_png_with_a_small_palette(offline):
    picture().quantize(4).save(offline.folder / "x.png", bits=2)
    assert_reads_as(offline, "x.png", picture().quantize(4).convert("RGB"))


def test_png_of_16_bits(offline):
    x = np.random.default_rng(0).integers(0, 65536, (5, 7, 3), np.uint16)
    Image.fromarray(x[..., 0]).save(offline.folder / "grey.png")
    assert_reads_as(offline, "grey.png", x[..., 0])
    (offline.folder / "rgb.png").write_bytes(png_of(7, 5, 16, 2, x.astype(">u2")))
    assert_reads_as(offline, "rgb.png", x)


def test_interlaced_png(offline):
    x = np.asarray(picture())
    passes = [x[::8, ::8], x[::8, 4::8], x[4::8, ::4], x[::4, 2::4], x[2::4, ::2], x[::2, 1::2]]
    lines = [line for part in [*passes, x[1::2]] for line in part]
    (offline.folder / "x.png").write_bytes(png_of(45, 34, 8, 2, lines, interlace=1))
    assert_reads_as(offline, "x.png", x)


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize(("mode", "read_as"), [("L", "L"), ("RGB", "RGB"), ("CMYK", "RGB")])
def test_jpeg_modes(offline, mode, read_as, progressive):
    image = Image.merge(mode, picture("RGBA").split()[: len(mode)])
    image.save(offline.folder / "x.jpg", progressive=progressive)
    with Image.open(offline.folder / "x.jpg") as expected:
        assert_reads_as(offline, "x.jpg", expected.convert(read_as), tolerance=1)


@pytest.mark.parametrize("name", ["x.jpg", "x.png"])
@pytest.mark.parametrize("orientation", range(10))
def test_orientation(offline, name, orientation):
    exif = Image.Exif()
    exif[ORIENTATION] = orientation
    picture().save(offline.folder / name, exif=exif)
    with Image.open(offline.folder / name) as expected:
        assert_reads_as(offline, name, ImageOps.exif_transpose(expected), tolerance=1)


def test_jpeg_with_harmless_quirks(offline):
    path = offline.folder / "x.jpg"
    picture().save(path, exif=b"Exif\0\0damaged")
    with Image.open(path) as image:
        expected = np.asarray(image)
    path.write_bytes(path.read_bytes().replace(b"\xff\xdb", b"\0\0\xff\xdb", 1) + b"trailer")
    assert_reads_as(offline, "x.jpg", expected, tolerance=1)


def test_content_decides_the_format(offline):
    picture().save(offline.folder / "x.jpg", format="PNG")
    assert_reads_as(offline, "x.jpg", picture())


@pytest.mark.parametrize("kept", [0.02, 0.3, 0.9])
@pytest.mark.parametrize(
    "options", [{"format": "PNG"}, {"format": "JPEG"}, {"format": "JPEG", "progressive": True}]
)
def test_truncated(offline, options, kept):
    path = offline.folder / "x"
    picture().save(path, **options)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    assert "truncated" in offline.error("show", "x")


def test_jpeg_that_lost_its_middle(offline):
    path = offline.folder / "x.jpg"
    picture().save(path)
    path.write_bytes(path.read_bytes()[:-300] + b"\xff\xd9")
    assert "premature end" in offline.error("show", "x.jpg")


def test_png_that_claims_a_huge_size(offline):
    (offline.folder / "x.png").write_bytes(png_of(900_000, 900_000, 8, 2, []))
    assert "900000x900000 pixels" in offline.error("show", "x.png")


def test_heic(offline):
    (offline.folder / "x.jpg").write_bytes(b"\0\0\0\x18ftypheic\0\0\0\0mif1heic")
    assert "is a HEIC picture" in offline.error("show", "x.jpg")


@pytest.mark.parametrize(
    ("dtype", "shape"),
    [("u1", (5, 7)), ("u1", (5, 7, 2)), ("u1", (1, 5, 7, 3)), ("u1", (5, 7, 4)), ("u2", (5, 7))],
)
def test_writes_png(opserve, dtype, shape):
    x = np.random.default_rng(0).integers(0, np.iinfo(dtype).max, shape, dtype)
    opserve("reshape", x, "--shape=" + ",".join(map(str, shape)), "-o", "y.PNG")
    with Image.open(opserve.folder / "y.PNG") as y:
        np.testing.assert_array_equal(np.asarray(y), x.squeeze())


def test_resize_keeps_a_png_of_16_bits(opserve):
    x = np.random.default_rng(0).integers(256, 65536, (5, 7), np.uint16)
    Image.fromarray(x.repeat(2, 0).repeat(2, 1)).save(opserve.folder / "x.png")
    opserve("resize", "x.png", "--size=5,7", "-o", "y.png")
    assert_reads_as(opserve.at(None), "y.png", x)


@pytest.mark.parametrize(
    ("dtype", "shape", "name", "cause"),
    [
        ("f4", "2,12", "y.png", "a PNG holds u8 or u16, not f32"),
        ("u1", "1,3,1,8", "y.png", "1 to 4 channels, not [1,3,1,8]"),
        ("u1", "2,2,2,3", "y.png", "not [2,2,2,3]"),
        ("u1", "2,12", "y.jpg", "writes .npy and .png, not .jpg"),
        ("u1", "2,12", "missing/y.png", "cannot write missing/y.png: No such file"),
    ],
)
def test_unwritable(opserve, dtype, shape, name, cause):
    (opserve.folder / "y.png").write_text("an earlier result")
    assert cause in opserve.error("reshape", np.zeros(24, dtype), f"--shape={shape}", "-o", name)
