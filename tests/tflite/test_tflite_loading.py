"""Where TFLite files may lie, what they say about themselves, and how broken ones are refused."""

import json
import subprocess
import urllib.request

import numpy as np
import opserve
import pytest
from PIL import Image

from examples.photos import sample_photo
from tests.conftest import BIN
from tests.onnx.support import case
from tests.support.servers import Server
from tests.tflite import pretrained
from tests.tflite.classifier import classifier
from tests.tflite.files import Writer, bytes_of

COLOURS = ["red", "green", "blue"]


def write(folder, files):
    for name, contents in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(contents)
    return folder


def without_signature(model):
    model.signatureDefs = None
    model.subgraphs[0].tensors[-1].name = ""


@pytest.fixture(scope="module")
def served(environment, tmp_path_factory):
    relu = case("Relu", np.zeros(2, "f4")).model().SerializeToString()
    files = {
        "bare.tflite": classifier(),
        "UPPER.TFLITE": classifier("red\r\ngreen\r\nblue".encode("utf-16")),
        "folder/any name.tflite": classifier(),
        "folder/labels.txt": b"r\ng\nb\n",
        "versions/1/model.onnx": relu,
        "versions/2/model.tflite": classifier(labels=None),
        "both.onnx": relu,
        "both.tflite": classifier(),
        "unsigned.tflite": classifier(edit=without_signature),
    }
    folder = pretrained.copy_to(
        write(tmp_path_factory.mktemp("models"), files), "mobilenet_v1_0.5_160_quant"
    )
    with Server(environment, f"--models={folder}", "--http=127.0.0.1:0") as server:
        yield server


@pytest.fixture
def client(served):
    with opserve.Client(served.address) as connected:
        yield connected


@pytest.mark.parametrize(
    ("name", "kind", "labels"),
    [
        ("bare", "tflite", COLOURS),
        ("UPPER", "tflite", COLOURS),
        ("folder", "tflite", ["r", "g", "b"]),
        ("versions", "tflite", []),
        ("both", "onnx", []),
    ],
)
def test_files_are_found_with_their_labels(client, name, kind, labels):
    model = client.get_model(name)
    assert (model.format, list(model.labels)) == (kind, labels)


def test_a_signature_names_the_tensors_and_leaves_lengths_open(client):
    x = np.arange(96, dtype="f4").reshape(2, 4, 4, 3)
    np.testing.assert_array_equal(client.run("bare", {"image": x})["scores"], x.mean((1, 2)))
    assert list(client.run("unsigned", {"t0": x})) == ["output_0"]


def test_the_metadata_normalises_an_image(served, offline):
    Image.new("RGB", (9, 5), (50, 200, 30)).save(offline.folder / "green.png")
    scores = offline.at(served.address).result("run", "bare", "green.png")
    np.testing.assert_array_equal(scores, [[20, 90, 0]])


def test_a_quantized_classifier_gives_labels_and_its_own_probabilities(served, client, offline):
    name = "mobilenet_v1_0.5_160_quant"
    url = f"http://{served.http_address}/v2/models/{name}/classify"
    with urllib.request.urlopen(url, sample_photo().read_bytes()) as answer:
        best = json.load(answer)["classes"][0]
    assert "cat" in best["label"] and best["probability"] > 0.2
    printed = offline.at(served.address)("run", name, sample_photo())
    assert f"{best['probability']:.2%}  {best['label']}" in printed
    scores = client.run(name, {"input": np.zeros((1, 160, 160, 3), "u1")}).output
    assert (scores.dtype, scores.quantization.scale) == (np.uint8, (1 / 256,))


def edited(edit):
    return classifier(edit=lambda model: edit(model, model.subgraphs[0]))


def unsupported():
    writer = Writer()
    x = writer.tensor(np.zeros(3, "f4"))
    for name in ("WHILE", "MyOwn", "WHILE"):
        writer(name, [x])
    writer.graph.tensors[1].type = 5
    return bytes_of(writer.model)


BROKEN = {
    "the file is empty": b"",
    "Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\n",
    "a web page, not a TFLite file": b"<!DOCTYPE html>",
    "it is not a TFLite file": case("Relu", np.zeros(2, "f4")).model().SerializeToString(),
    "the file is truncated or damaged": classifier()[:300],
    "WHILE (2 nodes); the custom operator MyOwn (1 node); the type string (1 value)": unsupported(),
    "version 4 of the TFLite format": edited(lambda m, _: setattr(m, "version", 4)),
    "MEAN node 0: there is no tensor 9": edited(
        lambda _, g: setattr(g.operators[0], "inputs", [9, 1])
    ),
    'reads "t2" before anything defines it': edited(
        lambda _, g: setattr(g.operators[0], "inputs", [2, 1])
    ),
    'tensor "t1": it has 8 bytes, but s32 [3] takes 12': edited(
        lambda _, g: setattr(g.tensors[1], "shape", [3])
    ),
    "there is no buffer 7": edited(lambda _, g: setattr(g.tensors[1], "buffer", 7)),
    "its metadata is truncated or damaged": edited(
        lambda m, _: setattr(m.buffers[-1], "data", m.buffers[-1].data[:40])
    ),
}


@pytest.mark.parametrize("cause", BROKEN)
def test_a_broken_file_is_refused_with_its_cause(cause, tmp_path):
    command = [
        BIN / "opserved",
        "--check",
        f"--models={write(tmp_path, {'m.tflite': BROKEN[cause]})}",
    ]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert result.returncode == 1
    assert "m.tflite: " in result.stdout and cause in result.stdout
