import contextlib

import pytest
import tritonclient.http as triton

from tests.rest.calls import HTTP
from tests.support.servers import Server, write_models


@pytest.fixture(scope="module")
def served(environment, tmp_path_factory):
    models = write_models(tmp_path_factory.mktemp("models"))
    with Server(environment, HTTP, "--shared_memory", f"--models={models}") as server:
        yield server


@pytest.fixture
def client(served):
    with triton.InferenceServerClient(served.http_address) as connected:
        yield connected


@pytest.fixture
def serve(environment, tmp_path):
    """serve(*flags) gives a server of the test's own."""
    with contextlib.ExitStack() as servers:
        log = tmp_path / "log"
        yield lambda *flags: servers.enter_context(Server(environment, HTTP, *flags, log=log))
