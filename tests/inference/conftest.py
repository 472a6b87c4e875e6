import contextlib

import pytest
import tritonclient.grpc as triton

from tests.support.servers import write_models


@pytest.fixture(scope="module")
def address(start_server, tmp_path_factory):
    models = write_models(tmp_path_factory.mktemp("models"))
    return start_server("--shared_memory", f"--models={models}")


@pytest.fixture
def connect():
    with contextlib.ExitStack() as clients:
        yield lambda address: clients.enter_context(triton.InferenceServerClient(address))


@pytest.fixture
def client(connect, address):
    return connect(address)
