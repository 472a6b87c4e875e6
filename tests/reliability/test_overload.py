"""Too much work, and callers that take too much. A held device makes the order certain."""

import numpy as np
import pytest

from tests.reliability.front_ends import CallError, blur, pad
from tests.support.servers import wait_until

SMALL = pad([1, 2, 3])
LARGE = pad(np.ones(1 << 18))


def launch_sizes(server):
    return [size for _, size in server.faults.seen("launch")]


def size_of_launch(server, work):
    server.faults.forget()
    server.connect().run(work)
    return launch_sizes(server)[0]


def test_a_flood_is_refused_at_once_and_another_caller_gets_the_next_turn(subject, kind):
    server = subject("--max_queued_requests=16", "--max_batch_size=1", faults=True)
    small = size_of_launch(server, SMALL)
    assert size_of_launch(server, LARGE) != small
    server.wait_until_idle()
    flooder, other = server.connect(kind), server.connect(kind)
    accepted = [server.hold(flooder, LARGE), *(flooder.start(LARGE) for _ in range(13))]
    server.wait_for("waiting_jobs", 13)
    for _ in range(10):
        with pytest.raises(CallError, match=r"^RESOURCE_EXHAUSTED: .*--max_queued_requests=16"):
            flooder.run(LARGE)
    assert server.serving()
    turn = other.start(SMALL)
    server.wait_for("waiting_jobs", 14)
    server.faults.clear()
    assert list(other.finish(turn)) == [1, 2, 3, 0]
    assert {flooder.outcome(call) for call in accepted} == {"OK"}
    assert launch_sizes(server).index(small) == 2
    server.wait_until_idle()


def test_large_requests_leave_room_for_another_caller(subject, kind):
    server = subject("--max_queued_bytes=16MiB", faults=True)
    flooder, other = server.connect(kind), server.connect(kind)
    accepted = [server.hold(flooder, LARGE), *(flooder.start(LARGE) for _ in range(5))]
    server.wait_for("waiting_jobs", 5)
    with pytest.raises(CallError, match=r"^RESOURCE_EXHAUSTED: .*--max_queued_bytes="):
        flooder.run(LARGE)
    server.wait_for("queued_requests", 6)
    turn = other.start(LARGE)
    server.wait_for("waiting_jobs", 6)
    server.faults.clear()
    assert {flooder.outcome(call) for call in [*accepted, turn]} == {"OK"}


def test_a_small_request_passes_a_long_one(subject, kind):
    server = subject(faults=True)
    small = size_of_launch(server, SMALL)
    heavy, other = server.connect(kind), server.connect(kind)
    long = server.hold(heavy, blur())
    turn = other.start(SMALL)
    server.wait_for("waiting_jobs", 1)
    server.faults.clear()
    assert list(other.finish(turn)) == [1, 2, 3, 0]
    assert np.array_equal(heavy.finish(long), np.full(8 * 226 * 226, 31 * 31))
    sizes = launch_sizes(server)
    assert sizes.index(small) == 1
    assert len(sizes) > 2


def test_a_long_request_that_is_cancelled_stops_after_its_slice(subject, kind):
    server = subject(faults=True)
    caller = server.connect(kind)
    server.hold(caller, blur()).cancel()
    # The connection keeps its order, so the server has heard of the cancellation by this refusal.
    assert caller.outcome(caller.start(pad([1], after=1 << 38))) == "RESOURCE_EXHAUSTED"
    server.faults.clear()
    server.wait_until_idle()
    assert len(launch_sizes(server)) == 1


def test_sigterm_under_load_finishes_what_was_accepted(subject, kind):
    server = subject(faults=True)
    caller = server.connect(kind)
    accepted = [server.hold(caller, SMALL), *(caller.start(SMALL) for _ in range(20))]
    server.wait_for("waiting_jobs", 20)
    server.process.terminate()
    wait_until(lambda: "draining" in server.log())
    assert not server.serving()
    assert caller.outcome(caller.start(SMALL)) == "UNAVAILABLE"
    server.faults.clear()
    assert all(list(caller.finish(call)) == [1, 2, 3, 0] for call in accepted)
    assert server.process.wait(timeout=60) == 0
