"""The one way in which tests start a server."""

import contextlib
import re
import subprocess
import time
import urllib.error
import urllib.request
from pathlib import Path

MODEL = """
format_version: 1
description: "Mixes the mean colour"
labels_file: "labels.txt"
inputs { name: "x" dtype: DTYPE_U8 shape: [-1, 4, 4, 3] layout: LAYOUT_NHWC }
steps { output: "real" convert { x { ref: "x" } y_dtype: DTYPE_F32 } }
steps { output: "average" reduce_mean { x { ref: "real" } axes { values: [1, 2] } } }
steps {
  output: "scores"
  pointwise_conv {
    x { ref: "average" }
    weights { dtype: DTYPE_F32 shape: [2, 3] values: [1, 0, 0, 0, 1, 1] }
  }
}
"""


def write_models(folder):
    """One model, "colours", which gives the mean red and the mean green plus blue."""
    (folder / "colours").mkdir()
    (folder / "colours/model.txtpb").write_text(MODEL)
    (folder / "colours/labels.txt").write_text("red\ncyan\n")
    return folder


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)


class Server:
    """opserved. With `log` its log goes to that file; without, its errors go to the test's stderr.

    `wrapper` is a command that runs it. Without `wait`, wait_until_ready must follow.
    """

    def __init__(self, environment, *flags, address="127.0.0.1:0", log=None, wrapper=(), wait=True):
        self._environment = environment
        program = environment.get("OPSERVED") or Path(environment["OPSERVE_BIN"], "opserved")
        self._command = [*wrapper, program]
        self._flags = flags if log else ("--log_level=error", *flags)
        self._log = log
        self.address = address
        self.start(wait)

    def start(self, wait=True):
        """On the same address as before."""
        command = [*self._command, f"--listen={self.address}", *self._flags]
        with self._log.open("a") if self._log else contextlib.nullcontext() as log:
            self.process = subprocess.Popen(
                command, stdout=subprocess.PIPE, stderr=log, text=True, env=self._environment
            )
        if wait:
            self.wait_until_ready()

    def wait_until_ready(self):
        with self.process.stdout as output:
            self.address = self._announced("listening", output)
            if any(str(flag).startswith("--metrics") for flag in self._flags):
                self.metrics_address = self._announced("metrics", output)
            if any(str(flag).startswith("--http") for flag in self._flags):
                self.http_address = self._announced("http", output)
        return self

    def _announced(self, what, output):
        found = re.match(rf"opserved {what} on (\S+)", output.readline())
        assert found, self.log() if self._log else "the server did not start"
        return found[1]

    def log(self):
        return self._log.read_text()

    def get(self, path, method="GET"):
        """The status and the text of a page of --metrics."""
        request = urllib.request.Request(f"http://{self.metrics_address}{path}", method=method)
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            response = direct.open(request, timeout=60)
        except urllib.error.HTTPError as error:
            response = error
        with response:
            return response.status, response.read().decode()

    def stop(self):
        self.process.terminate()
        assert self.process.wait() == 0

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.kill()
        assert not (self._log and re.search("Sanitizer|runtime error", self.log())), self.log()
