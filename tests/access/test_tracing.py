"""The spans that --otlp exports, read with OpenTelemetry's own messages."""

import itertools
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import opserve
import pytest
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2, trace_service_pb2_grpc
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status

from tests.rest.calls import HTTP, call
from tests.support.images import encoded, noise
from tests.support.servers import Server, wait_until
from tests.support.small_models import mean_colour, put

TRACE, PARENT = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
X = np.ones(3, np.float32)


class Collector(trace_service_pb2_grpc.TraceServiceServicer):
    def __init__(self):
        self.spans = []

    def Export(self, request, context):
        size = request.ByteSize()
        request.DiscardUnknownFields()
        (resource,) = request.resource_spans
        assert request.ByteSize() == size
        assert attributes(resource.resource) == {"service.name": "opserve"}
        self.spans += resource.scope_spans[0].spans
        return trace_service_pb2.ExportTraceServiceResponse()


def attributes(holder):
    return {a.key: getattr(a.value, a.value.WhichOneof("value")) for a in holder.attributes}


@pytest.fixture
def collector():
    server, collector = grpc.server(ThreadPoolExecutor(1)), Collector()
    trace_service_pb2_grpc.add_TraceServiceServicer_to_server(collector, server)
    collector.flag = f"--otlp=127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()
    yield collector
    server.stop(None)


def test_a_call_joins_its_callers_trace(environment, collector, tmp_path):
    put(tmp_path / "colours/7/model.onnx", mean_colour())
    headers = {"traceparent": f"00-{TRACE}-{PARENT}-01"}
    with Server(environment, HTTP, collector.flag, f"--models={tmp_path}") as server:
        start = time.time_ns()
        call(server, "/v2/models/colours/classify", encoded(noise(300, 200), "JPEG"), headers)
        end = time.time_ns()
        wait_until(lambda: collector.spans)
    root, *phases = collector.spans
    assert {span.trace_id.hex() for span in collector.spans} == {TRACE}
    assert (root.name, root.kind, root.parent_span_id.hex()) == (
        "model colours",
        Span.SPAN_KIND_SERVER,
        PARENT,
    )
    assert attributes(root) == {
        "opserve.model": "colours",
        "opserve.model_version": "7",
        "opserve.batch_size": 1,
    }
    assert [span.name for span in phases] == ["decode", "queue", "transfer", "compute"]
    assert {span.parent_span_id for span in phases} == {root.span_id}
    assert len({span.span_id for span in collector.spans}) == 5
    inner = (t for span in phases for t in (span.start_time_unix_nano, span.end_time_unix_nano))
    times = [start, root.start_time_unix_nano, *inner, root.end_time_unix_nano, end]
    assert all(a <= b for a, b in itertools.pairwise(times))
    assert all(span.start_time_unix_nano < span.end_time_unix_nano for span in phases[::3])


def test_which_calls_are_traced(environment, collector):
    with (
        Server(environment, collector.flag, "--otlp_share=0.25") as server,
        opserve.Client(server.address) as client,
    ):
        unsampled = client.with_options(metadata={"traceparent": f"00-{TRACE}-{PARENT}-00"})
        malformed = client.with_options(metadata={"traceparent": f"00-{'0' * 32}-{PARENT}-01"})
        for caller in (unsampled, client, malformed) * 4:
            caller.softmax(X)
        with pytest.raises(opserve.InvalidArgumentError):
            client.with_options(metadata={"traceparent": f"00-{TRACE}-{PARENT}-01"}).softmax(
                X, axis=5
            )
        server.stop()  # It sends what is left.
    *fresh, failed = [span for span in collector.spans if span.kind == Span.SPAN_KIND_SERVER]
    assert [(span.name, span.parent_span_id) for span in fresh] == [("softmax", b"")] * 2
    assert len({span.trace_id for span in fresh}) == 2
    assert failed.status.code == Status.STATUS_CODE_ERROR and "axis" in failed.status.message


def test_a_collector_that_never_answers_fails_no_call(environment, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        flag = f"--otlp=127.0.0.1:{silent.getsockname()[1]}"
        with (
            Server(environment, flag, log=tmp_path / "log") as server,
            opserve.Client(server.address) as client,
        ):
            wait_until(lambda: client.softmax(X).size == 3 and "dropping spans" in server.log())
