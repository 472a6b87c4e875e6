import subprocess
import sys

import numpy as np
import pytest

from examples.command_line import ROOT
from examples.letterbox.pipeline import (
    GREY,
    MEAN,
    STD,
    TOLERANCE,
    Letterbox,
    in_pytorch,
    pipeline_text,
)


def test_example_runs_on_a_photo(server, environment, tmp_path):
    output = tmp_path / "input.npy"
    command = [sys.executable, "-m", "examples.letterbox", f"--server={server}", "-o", output]
    subprocess.run(command, cwd=ROOT, env=environment, check=True, timeout=300)

    result = np.load(output)
    assert (result.dtype, result.shape) == (np.float16, (1, 3, 640, 640))
    pixels = (result[0].transpose(1, 2, 0) * STD + MEAN) * 255
    np.testing.assert_allclose(pixels[np.r_[:140, 500:640]], GREY, atol=0.1)
    red, green, blue = pixels[140:500].mean(axis=(0, 1))
    assert red > green + 20 > blue + 30, "the cat is ginger"


@pytest.mark.parametrize(
    "shape, side", [((1, 1080, 1920, 3), 416), ((2, 640, 481, 3), 320), ((1, 37, 50, 3), 224)]
)
def test_pipeline_matches_pytorch_on_noise(opserve, shape, side):
    frame = np.random.default_rng(0).integers(0, 256, shape, dtype=np.uint8)
    box = Letterbox.fit(*shape[1:3], side)
    (opserve.folder / "steps.txtpb").write_text(pipeline_text(box))

    result = opserve.result("run", "steps.txtpb", frame)
    assert result.shape == (shape[0], 3, side, side)
    np.testing.assert_allclose(result, in_pytorch(frame, box), rtol=0, atol=TOLERANCE)
