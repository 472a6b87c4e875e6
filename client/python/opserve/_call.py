"""One call: its deadline, and its tries on one server after another."""

import random
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from ._addresses import Endpoint
from ._errors import Error, InvalidArgumentError
from ._io import Attempt, Blocking
from ._options import Metadata, Options
from ._replicas import Replicas

T = TypeVar("T")

_LONGEST_TIMEOUT = 365 * 24 * 3600  # So that math.inf serves as "no deadline".
_MOST_DEVICE_FAILURES = 3


class Call:
    def __init__(
        self,
        replicas: Replicas,
        io: Blocking,
        options: Options,
        metadata: Metadata,
        timeout: float | None,
    ) -> None:
        timeout = options.timeout if timeout is None else timeout
        if not timeout >= 0:
            raise InvalidArgumentError(f"timeout is {timeout}; it must be 0 or more seconds")
        self.io = io
        self._replicas = replicas
        self._options = options
        self._metadata = metadata
        self._deadline = time.monotonic() + min(timeout, _LONGEST_TIMEOUT)
        self._pauses = 0
        self._device_failures = 0
        self._away_since: float | None = None

    async def persist(
        self,
        attempt: Callable[[Attempt], Awaitable[T]],
        check_repeat: Callable[[Error], None] = lambda _: None,
    ) -> T:
        """Tries each replica that might do better than the last, and pauses between rounds.

        `check_repeat` raises if a failure rules out another attempt.
        """
        if not self._replicas.started:
            await self.io.offload(self._replicas.start)
        failures: dict[Endpoint, Error] = {}
        while True:
            try:
                with self._replicas.pick(failures) as connection:
                    return await attempt(Attempt(connection, self._deadline, self._metadata))
            except Error as error:
                if error.reason not in ("queue_full", "not_serving", "device_failed"):
                    raise
                check_repeat(error)
                failures[connection.endpoint] = error
            if self._replicas.endpoints() <= failures.keys():
                # A server that is merely busy says more about the outlook than one that is away.
                await self._back_off(min(failures.values(), key=lambda e: e.reason != "queue_full"))
                failures.clear()

    async def _back_off(self, error: Error) -> None:
        pause = self._pause_after(error) if self._options.retry else None
        if pause is None:
            raise error
        pause *= random.uniform(1, 1.5)  # Callers who failed together should not return together.
        # The last error tells the caller more than DeadlineExceededError would.
        if time.monotonic() + pause + 0.005 >= self._deadline:
            raise error
        await self.io.sleep(pause)

    def _pause_after(self, error: Error) -> float | None:
        growing = 0.001 * (1 << min(self._pauses, 7))
        self._pauses += 1
        if error.reason == "queue_full":
            self._away_since = None
            return max(error.retry_after, growing)
        if error.reason == "device_failed":
            self._device_failures += 1
            return 4 * growing if self._device_failures < _MOST_DEVICE_FAILURES else None
        if not (self._replicas.answered or self._options.wait_for_server):
            return None
        self._away_since = self._away_since or time.monotonic()
        patient = time.monotonic() - self._away_since < self._options.reconnect_timeout
        return 4 * growing if patient else None
