"""A real server to put under strain, and the means to see and disturb what goes on in it."""

import re
import signal
from pathlib import Path

import opserve

from tests.reliability.front_ends import FrontEnd
from tests.support.servers import Server, wait_until

# OpenCL's errors.
OUT_OF_MEMORY = -4
OUT_OF_RESOURCES = -5
BUILD_FAILURE = -11
INVALID_GROUP_SIZE = -54
HANG = 0
CRASH = 1

RPC_THREADS = 3  # A held device can keep one of them.


class Faults:
    """Controls opencl_faults.cc."""

    def __init__(self, folder):
        self._folder = folder
        self.forget()

    def set(self, calls, error, device=-1, least_size=0):
        rules = [f"{call} {device} {least_size} {error}\n" for call in calls.split()]
        (self._folder / "staged").write_text("".join(rules))
        (self._folder / "staged").rename(self._folder / "rules")

    def clear(self):
        self.set("", 0)

    def forget(self):
        (self._folder / "calls").write_text("")

    def seen(self, call):
        """The device and size of each such call."""
        lines = re.findall(rf"^{call} (\S+) (\d+)\n", (self._folder / "calls").read_text(), re.M)
        return [(int(device), int(size)) for device, size in lines]


class Subject(Server):
    def __init__(self, environment, folder, *flags, faults=False, devices=1, wrapper=()):
        programs = Path(environment["OPSERVE_BIN"])
        # The size of a slice depends on the compute units. Releases of PoCL differ in these names.
        environment = environment | {"POCL_MAX_PTHREAD_COUNT": "2", "POCL_CPU_MAX_CU_COUNT": "2"}
        if devices > 1:
            environment["POCL_DEVICES"] = " ".join(["pthread"] * devices)
        if faults:
            environment["LD_PRELOAD"] = str(programs / "libopencl_faults.so")
            environment["OPSERVE_FAULTS"] = str(folder)
        self.faults = Faults(folder)
        self._front_ends = []
        flags = ("--device=cpu", f"--rpc_threads={RPC_THREADS}", *flags)
        super().__init__(environment, *flags, log=folder / "log", wrapper=wrapper)
        self.client = opserve.Client(self.address, retry=False)

    def connect(self, kind="operator"):
        self._front_ends.append(FrontEnd(kind, self.address))
        return self._front_ends[-1]

    def count(self, name):
        return self.client.get_info().counts[name]

    def wait_for(self, name, value):
        wait_until(lambda: self.count(name) == value)

    def serving(self):
        try:
            self.client.check_health()
        except opserve.UnavailableError:
            return False
        return True

    def hold(self, front_end, work, device=-1):
        """Starts `work`, and keeps the device busy with it until the faults are cleared."""
        self.faults.forget()
        self.faults.set("finish", HANG, device)
        call = front_end.start(work)
        wait_until(lambda: self.faults.seen("launch") and self.faults.seen("finish"))
        return call

    def status(self, name):
        """A number of /proc/PID/status, like VmRSS, in bytes if it is a size."""
        text = Path(f"/proc/{self.process.pid}/status").read_text()
        number, unit = re.search(rf"^{name}:\s+(\d+)( kB)?", text, re.M).groups()
        return int(number) * (1024 if unit else 1)

    def children(self):
        threads = Path(f"/proc/{self.process.pid}/task").glob("*/children")
        return [int(child) for thread in threads for child in thread.read_text().split()]

    def descriptors(self):
        return len(list(Path(f"/proc/{self.process.pid}/fd").iterdir()))

    def wait_until_idle(self):
        self.wait_for("queued_requests", 0)
        assert self.count("queued_bytes") == 0

    def close(self):
        """Unless it has been killed, the server must stop cleanly, with no sanitizer's report."""
        self.client.close()
        for front_end in self._front_ends:
            front_end.channel.close()
        self.process.terminate()
        try:
            assert self.process.wait(timeout=60) in (0, -signal.SIGKILL), self.log()
        finally:
            self.__exit__()
