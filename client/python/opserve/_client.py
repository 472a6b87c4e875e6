"""The blocking client and the asyncio client."""

import asyncio
import atexit
import copy
import threading
import weakref
from collections.abc import Coroutine, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self, TypeVar, Unpack

from numpy.typing import ArrayLike

from ._call import Call
from ._connection import closed_error
from ._expr import apply
from ._info import ModelInfo, ModelStatus, ServerInfo
from ._io import Blocking, Suspending, complete
from ._operators import Operators
from ._options import CallKeywords, ClientKeywords, Options
from ._outgoing_request import Inputs, OutgoingRequest, Response, Runnable, RunOptions
from ._session import Session
from ._shared_memory import SharedMemory
from ._stream import AsyncStream, Stream
from ._tensors import Array, Input, StoredTensor

R = TypeVar("R")

DEFAULT_ADDRESS = "127.0.0.1:50051"
_LOAD_SECONDS = 3600  # The server may have to compile.


class _Lifetime:
    """Closes a session when the last client on it is collected, or at exit."""

    def __init__(self, session: Session) -> None:
        atexit.register(session.close)
        self._session = session
        self._lock = threading.Lock()  # Guards _streams and _ended.
        self._streams: weakref.WeakSet[Stream] = weakref.WeakSet()
        self._ended = False
        # On a thread of its own, since the collector can interrupt one that holds a lock.
        closer = threading.Thread(target=self._end, args=(session,), daemon=True)
        self._finalizer = weakref.finalize(self, closer.start)
        self._finalizer.atexit = False

    def adopt(self, stream: Stream) -> Stream:
        """Has `end` close the stream too."""
        with self._lock:
            if not self._ended:
                self._streams.add(stream)
                return stream
        stream.close()
        raise closed_error()

    def end(self) -> None:
        with self._lock:
            self._ended, streams = True, list(self._streams)
        self._finalizer.detach()
        self._end(self._session)  # First, so that the streams' requests fail as any call does.
        for stream in streams:
            stream._end()

    @staticmethod
    def _end(session: Session) -> None:
        session.close()
        atexit.unregister(session.close)


class _Base(Operators[R]):
    _io: ClassVar[Blocking]

    def __init__(
        self, address: str | Sequence[str] = DEFAULT_ADDRESS, **options: Unpack[ClientKeywords]
    ) -> None:
        """`address` is HOST:PORT or unix:PATH, or several. The first call connects."""
        self._options = Options(**options)
        self._session = Session(address, self._options)
        self._metadata = self._session.authorization + self._options.extra_metadata()
        self._lifetime = _Lifetime(self._session)

    def with_options(self, **options: Unpack[CallKeywords]) -> Self:
        """A client on the same connections, whose calls have these options."""
        if unknown := options.keys() - CallKeywords.__annotations__.keys():
            raise TypeError(f"unexpected keyword {min(unknown)!r}")
        other = copy.copy(self)
        other._options = replace(self._options, **options)
        other._metadata = self._session.authorization + other._options.extra_metadata()
        return other

    def _call(self, timeout: float | None, io: Blocking | None = None) -> Call:
        return Call(self._session.replicas, io or self._io, self._options, self._metadata, timeout)

    def _outgoing(self, what: Runnable, inputs: Inputs, options: RunOptions) -> OutgoingRequest:
        return OutgoingRequest(what, inputs, options, list(self._session.regions.values()))

    def _run(
        self, outgoing: OutgoingRequest, timeout: float | None, io: Blocking | None = None
    ) -> Coroutine[Any, Any, Response]:
        return self._session.run(self._call(timeout, io), outgoing)

    def _check_health(self, timeout: float | None) -> Coroutine[Any, Any, None]:
        return self._session.check_health(self.with_options(retry=False)._call(timeout))


class Client(_Base[Array]):
    """A blocking client. Thread-safe; concurrent calls are what the server batches.

    Calls of any size work. With several addresses, or a DNS name that has several, each call goes
    to a healthy replica, and to another if that one fails.
    """

    _io = Blocking()

    def _apply(
        self,
        operator: str,
        attributes: Mapping[str, object],
        out: SharedMemory | None,
        timeout: float | None,
        **operands: Input | Sequence[Input] | None,
    ) -> Array:
        expr = apply(operator, attributes, operands, copy=False)
        return self.run(expr, out=out, timeout=timeout).output

    def run(
        self,
        what: Runnable,
        inputs: Inputs = None,
        *,
        timeout: float | None = None,
        **options: Unpack[RunOptions],
    ) -> Response:
        """Runs a pipeline, or the model of that name. A bare array is the input "x".

        A model's image input also takes the bytes or the Path of a JPEG, PNG or WebP file, or a
        list of those.
        """
        return complete(self._run(self._outgoing(what, inputs, options), timeout))

    def open_stream(self, max_in_flight: int = 64) -> Stream:
        """For many requests at once from one thread."""
        return self._lifetime.adopt(Stream(self._outgoing, self._run, max_in_flight))

    def store(self, array: ArrayLike, *, timeout: float | None = None) -> StoredTensor:
        """Uploads a tensor that many calls will use, such as weights."""
        return complete(self._session.store(self._call(timeout), StoredTensor(array)))

    def create_shared_memory(self, size: int, *, timeout: float | None = None) -> SharedMemory:
        """A region of zeros. Needs `opserved --shared_memory` on the same host."""
        return complete(self._session.create_shared_memory(self._call(timeout), size))

    def get_info(self, *, timeout: float | None = None) -> ServerInfo:
        return complete(self._session.get_info(self._call(timeout)))

    def get_model(
        self, name: str, *, version: int | str | None = None, timeout: float | None = None
    ) -> ModelInfo:
        return complete(self._session.get_model(self._call(timeout), name, version))

    def list_models(self, *, timeout: float | None = None) -> list[ModelStatus]:
        return complete(self._session.list_models(self._call(timeout)))

    def load_model(self, name: str, *, timeout: float | None = _LOAD_SECONDS) -> None:
        """Returns once it is ready on one server. Needs `opserved --model_control=explicit`."""
        complete(self._session.change_model(self._call(timeout), "LoadModel", name))

    def unload_model(self, name: str, *, timeout: float | None = None) -> None:
        complete(self._session.change_model(self._call(timeout), "UnloadModel", name))

    def check_health(self, *, timeout: float | None = None) -> None:
        """Raises UnavailableError unless a server is serving now."""
        complete(self._check_health(timeout))

    def close(self) -> None:
        """Cancels the calls in flight, closes the streams, and removes the shared memory."""
        self._lifetime.end()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class AsyncClient(_Base[Coroutine[Any, Any, Array]]):
    """Client for asyncio: the same calls, awaited. It belongs to no event loop."""

    _io = Suspending()

    async def _apply(
        self,
        operator: str,
        attributes: Mapping[str, object],
        out: SharedMemory | None,
        timeout: float | None,
        **operands: Input | Sequence[Input] | None,
    ) -> Array:
        expr = apply(operator, attributes, operands, copy=False)
        return (await self.run(expr, out=out, timeout=timeout)).output

    async def run(
        self,
        what: Runnable,
        inputs: Inputs = None,
        *,
        timeout: float | None = None,
        **options: Unpack[RunOptions],
    ) -> Response:
        return await self._run(self._outgoing(what, inputs, options), timeout)

    def open_stream(self, max_in_flight: int = 64) -> AsyncStream:
        return AsyncStream(self._outgoing, self._run, max_in_flight)

    async def store(self, array: ArrayLike, *, timeout: float | None = None) -> StoredTensor:
        call = self._call(timeout)
        return await self._session.store(call, await asyncio.to_thread(StoredTensor, array))

    async def create_shared_memory(
        self, size: int, *, timeout: float | None = None
    ) -> SharedMemory:
        return await self._session.create_shared_memory(self._call(timeout), size)

    async def get_info(self, *, timeout: float | None = None) -> ServerInfo:
        return await self._session.get_info(self._call(timeout))

    async def get_model(
        self, name: str, *, version: int | str | None = None, timeout: float | None = None
    ) -> ModelInfo:
        return await self._session.get_model(self._call(timeout), name, version)

    async def list_models(self, *, timeout: float | None = None) -> list[ModelStatus]:
        return await self._session.list_models(self._call(timeout))

    async def load_model(self, name: str, *, timeout: float | None = _LOAD_SECONDS) -> None:
        await self._session.change_model(self._call(timeout), "LoadModel", name)

    async def unload_model(self, name: str, *, timeout: float | None = None) -> None:
        await self._session.change_model(self._call(timeout), "UnloadModel", name)

    async def check_health(self, *, timeout: float | None = None) -> None:
        await self._check_health(timeout)

    async def close(self) -> None:
        await asyncio.to_thread(self._lifetime.end)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()
