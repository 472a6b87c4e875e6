"""Encoded images through every interface, alone and in batches, whole and broken."""

import base64
import json
import struct
import zlib

import numpy as np
import opserve
import pytest
import tritonclient.grpc
import tritonclient.http
from PIL import Image

from tests.rest.calls import HTTP, call
from tests.support.images import encoded, noise
from tests.support.servers import Server
from tests.support.small_models import mean_colour, mirror, put, times

GREEN = encoded(Image.new("RGB", (70, 50), (10, 250, 20)), "JPEG")
BLUE = encoded(Image.new("RGB", (41, 90), (10, 20, 250)), "PNG")
CLASSIFY = "/v2/models/colours/classify"
BATCH = 4


@pytest.fixture(scope="module")
def served(environment, tmp_path_factory):
    models = tmp_path_factory.mktemp("models")
    labels = {"id2label": {"0": "red", "1": "green", "2": "blue"}}
    files = {
        "colours/onnx/model.onnx": mean_colour(),
        "colours/config.json": json.dumps(labels),
        "colours/preprocessor_config.json": '\ufeff{"size": 32,\r\n"do_normalize": false}',
        "bare.onnx": mean_colour(),
        "any_size.onnx": mirror(["n", 3, "h", "w"]),
        "rows.onnx": times(2),
        "garbled/model.onnx": mean_colour(),
        "garbled/preprocessor_config.json": '{"size": "large"}',
    }
    for name, contents in files.items():
        put(models / name, contents)
    flags = [f"--models={models}", "--max_image_pixels=1000000", f"--max_batch_size={BATCH}"]
    with Server(environment, HTTP, *flags, "--batch_delay_us=50000", log=models / ".log") as server:
        yield server


@pytest.fixture
def client(served):
    with opserve.Client(served.address) as connected:
        yield connected


def test_classify(served):
    status, answer = call(served, f"{CLASSIFY}?top=2", GREEN)
    assert status == 200
    assert [(c["label"], c["index"]) for c in answer["classes"]] == [("green", 1), ("blue", 2)]
    scores = np.array([10, 250, 20]) / 255
    best = answer["classes"][0]
    assert best["score"] == pytest.approx(scores[1], abs=0.01)
    assert best["probability"] == pytest.approx(np.exp(scores[1]) / np.exp(scores).sum(), abs=0.01)
    assert answer["preprocessing"].endswith("(from preprocessor_config.json)")


def test_without_a_recipe_or_labels(served):
    answer = call(served, "/v2/models/bare/versions/1/classify", BLUE)[1]
    assert [c["index"] for c in answer["classes"]] == [2, 1, 0]
    assert answer["preprocessing"].endswith("(assumed)")
    assert answer["preprocessing"] in served.log()


@pytest.mark.parametrize("shape", [[2], [2, 1]])
@pytest.mark.parametrize("protocol", [tritonclient.grpc, tritonclient.http])
def test_stock_clients_send_bytes(served, client, protocol, shape):
    x = protocol.InferInput("pixels", shape, "BYTES")
    x.set_data_from_numpy(np.array([GREEN, BLUE], object).reshape(shape))
    address = served.address if protocol is tritonclient.grpc else served.http_address
    with protocol.InferenceServerClient(address) as stock:
        scores = stock.infer("colours", [x]).as_numpy("scores")
        wanted = protocol.InferRequestedOutput("scores", class_count=1)
        classes = stock.infer("colours", [x], outputs=[wanted]).as_numpy("scores")
    np.testing.assert_array_equal(scores, client.run("colours", [GREEN, BLUE]).output)
    assert [text.split(b":")[2] for text in classes.ravel()] == [b"green", b"blue"]


def test_infer_takes_base64_or_a_plain_body(served, client):
    x = {
        "name": "pixels",
        "datatype": "BYTES",
        "shape": [1],
        "data": [base64.b64encode(BLUE).decode()],
    }
    for body in ({"inputs": [x]}, BLUE):
        (output,) = call(served, "/v2/models/colours/infer", body)[1]["outputs"]
        np.testing.assert_array_equal(
            np.float32([output["data"]]), client.run("colours", BLUE).output
        )


def test_a_path_and_the_command_line(served, client, offline, tmp_path):
    Image.new("RGB", (9, 9), "red").save(tmp_path / "red.bmp")
    (tmp_path / "green.jpg").write_bytes(GREEN)
    expected = client.run("colours", {"pixels": tmp_path / "green.jpg"}).output
    command = offline.at(served.address)
    np.testing.assert_array_equal(command.result("run", "colours", "green.jpg"), expected)
    note, best, *_ = command("run", "colours", "red.bmp").splitlines()
    assert note.endswith("(from preprocessor_config.json)") and best.endswith("red")


def test_sizes_share_a_batch_and_a_broken_image_fails_alone(client):
    sizes = [(640, 480), (33, 200), (32, 32), (500, 375)]
    files = [encoded(noise(*size, seed), "JPEG") for seed, size in enumerate(sizes)]
    alone = [client.run("colours", file).output for file in files]
    with client.open_stream() as stream:
        for _ in range(40):  # On a busy machine a call can miss the batch.
            broken = stream.submit("colours", files[0][:-9000])
            futures = [stream.submit("colours", file) for file in files]
            answers = [future.result() for future in futures]
            np.testing.assert_array_equal([answer.output for answer in answers], alone)
            with pytest.raises(opserve.InvalidArgumentError, match=r"pixels: .*JPEG.*truncated"):
                broken.result()
            if answers[0].execution.batch_size == BATCH:
                return
    raise AssertionError("the calls never shared a batch")


def test_no_size_needs_a_program(client):
    before = client.get_info().counts
    client.run("colours", encoded(noise(911, 77), "PNG"))
    after = client.get_info().counts
    assert all(before[count] == after[count] for count in ("programs_built", "programs_loaded"))


def png_that_claims(width, height):
    header = b"IHDR" + struct.pack(">II", width, height) + BLUE[24:29]
    return BLUE[:12] + header + struct.pack(">I", zlib.crc32(header)) + BLUE[33:]


def jpeg_of_many_scans():
    file = encoded(noise(16, 16), "JPEG", progressive=True)
    first = file[file.index(b"\xff\xda") : file.index(b"\xff\xc4", file.index(b"\xff\xda"))]
    return file.replace(first, first * 200, 1)


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        (
            CLASSIFY,
            png_that_claims(90000, 90000),
            413,
            "90000x90000 pixels, over the limit --max_image_pixels",
        ),
        (CLASSIFY, jpeg_of_many_scans(), 400, "more than 100 scans"),
        (CLASSIFY, b"", 400, "the image is empty"),
        (CLASSIFY, b"cat.jpg", 400, "in an unknown format; the server reads JPEG, PNG and WebP"),
        (CLASSIFY, encoded(noise(4, 4), "GIF"), 400, "a GIF picture"),
        (CLASSIFY, BLUE[:-30], 400, "truncated"),
        (f"{CLASSIFY}?top=0", BLUE, 400, "top=1 to"),
        ("/v2/models/rows/classify", BLUE, 400, "cannot hold an image"),
        ("/v2/models/any_size/classify", BLUE, 400, "no row of scores"),
        ("/v2/models/softmax/classify", BLUE, 400, "a model with one input"),
        ("/v2/models/garbled/classify", BLUE, 400, "preprocessor_config.json"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(served, path, body, status, cause):
    got, answer = call(served, path, body)
    assert got == status and cause in answer["error"], answer


def test_refusals_of_the_client(client, tmp_path):
    refused = {
        r"become \[1,3,50,70\] and \[1,3,90,41\]": ("any_size", [GREEN, BLUE]),
        "pixels, image 2: the image is in an unknown": ("colours", [GREEN, b"text"]),
        "only a model takes": (opserve.placeholder().softmax(), GREEN),
        "cannot read the image": ("colours", tmp_path / "missing.jpg"),
    }
    for cause, arguments in refused.items():
        with pytest.raises(opserve.InvalidArgumentError, match=cause):
            client.run(*arguments)


def test_a_broken_recipe_leaves_tensors_working(client):
    y = client.run("garbled", {"pixels": np.ones((1, 3, 32, 32), np.float32)}).output
    np.testing.assert_array_equal(y, [[1, 1, 1]])
