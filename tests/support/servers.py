"""Servers that a test stops, kills and starts again."""

import re
import subprocess
import time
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
    def __init__(self, environment, *flags, address="127.0.0.1:0"):
        self._environment = environment
        self._flags = flags
        self.address = address
        self.start()

    def start(self):
        """On the same address as before."""
        program = Path(self._environment["OPSERVE_BIN"], "opserved")
        command = [program, f"--listen={self.address}", "--log_level=error", *self._flags]
        self.process = subprocess.Popen(
            command, stdout=subprocess.PIPE, text=True, env=self._environment
        )
        with self.process.stdout as output:
            ready = re.match(r"opserved listening on (\S+)", output.readline())
        assert ready, "the server did not start"
        self.address = ready[1]

    def stop(self):
        self.process.terminate()
        assert self.process.wait() == 0

    def kill(self):
        self.process.kill()
        self.process.wait()
