"""Many requests in flight from one caller.

Each has the deadline, retries, size and choice of replica that any call has, and fails alone.
"""

import asyncio
import concurrent.futures
import threading
from collections import deque
from collections.abc import AsyncIterator, Callable, Coroutine, Iterable, Iterator
from typing import Any, Self, TypeAlias, Unpack

from ._errors import CancelledError, FailedPreconditionError, InvalidArgumentError
from ._io import Blocking, post
from ._outgoing_request import Inputs, OutgoingRequest, Response, Runnable, RunOptions
from ._stream_links import OverStreams

_MakeRequest: TypeAlias = Callable[[Runnable, Inputs, RunOptions], OutgoingRequest]
_Run: TypeAlias = Callable[[OutgoingRequest, float | None, Blocking], Coroutine[Any, Any, Response]]


class _Base:
    def __init__(self, make_request: _MakeRequest, run: _Run, max_in_flight: int) -> None:
        if max_in_flight < 1:
            raise InvalidArgumentError(f"max_in_flight is {max_in_flight}; it must be 1 or more")
        self._make_request = make_request
        self._run = run
        self._max_in_flight = max_in_flight
        self._io = OverStreams()
        self._closed = False

    def _start(
        self, what: Runnable, inputs: Inputs, timeout: float | None, options: RunOptions
    ) -> Coroutine[Any, Any, Response]:
        if self._closed:
            raise CancelledError("the stream is closed")
        outgoing = self._make_request(what, inputs, options)
        outgoing.snapshot()
        return self._run(outgoing, timeout, self._io)


class Stream(_Base):
    """From `Client.open_stream`. Thread-safe."""

    def __init__(self, make_request: _MakeRequest, run: _Run, max_in_flight: int) -> None:
        super().__init__(make_request, run, max_in_flight)
        self._changed = threading.Condition()  # Guards _in_flight, _closed and _stopped.
        self._stopped = False
        self._in_flight: set[concurrent.futures.Future[Response]] = set()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._serve, name="opserve-stream", daemon=True)
        self._thread.start()

    def _serve(self) -> None:
        self._loop.run_forever()
        if cancelled := asyncio.all_tasks(self._loop):
            self._loop.run_until_complete(asyncio.wait(cancelled))
        self._io.close()
        self._loop.close()

    def submit(
        self,
        what: Runnable,
        inputs: Inputs = None,
        *,
        timeout: float | None = None,
        **options: Unpack[RunOptions],
    ) -> concurrent.futures.Future[Response]:
        """Starts what `Client.run` does, once fewer than `max_in_flight` are unanswered.

        The arrays may be reused as soon as this returns, unless they lie in shared memory.
        A done-callback never waits for room, since its thread is the one that makes room.
        """
        with self._changed:
            if not self._in_callback():
                self._changed.wait_for(
                    lambda: self._closed or len(self._in_flight) < self._max_in_flight
                )
            request = self._start(what, inputs, timeout, options)
            future = asyncio.run_coroutine_threadsafe(request, self._loop)
            self._in_flight.add(future)
        future.add_done_callback(self._forget)
        return future

    def _forget(self, future: concurrent.futures.Future[Response]) -> None:
        with self._changed:
            self._in_flight.discard(future)
            self._notify()

    def _notify(self) -> None:
        """With the lock held. Wakes those who wait, and ends the thread once its work is over."""
        self._changed.notify_all()
        if self._closed and not self._in_flight and not self._stopped:
            self._stopped = True
            post(self._loop, self._loop.stop)

    def _in_callback(self) -> bool:
        return threading.current_thread() is self._thread

    def _refuse_in_callback(self, method: str) -> None:
        if self._in_callback():
            raise FailedPreconditionError(
                f"{method}() in a done-callback would wait for its own thread; call it elsewhere"
            )

    def map(self, what: Runnable, inputs: Iterable[Inputs]) -> Iterator[Response]:
        """The response to each of `inputs`, in their order. It reads only `max_in_flight` ahead."""
        self._refuse_in_callback("map")
        window: deque[concurrent.futures.Future[Response]] = deque()
        try:
            for each in inputs:
                window.append(self.submit(what, each))
                while window and (window[0].done() or len(window) >= self._max_in_flight):
                    yield window.popleft().result()
            while window:
                yield window.popleft().result()
        finally:
            for future in window:
                future.cancel()

    def close(self, *, cancel: bool = False) -> None:
        """Waits for the requests in flight, or cancels them."""
        self._refuse_in_callback("close")
        self._end(cancel=cancel)

    def _end(self, *, cancel: bool = False) -> None:
        """Also for the client, which a done-callback may close."""
        with self._changed:
            self._closed = True
            unwanted = list(self._in_flight) if cancel else []
            self._notify()
        for future in unwanted:  # Without the lock, since this runs their callbacks.
            future.cancel()
        if not self._in_callback():
            self._thread.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *details: object) -> None:
        self.close(cancel=failure is not None)


class AsyncStream(_Base):
    """From `AsyncClient.open_stream`: Stream, for one event loop."""

    def __init__(self, make_request: _MakeRequest, run: _Run, max_in_flight: int) -> None:
        super().__init__(make_request, run, max_in_flight)
        self._room = asyncio.Semaphore(max_in_flight)
        self._in_flight: set[asyncio.Task[Response]] = set()

    async def submit(
        self,
        what: Runnable,
        inputs: Inputs = None,
        *,
        timeout: float | None = None,
        **options: Unpack[RunOptions],
    ) -> asyncio.Task[Response]:
        """Waits for room, and gives the task of the request."""
        await self._room.acquire()
        try:
            task = asyncio.create_task(self._start(what, inputs, timeout, options))
        except BaseException:
            self._room.release()
            raise
        self._in_flight.add(task)
        task.add_done_callback(self._forget)
        return task

    def _forget(self, task: asyncio.Task[Response]) -> None:
        self._in_flight.discard(task)
        self._room.release()

    async def run(
        self,
        what: Runnable,
        inputs: Inputs = None,
        *,
        timeout: float | None = None,
        **options: Unpack[RunOptions],
    ) -> Response:
        return await (await self.submit(what, inputs, timeout=timeout, **options))

    async def map(self, what: Runnable, inputs: Iterable[Inputs]) -> AsyncIterator[Response]:
        window: deque[asyncio.Task[Response]] = deque()
        try:
            for each in inputs:
                window.append(await self.submit(what, each))
                while window and (window[0].done() or len(window) >= self._max_in_flight):
                    yield await window.popleft()
            while window:
                yield await window.popleft()
        finally:
            for task in window:
                task.cancel()

    async def close(self, *, cancel: bool = False) -> None:
        self._closed = True
        for task in self._in_flight if cancel else ():
            task.cancel()
        try:
            if self._in_flight:
                await asyncio.wait(self._in_flight)
        finally:
            self._io.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, failure: object, *details: object) -> None:
        await self.close(cancel=failure is not None)
