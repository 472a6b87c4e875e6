"""MobileNetV1 in other runtimes, in this process, each in the fastest of several set-ups.

They start from normalised f32 input that already lies on their device, and have batch norm folded.
"""

import copy
import os
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch

from bench.jobs import MobileNet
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


def pytorch(model: MobileNet, batch_size: int) -> Runtime:
    """Eager, in true f32, with cuDNN choosing its kernels by trial."""
    if not torch.cuda.is_available():
        raise SystemExit(
            "this PyTorch cannot use the GPU: install one that can, or use --device=cpu"
        )
    torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    x = torch.from_numpy(model.network.normalise(model.pixels).repeat(batch_size, axis=0)).cuda()
    folded = model.network.folded()

    def in_format(name: str, memory_format: torch.memory_format) -> Runtime:
        module = copy.deepcopy(folded).to("cuda", memory_format=memory_format)
        batch = x.contiguous(memory_format=memory_format)

        def run() -> torch.Tensor:
            with torch.inference_mode():
                for _ in range(QUEUED_CALLS):
                    logits = module(batch)
            torch.cuda.synchronize()
            return logits

        model.check("PyTorch", run().cpu().numpy())
        return Runtime(f"PyTorch {torch.__version__} eager, {name}", batch_size, run, QUEUED_CALLS)

    return fastest(
        [in_format("NCHW", torch.contiguous_format), in_format("NHWC", torch.channels_last)]
    )


def onnx_runtime(model: MobileNet, max_batch_size: int) -> Runtime:
    """On all of this process's cores, at whichever batch size gives the most pictures a second."""
    import onnxruntime  # Only a run on the CPU needs it.

    from examples.mobilenet.onnx_file import write_onnx_file

    path = model.folder / "mobilenet.onnx"
    write_onnx_file(model.network, path)
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = len(os.sched_getaffinity(0))
    session = onnxruntime.InferenceSession(str(path), settings, ["CPUExecutionProvider"])

    def at(batch_size: int) -> Runtime:
        x = model.network.normalise(model.pixels).repeat(batch_size, axis=0)
        run = partial(session.run, None, {"x": x})
        model.check("ONNX Runtime", run()[0])
        return Runtime(f"ONNX Runtime {onnxruntime.__version__}", batch_size, run)

    return fastest(at(size) for size in (1, 4, 16, 64) if size <= max_batch_size)
