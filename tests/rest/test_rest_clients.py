"""Triton's and KServe's own clients over HTTP."""

import subprocess
import sys
from multiprocessing.shared_memory import SharedMemory
from pathlib import Path

import numpy as np
import pytest
import tritonclient.http as triton
from numpy.testing import assert_array_equal
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

PICTURE = np.tile(np.uint8([1, 2, 4]), (1, 4, 4, 1))
FLAT = {"shape": "-1"}


def input_of(x, binary=True):
    tensor = triton.InferInput("x", x.shape, np_to_triton_dtype(x.dtype))
    return tensor.set_data_from_numpy(x, binary)


def extremes(dtype):
    if dtype == "?":
        return np.array([True, False])
    if dtype[0] != "f":
        return np.array([np.iinfo(dtype).min, 1, np.iinfo(dtype).max], dtype)
    info = np.finfo(dtype)
    return np.array([info.min, -0.0, info.smallest_subnormal, 0.1, 1 / 3, info.max], dtype)


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize(
    "dtype", ["?", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8"]
)
def test_every_type_comes_back_with_the_same_bytes(client, dtype, binary):
    x = extremes(dtype)
    outputs = [triton.InferRequestedOutput("y", binary_data=binary)]
    result = client.infer("reshape", [input_of(x, binary)], outputs=outputs, parameters=FLAT)
    assert result.as_numpy("y").tobytes() == x.tobytes()
    assert ("data" in result.get_output("y")) != binary


def test_descriptions(client):
    assert client.is_server_live() and client.is_server_ready()
    assert "binary_tensor_data" in client.get_server_metadata()["extensions"]
    assert client.is_model_ready("colours", "1") and not client.is_model_ready("colours", "2")
    (x,) = client.get_model_metadata("colours")["inputs"]
    assert x == {"name": "x", "datatype": "UINT8", "shape": [-1, 4, 4, 3]}
    assert client.get_model_config("colours")["input"][0]["dims"] == [4, 4, 3]
    states = {model["name"]: model["state"] for model in client.get_model_repository_index()}
    assert states["colours"] == "READY"
    with pytest.raises(InferenceServerException, match=r"404.*colors"):
        client.get_model_metadata("colors")


def test_statistics_count_successes_and_failures(client):
    def counts():
        (model,) = client.get_inference_statistics("colours")["model_stats"]
        return np.array([model["inference_stats"][kind]["count"] for kind in ("success", "fail")])

    before = counts()
    assert client.infer("colours", [input_of(PICTURE)], request_id="a").get_response()["id"] == "a"
    with pytest.raises(InferenceServerException, match="400"):
        client.infer("colours", [input_of(PICTURE[:, :2])])
    assert (counts() - before).tolist() == [1, 1]


@pytest.mark.parametrize("binary", [True, False])
def test_labels_beside_another_output(client, binary):
    outputs = [
        triton.InferRequestedOutput("scores", binary_data=binary, class_count=1),
        triton.InferRequestedOutput("average", binary_data=not binary),
    ]
    result = client.infer("colours", [input_of(PICTURE)], outputs=outputs)
    assert result.as_numpy("scores").astype(str).tolist() == [["6.000000:1:cyan"]]
    assert_array_equal(result.as_numpy("average"), [[1, 2, 4]])


@pytest.mark.parametrize("method", ["gzip", "deflate"])
def test_compression(client, method):
    x = np.arange(300_000, dtype=np.int32)
    both = {f"{way}_compression_algorithm": method for way in ("request", "response")}
    result = client.infer("reshape", [input_of(x)], parameters=FLAT, **both)
    assert_array_equal(result.as_numpy("y"), x)


def test_shared_memory(client):
    memory = SharedMemory(create=True, size=64)
    try:
        memory.buf[:48] = PICTURE.tobytes()
        client.register_system_shared_memory("frames", f"/{memory.name}", 64)
        assert client.get_system_shared_memory_status()[0]["byte_size"] == 64
        x = triton.InferInput("x", PICTURE.shape, "UINT8").set_shared_memory("frames", 48)
        scores = triton.InferRequestedOutput("scores")
        scores.set_shared_memory("frames", 8, offset=48)
        client.infer("colours", [x], outputs=[scores])
        assert bytes(memory.buf[48:56]) == np.float32([1, 6]).tobytes()
        with pytest.raises(InferenceServerException, match="loopback"):
            client.infer("colours", [x], headers={"Origin": "https://page.test"})
        client.unregister_system_shared_memory("frames")
        assert client.get_system_shared_memory_status() == []
    finally:
        memory.close()
        memory.unlink()


@pytest.mark.skipif(sys.version_info >= (3, 14), reason="KServe has no release for this Python")
def test_kserves_own_client(served):
    caller = Path(__file__).with_name("kserve_rest_caller.py")
    command = [sys.executable, caller, f"http://{served.http_address}"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr
