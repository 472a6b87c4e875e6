"""--drain_delay_seconds."""

import opserve

from tests.support.servers import Server, wait_until


def is_healthy(client):
    try:
        client.check_health()
    except opserve.UnavailableError:
        return False
    return True


def test_requests_are_served_until_a_second_signal(environment):
    server = Server(environment, "--drain_delay_seconds=600")
    try:
        with opserve.Client(server.address, retry=False) as client:
            assert is_healthy(client)
            server.process.terminate()
            wait_until(lambda: not is_healthy(client))
            assert client.reshape([1, 2], shape=[2, 1]).tolist() == [[1], [2]]
        server.process.terminate()
        assert server.process.wait(timeout=60) == 0
    finally:
        server.kill()
