"""The C++ client, through the command line, over several servers."""

import contextlib
import json
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

from tests.support.servers import wait_until

MODES = {"calls": ["--callers=3"], "stream": ["--in_flight=3"]}


def served(server):
    return server.requests().get(("pointwise_conv", "OK"), 0)


def wait_for_more(server):
    before = served(server)
    wait_until(lambda: served(server) > before + 20)


def joined(servers):
    return ",".join(server.address for server in servers)


@pytest.fixture
def job(offline):
    """Of `opserve bench`. A server that lacks the weights fails it, unless they come back."""
    weights = offline.save(np.ones((2, 4), np.float32))
    words = ["pointwise-conv", "random:f32:1,4,2,2", f"--weights={weights}", "--stored_weights"]
    return ["bench", *words, "--layout=nchw", "--warm_up=0", "--json"]


@pytest.fixture
def load(environment, job, tmp_path):
    """`with load(*flags):` runs the job during the block, and checks that no request fails."""

    @contextlib.contextmanager
    def run(*flags, **variables):
        program = Path(environment["OPSERVE_BIN"], "opserve")
        command = [program, *job, "--retry", "--duration=600", *flags]
        options = {"cwd": tmp_path, "stdout": subprocess.PIPE, "env": environment | variables}
        with subprocess.Popen(command, **options) as process:
            try:
                yield
                process.send_signal(signal.SIGINT)
                report = json.loads(process.communicate(timeout=60)[0])
            finally:
                process.kill()
        assert (process.returncode, report["failures"]) == (0, 0)

    return run


@pytest.mark.parametrize("mode", [[], ["--in_flight=1"]])
def test_replicas_take_turns_and_each_gets_the_weights_once(serve, offline, job, mode):
    servers = [serve() for _ in range(3)]
    offline.at(joined(servers))(*job, "--count=299", *mode)
    assert sum(map(served, servers)) == 300
    for server in servers:
        assert served(server) >= 70
        assert server.requests().get(("pointwise_conv", "NOT_FOUND"), 0) <= 1


def test_an_address_with_no_server_is_passed_over(serve, offline, job):
    gone, there = serve(), serve()
    gone.kill()
    client = offline.at(joined([gone, there]))
    client(*job, "--count=20")
    assert all(client("health") == "serving\n" for _ in range(4))
    there.kill()
    assert "Connection refused" in client.error("info")
    assert "HOST:PORT" in offline.at(f"{there.address},").error("info")


@pytest.mark.parametrize("mode", MODES)
def test_no_request_is_lost_to_a_restart_or_a_kill(serve, load, mode):
    servers = [serve() for _ in range(3)]
    with load(f"--server={joined(servers)}", *MODES[mode]):
        for i, stop in enumerate([signal.SIGTERM, signal.SIGKILL, signal.SIGTERM]):
            wait_for_more(servers[i])
            servers[i].process.send_signal(stop)
            servers[i].process.wait()
            wait_for_more(servers[i - 1])
            servers[i] = serve(f"--listen={servers[i].address}")
        wait_for_more(servers[-1])
        for server in servers:
            server.kill()
        wait_for_more(serve(f"--listen={servers[0].address}"))


def test_calls_leave_a_replica_that_falls_silent(serve, load):
    servers = [serve(), serve()]
    server = f"--server={joined(servers)}"
    with load(server), load(server, "--in_flight=1"):
        wait_until(lambda: min(map(served, servers)) > 2000)
        servers[0].process.send_signal(signal.SIGSTOP)
        wait_for_more(servers[1])


def test_a_name_leads_to_new_replicas(serve, load, authority, tmp_path, token_file):
    """nss_wrapper gives the client a hosts file of its own."""
    wrapper = next(Path("/usr/lib").glob("*/libnss_wrapper.so"), None)
    assert wrapper, "install libnss-wrapper"
    hosts = tmp_path / "hosts"
    hosts.write_text("127.0.0.2 replicas.test\n")
    own = authority.issue("server", hosts="DNS:replicas.test")
    flags = [*own.flags, f"--token_file={token_file}"]
    first = serve("--listen=127.0.0.2:0", *flags)
    port = first.address.split(":")[1]
    client = [f"--server=replicas.test:{port}", f"--tls_ca={authority.cert}", flags[-1]]
    with load(*client, LD_PRELOAD=str(wrapper), NSS_WRAPPER_HOSTS=str(hosts)):
        wait_for_more(first)
        second = serve(f"--listen=127.0.0.3:{port}", *flags)
        (tmp_path / "next").write_text("127.0.0.2 replicas.test\n127.0.0.3 replicas.test\n")
        (tmp_path / "next").replace(hosts)
        wait_for_more(second)
        wait_for_more(first)


def test_a_client_follows_its_token_file(serve, load, token_file, tmp_path):
    own = tmp_path / "own"
    own.write_text("first-secret")
    server = serve(f"--token_file={token_file}", "--log_level=debug")
    with load(f"--server={server.address}", f"--token_file={own}", "--idle=0.005"):
        wait_for_more(server)
        own.write_text("second-secret")
        wait_until(lambda: 'caller="token 2"' in server.log())
