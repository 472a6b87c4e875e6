import contextlib
import re

import pytest

from tests.support.certificates import Identity
from tests.support.servers import Server


class WatchedServer(Server):
    """A server whose log and metrics a test can read."""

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
            log = tmp_path_factory.mktemp("server") / "log"
            server = WatchedServer(
                environment, "--metrics=127.0.0.1:0", *flags, log=log, wait=False
            )
            return servers.enter_context(server)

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
