import subprocess
import sys
import warnings

import numpy as np
import onnxruntime
import pytest
import torch
from safetensors.torch import save_file

from examples.command_line import ROOT
from examples.mobilenet.model_folder import write_model_folder
from examples.mobilenet.network import PRETRAINED, SEEDED, SIDE, load
from examples.mobilenet.onnx_file import write_onnx_file
from examples.photos import read_rgb, sample_photo


@pytest.fixture(scope="module")
def network():
    return load(SEEDED)


@pytest.fixture(scope="module")
def pixels():
    names = ["chelsea.png", "coffee.png", "rocket.jpg"]
    return np.concatenate([read_rgb(sample_photo().with_name(name), SIDE, SIDE) for name in names])


@pytest.fixture(scope="module")
def assert_matches(network, pixels):
    expected = network.logits(pixels)
    tolerance = 1e-3 * np.abs(expected).max(axis=1).min()
    assert np.abs(expected[0] - expected[1]).max() > 50 * tolerance, "the logits ignore the photo"
    return lambda logits: np.testing.assert_allclose(logits, expected, rtol=0, atol=tolerance)


def run(module, *words, environment):
    command = [sys.executable, "-m", module, *words]
    return subprocess.run(
        command, cwd=ROOT, env=environment, capture_output=True, text=True, timeout=600
    )


def test_example_classifies_a_photo(environment):
    result = run("examples.mobilenet", environment=environment)
    assert result.returncode == 0, result.stderr
    assert "difference from PyTorch" in result.stdout
    if PRETRAINED in result.stdout:
        assert "cat" in result.stdout
    else:
        assert "using seeded weights" in result.stderr
        warnings.warn(f"{PRETRAINED} cannot be downloaded; tested seeded weights", stacklevel=1)


def test_served_model_matches_pytorch(network, pixels, assert_matches, start_server, offline):
    write_model_folder(network, offline.folder / "models/mobilenet")
    opserve = offline.at(start_server(f"--models={offline.folder / 'models'}"))
    logits = opserve.result("run", "mobilenet", pixels)
    assert_matches(logits)

    labels = (offline.folder / "models/mobilenet/labels.txt").read_text().splitlines()
    assert (len(labels), labels[281]) == (1000, "tabby, tabby cat")
    printed = opserve("run", "mobilenet", pixels[:1])
    places = [printed.index(labels[index]) for index in np.argsort(-logits[0])[:5]]
    assert places == sorted(places)


def test_peers_compute_the_same_network(network, pixels, assert_matches, tmp_path):
    x = network.normalise(pixels)
    with torch.no_grad():
        assert_matches(network.folded()(torch.from_numpy(x)).numpy())
    write_onnx_file(network, tmp_path / "mobilenet.onnx")
    session = onnxruntime.InferenceSession(
        str(tmp_path / "mobilenet.onnx"), providers=["CPUExecutionProvider"]
    )
    assert_matches(session.run(["logits"], {"x": x})[0])


def test_weights_load_from_a_checkpoint(network, pixels, assert_matches, tmp_path):
    save_file(network.module.state_dict(), tmp_path / "model.safetensors")
    assert_matches(load(str(tmp_path / "model.safetensors")).logits(pixels))


def test_named_weights_have_no_fallback(environment, tmp_path):
    no_hub = {**environment, "HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "hub")}
    folder = tmp_path / "mobilenet"
    result = run("examples.mobilenet.export", folder, f"--weights={PRETRAINED}", environment=no_hub)
    assert result.returncode == 1
    assert f"cannot download {PRETRAINED}" in result.stderr
    assert not folder.exists()


def test_weights_load_by_name_from_the_hub_cache(network, environment, tmp_path):
    commit = "0" * 40
    repository = tmp_path / "hub" / f"models--{PRETRAINED.replace('/', '--')}"
    (repository / "snapshots" / commit).mkdir(parents=True)
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(commit)
    weights = {**network.module.state_dict(), "classifier.bias": torch.arange(1000.0)}
    save_file(weights, repository / "snapshots" / commit / "model.safetensors")

    cached = {**environment, "HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "hub")}
    result = run("examples.mobilenet.export", tmp_path / "mobilenet", environment=cached)
    assert PRETRAINED in result.stdout, result.stderr
    np.testing.assert_array_equal(np.load(tmp_path / "mobilenet/logits.bias.npy"), range(1000))
