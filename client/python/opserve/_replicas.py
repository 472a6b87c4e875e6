"""The servers behind a client's addresses, and which of them takes the next call."""

import contextlib
import random
import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

import grpc

from ._addresses import Address, Endpoint
from ._connection import Connection
from ._errors import CancelledError, Error
from ._options import Options

HEALTH_CHECK = "/grpc.health.v1.Health/Check"
SERVING = b"\x08\x01"  # A HealthCheckResponse with that status.

_LEAST_PROBE_SECONDS = 2


@dataclass(eq=False)
class _Replica:
    connection: Connection | None = None
    healthy: bool = True
    calls: int = 0


def closed_error() -> CancelledError:
    return CancelledError("the client is closed")


class Replicas:
    """Thread-safe. Given a DNS name or several servers, threads follow addresses and health."""

    def __init__(self, addresses: Sequence[Address], options: Options) -> None:
        self._addresses = addresses
        self._options = options
        self.started = False
        self.answered = False  # Whether any server ever has.
        self.closing = threading.Event()
        self._start_lock = threading.Lock()  # Guards the first look-up.
        self._lock = threading.Lock()  # Guards all below.
        self._replicas: dict[Endpoint, _Replica] = {}
        self._connections: list[Connection] = []  # Also the retired ones that are still in use.
        self._turn = random.randrange(1 << 16)  # So that clients do not all begin at one replica.

    def start(self) -> None:
        """Looks the names up, which can block."""
        with self._start_lock:
            if self.started:
                return
            self._resolve()
            self.started = True
        has_name = any(address.is_name for address in self._addresses)
        if has_name:
            self._repeat(self._resolve, self._options.resolve_interval)
        if has_name or len(self._addresses) > 1:
            self._repeat(self._check_health, self._options.health_interval)

    def close(self) -> None:
        with self._lock:
            self.closing.set()
            connections, self._connections = self._connections, []
        for connection in connections:
            connection.close()

    def endpoints(self) -> set[Endpoint]:
        with self._lock:
            return set(self._replicas)

    @contextlib.contextmanager
    def pick(self, avoid: Collection[Endpoint] = ()) -> Iterator[Connection]:
        """Lends the connection to the healthy replica with the fewest calls, taking turns."""
        with self._lock:
            entries = list(self._replicas.items())
            if len(entries) > 1:
                ranks = [(e in avoid, not r.healthy, r.calls) for e, r in entries]
                best = min(ranks)
                entries = [e for e, rank in zip(entries, ranks, strict=True) if rank == best]
            self._turn += 1
            endpoint, replica = entries[self._turn % len(entries)]
            connection = self._connect(endpoint, replica)
            replica.calls += 1
        try:
            yield connection
            connection.answered = True
        except Error as error:
            if error.reason in ("not_serving", "device_failed"):
                replica.healthy = False
            raise
        finally:
            with self._lock:
                replica.calls -= 1
                self.answered |= connection.answered
            connection.release()

    def _connect(self, endpoint: Endpoint, replica: _Replica) -> Connection:
        """Needs the lock. The caller releases the result."""
        if self.closing.is_set():
            raise closed_error()
        # After a failure gRPC refuses calls until its own back-off ends. A new channel tries now.
        if replica.connection is None or replica.connection.lost:
            old, replica.connection = replica.connection, Connection(endpoint, self._options)
            if old is not None:
                old.retire()
            self._connections = [c for c in self._connections if not c.closed]
            self._connections.append(replica.connection)
        return replica.connection.acquire()

    def _repeat(self, work: Callable[[], None], interval: float) -> None:
        def loop() -> None:
            while not self.closing.wait(min(interval, threading.TIMEOUT_MAX)):
                work()

        threading.Thread(target=loop, name="opserve-replicas", daemon=True).start()

    def _resolve(self) -> None:
        for address in self._addresses:
            address.resolve()
        endpoints = [endpoint for address in self._addresses for endpoint in address.endpoints]
        with self._lock:
            old = self._replicas
            # One that appears later must pass a health check before it gets calls.
            self._replicas = {e: old.get(e) or _Replica(healthy=not old) for e in endpoints}
            gone = [replica.connection for e, replica in old.items() if e not in self._replicas]
        for connection in filter(None, gone):
            connection.retire()

    def _check_health(self) -> None:
        timeout = max(self._options.health_interval, _LEAST_PROBE_SECONDS)
        # A closed channel raises ValueError, and a certificate that is being replaced an Error.
        with contextlib.ExitStack() as held, contextlib.suppress(Error, ValueError):
            probes = []
            with self._lock:
                for endpoint, replica in self._replicas.items() if len(self._replicas) > 1 else ():
                    connection = self._connect(endpoint, replica)
                    held.callback(connection.release)
                    probe = connection.unary(HEALTH_CHECK).future(b"", timeout=timeout)
                    probes.append((replica, connection, probe))
            for replica, connection, probe in probes:
                try:
                    replica.healthy = probe.result() == SERVING
                except grpc.RpcError as failure:
                    replica.healthy = False
                    connection.explain(failure)
