"""Arrays as NumPy saves them."""

import io
import os

import numpy as np
import pytest

TYPES = {
    "bool": "?", "u8": "u1", "s8": "i1", "u16": "u2", "s16": "i2", "u32": "u4", "s32": "i4",
    "u64": "u8", "s64": "i8", "f16": "f2", "f32": "f4", "f64": "f8",
}  # fmt: skip


def saved(array, **options):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, **options)
    return file.getvalue()


def with_header(text, data=b""):
    return b"\x93NUMPY\x01\x00" + len(text).to_bytes(2, "little") + text.encode() + data


def round_trip(opserve, contents, shape):
    (opserve.folder / "x.npy").write_bytes(contents)
    return opserve.result("reshape", "x.npy", "--shape=" + ",".join(map(str, shape)))


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize("name", TYPES)
def test_every_type_in_every_order(offline, name, byte_order, order):
    x = np.random.default_rng(0).integers(0, 2 if name == "bool" else 120, (2, 3, 1, 5))
    file = offline.save(x.astype(byte_order + TYPES[name], order=order))
    first = " ".join(map(str, x.flat[:12]))
    assert f": {name} [2,3,1,5]\n" in offline("show", file)
    assert f"values {first} ...\n" in offline("show", file)
    offline("compare", file, x)


@pytest.mark.parametrize("name", TYPES)
def test_writes_what_numpy_writes(opserve, name):
    x = np.arange(6).reshape(2, 3).astype(TYPES[name])
    round_trip(opserve, saved(x), x.shape)
    assert (opserve.folder / "result.npy").read_bytes() == saved(x)


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("shape", [(), (0,), (3, 0, 2), (7,), (1, 2) * 5])
def test_versions_and_shapes(opserve, version, shape):
    x = np.random.default_rng(0).random(shape)
    y = round_trip(opserve, saved(x, version=version), shape)
    assert y.shape == shape
    np.testing.assert_array_equal(y, x)


def test_header_of_another_writer(offline):
    header = '{"shape": (2L, 1L), "fortran_order": False, "descr": "<i4"} \n'
    assert (10 + len(header)) % 4 != 0, "the elements are meant to be misaligned"
    (offline.folder / "x.npy").write_bytes(with_header(header, np.int32([7, -8]).tobytes()))
    assert offline("show", "x.npy") == "x.npy: s32 [2,1]\n  values 7 -8\n"


def test_bf16_is_what_ml_dtypes_saves(opserve):
    import ml_dtypes

    x = np.float32([1.5, -3.140625, 2.0**100])
    opserve.save(x.astype(ml_dtypes.bfloat16), "x.npy")
    np.testing.assert_array_equal(opserve.result("convert", "x.npy", "--y-dtype=f32"), x)
    y = opserve.result("convert", x, "--y-dtype=bf16")
    np.testing.assert_array_equal(y.view(ml_dtypes.bfloat16).astype(np.float32), x)


def test_pipes(opserve):
    x = np.arange(50_000, dtype=np.float32)
    piped = opserve.run("reshape", "/dev/stdin", "--shape=-1", "-o", "/dev/stdout", input=saved(x))
    assert piped.stdout == saved(x)


def test_output_keeps_a_link_and_its_permissions(opserve):
    target = opserve.folder / "target.npy"
    target.touch(mode=0o600)
    (opserve.folder / "result.npy").symlink_to(target)
    opserve.result("reshape", np.arange(4), "--shape=2,2")
    assert np.load(target).shape == (2, 2)
    assert target.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (saved(np.array([{}, 1])), "Python objects"),
        (saved(np.zeros(2, [("a", "i4"), ("b", "f4")])), "structured records"),
        (saved(np.zeros(2, complex)), "complex numbers"),
        (saved(np.array(["cat"])), "strings"),
        (saved(np.array([b"cat"])), "strings"),
        (saved(np.zeros(2, "datetime64[s]")), "dates"),
        (saved(np.zeros(2, np.longdouble)), "type f16"),
        (saved(np.zeros((1,) * 11)), "rank 11"),
        (saved(np.zeros(4))[:-1], "truncated: f64 [4] needs 32 bytes, but it holds 31"),
        (saved(np.zeros(4))[:50], "truncated"),
        (saved(np.zeros(4))[:7], "truncated"),
        (saved(np.zeros(4)).replace(b"NUMPY\x01", b"NUMPY\x04"), "version 4"),
        (with_header("{'descr': '<f4', 'shape': ()}"), "lacks"),
        (with_header("{'descr': '<f4', 'fortran_order': 1}"), "damaged"),
        (with_header("{'descr': '<f4', 'fortran_order': False, 'shape': (-1,)}"), "negative"),
        (with_header(f"{{'descr': '<f4', 'fortran_order': True, 'shape': {(2**62, 4)}}}"), "large"),
        (b"", "empty"),
        (b"1,2,3\n", "unknown format"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unusable_files(offline, contents, cause):
    (offline.folder / "x.npy").write_bytes(contents)
    error = offline.error("show", "x.npy")
    assert error.startswith("opserve: x.npy: ")
    assert cause in error


def test_archive_folder_and_missing_file(offline):
    np.savez(offline.folder / "x.npz", x=np.zeros(2))
    assert ".npz" in offline.error("show", "x.npz").removeprefix("opserve: x.npz")
    assert "Is a directory" in offline.error("show", os.curdir)
    assert "cannot read y.npy: No such file" in offline.error("show", "y.npy")
