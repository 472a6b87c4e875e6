"""The peers. Each starts from normalised input that already lies on its device."""

import contextlib
import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

import onnxruntime
from numpy.typing import NDArray

from bench.in_process import Runtime, fastest
from bench.install import install
from bench.measure import Load, Sample
from bench.models.catalog import Model, torch_python
from bench.models.quantized import Tflite

OPENVINO = "openvino==2026.5.1"  # Without its dependencies, it has no telemetry.
CORES = len(os.sched_getaffinity(0))


class Peer(NamedTuple):
    name: str
    time: Callable[[Load], Sample]


def onnx_runtime_session(model: Model) -> Any:
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = CORES
    settings.log_severity_level = 3
    # Without VNNI its products of bytes would overflow. With it, this changes nothing.
    settings.add_session_config_entry("session.x64quantprecision", "1")
    return onnxruntime.InferenceSession(str(model.file()), settings, ["CPUExecutionProvider"])


def lite_rt_call(model: Tflite, threads: int, kernels: str = "AUTO") -> Callable[[], Any]:
    """By default with XNNPACK."""
    from ai_edge_litert import interpreter

    resolver = interpreter.OpResolverType[kernels]
    peer = interpreter.Interpreter(
        str(model.file()), num_threads=threads, experimental_op_resolver_type=resolver
    )
    peer.allocate_tensors()
    (x,), (y,) = peer.get_input_details(), peer.get_output_details()
    peer.set_tensor(x["index"], model.served_inputs()["input"])

    def call() -> Any:
        peer.invoke()
        return peer.get_tensor(y["index"])

    return call


def lite_rt(model: Tflite, callers: int) -> Peer:
    """The faster of one interpreter on all cores, and one on each."""
    ways = [Runtime("on all cores", 1, lite_rt_call(model, CORES))]
    calls, repeats = [lite_rt_call(model, 1) for _ in range(CORES)], 32

    def side_by_side() -> None:
        with ThreadPoolExecutor(CORES) as pool:
            list(pool.map(lambda call: [call() for _ in range(repeats)], calls))

    if callers >= CORES:
        ways.append(Runtime("on each core", CORES * repeats, side_by_side))
    best = fastest(ways)
    return Peer(f"LiteRT {metadata.version('ai-edge-litert')} with XNNPACK, {best.name}", best.time)


def expected_output(model: Model) -> Any:
    if isinstance(model, Tflite):
        return lite_rt_call(model, 1, "BUILTIN_REF")()
    return onnx_runtime_session(model).run(None, model.peer_inputs(1))[0]


def onnx_runtime(model: Model, callers: int) -> Peer:
    """With all optimisations, at its best batch size."""
    session = onnx_runtime_session(model)
    best = fastest(
        Runtime("", batch, partial(session.run, None, model.peer_inputs(batch)))
        for batch in (1, 4, 16)
        if batch <= callers
    )
    return Peer(f"ONNX Runtime {onnxruntime.__version__}, batch {best.batch_size}", best.time)


def openvino(model: Model, callers: int, expected: NDArray[Any]) -> Peer:
    """In f32. Under load it runs as many requests side by side as it likes."""
    sys.path.append(str(install(OPENVINO)))
    import openvino as ov

    inputs = model.peer_inputs(1)
    core = ov.Core()
    network = core.read_model(model.file())
    network.reshape({name: list(x.shape) for name, x in inputs.items()})
    hint = "LATENCY" if callers == 1 else "THROUGHPUT"
    settings = {"INFERENCE_PRECISION_HINT": "f32", "PERFORMANCE_HINT": hint}
    compiled = core.compile_model(network, "CPU", settings)
    model.check("OpenVINO", compiled(inputs)[0], expected, "f32")
    queue = ov.AsyncInferQueue(compiled)

    def run() -> None:
        for _ in range(callers):
            queue.start_async(inputs, share_inputs=True)
        queue.wait_all()

    return Peer(OPENVINO, Runtime("", callers, run).time)


class WrongPeerError(Exception):
    """No way of running the model gives the peer a right result, as where f16 overflows."""


class TorchWorker:
    """See torch_worker.py."""

    def __init__(self, process: "subprocess.Popen[str]") -> None:
        self._process = process

    def _answer(self) -> Any:
        assert self._process.stdout is not None
        if not (line := self._process.stdout.readline()):
            raise SystemExit("the PyTorch peer failed")
        return json.loads(line)

    def _ask(self, batch: int, load: Load) -> Any:
        print(batch, load.warm_up, load.duration, file=self._process.stdin, flush=True)
        if "wrong" in (answer := self._answer()):
            raise WrongPeerError(answer["wrong"])
        return answer

    def wait_until_compiled(self) -> None:
        self._answer()

    def peer(self, batch: int) -> Peer:
        name = f"{self._ask(batch, Load(0, 0))['name']}, batch {batch}"
        return Peer(name, lambda load: Sample.from_json(self._ask(batch, load)))


@contextlib.contextmanager
def torch_worker(model: Model, precision: str, expected: Path) -> Iterator[TorchWorker]:
    words = ["-m", "bench.models.torch_worker", model.name, precision, str(expected)]
    variables = {"TORCHINDUCTOR_COMPILE_THREADS": "1", "OMP_NUM_THREADS": "1"} | os.environ
    pipe = subprocess.PIPE
    with subprocess.Popen(
        [torch_python(), *words], stdin=pipe, stdout=pipe, text=True, env=variables
    ) as process:
        try:
            yield TorchWorker(process)
        finally:
            process.terminate()
