"""HTTP has the batching, limits, TLS, tokens and drain of gRPC."""

import contextlib
import gzip
import json
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import opserve
import pytest

from tests.conftest import BIN
from tests.rest.calls import RESHAPE, answer, call, connect, post, reshape, rest_of, send
from tests.support.certificates import Identity
from tests.support.servers import wait_until

WAIT_FOR_TWO = ["--max_batch_size=2", "--batch_delay_us=30000000"]
SUM = "/v2/models/reduce_sum/infer", reshape(parameters={"axes": "0"})
METRICS = "--metrics=127.0.0.1:0"


def wait_for_metric(server, line):
    wait_until(lambda: f"\n{line}\n" in server.get("/metrics")[1])


def start_sum(server):
    """A connection whose request is waiting for a batch."""
    connection = connect(server)
    connection.request("POST", SUM[0], json.dumps(SUM[1]))
    wait_for_metric(server, "opserve_queued_requests 1")
    return connection


def test_both_protocols_share_a_batch(serve):
    server = serve(*WAIT_FOR_TWO)
    with ThreadPoolExecutor() as callers, opserve.Client(server.address) as native:
        over_http = callers.submit(call, server, *SUM)
        assert native.reduce_sum(np.float32([3, 4]), axes=[0]) == 7
        assert over_http.result()[1]["outputs"][0]["data"] == [3]
        assert native.get_info().counts["batches"] == 1


@pytest.mark.parametrize("more", ["", "Expect: 100-continue\r\n"])
def test_a_body_past_the_limit_is_refused_before_it_is_sent(served, more):
    refusal = rest_of(send(served, post(1 << 40, more)))
    assert refusal.startswith(b"HTTP/1.1 413") and b"--max_message_bytes" in refusal


def test_the_limit_holds_however_a_body_comes(serve):
    server = serve("--max_message_bytes=1MiB")
    text = json.dumps(reshape()).encode() + b" " * (8 << 20)
    packed = gzip.compress(text), {"Content-Encoding": "gzip"}
    for body, headers in ((text, {}), (iter([text]), {}), packed):
        status, refusal = call(server, RESHAPE, body, headers)
        assert status == 413 and "--max_message_bytes" in refusal["error"]
    assert call(server, RESHAPE, reshape())[0] == 200


def test_a_full_server_says_to_try_again_and_answers_probes(serve):
    server = serve(*WAIT_FOR_TWO, METRICS, "--max_queued_requests=1")
    with contextlib.closing(start_sum(server)):
        assert call(server, *SUM)[0] == 429
        assert call(server, "/v2/health/ready")[0] == 200


def test_connections_are_limited(serve):
    server = serve("--max_streams=2")
    with send(server, b""), send(server, b""):
        status, refusal = call(server, RESHAPE, reshape())
        assert status == 429 and "--max_streams" in refusal["error"]
    wait_until(lambda: call(server, RESHAPE, reshape())[0] == 200)


def test_a_stalled_caller_is_let_go(serve):
    server = serve(METRICS, "--max_stall_seconds=1")
    assert b" 200 " not in rest_of(send(server, post(100) + b"{"))
    wait_for_metric(server, "opserve_queued_bytes 0")


def test_the_request_of_a_caller_who_left_does_not_run(serve):
    server = serve(*WAIT_FOR_TWO, METRICS)
    start_sum(server).close()
    wait_for_metric(server, 'opserve_requests_total{operator="reduce_sum",status="CANCELLED"} 1')


def test_a_drain_answers_what_it_has_accepted(serve):
    server = serve(*WAIT_FOR_TWO, METRICS, "--drain_delay_seconds=2")
    with contextlib.closing(start_sum(server)) as waiting, send(server, b""):
        server.process.terminate()
        wait_until(lambda: call(server, "/v2/health/ready")[0] == 503)
        assert answer(waiting)[1]["outputs"][0]["data"] == [3]
        assert server.process.wait(60) == 0


def test_tokens_guard_all_but_the_probes(serve, tmp_path):
    (tmp_path / "tokens").write_text("first-secret\n")
    server = serve(f"--token_file={tmp_path / 'tokens'}")
    signed = {"Authorization": "Bearer first-secret"}
    for path, methods in call(server, "/openapi.json", headers=signed)[1]["paths"].items():
        for headers in ({}, {"Authorization": "Bearer other"}):
            status, _ = call(server, path, {} if "post" in methods else None, headers)
            assert status == (200 if path.startswith("/v2/health/") else 401), path
    assert call(server, RESHAPE, reshape(), signed)[0] == 200


@pytest.mark.parametrize("mutual", [False, True])
def test_tls(serve, tmp_path, mutual):
    authority, clients = Identity.make(tmp_path, "authority"), Identity.make(tmp_path, "clients")
    flags = [f"--tls_client_ca={clients.cert}"] if mutual else []
    server = serve(*authority.issue("server").flags, *flags, "--log_level=debug")

    def call_as(identity):
        tls = ssl.create_default_context(cafile=authority.cert)
        tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
        if identity:
            tls.load_cert_chain(identity.cert, identity.key)
        return call(server, RESHAPE, reshape(range(50_000)), tls=tls)[1]["outputs"][0]["data"]

    with pytest.raises(OSError):
        call(server, "/v2/health/live")
    assert call_as(clients.issue("camera", hosts=None) if mutual else None) == list(range(50_000))
    if mutual:
        wait_until(lambda: "camera" in server.log())
        for stranger in (None, authority.issue("stranger")):
            with pytest.raises(OSError):
                call_as(stranger)


def test_an_address_in_use_or_without_a_port_is_named(served, environment):
    for address, cause in ((served.http_address, "in use"), ("localhost", "HOST:PORT")):
        command = [BIN / "opserved", "--listen=127.0.0.1:0", f"--http={address}"]
        result = subprocess.run(
            command, capture_output=True, text=True, env=environment, timeout=60
        )
        assert result.returncode != 0 and cause in result.stderr and "--http" in result.stderr
