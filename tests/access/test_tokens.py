"""Bearer tokens, on every method of every front end."""

import queue

import grpc
import numpy as np
import opserve
import pytest
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.empty_pb2 import Empty
from google.protobuf.unknown_fields import UnknownFieldSet

from tests.support.servers import wait_until

REFLECTION = "/grpc.reflection.{}.ServerReflection/ServerReflectionInfo"
GET_INFO = "/opserve.v1.OperatorService/GetInfo"
SIGNED = [("authorization", "Bearer first-secret")]
HEALTH = {"Check", "Watch", "ServerLive", "ServerReady"}


def fields(message, number):
    return [f.data for f in UnknownFieldSet(Empty.FromString(message)) if f.field_number == number]


def reflect(channel, field, text, version="v1"):
    request = bytes([field << 3 | 2, len(text)]) + text
    return next(channel.stream_stream(REFLECTION.format(version))(iter([request]), 60, SIGNED))


def all_methods(channel):
    """As reflection lists them, so that a new front end is tested too."""
    for entry in fields(fields(reflect(channel, 7, b""), 6)[0], 1):
        name = fields(entry, 1)[0]
        file = FileDescriptorProto.FromString(fields(fields(reflect(channel, 4, name), 4)[0], 1)[0])
        yield from (f"/{name.decode()}/{m.name}" for s in file.service for m in s.method)


def code_of(channel, method, metadata=()):
    call = channel.stream_stream(method)(iter([b""]), 60, metadata)
    try:
        next(call)
    except grpc.RpcError as error:
        return error.code()
    call.cancel()
    return grpc.StatusCode.OK


def connect(server):
    return grpc.insecure_channel(server.address, [("grpc.enable_http_proxy", 0)])


def test_all_but_health_needs_a_token(serve, token_file):
    server = serve(f"--token_file={token_file}", "--log_level=debug")
    with connect(server) as channel:
        methods = [*all_methods(channel), REFLECTION.format("v1alpha")]
        assert {GET_INFO, REFLECTION.format("v1"), "/grpc.health.v1.Health/Watch"} < set(methods)
        for method in methods:
            is_health = method.rsplit("/", 1)[1] in HEALTH
            expected = grpc.StatusCode.OK if is_health else grpc.StatusCode.UNAUTHENTICATED
            assert code_of(channel, method) == expected, method
            assert code_of(channel, method, SIGNED) != grpc.StatusCode.UNAUTHENTICATED, method

        for value in ["Bearer second-secret", "bearer  first-secret"]:
            assert code_of(channel, GET_INFO, [("authorization", value)]) == grpc.StatusCode.OK
        near = ["Bearer ", "Bearer first-secre", "Bearer first-secret2", "Bearer FIRST-secret"]
        for value in [*near, "first-secret", "Basic first-secret"]:
            code = code_of(channel, GET_INFO, [("authorization", value)])
            assert code == grpc.StatusCode.UNAUTHENTICATED, value
    assert server.requests()["pad", "UNAUTHENTICATED"] == 1
    assert "-secre" not in server.log() + server.get("/metrics")[1]


def test_reflection_finds_methods_and_imports_in_both_versions(serve):
    with connect(serve()) as channel:
        for version in ("v1", "v1alpha"):
            answer = reflect(channel, 4, b"opserve.v1.OperatorService.Pad", version)
            files = [FileDescriptorProto.FromString(f) for f in fields(fields(answer, 4)[0], 1)]
            assert files[0].name == "opserve/v1/service.proto"
            assert {d for f in files for d in f.dependency} == {f.name for f in files[1:]}
        assert fields(reflect(channel, 3, b"opserve/v1/tensor.proto"), 4)
        assert fields(fields(reflect(channel, 4, b"missing"), 7)[0], 1) == [5]  # NOT_FOUND


def test_both_clients_send_a_token(serve, token_file, authority, offline, monkeypatch):
    flags = [*authority.issue("server").flags, "--max_message_bytes=4096"]
    server = serve(f"--token_file={token_file}", *flags)
    client, trust = offline.at(server.address), f"--tls_ca={authority.cert}"
    assert client("health", trust) == "serving\n"
    assert "needs a token" in client.error("info", trust)
    monkeypatch.setenv("OPSERVE_TOKEN", "wrong")
    assert "does not accept" in client.error("info", trust)
    monkeypatch.setenv("OPSERVE_TOKEN", "two words")
    assert "one word" in client.error("info", trust)

    chunked = np.arange(9000, dtype=np.int32)
    y = client.result("reshape", chunked, "--shape=-1", trust, f"--token_file={token_file}")
    assert np.array_equal(y, chunked)
    monkeypatch.setenv("OPSERVE_TOKEN", "second-secret")
    stream = ["--in_flight=2", "--count=5", "--warm_up=0"]
    client("bench", "reshape", "random:u8:4", "--shape=-1", trust, *stream)
    with opserve.Client(server.address, tls_ca=authority.cert, token="first-secret") as python:
        python.get_info()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_files_as_they_are_saved(serve, token_file, offline, encoding, newline):
    token_file.write_text("# Zoë's\n\n  a#b/c+d= \t# laptop\nlast", encoding, newline=newline)
    server = serve(f"--token_file={token_file}")
    offline.at(server.address)("info", f"--token_file={token_file}")
    with opserve.Client(server.address, token_file=token_file) as python:
        python.get_info()
    with connect(server) as channel:
        for token, accepted in {"a#b/c+d=": True, "last": True, "#": False, "a": False}.items():
            code = code_of(channel, GET_INFO, [("authorization", f"Bearer {token}")])
            assert (code == grpc.StatusCode.OK) == accepted, token


def test_a_file_that_is_not_text_is_named_and_not_quoted(refusal, token_file, offline, server):
    token_file.write_bytes(b"secret\xe9\n")
    with pytest.raises(opserve.InvalidArgumentError) as failure:
        opserve.Client(server, token_file=token_file)
    flag = f"--token_file={token_file}"
    for message in (refusal(flag), offline.at(server).error("info", flag), str(failure.value)):
        assert "tokens is not UTF-8 or UTF-16 text" in message
        assert "secret" not in message


def test_bad_files_stop_the_start(refusal, token_file, authority):
    token_file.write_text("# Nobody yet\n\n")
    assert "holds no token" in refusal(f"--token_file={token_file}")
    token_file.write_text("good\nspaced secret\n")
    log = refusal(f"--token_file={token_file}")
    assert "line 2" in log
    assert "secret" not in log
    assert "not tokens" in refusal(f"--token_file={authority.cert}")
    assert "No such file" in refusal(f"--token_file={token_file}.missing")
    assert "empty" in refusal("--token_file", "")


def test_tokens_are_replaced_while_serving(serve, token_file):
    server = serve(f"--token_file={token_file}")
    third = [("authorization", "Bearer third")]
    with connect(server) as channel:
        outbox = queue.SimpleQueue()
        run_stream = channel.stream_stream("/opserve.v1.OperatorService/RunStream")
        stream = run_stream(iter(outbox.get, None), 120, SIGNED)

        def replace(text, logged):
            before = server.log().count(logged)
            token_file.write_text(text)
            wait_until(lambda: server.log().count(logged) > before)
            outbox.put(b"")

        replace("third\nfirst-secret\n", "reloaded")
        next(stream)
        replace("a bad line\n", "stays in force")
        next(stream)
        assert code_of(channel, GET_INFO, third) == grpc.StatusCode.OK
        replace("third\n", "reloaded")
        with pytest.raises(grpc.RpcError, match="withdrawn"):
            next(stream)
        assert code_of(channel, GET_INFO, SIGNED) == grpc.StatusCode.UNAUTHENTICATED
        replace("", "reloaded")
        assert code_of(channel, GET_INFO, third) == grpc.StatusCode.UNAUTHENTICATED
        outbox.put(None)


def test_an_open_port_is_warned_of(serve, token_file, authority):
    """The servers that listen beyond loopback live for a moment, and get no call."""

    def log_of(*flags):
        server = serve(*flags)
        server.kill()
        return server.log()

    everywhere, tokens = "--listen=0.0.0.0:0", f"--token_file={token_file}"
    assert "warning" not in log_of()
    assert "neither TLS nor tokens" in log_of(everywhere)
    assert "in the clear" in log_of(everywhere, tokens)
    assert "warning" not in log_of(everywhere, tokens, *authority.issue("server").flags)
