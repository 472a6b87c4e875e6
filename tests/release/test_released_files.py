"""Model folders and tuning files that the release took, or wrote, work with today's server."""

import re

import numpy as np
import pytest
import tritonclient.grpc as triton
from opserve import Client

from tests.docs.test_examples import marked_blocks
from tests.inference.stock import infer
from tests.support.servers import Server

# These became operators after the release.
LATER_OPERATORS = ("softmax", "add")
# Its ports have an operator's names, so that only the result tells which of the two has run.
NAMESAKE = """
format_version: 1
description: "Sums each row"
inputs { name: "x" dtype: DTYPE_F32 shape: [-1, 3] }
steps { output: "y" reduce_sum { x { ref: "x" } axes { values: [1] } keep_dims: true } }
"""
ROWS, SUMS = np.array([[1, 2, 3], [4, 5, 6]], np.float32), [[6], [15]]

TUNING_HEADER = (
    "opserve-tuning 1\n# Written by opserved --tune. Delete this file to go back to the defaults.\n"
)


def gpu_settings():
    settings = {"convert.group": 64, "pad.group": 256, "depthwise.group": 64}
    settings |= {f"convert.steps.{sizes}": 2 for sizes in ("1b4b", "4b1b", "2b4b", "4b2b")}
    float_tiles = {"LANES": 2, "ROWS": 7, "COLUMNS": 2}
    float_tiles |= {f"ROWS_{width}": min(14, 56 // width) for width in (1, 2, 4, 8)}
    for window in ("3s1", "3s2", "5s1", "7s1"):
        for size in ("4b", "2b"):
            settings |= {f"depthwise.{window}d1.{size}.{k}": v for k, v in float_tiles.items()}
    for window in ("3s1", "3s2"):
        settings |= {f"depthwise.{window}d1.1b.ROWS": 14, f"depthwise.{window}d1.1b.COLUMNS": 1}
    return settings


# Every setting that the release's tuner could write, for each --kernel_shape.
TUNINGS = {
    "cpu": {
        "convert.run": 8192,
        "pad.run_bytes": 32768,
        "depthwise.stage": 1536,
        "depthwise.run": 16384,
    },
    "gpu": gpu_settings(),
}


def test_the_manuals_model_folder(release, start_server, tmp_path):
    (block,) = [b for b in marked_blocks(release / "docs/models.md") if b.language == "textproto"]
    folder = tmp_path / "colours"
    folder.mkdir()
    (folder / "model.txtpb").write_text(block.text)
    (folder / "labels.txt").write_text("red\ngreen\nblue\n")
    np.save(folder / "mix.npy", np.diag(np.float32([1, 2, 3])))
    images = np.broadcast_to(np.uint8([[1, 2, 3], [9, 5, 0]])[:, None, None], (2, 64, 64, 3))

    with Client(start_server(f"--models={tmp_path}")) as client:
        model = client.get_model("colours")
        assert model.labels == ["red", "green", "blue"]
        assert [(x.shape, x.layout) for x in model.inputs] == [((-1, 64, 64, 3), "nhwc")]
        assert [(y.name, y.shape) for y in model.outputs] == [("scores", (-1, 3))]
        assert client.run("colours", images).output.tolist() == [[1, 4, 9], [9, 10, 0]]
        average = client.run("colours", images[:1], outputs=["average"]).output
        assert average.tolist() == [[1, 2, 3]]


@pytest.mark.parametrize("shape", TUNINGS)
def test_a_tuning_file_is_used(shape, server, environment, tmp_path):
    with Client(server) as client:
        device = re.sub(r"[^A-Za-z0-9]", "-", client.get_info().devices[0].name)
    path = tmp_path / f"tuning/{device}.{shape}.txt"
    path.parent.mkdir()
    lines = [f"{setting} {value}\n" for setting, value in sorted(TUNINGS[shape].items())]
    path.write_text(TUNING_HEADER + "".join(lines))

    flags = (f"--cache_dir={tmp_path}", f"--kernel_shape={shape}")
    with Server(environment, *flags, log=tmp_path / "log") as tuned:
        assert f"using the tuning in {path}" in tuned.log()
        x = np.arange(20_000).astype(np.uint8)
        with Client(tuned.address) as client:
            assert np.array_equal(client.convert(x, y_dtype="f32"), x)


@pytest.fixture(scope="module")
def namesakes(start_server, tmp_path_factory):
    """The address of a server that has a model under each name of LATER_OPERATORS."""
    models = tmp_path_factory.mktemp("models")
    for name in LATER_OPERATORS:
        (models / name).mkdir()
        (models / name / "model.txtpb").write_text(NAMESAKE)
    return start_server(f"--models={models}")


@pytest.mark.parametrize("name", LATER_OPERATORS)
def test_a_model_wins_over_an_operator_in_the_native_api(name, namesakes):
    with Client(namesakes) as client:
        assert client.get_model(name).description == "Sums each row"
        assert client.run(name, ROWS).output.tolist() == SUMS


@pytest.mark.parametrize("name", LATER_OPERATORS)
def test_a_model_wins_over_an_operator_in_the_inference_protocol(name, namesakes):
    with triton.InferenceServerClient(namesakes) as client:
        assert infer(client, name, ROWS).tolist() == SUMS
        metadata = client.get_model_metadata(name)
        ports = [(port.name, port.shape) for port in (*metadata.inputs, *metadata.outputs)]
        assert ports == [("x", [-1, 3]), ("y", [-1, 1])]
        assert [model.name for model in client.get_model_repository_index().models].count(name) == 1
