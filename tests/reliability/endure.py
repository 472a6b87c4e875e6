"""Loads that are too long for the test suite. docs/reliability.md has the commands and figures."""

import argparse
import contextlib
import itertools
import os
import statistics
import tempfile
import threading
import time
from collections import Counter, deque
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import numpy as np
import opserve
from opserve import _proto

from tests.reliability.front_ends import KINDS, Work, pad
from tests.reliability.subject import RPC_THREADS, Subject

MIB = 1 << 20

# Small enough for a load to reach.
TIGHT_LIMITS = [
    "--max_message_bytes=4MiB",
    "--max_message_parts=32768",
    "--max_transport_bytes=64MiB",
    "--max_queued_bytes=32MiB",
    "--max_working_bytes=32MiB",
    "--max_pooled_bytes=32MiB",
    "--max_stored_bytes=16MiB",
    "--max_plan_bytes=1MiB",
    "--max_plans=16",
    "--max_batch_size=8",
    "--max_reads=8",
    "--max_stall_seconds=2",
]


class Peak:
    """The server's most memory from now on, against the formula of docs/reliability.md."""

    def __init__(self, server):
        self._server = server
        self._base = server.status("VmRSS")
        Path(f"/proc/{server.process.pid}/clear_refs").write_text("5")

    def held(self):
        limits = self._server.client.get_info().limits
        names = ("transport", "message", "plan", "queued", "stored", "working", "pooled")
        transport, message, plan, queued, stored, working, pooled = (
            limits[f"max_{name}_bytes"] for name in names
        )
        plans = MIB * (limits["max_plans"] + 4 * limits["max_batch_size"])
        parsing = 28 * message + 2048 * limits["max_message_parts"] + 2 * plan
        host = 2 * transport + RPC_THREADS * parsing + 1.25 * (queued + stored)
        device = 1.25 * (queued + stored + 8 / 7 * working) + 2 * pooled + plans  # Of one lane.
        peak, bound = self._server.status("VmHWM"), self._base + host + device
        print(f"MiB: {self._base >> 20} at rest, {peak >> 20} at most, {bound / MIB:.0f} allowed")
        return peak <= bound


def cpu_seconds(server):
    fields = Path(f"/proc/{server.process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


class Load:
    """One kind of request from four connections, and what became of each."""

    def __init__(self, server):
        # Heavy enough that Python can send ten times the capacity: 270 million multiply-adds.
        x, weights = np.ones((1, 1, 96, 96), np.float32), np.ones((64, 1, 31, 31), np.float32)
        work, self._server = Work("depthwise_conv", {"x": x, "weights": weights}), server
        callers = [server.connect(kind) for kind in ("operator", "infer") * 2]
        callers[0].run(work)
        self._sends = itertools.cycle(
            [(c.channel.unary_unary(c.path(work)), c.messages(work)[0]) for c in callers]
        )
        self.times = {}

    def send(self):
        method, message = next(self._sends)
        began, call = time.monotonic(), method.future(message, timeout=10)
        call.add_done_callback(
            lambda _: self.times.setdefault(call.code(), []).append(time.monotonic() - began)
        )
        return call

    def measure(self, name, drive):
        """Gives the answers per second."""
        self.times = {}
        began, cpu = time.monotonic(), cpu_seconds(self._server)
        for call in drive():
            call.code()
        seconds, cpu = time.monotonic() - began, cpu_seconds(self._server) - cpu
        answers = len(self.times[grpc.StatusCode.OK])
        print(f"{name}: {answers / seconds:.1f} answers/s, {answers / cpu:.1f} per CPU second")
        for code, times in self.times.items():
            print(f"  {code.name}: {len(times)}, median {statistics.median(times) * 1e3:.1f} ms")
        return answers / seconds

    def at_capacity(self, seconds):
        end, calls = time.monotonic() + seconds, [self.send() for _ in range(15)]
        while time.monotonic() < end:
            calls.append(self.send())
            yield calls.pop(0)
        yield from calls

    def at_rate(self, rate, seconds):
        began, calls = time.monotonic(), []
        sent = 0
        while time.monotonic() < began + seconds:
            sent += 1
            time.sleep(max(0, began + sent / rate - time.monotonic()))
            calls = [call for call in calls if not call.done()] + [self.send()]
        print(f"offered {sent / seconds:.0f} requests/s")
        assert sent >= 0.95 * rate * seconds, "this machine cannot offer that load"
        return calls


def overload(start, seconds):
    """Ten times the capacity, while another caller sends small requests and checks health."""
    # Otherwise sending the excess would take the server's cores.
    own, *others = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, others[:2] or [own])
    server = start(*TIGHT_LIMITS)
    for thread in Path("/proc/self/task").iterdir():
        os.sched_setaffinity(int(thread.name), [own])
    load, bystander = Load(server), server.connect()
    bystander.check()
    peak_memory = Peak(server)
    before = load.measure("at capacity", lambda: load.at_capacity(5))
    over, outcomes, waits = threading.Event(), Counter(), []

    def stand_by():
        while not over.wait(0.2):
            began = time.monotonic()
            outcomes[bystander.outcome(bystander.start(pad([1])))] += 1
            waits.append(time.monotonic() - began)
            outcomes["serving" if server.serving() else "not serving"] += 1

    thread = threading.Thread(target=stand_by)
    thread.start()
    goodput = load.measure("overloaded", lambda: load.at_rate(10 * before, seconds))
    over.set()
    thread.join()
    peak = max(before, load.measure("at capacity again", lambda: load.at_capacity(5)))
    print(f"goodput: {goodput / peak:.0%} of the peak")
    print(f"bystander: {dict(outcomes)}, median {statistics.median(waits) * 1e3:.0f} ms")
    return peak_memory.held() and goodput >= 0.8 * peak and outcomes.keys() == {"OK", "serving"}


def memory(start, seconds):
    """Callers that each take as much memory as they can, in a way of their own."""
    server = start(*TIGHT_LIMITS)
    server.connect().check()
    peak, end = Peak(server), time.monotonic() + seconds
    elements = MIB - 1024  # Just within a message.

    def quantized(scales, zero_points):
        """These lists are copied more often than any other."""
        quantization = {"scale": [1] * scales, "zero_point": [1] * zero_points, "axis": 0}
        shape = [max(scales, zero_points), 0]
        x = {"dtype": "DTYPE_U8", "shape": shape, "quantization": quantization}
        return [_proto.new("ReshapeRequest", x=x, shape=shape).SerializeToString()]

    x = {"dtype": "DTYPE_S64", "shape": [4 * elements], "int_values": [1] * (4 * elements)}
    integers = [_proto.new("ReshapeRequest", x=x, shape=[-1]).SerializeToString()]
    lists = [quantized(1, elements), quantized(elements, 1), integers] * 2
    reshape = Work("reshape", {})

    def send(kind, work, messages=None, read=True):
        caller, outcomes, unread = server.connect(kind), Counter(), deque()
        messages = messages or caller.messages(work)
        while time.monotonic() < end:
            calls = [caller.open(work, messages) for _ in range(4)]
            if read:
                outcomes.update(map(caller.outcome, calls))
            else:
                unread.extend(calls)
                time.sleep(0.5)
        return outcomes + Counter(unread=len(unread))

    def store():
        outcomes = Counter()
        with opserve.Client(server.address, retry=False) as client:
            while time.monotonic() < end:
                try:
                    client.store(np.full(elements, outcomes.total(), np.float32))
                    outcomes["OK"] += 1
                except opserve.Error as error:
                    outcomes[type(error).__name__] += 1
        return outcomes

    full, growing = pad(np.ones(elements), after=0), pad([1], after=elements)
    with ThreadPoolExecutor(32) as threads:
        callers = {
            "full messages": [threads.submit(send, kind, full) for kind in KINDS * 2],
            "unread answers": [threads.submit(send, kind, growing, read=False) for kind in KINDS],
            "long lists": [threads.submit(send, "operator", reshape, one) for one in lists],
            "messages of 128 MiB": [threads.submit(send, "operator", full, [bytes(128 * MIB)])],
            "stored tensors": [threads.submit(store)],
        }
    for name, results in callers.items():
        print(f"{name}: {dict(sum((result.result() for result in results), Counter()))}")
    server.wait_until_idle()
    server.connect().check()
    return peak.held()


def soak(start, seconds):
    """A new shape, new weights and new connections in every round."""
    server = start("--max_stored_bytes=4MiB", "--max_pooled_bytes=32MiB", "--max_plans=256")
    rounds, samples = itertools.count(), []
    print("rounds  host MiB  device MiB  threads  descriptors")
    for _ in range(6):
        end = time.monotonic() + seconds / 6
        while time.monotonic() < end:
            n = next(rounds)
            with opserve.Client(server.address) as client:
                weights = client.store(np.full((1024, 4), n, np.float32))
                x = np.ones((1, 4, 1 + n % 13, 1 + n // 13 % 97), np.float32)
                assert (client.pointwise_conv(x, weights) == 4 * n).all()
            caller = server.connect(KINDS[n % len(KINDS)])
            assert caller.run(pad([n], after=n % 500_000))[0] == n
            caller.channel.close()
        server.wait_until_idle()
        device = server.count("device_bytes") + server.count("pooled_bytes")
        host, threads = server.status("VmRSS"), server.status("Threads")
        samples.append((host / MIB, device / MIB, threads, server.descriptors()))
        print("{:6} {:9.0f} {:11.0f} {:8} {:12}".format(n + 1, *samples[-1]))
    return (np.array(samples[-1]) <= 1.05 * np.max(samples[:3], axis=0) + 2).all()


def main():
    loads = {load.__name__: load for load in (overload, memory, soak)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("load", choices=loads)
    parser.add_argument("--seconds", type=float, default=60)
    arguments = parser.parse_args()
    environment = {"OPSERVE_BIN": "build/release/bin", **os.environ}
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))

        def start(*flags):
            return stack.enter_context(contextlib.closing(Subject(environment, folder, *flags)))

        held = loads[arguments.load](start, arguments.seconds)
    raise SystemExit(0 if held else "it did not hold")


if __name__ == "__main__":
    main()
