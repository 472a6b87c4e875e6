"""What the tests ask of a server whose models multiply by a number."""

import contextlib
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import opserve

from tests.support.servers import wait_until

POLL = ("--model_control=poll", "--model_poll_seconds=0.02")
EXPLICIT = "--model_control=explicit"


def factor(client, name="m", width=4, **options):
    """None if there is no such model."""
    try:
        return client.run(name, np.ones((1, width), np.float32), **options).output[0, 0]
    except opserve.NotFoundError:
        return None


@contextlib.contextmanager
def keep_calling(call, callers=4):
    """Gives the set of the answers so far. No call may raise."""
    seen, stop = set(), threading.Event()

    def repeat():
        while not stop.is_set():
            seen.add(call())

    with ThreadPoolExecutor(callers) as pool:
        futures = [pool.submit(repeat) for _ in range(callers)]
        try:
            yield seen
        finally:
            stop.set()
    for future in futures:
        future.result()


def states(client):
    return [(model.name, model.version, model.ready) for model in client.list_models()]


def problems(client):
    return "".join(model.problem for model in client.list_models())


def rescan(server):
    before = server.log().count("the rescan has ended")
    server.process.send_signal(signal.SIGHUP)
    wait_until(lambda: server.log().count("the rescan has ended") > before)
