import contextlib
import re
import subprocess
import urllib.error
import urllib.request
from pathlib import Path

import pytest

from tests.support.certificates import Identity


class WatchedServer:
    """A server whose log and metrics a test can read."""

    def __init__(self, command, environment, log):
        self._log = log
        with log.open("w") as errors:
            self.process = subprocess.Popen(
                command, stdout=subprocess.PIPE, stderr=errors, text=True, env=environment
            )

    def wait_until_ready(self):
        with self.process.stdout as output:
            lines = output.readline() + output.readline()
        ready = re.fullmatch(r"opserved listening on (\S+) .*\nopserved metrics on (\S+)\n", lines)
        assert ready, self.log()
        self.address, self.metrics_address = ready.groups()
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    def log(self):
        return self._log.read_text()

    def get(self, path, method="GET"):
        """The status and the text."""
        request = urllib.request.Request(f"http://{self.metrics_address}{path}", method=method)
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            response = direct.open(request, timeout=60)
        except urllib.error.HTTPError as error:
            response = error
        with response:
            return response.status, response.read().decode()

    def metrics(self):
        lines = self.get("/metrics")[1].splitlines()
        pairs = (line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
        return {name: float(value) for name, value in pairs}

    def requests(self):
        """The counts above zero, by operator and status."""
        series = re.compile(r'opserve_requests_total{operator="(\w+)",status="(\w+)"}')
        found = ((series.fullmatch(name), value) for name, value in self.metrics().items())
        return {match.groups(): value for match, value in found if match and value}


@pytest.fixture
def launch(environment, tmp_path_factory):
    """launch(*flags) gives a WatchedServer that may not be ready yet."""
    with contextlib.ExitStack() as servers:

        def start(*flags):
            program = Path(environment["OPSERVE_BIN"], "opserved")
            command = [program, "--listen=127.0.0.1:0", "--metrics=127.0.0.1:0", *flags]
            server = WatchedServer(command, environment, tmp_path_factory.mktemp("server") / "log")
            servers.callback(server.kill)
            return server

        yield start


@pytest.fixture
def serve(launch):
    return lambda *flags: launch(*flags).wait_until_ready()


@pytest.fixture
def refusal(launch):
    """refusal(*flags) gives the log of a server that does not start."""

    def start(*flags):
        server = launch(*flags)
        assert server.process.communicate(timeout=60)[0] == ""
        assert server.process.returncode in (1, 2)
        return server.log()

    return start


@pytest.fixture
def authority(tmp_path):
    return Identity.make(tmp_path, "authority")


@pytest.fixture
def token_file(tmp_path):
    path = tmp_path / "tokens"
    path.write_text("first-secret\nsecond-secret\n")
    return path
