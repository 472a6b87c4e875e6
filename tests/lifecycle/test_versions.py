"""Versions are served side by side, and every interface can name one."""

import numpy as np
import opserve
import pytest
import tritonclient.grpc
import tritonclient.http

from tests.lifecycle.observing import factor, states
from tests.rest.calls import call
from tests.support.small_models import put, times

ONES = np.ones((1, 4), np.float32)


@pytest.fixture
def three(models):
    """The third is a pipeline."""
    for version in (1, 2):
        put(models / f"m/{version}/model.onnx", times(version))
    y = opserve.placeholder() * np.float32(10)
    opserve.save_model(models / "m/10", y, {"x": ("f32", (-1, 4))})


def test_every_interface_names_one(three, serve, offline):
    server, client = serve()
    assert states(client) == [("m", "10", True), ("m", "2", True), ("m", "1", True)]
    assert [factor(client, version=v) for v in (None, 1, "2", 3, "new")] == [10, 1, 2, None, None]
    assert [client.get_model("m", version=v).version for v in (None, 2)] == ["10", "2"]
    command = offline.at(server.address)
    assert command.result("run", "m", ONES, "--model-version=2")[0, 0] == 2
    assert "only 10, 2, 1" in command.error("info", "m", "--model-version=3")
    assert call(server, "/v2/models/m")[1]["versions"] == ["1", "2", "10"]
    for protocol, address in {
        tritonclient.grpc: server.address,
        tritonclient.http: server.http_address,
    }.items():
        x = protocol.InferInput("x", [1, 4], "FP32")
        x.set_data_from_numpy(ONES)
        with protocol.InferenceServerClient(address) as stock:
            got = [stock.infer("m", [x], v).as_numpy("y")[0, 0] for v in ("", "1")]
            assert got == [10, 1]
            assert [stock.is_model_ready("m", v) for v in ("2", "3")] == [True, False]


@pytest.mark.parametrize(
    ("policy", "served"),
    [("latest { num_versions: 2 }", ["10", "2"]), ("specific { versions: 1 }", ["1"])],
)
def test_tritons_policy(three, models, serve, policy, served):
    put(models / "m/config.pbtxt", f"version_policy {{ {policy} }}")
    assert [version for _, version, _ in states(serve()[1])] == served


def test_all_that_counts_names_the_model_and_version(three, serve):
    server, client = serve("--log_level=debug")
    factor(client, version=2)
    x = {"name": "x", "datatype": "FP32", "shape": [1, 4], "data": [1] * 4}
    assert call(server, "/v2/models/m/versions/2/infer", {"inputs": [x]})[0] == 200
    assert call(server, "/v2/models/m/versions/2/infer", b"{")[0] == 400
    with pytest.raises(opserve.InvalidArgumentError):
        factor(client, width=5, version=2)
    client.run(opserve.call("m", opserve.placeholder(), version=1), ONES)

    statistics = call(server, "/v2/models/m/stats")[1]["model_stats"]
    counts = {
        s["version"]: (s["inference_count"], s["inference_stats"]["fail"]["count"])
        for s in statistics
    }
    assert counts == {"1": (1, 0), "2": (2, 2), "10": (0, 0)}
    lines = server.get("/metrics")[1].splitlines()
    for line in (
        'opserve_model_requests_total{model="m",version="2",status="OK"} 2',
        'opserve_model_requests_total{model="m",version="2",status="INVALID_ARGUMENT"} 2',
        'opserve_model_request_seconds_bucket{model="m",version="2",le="+Inf"} 2',
        'opserve_model_batches_total{model="m",version="1"} 1',
        'opserve_requests_total{operator="model",status="OK"} 2',
    ):
        assert line in lines
    logged = [line for line in server.log().splitlines() if "model=m version=2" in line]
    assert ["request done" in line for line in logged] == [True, True, False, False]


def test_a_lone_model_can_be_named(models, serve):
    put(models / "model.onnx", times(3))
    assert factor(serve("--model_name=triple")[1], "triple") == 3


def test_a_named_model_may_have_pipelines_for_versions(three, models, serve):
    (models / "m").rename(models.with_name("m")).replace(models)
    assert [version for _, version, _ in states(serve("--model_name=m")[1])] == ["10", "2", "1"]


def test_numbered_folders_beside_a_models_own_file(three, models, serve):
    (models / "m/1/model.onnx").rename(models / "m/model.onnx")
    for folder, by in (("pipeline", 7), ("pipeline/2", 8)):
        y = opserve.placeholder() * np.float32(by)
        opserve.save_model(models / folder, y, {"x": ("f32", (-1, 4))})
    server, client = serve()
    assert [factor(client), factor(client, version=1), factor(client, "pipeline")] == [10, 1, 7]
    assert "ignoring the numbered folders beside" in server.log()
