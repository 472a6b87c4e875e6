"""Times a peer that runs in this process."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from bench.measure import Load, Sample

# Calls between two waits for a GPU, so that PyTorch's launches hide behind the device's work.
QUEUED_CALLS = 4


@dataclass(frozen=True)
class Runtime:
    name: str
    batch_size: int
    run: Callable[[], object]  # Returns once the device has finished `calls` batches.
    calls: int = 1

    def time(self, load: Load) -> Sample:
        """The rate is in pictures, and the latencies are those of a batch."""
        self._durations(load.warm_up)
        durations = np.array(self._durations(load.duration)) / self.calls
        p50, p99 = np.percentile(durations, (50, 99), method="inverted_cdf").tolist()
        return Sample(self.batch_size / float(durations.mean()), p50, p99, self.batch_size)

    def _durations(self, seconds: float) -> list[float]:
        stamps = [time.perf_counter()]
        while len(stamps) == 1 or stamps[-1] - stamps[0] < seconds:
            self.run()
            stamps.append(time.perf_counter())
        return list(np.diff(stamps))


def fastest(runtimes: Iterable[Runtime]) -> Runtime:
    return max(runtimes, key=lambda runtime: runtime.time(Load(0.05, 0.25)).requests_per_second)
