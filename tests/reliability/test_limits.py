"""Each limit refuses by its name, before anything is allocated, and the server goes on."""

import json
import re
import threading

import grpc
import numpy as np
import opserve
import pytest
from opserve import _proto
from tritonclient.grpc import service_pb2 as inference

from tests.reliability.front_ends import KINDS, STREAMS, CallError, Work, blur, pad
from tests.support.servers import wait_until


def resize(shape, size, **more):
    return Work("resize", {"x": np.ones(shape, np.float32)}, {"size": size, **more})


# So steep that it takes two passes, with 4 MiB between them.
STEEP = resize((1, 1, 1, 1024), [1024, 1], antialias=True)


@pytest.mark.parametrize(
    ("flags", "work", "named"),
    [
        ([], pad([1], after=1 << 38), "max_tensor_bytes"),
        (["--max_tensor_bytes=1MiB"], STEEP, "max_tensor_bytes"),
        (["--max_working_bytes=1MiB"], pad([1], after=1 << 18), "max_working_bytes"),
        (["--max_queued_bytes=1MiB"], pad([1], after=1 << 18), "max_queued_bytes"),
        (["--max_message_bytes=64KiB"], pad(np.ones(1 << 15)), "max_message_bytes"),
        (["--max_arithmetic=100000000"], blur(), "max_arithmetic"),
        (["--max_arithmetic=1000000"], resize((1, 1, 1, 1024), [1024, 1]), "max_arithmetic"),
        (["--max_plan_bytes=64MiB"], resize((1, 1, 1, 1), [1 << 22, 1]), "max_plan_bytes"),
    ],
)
def test_a_request_over_a_limit(subject, flags, work, named):
    server = subject(*flags)
    for kind in KINDS:
        with pytest.raises(CallError, match=f"^RESOURCE_EXHAUSTED: .*--{named}="):
            server.connect(kind).run(work)
    assert server.count("pooled_bytes") <= 256 << 10
    assert server.count("launches") == 0
    server.connect().check()
    server.wait_until_idle()


def test_long_tables_are_planned_aside_and_give_the_right_result(subject):
    y = subject().connect().run(resize((1, 1, 1, 1), [1 << 17, 1]))
    assert np.array_equal(y, np.ones(1 << 17))


def test_a_long_list_of_scales_is_not_copied_for_every_step(subject):
    x = opserve.QuantizedArray(np.zeros(1 << 16, np.uint8), np.arange(1.0, 1 + (1 << 16)), 0, 0)
    chain = opserve.placeholder("x")
    for _ in range(100):
        chain = chain.pad(before=[0], after=[0], mode="edge")
    with pytest.raises(opserve.ResourceExhaustedError, match="--max_plan_bytes="):
        subject("--max_plan_bytes=16MiB").client.run(chain, x)


def test_steps_and_inputs(subject):
    server = subject("--max_steps=2")
    step = opserve.placeholder("x").convert(y_dtype="f32")
    with pytest.raises(opserve.ResourceExhaustedError, match=r"3 steps.*--max_steps=2"):
        server.client.run(step.convert(y_dtype="f32").convert(y_dtype="f32"), np.ones(1))
    request = _proto.new(
        "RunRequest",
        steps=[{"convert": {"x": {"ref": "0"}, "y_dtype": "DTYPE_F32"}}],
        inputs=[{"name": str(i), "dtype": "DTYPE_U8", "data": b"1"} for i in range(31)],
    )
    run = server.connect().channel.unary_unary(_proto.method_path("Run"))
    with pytest.raises(grpc.RpcError, match=r"31 inputs.*--max_steps=2"):
        run(request.SerializeToString())


@pytest.mark.parametrize(("flags", "limit"), [([], 262144), (["--max_message_parts=9000"], 9000)])
def test_a_message_of_countless_parts_is_not_parsed(subject, flags, limit):
    server = subject(*flags)
    for kind in KINDS:
        caller = server.connect(kind)
        with pytest.raises(CallError, match=f"^RESOURCE_EXHAUSTED: .*--max_message_parts={limit}"):
            caller.finish(caller.open(pad([1]), [b"\x0a\x00" * (limit + 1)]))


def test_long_lists_count_as_parts_unless_they_are_elements(subject):
    server, ones = subject("--max_message_parts=8192"), [1] * 270_000
    native, stock = server.connect(), server.connect("infer")

    def total(**x):
        request = _proto.new("ReduceSumRequest", x={"dtype": "DTYPE_F32"} | x)
        call = native.channel.unary_unary(_proto.method_path("ReduceSum"))
        answer = _proto.message_class("RunResponse").FromString(call(request.SerializeToString()))
        return answer.outputs[0].values

    for field in ("values", "int_values", "uint_values"):
        assert total(shape=[len(ones)], **{field: ones}) == [len(ones)]
    with pytest.raises(grpc.RpcError, match="--max_message_parts=8192"):
        total(shape=ones)
    x = {
        "name": "x",
        "datatype": "UINT8",
        "shape": [len(ones)],
        "contents": {"uint_contents": ones},
    }
    request = inference.ModelInferRequest(
        model_name="convert", inputs=[x], parameters={"y_dtype": {"string_param": "f32"}}
    )
    assert stock.finish(stock.open(pad([1]), [request.SerializeToString()])).tolist() == ones


@pytest.mark.parametrize("kind", STREAMS)
def test_a_stream_refuses_a_request_by_its_id_without_parsing_it_and_goes_on(subject, kind):
    caller = subject("--max_message_bytes=1MiB", "--max_message_parts=8192").connect(kind)
    if kind == "stream":
        head, response = (
            _proto.new("RunStreamRequest", id=7),
            _proto.message_class("RunStreamResponse"),
        )
    else:
        head, response = inference.ModelInferRequest(id="7"), inference.ModelStreamInferResponse
    head = head.SerializeToString()
    # Parsed, its damaged end would end the stream.
    large = head + caller.messages(pad(np.ones(1 << 19)))[0] + b"\xff"
    crowded = b"\x7a\x00" * 9000 + head
    answers = list(caller.open(pad([1]), [large, crowded, *caller.messages(pad([1]))]))
    for flag in (b"--max_message_bytes=", b"--max_message_parts="):
        (refusal,) = (answer for answer in answers if flag in answer)
        assert re.search(r'id: "?7', str(response.FromString(refusal)))
        answers.remove(refusal)
    assert list(caller.finish(answers)) == [1, 0]


def test_a_health_request_is_small(subject):
    check = subject().connect().channel.unary_unary("/grpc.health.v1.Health/Check")
    with pytest.raises(grpc.RpcError, match="over 4 KiB"):
        check(b"\x0a\x00" * 4096)


def test_text_that_is_not_utf8_is_refused_and_leaves_the_log_in_its_format(subject):
    server = subject("--log_format=json", "--log_level=debug")
    caller = server.connect("infer")
    assert caller.outcome(caller.open(pad([1]), [b"\x0a\x01\xff"])) == "INVALID_ARGUMENT"
    messages = [json.loads(line)["message"] for line in server.log().splitlines()]
    assert any("invalid UTF-8" in message for message in messages)


def test_a_message_far_over_the_limit_is_not_buffered_whole(subject):
    server = subject("--max_message_bytes=1MiB", "--max_transport_bytes=16MiB")
    caller = server.connect()
    caller.check()
    before = server.status("VmHWM")
    assert caller.outcome(caller.open(pad([1]), [bytes(512 << 20)])) == "RESOURCE_EXHAUSTED"
    assert server.status("VmHWM") - before < 256 << 20
    server.connect().check()


@pytest.fixture
def silence():
    """silence(*messages) yields those, and then nothing until the test is over."""
    over = threading.Event()

    def messages(*first):
        yield from first
        over.wait()

    yield messages
    over.set()


@pytest.mark.parametrize("kind", STREAMS)
def test_open_streams(subject, silence, kind):
    server = subject("--max_streams=8")
    greedy, work = server.connect(kind), pad([1])
    streams = [greedy.open(work, silence(*greedy.messages(work))) for _ in range(7)]
    assert all(next(stream) for stream in streams)
    with pytest.raises(CallError, match=r"^RESOURCE_EXHAUSTED: .*--max_streams=8"):
        greedy.check()
    server.connect(kind).check()
    streams[0].cancel()
    wait_until(lambda: greedy.outcome(greedy.start(work)) == "OK")


def test_each_connection_to_a_unix_socket_is_a_caller(subject, silence, tmp_path_factory):
    server = subject("--max_streams=8", f"--listen=unix:{tmp_path_factory.mktemp('unix')}/s")
    greedy, work = server.connect("stream"), pad([1])
    streams = [greedy.open(work, silence(*greedy.messages(work))) for _ in range(7)]
    assert all(next(stream) for stream in streams)
    assert greedy.outcome(greedy.start(work)) == "RESOURCE_EXHAUSTED"
    server.connect("stream").check()


@pytest.mark.parametrize("kind", ["operator", "chunked", "infer"])
def test_calls_that_send_nothing_keep_no_other_caller_out(subject, silence, kind):
    server = subject("--max_reads=8")
    mute = server.connect(kind)
    stalled = [mute.open(pad([1]), silence()) for _ in range(7)]
    server.wait_for("queued_requests", 7)
    unread = mute.start(pad([1]))
    server.wait_for("queued_requests", 8)
    server.connect(kind).check()
    assert server.count("batched_jobs") == 1
    stalled[0].cancel()
    assert list(mute.finish(unread)) == [1, 0]


def test_callers_that_stop_sending_or_never_read_are_cut_off(subject, silence):
    server = subject("--max_stall_seconds=1")
    large = pad([1], after=8 << 20)
    callers = {kind: server.connect(kind) for kind in KINDS}
    idle = callers["stream"].open(large, silence())
    mute = [callers[kind].open(large, silence()) for kind in ("operator", "infer")]
    mute.append(callers["chunked"].open(large, silence(callers["chunked"].messages(large)[0])))
    deaf = [caller.start(large) for caller in callers.values()]
    for call in mute:
        with pytest.raises(CallError, match=r"^DEADLINE_EXCEEDED: .*--max_stall_seconds=1"):
            callers["operator"].finish(call)
    server.wait_for("batched_jobs", len(deaf))
    server.wait_until_idle()
    server.wait_for("device_bytes", 0)
    assert idle.is_active()


def test_an_unread_result_does_not_keep_its_whole_batch(subject):
    server = subject("--max_queued_bytes=40MiB", "--max_batch_size=4", "--batch_delay_us=60000000")
    callers = [server.connect() for _ in range(4)]
    unread = []
    for _ in range(2):
        calls = [caller.start(pad([1], after=1_500_000)) for caller in callers]
        unread.append(calls.pop())
        assert all(callers[0].finish(call)[:2].tolist() == [1, 0] for call in calls)
        server.wait_for("queued_requests", len(unread))
    assert server.count("device_bytes") <= 40 << 20
