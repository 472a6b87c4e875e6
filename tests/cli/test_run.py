"""`opserve run`, on a server's models and on files."""

import shutil

import numpy as np
import pytest
from PIL import Image

COLOURS = """
format_version: 1
description: "The strongest colour"
inputs { name: "x" dtype: DTYPE_U8 shape: [-1, 8, 8, 3] layout: LAYOUT_NHWC }
steps { output: "real" convert { x { ref: "x" } y_dtype: DTYPE_F32 } }
steps { output: "mean" reduce_mean { x { ref: "real" } axes { values: [1, 2] } } }
steps { output: "logits" pointwise_conv { x { ref: "mean" } weights { file: "mix.npy" } } }
labels_file: "labels.txt"
"""
LABELS = ["red", "green", "blue", "not red", "not green", "not blue"]
MIX = np.vstack([np.eye(3), -np.eye(3)]).astype(np.float32) / 100
ROUNDED = "dtype: DTYPE_S64 values: 9007199254740993"

TWO_BY_TWO = """
format_version: 1
steps { output: "total" reduce_sum { x { ref: "left" } } }
steps {
  output: "mixed"
  pointwise_conv { x { ref: "right" } weights { dtype: DTYPE_F32 shape: [1, 2] values: [2, 3] } }
}
outputs: ["total", "mixed"]
"""


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models") / "colours"
    folder.mkdir()
    (folder / "model.txtpb").write_text(COLOURS)
    (folder / "labels.txt").write_text("\n".join(LABELS) + "\n")
    np.save(folder / "mix.npy", MIX)
    return folder.parent


@pytest.fixture(scope="module")
def server(start_server, models):
    return start_server(f"--models={models}")


def fitted(opserve, image, declaration):
    """What a model whose input is declared so receives of `image`."""
    image.save(opserve.folder / "photo.png")
    (opserve.folder / "same.txtpb").write_text(
        "format_version: 1\n"
        f'inputs {{ name: "x" {declaration} }} steps {{ reshape {{ x {{ ref: "x" }} shape: -1 }} }}'
    )
    return opserve.result("run", "same.txtpb", "photo.png")


@pytest.mark.parametrize("where", ["server", "folder", "file"])
def test_top_labels(opserve, models, where):
    model = {"server": "colours", "folder": models / "colours"}.get(
        where, models / "colours/model.txtpb"
    )
    Image.new("RGB", (50, 30), (100, 200, 50)).save(opserve.folder / "photo.png")
    odds = np.exp(MIX @ [100, 200, 50])
    expected = [f"{100 * odds[i] / odds.sum():6.2f}%  {LABELS[i]}" for i in np.argsort(-odds)[:5]]
    assert opserve("run", model, "photo.png").splitlines() == expected


def test_a_batch_from_an_array(opserve):
    x = np.zeros((2, 8, 8, 3), np.uint8)
    x[0, ..., 2] = x[1, ..., 0] = 200
    said = opserve("run", "colours", f"x={opserve.save(x)}", "--top=1", "-o", "y.npy").split()
    assert [word for word in said if word in LABELS] == ["blue", "red"]
    np.testing.assert_allclose(np.load(opserve.folder / "y.npy"), x.mean((1, 2)) @ MIX.T, atol=1e-5)


def test_info_describes_models(opserve):
    assert "models: colours\n" in opserve("info")
    assert "input x: u8 [-1,8,8,3] nhwc\n" in opserve("info", "colours")


@pytest.mark.parametrize(
    ("size", "covering", "box"),
    [
        ((96, 48), (32, 16), (10, 0, 22, 16)),
        ((48, 96), (12, 24), (0, 4, 12, 20)),
        ((3, 4), (12, 16), (0, 0, 12, 16)),
    ],
)
def test_photo_keeps_its_proportions(opserve, size, covering, box):
    image = Image.fromarray(np.random.default_rng(0).integers(0, 256, (*size[::-1], 3), np.uint8))
    y = fitted(opserve, image, "dtype: DTYPE_F32 shape: [1, 3, 16, 12]").reshape(3, 16, 12)
    expected = np.asarray(image.resize(covering, Image.Resampling.BILINEAR).crop(box))
    # Pillow rounds after each axis, and the server once.
    np.testing.assert_allclose(255 * y.transpose(1, 2, 0), expected, atol=1.01)


@pytest.mark.parametrize(
    ("image", "dtype", "pixel"),
    [
        (Image.new("L", (9, 5), 70), "U8", [70, 70, 70]),
        (Image.new("LA", (9, 5), (70, 9)), "U8", [70, 70, 70]),
        (Image.new("RGBA", (9, 5), (10, 20, 30, 40)), "U8", [10, 20, 30]),
        (Image.new("RGBA", (9, 5), (10, 20, 30, 40)), "U8", [10, 20, 30, 40]),
        (Image.new("RGB", (9, 5), (10, 20, 30)), "U8", [10, 20, 30, 255]),
        (Image.new("RGB", (9, 5), (200, 100, 0)), "U8", [118.5]),
        (Image.new("RGB", (9, 5), (0, 128, 255)), "S8", [-128, 0, 127]),
        (Image.fromarray(np.full((5, 9), 257 * 70, np.uint16)), "U8", [70, 70, 70]),
    ],
)
def test_photo_takes_the_channels_and_type(opserve, image, dtype, pixel):
    declaration = f"dtype: DTYPE_{dtype} shape: [4, 4, {len(pixel)}] layout: LAYOUT_NHWC"
    np.testing.assert_allclose(fitted(opserve, image, declaration), pixel * 16, atol=0.5)


@pytest.mark.parametrize(
    ("shape", "elements"),
    [([-1, 3, -1, -1], 3 * 6 * 10), ([1, 3, -1, 3], 3 * 5 * 3), ([-1, 20, 1], 12 * 20)],
)
def test_photo_gives_the_lengths_that_a_model_leaves_open(opserve, shape, elements):
    y = fitted(opserve, Image.new("RGB", (10, 6), (7, 7, 7)), f"dtype: DTYPE_U8 shape: {shape}")
    assert y.tolist() == [7] * elements


@pytest.fixture
def pipeline(opserve):
    (opserve.folder / "two.txtpb").write_text(TWO_BY_TWO)
    opserve.save(np.float32([1, 2, 3]), "a.npy")
    opserve.save(np.float32([[10, 1]]), "b.npy")
    return opserve


@pytest.mark.parametrize("inputs", ["a.npy b.npy", "right=b.npy left=a.npy", "b.npy left=a.npy"])
def test_several_inputs_and_outputs(pipeline, inputs):
    pipeline("run", "two.txtpb", "-o", "mixed=m.npy", "-o", "t.npy", *inputs.split())
    assert np.load(pipeline.folder / "t.npy") == 6
    assert np.load(pipeline.folder / "m.npy").tolist() == [[23]]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("two.txtpb a.npy", 'give a file for the input "right"'),
        ("two.txtpb a.npy b.npy b.npy", "the inputs are left, right"),
        ("two.txtpb left=a.npy left=b.npy", "twice"),
        ("two.txtpb middle=a.npy", 'no input "middle"'),
        ("two.txtpb a.npy b.npy -o nothing=n.npy", "nothing"),
        ("two.txtpb a.npy b.npy -o t.npy -o m.png", "a PNG holds"),
        ("two.txtpb a.npy a.npy", "mixed"),
        ("./a.npy b.npy", "a.npy is not UTF-8 or UTF-16 text"),
        ("./none.txtpb", "cannot read ./none.txtpb"),
        ("colors a.npy", "colors"),
        ("colours a.npy", 'a.npy is f32 [3], but the input "x" is u8 [-1,8,8,3]'),
    ],
)
def test_refusals(pipeline, words, cause):
    assert cause in pipeline.error("run", *words.split())


@pytest.fixture
def copied(opserve, models):
    """A copy of the model, beside a green photo."""
    Image.new("RGB", (8, 8), (0, 200, 0)).save(opserve.folder / "photo.png")
    return shutil.copytree(models / "colours", opserve.folder / "copy")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_files_as_they_are_saved(opserve, copied, encoding, newline):
    labels = "\n".join(LABELS).replace("green", "grün 🍏") + "\n \n\n"
    (copied / "model.txtpb").write_text("# Zoë's" + COLOURS, encoding, newline=newline)
    (copied / "labels.txt").write_text(labels, encoding, newline=newline)
    assert opserve("run", copied, "photo.png", "--top=1").endswith("%  grün 🍏\n")


def test_a_comment_in_another_encoding(opserve, copied):
    (copied / "model.txtpb").write_text(f"# Café{COLOURS}# 5 €", "cp1252", newline="\r\n")
    assert opserve("run", copied, "photo.png", "--top=1").endswith("%  green\n")


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("labels.txt", "\n", "labels.txt holds no labels"),
        ("labels.txt", "rosé", "labels.txt is not UTF-8"),
        ("labels.txt", "#1 rosé", "labels.txt is not UTF-8"),
        ("model.txtpb", COLOURS.replace("strongest", "rosé"), "model.txtpb is not UTF-8"),
        ("model.txtpb", COLOURS.replace("strongest", r"ros\351"), "or an escape in one"),
        ("model.txtpb", COLOURS.replace("strongest", "#1 rosé"), "model.txtpb: one of its strings"),
        ("model.txtpb", COLOURS.replace("LAYOUT_NHWC", "7"), "unknown layout 7"),
        ("model.txtpb", COLOURS + 'inputs { name: "x" dtype: DTYPE_U8 }', "two inputs"),
        ("model.txtpb", "\n", 'lacks the line "format_version: 1"'),
        ("model.txtpb", COLOURS.replace(": 1", ":\xc2\xa01"), "line 2, column 16: only strings"),
        ("model.txtpb", COLOURS.replace('file: "mix.npy"', ROUNDED), "int_values"),
    ],
    ids=lambda text: text[:30].strip(),
)
def test_broken_model_files(opserve, copied, name, text, cause):
    (copied / name).write_text(text, encoding="latin-1")
    assert cause in opserve.error("run", copied, "photo.png")
