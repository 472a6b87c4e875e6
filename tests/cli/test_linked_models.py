"""Models whose files are links, as in the Hugging Face cache."""

import hashlib
import os

import numpy as np
import pytest

MODEL = """
format_version: 1
labels_file: "labels.txt"
inputs { name: "x" dtype: DTYPE_F32 shape: [-1, 2] }
steps { output: "y" pointwise_conv { x { ref: "x" } weights { file: "weights/swap.npy" } } }
"""
REVISION = "0123abcd"
X = np.array([[9, 1]], np.float32)


@pytest.fixture
def snapshot(tmp_path):
    cache = tmp_path / "models--team--swap"
    folder = cache / "snapshots" / REVISION
    (folder / "weights").mkdir(parents=True)
    (cache / "blobs").mkdir()
    (folder / "model.txtpb").write_text(MODEL)
    (folder / "labels.txt").write_text("left\nright\n")
    np.save(folder / "weights/swap.npy", np.array([[0, 1], [1, 0]], np.float32))
    for path in [path for path in folder.rglob("*") if path.is_file()]:
        blob = path.rename(cache / "blobs" / hashlib.sha256(path.read_bytes()).hexdigest())
        path.symlink_to(os.path.relpath(blob, path.parent))
    return folder


def test_the_command_line_runs_a_snapshot(opserve, snapshot):
    for model in (snapshot, snapshot / "model.txtpb", f"./{snapshot.relative_to(opserve.folder)}"):
        assert opserve.result("run", model, X).tolist() == [[1, 9]]


def test_the_server_loads_a_snapshot(offline, start_server, snapshot):
    named = offline.folder / "models"
    named.mkdir()
    (named / "swap").symlink_to(snapshot)
    for models, name in ((snapshot, REVISION), (named, "swap")):
        opserve = offline.at(start_server(f"--models={models}"))
        assert opserve("run", name, X, "--top=1").endswith("%  right\n")


@pytest.mark.parametrize("place", ["labels", "snapshots/labels", "blobs-old/labels", "../labels"])
def test_no_link_leads_anywhere_else(opserve, snapshot, place):
    cache = snapshot.parents[1]
    (cache / place).parent.mkdir(exist_ok=True)
    (cache / place).write_text("left\nright\n")
    (cache / "blobs/onward").symlink_to(cache / place)
    for target in (cache / place, cache / "blobs/onward"):
        (snapshot / "labels.txt").unlink()
        (snapshot / "labels.txt").symlink_to(target)
        assert "outside the model's folder" in opserve.error("run", snapshot, X)
