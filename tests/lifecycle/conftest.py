import contextlib

import opserve
import pytest

from tests.rest.calls import HTTP
from tests.support.servers import Server


@pytest.fixture
def models(tmp_path):
    (tmp_path / "models").mkdir()
    return tmp_path / "models"


@pytest.fixture
def serve(environment, models, tmp_path):
    """serve(*flags) gives a server of the folder `models`, and a client that never retries."""
    with contextlib.ExitStack() as stack:

        def start(*flags):
            common = (f"--models={models}", HTTP, "--metrics=127.0.0.1:0")
            server = stack.enter_context(Server(environment, *common, *flags, log=tmp_path / "log"))
            return server, stack.enter_context(opserve.Client(server.address, retry=False))

        yield start
