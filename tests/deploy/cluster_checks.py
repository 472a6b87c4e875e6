"""Three replicas share the load, and lose no request to a new model, a restart or a kill.

Every check is made through the proxy and with the clients' own balancing, in Python and in C++.
"""

import contextlib
import json
import re
import shutil
import signal
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import numpy as np
import opserve
import pytest

from tests.deploy.cluster import PROXY, Cluster, count
from tests.deploy.shipped import ROOT, dashboard_queries
from tests.lifecycle.observing import factor, keep_calling, states
from tests.support.servers import wait_until
from tests.support.small_models import put, times

HERE = Path(__file__).parent
ROUTES = {"proxy": f"{PROXY}:50051", "direct": "opserve:50051"}


@pytest.fixture(scope="module")
def cluster(environment, tmp_path_factory):
    return Cluster(environment, tmp_path_factory.mktemp("cluster"))


@pytest.fixture(scope="module")
def callers(environment):
    python = ["env", f"PYTHONPATH={ROOT}/client/python", sys.executable, HERE / "caller.py"]
    return {"cpp": [f"{environment['OPSERVE_BIN']}/cluster_caller"], "python": python}


@contextlib.contextmanager
def load(callers, routes=ROUTES, retry="retry"):
    """Calls go on throughout, and each must get the right answer."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    processes = {
        (language, route): subprocess.Popen([*command, ROUTES[route], retry], **pipes)
        for language, command in callers.items()
        for route in routes
    }
    for process in processes.values():
        assert process.stdout.readline() == "calling\n"
    yield
    reports = {name: process.communicate()[0] for name, process in processes.items()}
    print(retry, reports)
    assert all(re.fullmatch(r"[1-9]\d* calls, no failures\n", text) for text in reports.values())


def wait_for_work(replica, jobs=50):
    enough = count(replica, "batched_jobs") + jobs
    wait_until(lambda: count(replica, "batched_jobs") >= enough)


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("language", ["cpp", "python"])
def test_each_replica_takes_a_fair_share(cluster, callers, language, route):
    replicas = list(cluster.replicas.values())
    with load({language: callers[language]}, [route]):
        for replica in replicas:
            wait_for_work(replica, 5)  # It has built its program.
        before = [count(replica, "batched_jobs") for replica in replicas]
        wait_for_work(replicas[0], 120)
        after = [count(replica, "batched_jobs") for replica in replicas]
    shares = [new - old for new, old in zip(after, before, strict=True)]
    print("shares", shares)
    assert min(shares) > 0.2 * sum(shares)


def test_chunks_and_streams_pass_the_proxy(cluster):
    x = np.random.default_rng(0).integers(0, 256, 40 << 20, np.uint8)
    flat = opserve.placeholder().reshape(shape=[-1])
    with opserve.Client(ROUTES["proxy"], retry=False) as client, client.open_stream() as stream:
        assert np.array_equal(client.run(flat, x).output, x)
        assert [r.output[0] for r in stream.map(flat, x[:100, None])] == x[:100].tolist()


def factor_over_rest():
    x = {"name": "x", "datatype": "FP32", "shape": [1, 4], "data": [1, 1, 1, 1]}
    body = json.dumps({"inputs": [x]}).encode()
    with urllib.request.urlopen(f"http://{PROXY}:8000/v2/models/m/infer", body, 30) as response:
        return json.load(response)["outputs"][0]["data"][0]


def wait_for_version(cluster, version):
    for replica in cluster.replicas.values():
        with opserve.Client(replica.address) as client:
            wait_until(lambda client=client: states(client) == [("m", version, True)])


def test_a_new_model_rolls_out(cluster):
    put(cluster.models / "m/1/model.onnx", times(1))
    wait_for_version(cluster, "1")
    with (
        opserve.Client(ROUTES["proxy"], retry=False) as client,
        keep_calling(lambda: factor(client)) as over_grpc,
        keep_calling(factor_over_rest) as over_rest,
    ):
        put(cluster.models / "m/2/model.onnx", times(2))
        shutil.rmtree(cluster.models / "m/1")
        wait_for_version(cluster, "2")
        wait_until(lambda: 2 in over_grpc and 2 in over_rest)
    assert over_grpc == over_rest == {1, 2}


def test_rolling_restart(cluster, callers):
    # The drain delay protects even callers that never retry.
    with load(callers), load(callers, retry="never"), keep_calling(factor_over_rest, 1):
        for replica in cluster.replicas.values():
            replica.stop()
            cluster.wait_for_proxy(2)
            replica.start()
            cluster.wait_for_proxy(3)
            wait_for_work(replica)


@pytest.mark.parametrize("route", ROUTES)
def test_kill(cluster, callers, route):
    victim = next(iter(cluster.replicas.values()))
    with load(callers, [route]):
        wait_for_work(victim)
        victim.process.send_signal(signal.SIGSTOP)
        time.sleep(0.3)  # Calls gather there, so that it dies with some in flight.
        victim.kill()
        cluster.wait_for_proxy(2)
        victim.start()
        wait_for_work(victim)
        assert count(victim, "stored_tensors") > 0
    cluster.wait_for_proxy(3)


def test_prometheus_sees_every_replica_and_answers_the_dashboard(cluster):
    wait_until(lambda: cluster.query("opserve_ready") == [1, 1, 1])
    for query in dashboard_queries("m"):
        wait_until(lambda query=query: cluster.query(query))


@pytest.mark.parametrize("route", ROUTES)
def test_a_new_replica_is_found(cluster, callers, route):
    with load(callers, [route]):
        wait_for_work(cluster.add_replica())
