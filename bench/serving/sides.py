"""A server under test, and what it and its client spend on each request."""

import os
from dataclasses import dataclass
from pathlib import Path

from tritonclient.grpc import InferenceServerClient, InferInput

from bench.serving.layers import Layer


def children_of(pid: int) -> list[int]:
    return [child for child, stat in _stats().items() if int(stat[1]) == pid]


def _stats() -> dict[int, list[str]]:
    """Of each process, the fields of /proc/PID/stat that follow its name."""
    stats = {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        try:
            stats[int(path.parent.name)] = path.read_text().rpartition(")")[2].split()
        except OSError:
            continue  # It has just ended.
    return stats


def cpu_seconds(pid: int) -> float:
    """User and system time of a process and its children."""
    family = [stat for own, stat in _stats().items() if pid in (own, int(stat[1]))]
    return sum(int(stat[11]) + int(stat[12]) for stat in family) / os.sysconf("SC_CLK_TCK")


def machine_cpu_seconds() -> float:
    """All the time that the cores were not idle, including what a hypervisor took."""
    _, user, nice, system, _, _, irq, softirq, steal = Path("/proc/stat").read_text().split()[:9]
    return sum(map(int, (user, nice, system, irq, softirq, steal))) / os.sysconf("SC_CLK_TCK")


@dataclass(frozen=True)
class Turn:
    """Times are in seconds, and those of the CPU are for each request."""

    requests_per_second: float
    p50: float
    p99: float
    server_cpu_seconds: float
    client_cpu_seconds: float
    other_cpu_seconds: float  # Of the rest of the machine, which should be near 0.
    batch_size: float


@dataclass(frozen=True)
class Counters:
    requests: int
    batches: int
    server_cpu_seconds: float
    client_cpu_seconds: float
    machine_cpu_seconds: float

    def turn_since(self, before: "Counters", rate: float, p50: float, p99: float) -> Turn:
        requests = self.requests - before.requests
        server = (self.server_cpu_seconds - before.server_cpu_seconds) / requests
        client = (self.client_cpu_seconds - before.client_cpu_seconds) / requests
        machine = (self.machine_cpu_seconds - before.machine_cpu_seconds) / requests
        other, batches = max(0, machine - server - client), self.batches - before.batches
        return Turn(rate, p50, p99, server, client, other, requests / batches)


@dataclass(frozen=True)
class Side:
    name: str
    address: str
    pid: int

    def check(self, layer: Layer) -> None:
        with InferenceServerClient(self.address) as client:
            layer.check(self.name, client.infer(layer.name, [input_of(layer)]).as_numpy("y"))

    def counters(self, layer: Layer) -> Counters:
        with InferenceServerClient(self.address) as client:
            (model,) = client.get_inference_statistics(layer.name).model_stats
        own = sum(os.times()[:4])  # With the children that have ended.
        times = (cpu_seconds(self.pid), own, machine_cpu_seconds())
        return Counters(model.inference_count, model.execution_count, *times)


def input_of(layer: Layer) -> InferInput:
    x = InferInput("x", [1, *layer.shape], "FP32")
    x.set_data_from_numpy(layer.x())
    return x
