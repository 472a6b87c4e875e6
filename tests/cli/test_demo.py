"""scripts/demo, on programs that are already built."""

import subprocess
from pathlib import Path

import numpy as np
from PIL import Image

from tests.onnx.support import case
from tests.support.tools import output_of

DEMO = Path(__file__).resolve().parents[2] / "scripts/demo"


def run_demo(environment, folder, *photo):
    variables = {**environment, "OPSERVE_DEMO_OUTPUT": "result.png"}
    subprocess.run([DEMO, *photo], cwd=folder, env=variables, check=True, timeout=300)
    with Image.open(folder / "result.png") as result:
        return np.asarray(result)


def test_test_card(environment, tmp_path):
    result = run_demo(environment, tmp_path)
    assert result.shape == (264, 344, 3)
    assert result[20, 72].tolist() == [40, 215, 215]  # Inside the second bar.


def test_photo_of_odd_size(environment, tmp_path):
    x = np.random.default_rng(0).integers(0, 256, (31, 45, 3), np.uint8)
    Image.fromarray(x).save(tmp_path / "my photo.png")

    framed = np.pad(x.astype(float), [(24, 23), (24, 23), (0, 0)], "reflect")
    bordered = np.pad(framed, [(1, 1), (1, 1), (0, 0)], "edge")
    windows = np.lib.stride_tricks.sliding_window_view(bordered, (3, 3), axis=(0, 1))
    embossed = (windows * [[-2, -1, 0], [-1, 1, 1], [0, 1, 2]]).sum((3, 4))
    expected = embossed.reshape(39, 2, 46, 2, 3).mean((1, 3)).round().clip(0, 255)
    np.testing.assert_array_equal(run_demo(environment, tmp_path, "my photo.png"), expected)


def test_a_model_with_one_of_its_inputs(environment, tmp_path):
    model = case("Add", np.int64([0, 0]), np.int64([0, 0])).model()
    (tmp_path / "my sum.onnx").write_bytes(model.SerializeToString())
    output = output_of(DEMO, "my sum.onnx", "x0=4,5", cwd=tmp_path, env=environment)
    assert "x1: made up as s64 [2] of ones" in output
    assert "values 5 6" in output
