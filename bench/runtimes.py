"""MobileNetV1 in other runtimes, in this process, each in the fastest of several set-ups.

They start from normalised f32 input that already lies on their device, and have batch norm folded.
"""

import copy
import os
from functools import partial

import torch

from bench.in_process import QUEUED_CALLS, Runtime, fastest
from bench.jobs import MobileNet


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

    from bench.mobilenet.onnx_file import write_onnx_file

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
