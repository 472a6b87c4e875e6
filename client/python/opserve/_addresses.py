"""From what a caller names to the places where servers listen."""

import ipaddress
import re
import socket
import urllib.request
from collections.abc import Sequence
from dataclasses import dataclass

from ._errors import InvalidArgumentError

_HOST_AND_PORT = re.compile(r"(?:dns:(?:///)?)?(\[[^\]\s]+\]|[^\s:/\[\]]+):([0-9]{1,5})")


@dataclass(frozen=True)
class Endpoint:
    """Where one server listens."""

    target: str  # For gRPC.
    authority: str = ""  # The name under which it was found, which its certificate must have.
    use_proxy: bool = False

    def __str__(self) -> str:
        return f"{self.authority} ({self.target})" if self.authority else self.target


class Address:
    """HOST:PORT or unix:PATH. A DNS name stands for all of its addresses."""

    def __init__(self, text: str) -> None:
        self.is_name = False
        if re.fullmatch(r"unix(-abstract)?:.+", text):
            self.endpoints = [Endpoint(text)]
            return
        match = _HOST_AND_PORT.fullmatch(text)
        if not match or not 0 < int(match[2]) < 65536:
            raise InvalidArgumentError(
                f"the server's address is {text!r}, but must be HOST:PORT or unix:PATH"
            )
        self._host, self._port = match[1].strip("[]"), int(match[2])
        self._text = f"{match[1]}:{match[2]}"
        try:
            local = ipaddress.ip_address(self._host).is_loopback
        except ValueError:
            self.is_name, local = True, self._host == "localhost"
        self._use_proxy = not local and not urllib.request.proxy_bypass(self._host)
        # Until a look-up succeeds gRPC gets the name, for its proxy or for its error message.
        self.endpoints = [Endpoint(self._text, use_proxy=self._use_proxy)]

    def resolve(self) -> None:
        """Updates `endpoints`. A failed look-up leaves them as they were."""
        if not self.is_name:
            return
        try:
            found = socket.getaddrinfo(self._host, self._port, type=socket.SOCK_STREAM)
        except (OSError, UnicodeError):
            return
        hosts = dict.fromkeys(str(entry[4][0]) for entry in found)
        targets = [f"[{h}]:{self._port}" if ":" in h else f"{h}:{self._port}" for h in hosts]
        self.endpoints = [Endpoint(target, self._text, self._use_proxy) for target in targets]


def parse_addresses(addresses: str | Sequence[str]) -> list[Address]:
    texts = addresses.split(",") if isinstance(addresses, str) else addresses
    return [Address(text.strip()) for text in texts or [""]]
