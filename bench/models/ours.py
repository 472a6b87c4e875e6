"""One model on a running server."""

import json
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.jobs import shared
from bench.measure import Load, Sample
from bench.models.catalog import Model
from bench.programs import Server, run

CONNECTIONS = 8


@dataclass(frozen=True)
class Served:
    server: Server
    model: Model
    precision: str
    folder: Path  # For the files of its inputs.

    def _inputs(self, batch: int = 1) -> list[str]:
        words = []
        for name, x in self.model.served_inputs().items():
            path = self.folder / f"{self.model.name}-{name}-{batch}.npy"
            np.save(path, x.repeat(batch, axis=0))
            words.append(f"{name}={path}")
        return [self.model.name, *words]

    def check(self, expected: NDArray[Any]) -> float:
        """The larger error of the two ways to pass tensors."""
        result = partial(self.server.result, "run", *self._inputs())
        ways = (result(), result(*shared(expected.nbytes)))
        return max(self.model.check("opserve", y, expected, self.precision) for y in ways)

    def time(self, callers: int, flags: list[str], load: Load) -> Sample:
        """Each caller has one sample in flight. Many of them share a few streams."""
        streams = min(callers, CONNECTIONS)
        words = ["run", *self._inputs(), f"--callers={streams}", f"--connections={streams}", *flags]
        if callers > streams:
            words.append(f"--in-flight={callers // streams}")
        return self.server.time(words, load)

    def limit(self, batch: int) -> float:
        """The seconds for a sample that the steps' arithmetic takes, or else their memory."""
        flags = ["--json", "--runs=1", f"--server={self.server.address}"]
        steps = json.loads(run("opserve", "profile", *self._inputs(batch), *flags))["steps"]
        kinds = ("arithmetic_seconds", "memory_seconds")
        return float(max(sum(step[kind] for step in steps) for kind in kinds)) / batch
