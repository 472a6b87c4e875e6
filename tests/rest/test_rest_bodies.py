"""Bodies as people write them, and the answers to wrong ones."""

import json

import numpy as np
import pytest

from tests.rest.calls import RESHAPE, call, post, reshape, rest_of, send

LENGTH = "Inference-Header-Content-Length"


def data_of(answer):
    status, body = answer
    assert status == 200, body
    return body["outputs"][0]["data"]


@pytest.mark.parametrize(
    ("request_", "data"),
    [
        (reshape([[1, 2], [3, 4]], shape=[2, 2]), [1, 2, 3, 4]),
        (reshape(["NaN", "Infinity", "-Infinity"]), ["NaN", "Infinity", "-Infinity"]),
        (reshape([0.5, -3], "BF16"), [0.5, -3]),
        (reshape([2.0], "INT32", id=None, outputs=None), [2]),
    ],
)
def test_elements(served, request_, data):
    assert data_of(call(served, RESHAPE, request_)) == data


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_file_from_an_editor_in_chunks(served, encoding):
    text = json.dumps(reshape(range(9000)), indent=2).replace("\n", "\r\n").encode(encoding)
    chunks = (text[at : at + 20_001] for at in range(0, len(text), 20_001))
    assert data_of(call(served, RESHAPE, chunks)) == list(range(9000))


def test_a_bare_tensor(served):
    x = np.tile(np.uint8([1, 2, 4]), (2, 4, 4, 1)).tobytes()
    head = post(len(x), f"{LENGTH}: 0\r\nConnection: close\r\n").replace(b"reshape", b"colours")
    assert rest_of(send(served, head + x)).endswith(np.float32([1, 6, 1, 6]).tobytes())


@pytest.mark.parametrize(
    ("body", "headers", "cause"),
    [
        ("{'inputs': []}", {}, "not JSON"),
        ("[]", {}, "not an object"),
        pytest.param('{"id":' + "[" * 200_000 + "]" * 200_000 + "}", {}, "`id`", id="deep"),
        ("{}", {}, "x"),
        (reshape(shape=[3]), {}, "needs 3 elements"),
        (reshape(shape=[-2]), {}, "-2"),
        (reshape(shape=[1 << 40, 1 << 40]), {}, "inputs[0]"),
        (reshape([[1, 2]], shape=[2]), {}, "nest deeper"),
        (reshape([300], "UINT8"), {}, "300"),
        (reshape([1.5], "INT32"), {}, "1.5"),
        (reshape([None]), {}, "null"),
        (reshape(datatype="float"), {}, "FP32"),
        (reshape(parameters={"shape": [2]}), {}, 'a string like "2,3"'),
        (reshape(outputs=[{"name": "z"}]), {}, "z"),
        (reshape(), {LENGTH: "9999"}, LENGTH),
        ("--x\r\n\r\n{}\r\n--x--", {"Content-Type": "multipart/form-data; boundary=x"}, "a form"),
        (reshape(), {"Content-Encoding": "br"}, "gzip and deflate"),
        (reshape(), {"Content-Encoding": "gzip"}, "cannot be inflated"),
    ],
)
def test_a_wrong_body_is_named(served, body, headers, cause):
    status, answer = call(served, RESHAPE, body, headers)
    assert status == 400 and cause in answer["error"], answer


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("/", None, 404, "/openapi.json"),
        ("/v2/models/pool/infer", reshape(), 404, "pool"),
        ("/v2/models/pad/versions/2", None, 404, "2"),
        (RESHAPE, None, 405, "takes POST"),
    ],
)
def test_a_wrong_path_is_named(served, path, body, status, cause):
    got, answer = call(served, path, body)
    assert got == status and cause in answer["error"]


def test_what_is_not_http_gets_an_answer(served):
    assert b"not valid HTTP" in rest_of(send(served, b"\x16\x03\x01 hello\r\n\r\n"))


def test_pipelined_requests_are_answered_in_order(served):
    first, second = (json.dumps(reshape(id=name)).encode() for name in ("one", "two"))
    both = post(len(first)) + first + post(len(second), "Connection: close\r\n") + second
    answers = rest_of(send(served, both))
    assert answers.index(b'"one"') < answers.index(b'"two"')
