import contextlib

import opserve
import pytest

from tests.support.servers import Server


@pytest.fixture
def client(server):
    with opserve.Client(server) as client:
        yield client


@pytest.fixture
def own_server(environment):
    """own_server(*flags) gives a Server that lasts to the end of the test."""
    with contextlib.ExitStack() as servers:

        def start(*flags, **options):
            server = Server(environment, *flags, **options)
            servers.callback(server.kill)
            return server

        yield start


@pytest.fixture
def counts():
    """counts(address) gives what that server has counted."""

    def ask(address):
        with opserve.Client(address) as client:
            return client.get_info().counts

    return ask
