"""The pipeline that the suites `batching` and `network` time, and its peers."""

import numpy as np
import onnxruntime
import pytest
import torch

from bench.mobilenet.model_folder import write_model_folder
from bench.mobilenet.network import SIDE, seeded
from bench.mobilenet.onnx_file import write_onnx_file
from examples.photos import read_rgb, sample_photo


@pytest.fixture(scope="module")
def network():
    return seeded()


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
