"""One channel to one server, and what its failures mean."""

import functools
import re
import threading
from collections.abc import Callable
from typing import Any, Self

import grpc
from google.protobuf.message import DecodeError

from . import _errors, _proto
from ._addresses import Endpoint
from ._options import Options

_CHANNEL_OPTIONS = (
    ("grpc.max_receive_message_length", -1),
    ("grpc.max_metadata_size", 1 << 20),  # A trailer lists every missing tensor.
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.enable_retries", 0),  # Retries are ours, and gRPC's would keep every message.
    ("grpc.min_reconnect_backoff_ms", 5000),  # In fact the time that connecting may take.
    # With keepalive on, gRPC also limits how long sent data may go unacknowledged, which is how a
    # call notices a machine that has vanished. So the pings themselves can be rare. opserved allows
    # one every few seconds, but a gRPC server with default settings allows one in five minutes.
    ("grpc.keepalive_time_ms", 360_000),
    ("grpc.keepalive_timeout_ms", 20_000),
)

# How gRPC, or a proxy on the way, reports a server that is away or has just died.
_LOST = (
    grpc.StatusCode.UNAVAILABLE,
    grpc.StatusCode.CANCELLED,
    grpc.StatusCode.UNKNOWN,
    grpc.StatusCode.INTERNAL,
)
# How gRPC says that the other end has closed the connection. It has no code for that.
_HUNG_UP = re.compile("Socket closed|Connection reset|Broken pipe")


def closed_error() -> _errors.CancelledError:
    return _errors.CancelledError("the client is closed")


class Connection:
    """Thread-safe. Once retired, it closes when its last user has released it."""

    def __init__(self, endpoint: Endpoint, options: Options) -> None:
        self.endpoint = endpoint
        self.answered = False  # By opserved itself, even if with an error.
        self.lost = False
        self.abandoned = False
        self.silences = 0  # Unanswered health checks in a row.
        arguments: list[tuple[str, Any]] = [*_CHANNEL_OPTIONS]
        arguments.append(("grpc.enable_http_proxy", int(endpoint.use_proxy)))
        if authority := options.tls_server_name or endpoint.authority:
            arguments.append(("grpc.default_authority", authority))
        credentials = options.credentials()
        self._secure = credentials is not None
        if credentials is None:
            self._channel = grpc.insecure_channel(endpoint.target, arguments)
        else:
            self._channel = grpc.secure_channel(endpoint.target, credentials, arguments)
        self.unary: Callable[[str], Any] = functools.cache(self._channel.unary_unary)
        self.stream: Callable[[str], Any] = functools.cache(self._channel.stream_stream)
        self._lock = threading.Lock()  # Guards all below.
        self._users = 0
        self._retired = False
        self._closed = False

    def acquire(self) -> Self:
        with self._lock:
            self._users += 1
        return self

    def release(self) -> None:
        with self._lock:
            self._users -= 1
            unused = self._retired and self._users == 0
        if unused:
            self.close()

    def retire(self) -> None:
        with self._lock:
            self._retired = True
            unused = self._users == 0
        if unused:
            self.close()

    def close(self) -> None:
        """Cancels the calls on it."""
        with self._lock:
            was_closed, self._closed = self._closed, True
        if not was_closed:
            self._channel.close()

    def abandon(self) -> None:
        """Ends the calls on it so that they move on, for a server that has fallen silent."""
        self.lost = self.abandoned = True
        self.close()

    def closed_error(self) -> _errors.Error:
        """The exception for a call that was cancelled by closing it."""
        if not self.abandoned:
            return closed_error()
        error = _errors.UnavailableError(f"the server at {self.endpoint} has stopped answering")
        error.may_have_run = error.may_still_run = True
        return error

    @property
    def closed(self) -> bool:
        return self._closed

    def explain(self, failure: Any) -> _errors.Error:
        """The exception for a grpc.RpcError."""
        code, text = failure.code(), failure.details() or ""
        trailer = dict(failure.trailing_metadata() or ()).get("opserve-error-bin")
        if trailer is not None:
            try:
                details = _proto.message_class("Error").FromString(trailer)
            except DecodeError:
                return _errors.error_of(code, text)
            self.answered, details.message = True, text
            return _errors.decode_error(details)
        if code in _LOST:
            self.lost = True
            # gRPC nests its causes, and the innermost ones help.
            cause = re.sub(r"^failed to connect to all addresses; last error: \w+: \S+ ", "", text)
            hint = "with TLS, and do the certificates fit" if self._secure else "without TLS"
            lost = _errors.UnavailableError(
                f"cannot reach a server at {self.endpoint} ({cause}); "
                f"is opserved running there, {hint}?"
            )
            lost.may_have_run = not text.startswith("failed to connect")
            # A server cancels a single call only if it has finished it, or exits without taking it.
            over = code is grpc.StatusCode.CANCELLED or _HUNG_UP.search(text)
            lost.may_still_run = lost.may_have_run and not over
            return lost
        if code is grpc.StatusCode.DEADLINE_EXCEEDED:
            return self.deadline_error()
        error = _errors.error_of(code, f"{self.endpoint}: {text}")
        error.needs_chunks = code is grpc.StatusCode.RESOURCE_EXHAUSTED  # A proxy's own limit.
        error.may_still_run = error.needs_chunks  # Or gRPC reset the call to free memory.
        return error

    def deadline_error(self) -> _errors.Error:
        return _errors.DeadlineExceededError(
            f"the deadline passed with no answer from {self.endpoint}"
        )
