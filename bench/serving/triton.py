"""The peer: the Triton Inference Server that nvidia-pytriton ships, installed on first use.

That build has only the Python backend. The models run right in it, without PyTriton's own proxy,
which would add a hop.
"""

import contextlib
import os
import shutil
import socket
import subprocess
import sys
import sysconfig
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from tritonclient.grpc import InferenceServerClient
from tritonclient.utils import InferenceServerException

from bench.install import install
from bench.serving.layers import Layer

PACKAGE = "nvidia-pytriton==0.7.0"
START_SECONDS = 120

CONFIG = """backend: "python"
max_batch_size: 32
input {{ name: "x" data_type: TYPE_FP32 dims: {shape} }}
output {{ name: "y" data_type: TYPE_FP32 dims: {shape} }}
dynamic_batching {{}}
instance_group {{ kind: KIND_CPU count: {instances} }}
"""


# By default Triton takes fresh pages for each large request, some 10,000 faults at 16 MiB. With
# these it keeps its memory, as opserve does.
TUNED_FLAGS = [
    "--grpc-infer-allocation-pool-size=64",
    f"--backend-config=python,shm-default-byte-size={1152 << 20}",  # A full batch, in and out.
]
TUNED_MALLOC = {"mmap_max": 0, "trim_threshold": 16 << 30, "hugetlb": 1, "arena_max": 1}


@dataclass(frozen=True)
class Setting:
    instances: int  # Of each model. They divide the cores between them.
    tuned: bool

    @property
    def name(self) -> str:
        return f"{self.instances} instance{'s' * (self.instances > 1)}{', tuned' * self.tuned}"


SETTINGS = [Setting(1, tuned=False), Setting(1, tuned=True), Setting(2, tuned=True)]


def add_stub(package: Path) -> None:
    """The backend's helper program for this version of Python."""
    server = package / "pytriton/tritonserver"
    stubs = server / "python_backend_stubs" / sysconfig.get_python_version()
    stub = shutil.copy(stubs / "triton_python_backend_stub", server / "backends/python")
    Path(stub).chmod(0o755)


def install_triton() -> Path:
    return install(PACKAGE, add_stub)


def write_models(layers: Sequence[Layer], models: Path, instances: int) -> None:
    for layer in layers:
        version = models / layer.name / "1"
        version.mkdir(parents=True)
        config = CONFIG.format(shape=list(layer.shape), instances=instances)
        (version.parent / "config.pbtxt").write_text(config)
        shutil.copy(Path(__file__).with_name("triton_model.py"), version / "model.py")
        layer.write_onnx(version / "model.onnx")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def is_ready(address: str) -> bool:
    with contextlib.suppress(InferenceServerException), InferenceServerClient(address) as client:
        return bool(client.is_server_ready())
    return False


@contextlib.contextmanager
def running(layers: Sequence[Layer], folder: Path, setting: Setting) -> Iterator[tuple[str, int]]:
    """Gives the server's address and process id."""
    package, port = install_triton(), free_port()
    server = package / "pytriton/tritonserver"
    write_models(layers, folder / "models", setting.instances)
    command = [
        str(server / "bin/tritonserver"),
        f"--model-repository={folder / 'models'}",
        f"--backend-directory={server / 'backends'}",
        "--grpc-address=127.0.0.1",
        f"--grpc-port={port}",
        "--allow-http=false",
        "--allow-metrics=false",
    ]
    # The backend embeds Python, which must find this one's library and packages. It takes the
    # first python3 on PATH for its own program.
    variables = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "LD_LIBRARY_PATH": f"{package}/nvidia_pytriton.libs:{sysconfig.get_config_var('LIBDIR')}",
        "PYTHONHOME": sys.base_prefix,
        "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
    }
    if setting.tuned:
        command += TUNED_FLAGS
        tunables = (f"glibc.malloc.{name}={value}" for name, value in TUNED_MALLOC.items())
        variables["GLIBC_TUNABLES"] = ":".join(tunables)
    log, address = folder / "log", f"127.0.0.1:{port}"
    with (
        log.open("w") as output,
        subprocess.Popen(command, stdout=output, stderr=output, env=variables) as process,
    ):
        try:
            deadline = time.monotonic() + START_SECONDS
            while not is_ready(address):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise SystemExit(f"Triton did not start:\n{log.read_text()}")
                time.sleep(0.2)
            yield address, process.pid
        finally:
            process.terminate()
