"""The GPU peer: the faster of PyTorch eager and torch.compile, timed by CUDA graph replay."""

import math
import multiprocessing
import os
import statistics
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any

import torch
import torch.nn.functional as functional

from bench.kernels.cases import Case, Operand

TYPES = {
    "f32": torch.float32,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "u8": torch.uint8,
    "s8": torch.int8,
    "s16": torch.int16,
    "s32": torch.int32,
}
ROTATED_BYTES = 256 << 20
Function = Callable[[Any], Any]


def random_tensor(operand: Operand) -> Any:
    dtype = TYPES[operand.dtype]
    if dtype.is_floating_point:
        return torch.rand(operand.shape, device="cuda", dtype=dtype) * 2 - 1
    return torch.randint(0, 256, operand.shape, device="cuda", dtype=dtype)


def channels_first(case: Case, x: Any) -> Any:
    """A view, which for nhwc is PyTorch's channels_last."""
    return x.permute(0, 3, 1, 2) if case.layout == "nhwc" else x


def convolution(case: Case) -> Function:
    weights, bias = map(random_tensor, case.inputs[1:])
    options: dict[str, Any] = {}
    if case.op == "pointwise_conv":
        weights = weights[:, :, None, None]
    else:
        weights = weights.permute(3, 0, 1, 2) if case.layout == "nhwc" else weights
        options = {name: case.attributes[name] for name in ("stride", "dilation")}
        options["padding"] = case.attributes["pad"][0]
        options["groups"] = case.inputs[0].shape[case.layout.index("c")]
    memory = torch.channels_last if case.layout == "nhwc" else torch.contiguous_format
    weights = weights.clone(memory_format=memory)
    return lambda x: functional.conv2d(channels_first(case, x), weights, bias, **options)


def conversion(case: Case) -> Function:
    source, attributes = case.inputs[0], case.attributes
    dtype = TYPES[attributes["y_dtype"]]

    def per_channel(values: Any) -> Any:
        if not isinstance(values, tuple) or len(values) == 1:
            return values[0] if isinstance(values, tuple) else values
        return torch.tensor(values, device="cuda", dtype=torch.float32).view(1, -1, 1, 1)

    if source.scale:
        scale, zero = per_channel(source.scale), per_channel(source.zero_point)
        return lambda x: (x.to(dtype) - zero) * scale
    if "y_scale" in attributes:
        scale, zero = per_channel(attributes["y_scale"]), per_channel(attributes["y_zero_point"])
        return lambda x: (torch.round(x / scale) + zero).clamp(0, 255).to(dtype)
    if "shift" in attributes:
        shift = attributes["shift"]
        return lambda x: x.to(dtype) << shift
    if dtype.is_floating_point:
        return lambda x: x.to(dtype)
    least, most = torch.iinfo(dtype).min, torch.iinfo(dtype).max
    return lambda x: x.clamp(least, most).to(dtype)


def function_for(case: Case) -> Function | None:
    """None for a convolution or a resize of bytes, which PyTorch does not have on a GPU."""
    if case.op == "convert":
        return conversion(case)
    if case.op == "pad":
        counts, mode = [max(case.attributes["before"])] * 4, case.attributes["mode"]
        mode = "replicate" if mode == "edge" else mode
        return lambda x: functional.pad(channels_first(case, x), counts, mode)
    if case.op == "transpose":
        return lambda x: x.permute(case.attributes["perm"]).clone(
            memory_format=torch.contiguous_format
        )
    if case.op == "resize":
        size, antialias = case.attributes["size"], case.attributes["antialias"] == "true"
        resize = partial(functional.interpolate, size=size, mode="bilinear", antialias=antialias)
        return None if case.dtype == "u8" else lambda x: resize(channels_first(case, x))
    if case.op == "reduce_mean":
        axes = case.attributes["axes"]
        if case.dtype == "q8":
            return lambda x: x.mean(axes, dtype=torch.float32).round().to(torch.uint8)
        return lambda x: x.mean(axes)
    return None if case.dtype == "q8" else convolution(case)


def replay_seconds(function: Function, operand: Operand) -> float:
    first = random_tensor(operand)
    moved = first.nbytes + function(first).nbytes
    inputs = [first] + [first.clone() for _ in range(min(ROTATED_BYTES // moved, 255))]
    laps = math.ceil(8 / len(inputs))
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(laps):
            outputs = [function(x) for x in inputs]  # All held, so that each has its own memory.
            del outputs
    times = []
    for _ in range(6):
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        graph.replay()
        end.record()
        end.synchronize()
        times.append(start.elapsed_time(end) / 1e3 / laps / len(inputs))
    return float(statistics.median(times[1:]))


def time_share(cases: Sequence[Case], barrier: Any, lock: Any) -> list[float | None]:
    """Compiles beside the other workers, and then has the GPU to itself."""
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False
    torch._dynamo.config.cache_size_limit = 1024
    torch._dynamo.config.accumulated_cache_size_limit = 4096
    torch.set_grad_enabled(False)
    candidates: list[list[Function]] = []
    try:
        for case in cases:
            eager = function_for(case)
            candidates.append([eager, torch.compile(eager, dynamic=False)] if eager else [])
            if eager:
                # Deterministic calls have their own choice of cuDNN kernel, so the choice that
                # counts is not made now, on a busy GPU.
                with torch.backends.cudnn.flags(enabled=True, deterministic=True):
                    candidates[-1][1](random_tensor(case.inputs[0]))
            torch.cuda.empty_cache()
    finally:
        torch.cuda.synchronize()
        barrier.wait()
    with lock:
        times = []
        for case, functions in zip(cases, candidates, strict=True):
            times.append(min((replay_seconds(f, case.inputs[0]) for f in functions), default=None))
            torch.cuda.empty_cache()
        return times


def measure(cases: Sequence[Case]) -> tuple[str, list[float | None]]:
    if not torch.cuda.is_available():
        raise SystemExit("PyTorch sees no GPU here; use --no-peer")
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
    memory = torch.cuda.get_device_properties(0).total_memory
    workers = max(min(os.cpu_count() or 1, memory // (5 << 30), len(cases)), 1)
    context = multiprocessing.get_context("spawn")
    times: list[float | None] = [None] * len(cases)
    with context.Manager() as manager, ProcessPoolExecutor(workers, context) as pool:
        barrier, lock = manager.Barrier(workers), manager.Lock()
        shares = [pool.submit(time_share, cases[i::workers], barrier, lock) for i in range(workers)]
        for i, share in enumerate(shares):
            times[i::workers] = share.result()
    return f"PyTorch {torch.__version__}", times
