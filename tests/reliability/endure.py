"""Loads that are too long for the test suite. docs/reliability.md has the commands and figures."""

import argparse
import contextlib
import itertools
import os
import statistics
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

import grpc
import numpy as np
import opserve

from tests.reliability.front_ends import KINDS, blur, pad
from tests.reliability.subject import Subject

MIB = 1 << 20


def cpu_seconds(server):
    fields = Path(f"/proc/{server.process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


class Load:
    """One kind of request from four connections, and what became of each."""

    def __init__(self, server):
        work, self._server = blur(side=96), server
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
        for sent in range(int(rate * seconds)):
            time.sleep(max(0, began + sent / rate - time.monotonic()))
            calls = [call for call in calls if not call.done()] + [self.send()]
        print(f"offered {rate * seconds / (time.monotonic() - began):.0f} requests/s")
        return calls


def overload(start, seconds):
    """Ten times the capacity, while another caller sends small requests and checks health."""
    server = start("--max_queued_bytes=32MiB", "--max_pooled_bytes=32MiB")
    load, bystander = Load(server), server.connect()
    bystander.check()
    resting = server.status("VmRSS")
    Path(f"/proc/{server.process.pid}/clear_refs").write_text("5")  # Forgets the compiler's peak.
    before = load.measure("at capacity", lambda: load.at_capacity(10))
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
    peak = max(before, load.measure("at capacity again", lambda: load.at_capacity(10)))
    print(f"goodput: {goodput / peak:.0%} of the peak")
    print(f"bystander: {dict(outcomes)}, median {statistics.median(waits) * 1e3:.0f} ms")
    print(f"memory: {resting / MIB:.0f} MiB at rest, {server.status('VmHWM') / MIB:.0f} at most")
    return goodput >= 0.8 * peak and outcomes.keys() == {"OK", "serving"}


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
                weights = client.store(np.full((1024, 4, 1, 1), n, np.float32))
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
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("load", choices=["overload", "soak"])
    parser.add_argument("--seconds", type=float, default=60)
    arguments = parser.parse_args()
    environment = {"OPSERVE_BIN": "build/release/bin", **os.environ}
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))

        def start(*flags):
            return stack.enter_context(contextlib.closing(Subject(environment, folder, *flags)))

        held = {"overload": overload, "soak": soak}[arguments.load](start, arguments.seconds)
    raise SystemExit(0 if held else "it did not hold")


if __name__ == "__main__":
    main()
