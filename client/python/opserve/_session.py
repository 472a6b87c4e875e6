"""All that a client does, for blocking and asyncio callers alike."""

import contextlib
import functools
import os
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from . import _framing, _proto
from ._addresses import parse_addresses
from ._call import Call
from ._errors import AlreadyExistsError, Error, InvalidArgumentError, UnavailableError
from ._expr import version_text
from ._info import (
    ModelInfo,
    ModelStatus,
    ServerInfo,
    decode_model_info,
    decode_model_list,
    decode_server_info,
)
from ._io import Attempt, Blocking, complete
from ._options import Options
from ._outgoing_request import OutgoingRequest, Response, decoding, with_data
from ._replicas import HEALTH_CHECK, SERVING, Replicas
from ._shared_memory import Region, SharedMemory
from ._tensors import StoredTensor

T = TypeVar("T")

_USUAL_MESSAGE_LIMIT = 256 << 20
# grpcio holds several copies of a message, so beyond this chunks take less time and memory.
_LARGEST_WHOLE_REQUEST = 4 << 20
_UNREGISTER_SECONDS = 2


class Session:
    """Thread-safe."""

    def __init__(self, addresses: str | Sequence[str], options: Options) -> None:
        options.credentials()  # A bad file is reported now, rather than by the first call.
        self.authorization = options.authorization()
        self.replicas = Replicas(parse_addresses(addresses), options)
        self.regions: dict[str, Region] = {}
        self._message_limit = _USUAL_MESSAGE_LIMIT
        self._process = os.getpid()

    def close(self) -> None:
        if os.getpid() != self._process:  # A forked child must leave its parent's regions alone.
            return
        for region in list(self.regions.values()):
            self._remove(region)
        self.replicas.close()

    async def run(self, call: Call, outgoing: OutgoingRequest) -> Response:
        if any(region.name not in self.regions for region in outgoing.regions):
            raise InvalidArgumentError("the shared memory is closed, or belongs to another client")
        return await call.persist(
            functools.partial(self._run_on, call.io, outgoing), outgoing.check_repeat
        )

    async def _run_on(self, io: Blocking, outgoing: OutgoingRequest, attempt: Attempt) -> Response:
        """Gives one server whatever it turns out to lack."""
        limit_known = registered = False
        while True:
            try:
                request = outgoing.encode()
                most = min(self._message_limit, _LARGEST_WHOLE_REQUEST)
                if limit_known or _framing.size_of(request) > most:
                    return await self._run_chunked(io, outgoing, attempt)
                return outgoing.decode(await io.run(attempt, request))
            except Error as error:
                if error.needs_chunks and not limit_known:
                    outgoing.check_repeat(error)
                    limit_known = True
                    await self._learn_limit(io, attempt)
                elif error.reason == "region_not_found" and outgoing.regions and not registered:
                    registered = True
                    for region in outgoing.regions:
                        await self._register(io, region, attempt)
                elif not outgoing.carry(error.missing_tensors):
                    raise

    async def _run_chunked(
        self, io: Blocking, outgoing: OutgoingRequest, attempt: Attempt
    ) -> Response:
        with attempt.explaining():
            method = attempt.connection.stream(_proto.method_path("RunChunked"))
            answers = method(outgoing.encode_chunked(self._message_limit), **attempt.keywords())
            try:
                return await io.offload(lambda: outgoing.decode_chunked(answers))
            finally:
                answers.cancel()

    async def _learn_limit(self, io: Blocking, attempt: Attempt) -> None:
        answer = await io.unary(attempt, _proto.method_path("GetInfo"), b"")
        with decoding():
            limit = decode_server_info(answer).limits["max_message_bytes"]
        self._message_limit = min(limit, _USUAL_MESSAGE_LIMIT)

    async def _ask(self, call: Call, method: str, request: bytes, read: Callable[[bytes], T]) -> T:
        path = _proto.method_path(method)
        answer = await call.persist(lambda attempt: call.io.unary(attempt, path, request))
        with decoding():
            return read(answer)

    async def get_info(self, call: Call) -> ServerInfo:
        return await self._ask(call, "GetInfo", b"", decode_server_info)

    async def get_model(self, call: Call, name: str, version: int | str | None) -> ModelInfo:
        request = _proto.new("GetModelRequest", name=name, version=version_text(version))
        return await self._ask(call, "GetModel", request.SerializeToString(), decode_model_info)

    async def list_models(self, call: Call) -> list[ModelStatus]:
        return await self._ask(call, "ListModels", b"", decode_model_list)

    async def change_model(self, call: Call, method: str, name: str) -> None:
        request = _proto.new(f"{method}Request", name=name).SerializeToString()
        await self._ask(call, method, request, bytes)

    async def check_health(self, call: Call) -> None:
        async def check(attempt: Attempt) -> None:
            if await call.io.unary(attempt, HEALTH_CHECK, b"") != SERVING:
                raise UnavailableError(f"{attempt.connection.endpoint} is not serving")

        await call.persist(check)

    async def store(self, call: Call, stored: StoredTensor) -> StoredTensor:
        """One that passes the message limit is left for the first call to carry, in chunks."""
        tensor = with_data(stored.tensor.describe(), stored.tensor)
        request = _framing.field(_proto.field_number("StoreRequest", "tensor"), tensor)
        try:
            if _framing.size_of(request) <= self._message_limit:
                await self._ask(call, "Store", b"".join(request), bytes)
        except Error as error:
            if not error.needs_chunks:
                raise
        return stored

    async def create_shared_memory(self, call: Call, size: int) -> SharedMemory:
        region = Region(size)
        self.regions[region.name] = region
        try:
            await call.persist(functools.partial(self._register, call.io, region))
        except BaseException:
            await call.io.offload(lambda: self._remove(region))
            raise
        return SharedMemory(region, range(size), self._remove)

    async def _register(self, io: Blocking, region: Region, attempt: Attempt) -> None:
        request = _proto.new(
            "RegisterSharedMemoryRequest",
            name=region.name,
            key=f"/{region.name}",
            byte_size=region.memory.size,
        )
        path = _proto.method_path("RegisterSharedMemory")
        with contextlib.suppress(AlreadyExistsError):
            await io.unary(attempt, path, request.SerializeToString())

    def _remove(self, region: Region) -> None:
        if self.regions.pop(region.name, None) is None:
            return
        region.unlink()
        request = _proto.new("UnregisterSharedMemoryRequest", name=region.name).SerializeToString()
        path = _proto.method_path("UnregisterSharedMemory")
        endpoints = self.replicas.endpoints()
        for endpoint in endpoints:
            with contextlib.suppress(Error), self.replicas.pick(endpoints - {endpoint}) as to:
                attempt = Attempt(to, time.monotonic() + _UNREGISTER_SECONDS, self.authorization)
                complete(Blocking().unary(attempt, path, request))
