"""Compressed requests work on every RPC, within the limits of what they inflate to."""

import re

import grpc
import numpy as np
import pytest
import tritonclient.grpc as triton
from opserve import _proto
from tritonclient.grpc import service_pb2 as inference

from tests.inference.stock import inputs_of
from tests.reliability.front_ends import KINDS, STREAMS, CallError, Work, pad

GZIP = grpc.Compression.Gzip


def send(caller, messages, compression=GZIP, path=None):
    method = caller.channel.stream_stream(path or caller.path(pad([1])))
    return method(iter(messages), timeout=120, compression=compression)


def run(caller, work, compression=GZIP):
    return caller.finish(send(caller, caller.messages(work), compression))


@pytest.mark.parametrize("compression", [GZIP, grpc.Compression.Deflate])
def test_every_front_end(subject, compression):
    server = subject()
    # gRPC sends the shortest uncompressed, on a call that is marked as compressed.
    for length in (1, 1000, 1 << 14, 500_000):
        x = np.random.default_rng(length).integers(0, 1000, length)
        for kind in KINDS:
            assert np.array_equal(run(server.connect(kind), pad(x), compression), np.append(x, 0))
    server.wait_until_idle()


@pytest.mark.parametrize("algorithm", ["gzip", "deflate"])
def test_the_stock_client(subject, algorithm):
    with triton.InferenceServerClient(subject().address) as client:
        x = inputs_of(x=np.ones(5000, np.float32))
        assert client.infer("reduce_sum", x, compression_algorithm=algorithm).as_numpy("y") == 5000


def test_store_and_the_calls_that_bring_no_work(subject):
    caller = subject().connect()
    tensor = {"dtype": "DTYPE_U8", "shape": [1 << 17], "data": bytes(1 << 17)}
    store = [_proto.new("StoreRequest", tensor=tensor).SerializeToString()]
    packed, plain = (send(caller, store, how, _proto.method_path("Store")) for how in (GZIP, None))
    assert list(packed) == list(plain)

    unknown_fields = b"\x78\x00" * 1000
    for path in (
        _proto.method_path("GetInfo"),
        "/inference.GRPCInferenceService/ServerLive",
        "/grpc.health.v1.Health/Check",
        "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo",
    ):
        assert len(list(send(caller, [unknown_fields], path=path))) == 1
        with pytest.raises(grpc.RpcError, match="compressed request with no tensors is over 64"):
            list(send(caller, [unknown_fields * 33], path=path))


def test_the_message_limit_is_on_the_inflated_size(subject, kind):
    work = Work("reduce_sum", {"x": np.ones(1 << 14, np.float32)})
    caller = subject().connect(kind)
    messages = caller.messages(work)
    size = max(map(len, messages))
    fits, short = (subject(f"--max_message_bytes={n}").connect(kind) for n in (size, size - 1))
    assert list(fits.finish(send(fits, messages, path=caller.path(work)))) == [1 << 14]
    with pytest.raises(CallError, match=r"^RESOURCE_EXHAUSTED: .*inflated.*--max_message_bytes="):
        short.finish(send(short, messages, path=caller.path(work)))


@pytest.mark.parametrize("kind", ["operator", "infer", *STREAMS])
def test_admission_counts_the_inflated_size(subject, kind):
    server = subject("--max_queued_bytes=1MiB")
    caller = server.connect(kind)
    size = len(caller.messages(pad(np.zeros(1 << 19)))[0])
    with pytest.raises(CallError, match=f"take {size} bytes, over the limit --max_queued_bytes"):
        run(caller, pad(np.zeros(1 << 19)))
    server.wait_until_idle()


@pytest.mark.parametrize("kind", STREAMS)
def test_a_stream_refuses_a_bomb_by_its_id_and_goes_on(subject, kind):
    caller = subject("--max_message_bytes=1MiB").connect(kind)
    if kind == "stream":
        head = _proto.new("RunStreamRequest", id=7)
        response = _proto.message_class("RunStreamResponse")
    else:
        head, response = inference.ModelInferRequest(id="7"), inference.ModelStreamInferResponse
    bomb = head.SerializeToString() + caller.messages(pad(np.zeros(1 << 22)))[0]
    answers = list(send(caller, [bomb, *caller.messages(pad(np.ones(999)))]))
    (refusal,) = (answer for answer in answers if b"--max_message_bytes=" in answer)
    assert re.search(r'id: "?7', str(response.FromString(refusal)))
    answers.remove(refusal)
    assert list(caller.finish(answers)) == [1] * 999 + [0]
