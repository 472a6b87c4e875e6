"""One exception for each status that a call can end with."""

from typing import ClassVar

import grpc

from . import _proto


class Error(Exception):
    """A failed call. `reason` says why, more finely than the class does, as in "queue_full"."""

    code: ClassVar[grpc.StatusCode] = grpc.StatusCode.UNKNOWN
    reason: str = "internal"
    retry_after: float = 0  # The seconds for which a busy server asks to be left alone.
    missing_tensors: tuple[str, ...] = ()
    needs_chunks: bool = False
    may_have_run: bool = False  # The server was lost, or its device failed, during the call.
    may_still_run: bool = False  # And nothing shows that the server has stopped working on it.

    def __init__(self, message: str, reason: str | None = None) -> None:
        super().__init__(message)
        self.reason = reason or self.reason


class InvalidArgumentError(Error, ValueError):
    """The request can never work."""

    code = grpc.StatusCode.INVALID_ARGUMENT
    reason = "invalid_request"


class ResourceExhaustedError(Error):
    """The request passes a limit, or the server stayed busy."""

    code = grpc.StatusCode.RESOURCE_EXHAUSTED
    reason = "limit_exceeded"


class UnimplementedError(Error):
    """This server or its device cannot do it."""

    code = grpc.StatusCode.UNIMPLEMENTED
    reason = "unsupported"


class FailedPreconditionError(Error):
    """The server was started without a feature, such as shared memory."""

    code = grpc.StatusCode.FAILED_PRECONDITION
    reason = "unsupported"


class NotFoundError(Error):
    """There is no such model, region or stored tensor."""

    code = grpc.StatusCode.NOT_FOUND


class AlreadyExistsError(Error):
    """A region of that name is registered."""

    code = grpc.StatusCode.ALREADY_EXISTS
    reason = "invalid_request"


class UnavailableError(Error, ConnectionError):
    """No server could be reached, or none is serving."""

    code = grpc.StatusCode.UNAVAILABLE
    reason = "not_serving"


class DeadlineExceededError(Error, TimeoutError):
    """The timeout passed."""

    code = grpc.StatusCode.DEADLINE_EXCEEDED
    reason = "deadline_exceeded"


class CancelledError(Error):
    """The client or the stream was closed."""

    code = grpc.StatusCode.CANCELLED
    reason = "cancelled"


class UnauthenticatedError(Error):
    """The token is missing or wrong."""

    code = grpc.StatusCode.UNAUTHENTICATED
    reason = "access_denied"


class PermissionDeniedError(Error):
    """This caller may not do it."""

    code = grpc.StatusCode.PERMISSION_DENIED
    reason = "access_denied"


class InternalError(Error):
    """A fault in the server, or a malformed answer."""

    code = grpc.StatusCode.INTERNAL


_BY_NUMBER: dict[int, type[Error]] = {kind.code.value[0]: kind for kind in Error.__subclasses__()}


def error_of(code: grpc.StatusCode, message: str) -> Error:
    return _BY_NUMBER.get(code.value[0], Error)(message)


def decode_error(details: _proto.Message) -> Error:
    """The exception for an opserve.v1.Error."""
    reason = _proto.enum_names("Reason").get(details.reason)
    error = _BY_NUMBER.get(details.code, Error)(details.message, reason)
    error.retry_after = details.retry_after_ms / 1000
    error.missing_tensors = tuple(details.missing_tensors)
    error.may_have_run = error.may_still_run = reason == "device_failed"  # A hung one can wake.
    error.needs_chunks = details.needs_chunks
    return error
