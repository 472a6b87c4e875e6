"""Requests over calls of RunStream, one call for each server, made again when it breaks."""

import asyncio
import itertools
import queue
import threading
from collections.abc import Callable, Iterator
from typing import Any

import grpc

from . import _framing, _proto
from ._connection import Connection
from ._errors import Error, UnavailableError, decode_error
from ._framing import Piece
from ._io import Attempt, Suspending, post
from ._outgoing_request import decoding

_RUN = _proto.field_number("RunStreamRequest", "run")  # The response has the same.


class _Link:
    """One call. A thread reads it; all else happens on the event loop that made it."""

    def __init__(self, attempt: Attempt, on_end: Callable[[], object]) -> None:
        self._loop = asyncio.get_running_loop()
        self._on_end = on_end
        self._cancelled = False
        self._ids = itertools.count()
        self._waiting: dict[int, asyncio.Future[Piece]] = {}
        self._outbox: queue.SimpleQueue[list[Piece] | None] = queue.SimpleQueue()
        with attempt.explaining():
            method = attempt.connection.stream(_proto.method_path("RunStream"))
            self._call = method(self._messages(), metadata=attempt.metadata)
        lasting = Attempt(attempt.connection.acquire(), float("inf"), attempt.metadata)
        threading.Thread(target=self._read, args=(lasting,), daemon=True).start()

    async def run(self, attempt: Attempt, request: list[Piece]) -> Piece:
        number, timeout = next(self._ids), attempt.time_left()
        head = _proto.new("RunStreamRequest", id=number, timeout_seconds=timeout)
        message = [head.SerializeToString(), *_framing.field(_RUN, request)]
        answer: asyncio.Future[Piece] = self._loop.create_future()
        self._waiting[number] = answer
        timer = self._loop.call_later(timeout, self._expire, number, attempt.connection)
        self._outbox.put(message)
        try:
            return await answer
        finally:
            timer.cancel()
            self._waiting.pop(number, None)
            message.clear()  # If it is still in the outbox, it is neither sent nor kept.

    def cancel(self) -> None:
        self._cancelled = True
        self._call.cancel()

    def _messages(self) -> Iterator[bytes]:
        while (pieces := self._outbox.get()) is not None:
            if message := b"".join(pieces.copy()):
                yield message

    def _answers(self) -> Iterator[bytes]:
        try:
            yield from self._call
        except grpc.RpcError:
            if not self._cancelled:  # Else it would count against the connection.
                raise

    def _read(self, attempt: Attempt) -> None:
        error: Error = UnavailableError(f"{attempt.connection.endpoint} ended the stream")
        error.may_have_run = True
        try:
            with attempt.explaining():
                for message in self._answers():
                    post(self._loop, self._settle, *self._decode(message))
        except Error as failure:
            error = failure
        finally:
            self._call.cancel()
            # A server cancels a stream that is not being read, even while its requests run.
            error.may_still_run |= self._call.code() is grpc.StatusCode.CANCELLED
            self._outbox.put(None)
            post(self._loop, self._end, error)
            attempt.connection.release()

    @staticmethod
    def _decode(message: bytes) -> tuple[int, Piece | Error]:
        with decoding():
            rest, runs = _framing.split(message, _RUN)
            head: Any = _proto.message_class("RunStreamResponse").FromString(rest)
            return head.id, decode_error(head.error) if head.HasField("error") else runs[-1]

    def _settle(self, number: int, outcome: Piece | Error) -> None:
        answer = self._waiting.pop(number, None)
        if answer is None or answer.done():
            return
        if isinstance(outcome, Error):
            answer.set_exception(outcome)
        else:
            answer.set_result(outcome)

    def _expire(self, number: int, connection: Connection) -> None:
        self._settle(number, connection.deadline_error())

    def _end(self, error: Error) -> None:
        self._on_end()
        for number in list(self._waiting):
            self._settle(number, error)


class OverStreams(Suspending):
    """For one event loop."""

    def __init__(self) -> None:
        self._links: dict[Connection, _Link] = {}

    async def run(self, attempt: Attempt, request: list[Piece]) -> Piece:
        connection = attempt.connection
        if connection not in self._links:
            self._links[connection] = _Link(attempt, lambda: self._links.pop(connection))
        return await self._links[connection].run(attempt, request)

    def close(self) -> None:
        for link in self._links.values():
            link.cancel()
