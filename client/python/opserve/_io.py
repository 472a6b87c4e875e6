"""The ways of waiting. What a call does is written once, as a coroutine over one of these.

All use gRPC's threaded API: grpc.aio ties a channel to one event loop, and a process to one poller.
"""

import asyncio
import contextlib
import time
from collections.abc import Callable, Coroutine, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

import grpc

from . import _proto
from ._connection import Connection
from ._framing import Piece
from ._options import Metadata

T = TypeVar("T")


@dataclass(frozen=True)
class Attempt:
    """One try of a call, on one server."""

    connection: Connection
    deadline: float  # By time.monotonic.
    metadata: Metadata

    def time_left(self) -> float:
        if (left := self.deadline - time.monotonic()) <= 0:
            raise self.connection.deadline_error()
        return left

    def keywords(self) -> dict[str, Any]:
        return {"timeout": self.time_left(), "metadata": self.metadata}

    @contextlib.contextmanager
    def explaining(self) -> Iterator[None]:
        """Turns gRPC's exceptions into ours."""
        try:
            yield
        except (grpc.RpcError, grpc.FutureCancelledError, ValueError) as failure:
            if self.connection.closed:
                raise self.connection.closed_error() from None
            if not isinstance(failure, grpc.RpcError):
                raise
            error = self.connection.explain(failure)
            # A server that sees the deadline pass may reset the call before our own timer fires.
            if error.reason == "not_serving":
                self.time_left()
            raise error from None


class Blocking:
    """Its coroutines block instead of suspending, so `complete` can run them with no loop."""

    async def unary(self, attempt: Attempt, method: str, request: bytes) -> bytes:
        with attempt.explaining():
            answer: bytes = attempt.connection.unary(method)(request, **attempt.keywords())
            return answer

    async def run(self, attempt: Attempt, request: list[Piece]) -> Piece:
        """From a RunRequest to its RunResponse."""
        return await self.unary(attempt, _proto.method_path("Run"), b"".join(request))

    async def offload(self, work: Callable[[], T]) -> T:
        return work()

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)


class Suspending(Blocking):
    """For asyncio. Cancelling a task cancels its call."""

    async def unary(self, attempt: Attempt, method: str, request: bytes) -> bytes:
        loop, ended = asyncio.get_running_loop(), asyncio.Event()
        with attempt.explaining():
            call = attempt.connection.unary(method).future(request, **attempt.keywords())
            call.add_done_callback(lambda _: post(loop, ended.set))
            try:
                await ended.wait()
                answer: bytes = call.result()
                return answer
            finally:
                call.cancel()

    async def offload(self, work: Callable[[], T]) -> T:
        return await asyncio.to_thread(work)

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)


def post(loop: asyncio.AbstractEventLoop, callback: Callable[..., object], *arguments: Any) -> None:
    """Calls back on `loop`, unless it has been closed."""
    with contextlib.suppress(RuntimeError):
        loop.call_soon_threadsafe(callback, *arguments)


def complete(coroutine: Coroutine[Any, Any, T]) -> T:
    """The result of a coroutine that waits only through Blocking."""
    try:
        coroutine.send(None)
    except StopIteration as stop:
        result: T = stop.value
        return result
    raise AssertionError("a blocking call was suspended")
