"""A request can be found in the log by the id in its message."""

import json

import grpc
import numpy as np
import pytest
from opserve import _proto

from tests.inference.stock import inputs_of, refused, stream
from tests.support.servers import Server

X = inputs_of(x=np.ones(3, np.float32))


@pytest.fixture
def logged(environment, tmp_path):
    flags = ("--log_format=json", "--log_level=debug")
    with Server(environment, *flags, log=tmp_path / "log") as server:
        yield server


def requests_of(server):
    events = map(json.loads, server.log().splitlines())
    return [(e.get("id"), e.get("request_id"), e["status"]) for e in events if "operator" in e]


def test_inference_requests(connect, logged):
    client = connect(logged.address)
    client.infer("reduce_sum", X)
    client.infer("reduce_sum", X, request_id="a\n", headers={"x-request-id": "call"})
    failures = [
        ("pool", {}, "NOT_FOUND"),
        ("reduce_sum", {"order": 1}, "INVALID_ARGUMENT"),
        ("reduce_sum", {"axes": 5}, "INVALID_ARGUMENT"),
    ]
    for model, parameters, code in failures:
        with refused(code, model):
            client.infer(model, X, request_id="b", parameters=parameters)
    on_stream = [*failures, ("reduce_sum", {}, "OK")]
    with stream(client) as answer:
        for i, (model, parameters, _) in enumerate(on_stream):
            client.async_stream_infer(model, X, request_id=f"s{i}", parameters=parameters)
            answer()
    assert requests_of(logged) == [
        (None, None, "OK"),
        ("a\\n", "call", "OK"),
        *[("b", None, code) for _, _, code in failures],
        *[(f"s{i}", None, code) for i, (_, _, code) in enumerate(on_stream)],
    ]


def test_native_stream_requests(logged):
    step = {"reduce_sum": {"x": {"dtype": "DTYPE_F32", "shape": [1], "values": [1]}}}
    with grpc.insecure_channel(logged.address) as channel:
        run = channel.stream_stream(_proto.method_path("RunStream"))
        for fields in ({"id": 7}, {"id": 8, "timeout_seconds": -1}):
            request = _proto.new("RunStreamRequest", run={"steps": [step]}, **fields)
            list(run(iter([request.SerializeToString()])))
    assert requests_of(logged) == [("7", None, "OK"), ("8", None, "INVALID_ARGUMENT")]
