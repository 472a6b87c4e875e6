"""The servers behind a client's addresses, and which of them takes the next call."""

import contextlib
import random
import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

from ._addresses import Address, Endpoint
from ._connection import Connection, closed_error
from ._errors import DeadlineExceededError, Error
from ._options import Options

HEALTH_CHECK = "/grpc.health.v1.Health/Check"
SERVING = b"\x08\x01"  # A HealthCheckResponse with that status.

_LEAST_PROBE_SECONDS = 2
# A machine that loses power closes no connection, so its calls would wait for their deadlines.
_SILENCES_TO_ABANDON = 3


@dataclass(eq=False)
class _Replica:
    connection: Connection | None = None
    healthy: bool = True
    calls: int = 0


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
            watched: dict[Connection, _Replica] = {}
            with self._lock:
                # One that has left its name is watched until its calls are over.
                for connection in self._connections:
                    if connection.endpoint not in self._replicas and not connection.closed:
                        watched[connection.acquire()] = _Replica()
                        held.callback(connection.release)
                if len(watched) + len(self._replicas) == 1:  # There is no choice to make.
                    return
                for endpoint, replica in self._replicas.items():
                    connection = self._connect(endpoint, replica)
                    watched[connection] = replica
                    held.callback(connection.release)
            probes = [c.unary(HEALTH_CHECK).future(b"", timeout=timeout) for c in watched]
            for (connection, replica), probe in zip(watched.items(), probes, strict=True):
                failure = probe.exception()
                replica.healthy = failure is None and probe.result() == SERVING
                silent = failure and isinstance(connection.explain(failure), DeadlineExceededError)
                connection.silences = connection.silences + 1 if silent else 0
            if any(replica.healthy for replica in watched.values()):  # Else the fault may be ours.
                for connection in watched:
                    if connection.silences >= _SILENCES_TO_ABANDON:
                        connection.abandon()
