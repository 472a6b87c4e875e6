"""Metrics, probes and the log."""

import json
import os
import re
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import numpy as np
import opserve
import pytest

from tests.support.servers import wait_until, write_models
from tests.support.small_models import put, times

X = np.arange(6, dtype=np.uint8)


def test_each_request_is_counted_once(serve, offline, tmp_path):
    server = serve(f"--models={write_models(tmp_path)}", "--max_message_bytes=4096")
    command_line = offline.at(server.address)
    assert server.requests() == {}
    command_line("pad", X, "--before=1", "--after=1")
    command_line.error("pad", X, "--before=1,1,1", "--after=1")
    command_line("bench", "reshape", X, "--shape=-1", "--in_flight=2", "--count=9", "--warm_up=0")
    with opserve.Client(server.address) as client:
        client.store(X)
        client.run("colours", np.ones((1, 4, 4, 3), np.uint8))
        client.run(opserve.constant(X).reshape(shape=(2, 3)).reshape(shape=(3, 2)))
        with pytest.raises(opserve.Error):
            client.run('label="chosen by the caller"', X)
    assert server.requests() == {
        ("pad", "OK"): 1,
        ("pad", "INVALID_ARGUMENT"): 1,
        ("reshape", "OK"): 10,
        ("store", "OK"): 1,
        ("model", "OK"): 1,
        ("model", "NOT_FOUND"): 1,
        ("pipeline", "OK"): 1,
    }
    metrics = server.metrics()
    for name in ("request", "queue", "transfer", "compute"):
        assert metrics[f"opserve_{name}_seconds_count"] == 13
    assert metrics["opserve_compute_seconds_sum"] > 0
    assert metrics["opserve_stored_tensors"] == 1
    assert metrics['opserve_limit{name="max_message_bytes"}'] == 4096
    assert metrics["process_resident_memory_bytes"] > 1 << 20


def test_builds_are_counted_only_from_source(serve, offline, tmp_path):
    for builds, loads in ((1, 0), (0, 1)):
        server = serve(f"--cache_dir={tmp_path}/cache")
        offline.at(server.address)("convert", X, "--y_dtype=s8")
        metrics = server.metrics()
        assert metrics["opserve_kernel_builds_total"] == builds
        assert metrics["opserve_kernel_loads_total"] == loads
        server.process.terminate()
        assert server.process.wait() == 0


def test_a_queue_a_batch_and_a_refusal(serve):
    server = serve("--batch_delay_us=600000000", "--max_batch_size=3")
    with opserve.Client(server.address, retry=False) as client, ThreadPoolExecutor() as threads:
        calls = [threads.submit(client.convert, X, y_dtype="s8") for _ in range(2)]
        wait_until(lambda: server.metrics()["opserve_queued_requests"] == 2)
        assert server.metrics()["opserve_queued_bytes"] > 0
        client.convert(X, y_dtype="s8")
        assert all(call.result().dtype == np.int8 for call in calls)
    metrics = server.metrics()
    assert metrics["opserve_batches_total"] == 1
    assert metrics['opserve_batch_size_bucket{le="2"}'] == 0
    assert metrics['opserve_batch_size_bucket{le="4"}'] == 3

    server = serve("--max_queued_bytes=1024")
    with opserve.Client(server.address) as client, pytest.raises(opserve.Error):
        client.convert(np.zeros(5000, np.uint8), y_dtype="s8")
    assert server.requests() == {("none", "RESOURCE_EXHAUSTED"): 1}


def test_it_is_live_but_not_ready_while_models_load(launch, tmp_path):
    model = write_models(tmp_path) / "colours/labels.txt"
    model.unlink()
    os.mkfifo(model)  # Loading waits for the test.
    server = launch(f"--models={tmp_path}")
    wait_until(lambda: "loading" in server.log())
    server.metrics_address = re.search(r"metrics on (\S+)", server.log())[1]
    assert server.get("/livez") == (200, "starting\n")
    assert server.get("/readyz") == (503, "starting\n")
    assert server.metrics()["opserve_ready"] == 0
    model.write_text("red\ncyan\n")
    server.wait_until_ready()
    assert server.get("/readyz") == server.get("/livez?verbose") == (200, "ok\n")


def test_it_is_live_but_not_ready_while_it_drains(serve):
    server = serve()
    channel = grpc.insecure_channel(server.address, [("grpc.enable_http_proxy", 0)])
    with ThreadPoolExecutor() as threads, channel:
        release = threads.submit(wait_until, lambda: server.process.poll() is not None)
        late = (release.result() for _ in range(1))  # A request that never comes.
        call = channel.stream_stream("/opserve.v1.OperatorService/Run")(late)
        try:
            wait_until(lambda: server.metrics()["opserve_queued_requests"] == 1)
            server.process.send_signal(signal.SIGTERM)
            wait_until(lambda: server.get("/readyz") == (503, "draining\n"))
            assert server.get("/livez")[0] == 200
        finally:
            call.cancel()
    assert server.process.wait() == 0


def test_other_http_requests(serve, refusal, token_file):
    server = serve(f"--token_file={token_file}")
    assert server.get("/readyz", "HEAD") == (200, "")
    assert server.get("/metrics", "POST")[0] == 405
    assert server.get(f"/../..{token_file}")[0] == 404
    host, port = server.metrics_address.split(":")
    with socket.create_connection((host, port)), socket.create_connection((host, port)) as noisy:
        noisy.sendall(bytes(range(256)))
        assert server.get("/livez")[0] == 200
    assert "already in use" in refusal(f"--metrics={server.metrics_address}")
    assert "HOST:PORT" in refusal("--metrics=9090")


def test_every_metric_is_documented(serve, authority, offline):
    page = (Path(__file__).parents[2] / "docs/monitoring.md").read_text()
    put(offline.folder / "models/twice.onnx", times(2))
    put(offline.folder / "models/broken.onnx", "")
    with_models = serve(f"--models={offline.folder / 'models'}", "--skip_broken_models")
    offline.at(with_models.address).result("run", "twice", np.ones((1, 4), "f4"))
    with_tls = serve(*authority.issue("server").flags)
    text = with_models.get("/metrics")[1] + with_tls.get("/metrics")[1]
    assert set(re.findall(r"# TYPE (\w+)", text)) == set(
        re.findall(r"`((?:opserve|process)_\w+)`", page)
    )


def test_a_json_log_names_the_request(serve, offline, token_file):
    server = serve("--log_format=json", "--log_level=debug", f"--token_file={token_file}")
    trace = "00-0123456789abcdef0123456789abcdef-0123456789abcdef-01"
    flags = [f"--token_file={token_file}", "--request_id=order-7"]
    offline.at(server.address)("reshape", X, "--shape=-1", *flags)
    options = {"token": "second-secret", "metadata": {"traceparent": trace}}
    with opserve.Client(server.address, **options) as client, pytest.raises(opserve.Error):
        client.run('"}\n{"forged\x1b[2J\u2028', X)

    events = [json.loads(line) for line in server.log().splitlines()]
    assert all({"time", "level", "message"} <= event.keys() for event in events)
    done, failed = (event for event in events if "operator" in event)
    assert (done["caller"], done["request_id"], done["batch_size"]) == ("token 1", "order-7", 1)
    assert (failed["caller"], failed["traceparent"]) == ("token 2", trace)
    assert (failed["level"], failed["status"]) == ("info", "NOT_FOUND")
    assert "forged" in failed["error"]


def test_callers_can_neither_forge_nor_flood_a_text_log(serve, offline):
    server = serve()
    assert "ASCII" in offline.at(server.address).error("info", "--request_id=a\nb")
    sent = 0
    with opserve.Client(server.address, metadata={"x-request-id": 'a" status=OK'}) as client:
        client.reshape(X, shape=(-1,))
        while "dropped_lines" not in server.log():
            sent += 1
            assert sent < 50000
            with pytest.raises(opserve.Error):
                client.run("x\nforged\x1b", X)
    lines = server.log().splitlines()
    assert all(re.fullmatch(r"\d{4}-\S+Z info [ -~]+", line) for line in lines)
    failures = [line for line in lines if "request " in line]
    assert all(r"status=NOT_FOUND" in line and r'="a\\\" status=OK"' in line for line in failures)
    assert len(failures) + int(re.search(r"dropped_lines=(\d+)", failures[-1])[1]) == sent
    assert server.requests()["model", "NOT_FOUND"] == sent
