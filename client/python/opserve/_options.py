"""How a client connects and calls."""

import contextlib
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias, TypedDict

import grpc

from ._errors import InvalidArgumentError
from ._text import decode_text

File: TypeAlias = str | os.PathLike[str]
Pem: TypeAlias = File | bytes  # A file's path, or its contents.
Metadata: TypeAlias = tuple[tuple[str, str], ...]


class CallKeywords(TypedDict, total=False):
    timeout: float  # Seconds for each call, retries included.
    retry: bool  # Whether calls wait out a full queue or a server that restarts.
    metadata: Mapping[str, str]  # Sent with each call, such as a traceparent.


class ClientKeywords(CallKeywords, total=False):
    reconnect_timeout: float  # How long a call waits for servers that have answered before.
    wait_for_server: bool  # Also wait that long for ones that never have.
    resolve_interval: float  # Seconds between look-ups of a DNS name.
    health_interval: float  # Seconds between health checks, where there are several replicas.
    tls: bool  # Use TLS with the usual public roots. Any tls_ option implies it.
    tls_ca: Pem | None  # The authority that signed the server's certificate.
    tls_cert: Pem | None  # The client's certificate and key, for mutual TLS.
    tls_key: Pem | None
    tls_server_name: str | None  # The name in the server's certificate, if not the address's.
    token: str | None
    token_file: File | None


def _read(option: str, source: Pem) -> bytes:
    try:
        return source if isinstance(source, bytes) else Path(source).read_bytes()
    except OSError as error:
        # A key given as text, in place of a path, must not reach a log.
        shown = "(PEM text must be bytes)" if "-----BEGIN" in str(source) else str(source)
        raise InvalidArgumentError(f"cannot read {option} {shown}: {error.strerror}") from None


def _first_token(path: File) -> str:
    """The file has the form of the server's: a token on each line, and comments."""
    text = decode_text(f"token_file {path}", _read("token_file", path))
    lines = (re.sub(r"(^|\s)#.*", "", line).strip() for line in text.split("\n"))
    return next(filter(None, lines), "")


def _read_pem(option: str, source: Pem | None, kind: str) -> bytes | None:
    if source is None:
        return None
    contents = _read(option, source)
    with contextlib.suppress(InvalidArgumentError):  # gRPC skips whatever surrounds PEM.
        contents = decode_text(option, contents).encode()
    if f"{kind}-----".encode() not in contents:
        raise InvalidArgumentError(f"{option} holds no {kind.lower()} in PEM form")
    return contents


@dataclass(frozen=True)
class Options:
    """ClientKeywords, with their defaults."""

    timeout: float = 120
    retry: bool = True
    metadata: Mapping[str, str] = field(default_factory=dict, repr=False)
    reconnect_timeout: float = 30
    wait_for_server: bool = False
    resolve_interval: float = 5
    health_interval: float = 1
    tls: bool = False
    tls_ca: Pem | None = None
    tls_cert: Pem | None = None
    tls_key: Pem | None = field(default=None, repr=False)
    tls_server_name: str | None = None
    token: str | None = field(default=None, repr=False)
    token_file: File | None = None

    def __post_init__(self) -> None:
        if not (self.resolve_interval > 0 and self.health_interval > 0):
            raise InvalidArgumentError("resolve_interval and health_interval must be above 0")
        if (self.tls_cert is None) != (self.tls_key is None):
            raise InvalidArgumentError("tls_cert and tls_key go together")
        if self.token is not None and self.token_file is not None:
            raise InvalidArgumentError("give token or token_file, not both")

    def credentials(self) -> grpc.ChannelCredentials | None:
        """None without TLS."""
        ca = _read_pem("tls_ca", self.tls_ca, "CERTIFICATE")
        cert = _read_pem("tls_cert", self.tls_cert, "CERTIFICATE")
        key = _read_pem("tls_key", self.tls_key, "PRIVATE KEY")
        if not (self.tls or ca or cert or self.tls_server_name):
            return None
        return grpc.ssl_channel_credentials(ca, key, cert)

    def authorization(self) -> Metadata:
        token = self.token
        if self.token_file is not None:
            token = _first_token(self.token_file)
        if token is None:
            return ()
        if not re.fullmatch(r"[!-~]+", token.strip()):
            raise InvalidArgumentError("a token is one word of printable ASCII")
        return (("authorization", f"Bearer {token.strip()}"),)

    def extra_metadata(self) -> Metadata:
        for key, value in self.metadata.items():
            if not (re.fullmatch(r"[A-Za-z0-9_.-]+", key) and re.fullmatch(r"[ -~]*", value)):
                raise InvalidArgumentError(f"the metadata {key!r} is not plain ASCII")
        return tuple((key.lower(), value) for key, value in self.metadata.items())
