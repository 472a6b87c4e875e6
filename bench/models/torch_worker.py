"""Usage: python -m bench.models.torch_worker MODEL PRECISION EXPECTED.npy

The peer on a GPU. It compiles the model and says so. Then it answers each line of the form
"BATCH WARM_UP DURATION" with JSON. Each worker is a process, so that they can all compile at once.
"""

import itertools
import json
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from functools import cache, partial
from typing import Any

import numpy as np
import torch
from torch.nn.utils.fusion import fuse_conv_bn_eval

from bench.in_process import QUEUED_CALLS, Runtime, fastest
from bench.measure import Load
from bench.models.catalog import named
from bench.models.networks import network
from bench.models.translated import Translated


def fold_batch_norms(model: Any) -> Any:
    """In timm, a norm is the next child after its convolution, and may hold the activation."""
    for parent in list(model.modules()):
        for (first, conv), (second, norm) in itertools.pairwise(list(parent.named_children())):
            if isinstance(conv, torch.nn.Conv2d) and isinstance(norm, torch.nn.BatchNorm2d):
                setattr(parent, first, fuse_conv_bn_eval(conv, norm))
                setattr(parent, second, getattr(norm, "act", torch.nn.Identity()))
    return model


def recorded(call: Callable[[], Any]) -> Callable[[], Any]:
    """As one CUDA graph."""
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = call()

    def replay(_holds_the_inputs: object = call) -> Any:
        graph.replay()
        return result

    return replay


class Peer:
    def __init__(self, name: str, precision: str, expected: str) -> None:
        self.model = named(name)
        self.precision, self.expected = precision, np.load(expected)
        self.dtype = torch.float16 if precision == "f16" else torch.float32
        translated = self.model.network == "ocr-detector"
        module = Translated(self.model.file()) if translated else network(self.model.network)
        self.eager = fold_batch_norms(module.eval()).requires_grad_(False)
        self.eager.to("cuda", self.dtype, memory_format=torch.channels_last)
        self.compiled = torch.compile(self.eager, dynamic=False)
        self.wrong = ""  # Why the last way failed its check.

    def inputs(self, batch: int) -> list[Any]:
        tensors = [torch.from_numpy(x).cuda() for x in self.model.peer_inputs(batch).values()]
        if not self.model.side:
            return tensors
        return [tensors[0].to(self.dtype, memory_format=torch.channels_last)]

    def compile(self) -> None:
        for batch in (1, self.model.gpu_batch):
            self.compiled(*self.inputs(batch))
        torch.cuda.synchronize()

    def runtimes(self, batch: int) -> Iterator[Runtime]:
        x = self.inputs(batch)
        eager, compiled = partial(self.eager, *x), partial(self.compiled, *x)
        eager(), compiled()  # cuDNN makes its trials, which a graph cannot record.
        ways: dict[str, Callable[[], Any]] = {
            "eager": eager,
            "CUDA graph": recorded(eager),
            "compiled graph": recorded(compiled),
        }
        calls = QUEUED_CALLS if batch > 1 else 1
        for way, call in ways.items():

            def run(call: Callable[[], Any] = call) -> None:
                for _ in range(calls):
                    call()
                torch.cuda.synchronize()

            name = f"PyTorch {torch.__version__}, {way}"
            try:
                self.model.check(name, call().float().cpu().numpy(), self.expected, self.precision)
            except SystemExit as error:
                self.wrong = str(error)
                continue
            yield Runtime(name, batch, run, calls)

    def best(self, batch: int) -> Runtime | None:
        """Of the ways that give a right result."""
        right = list(self.runtimes(batch))
        return fastest(right) if right else None


def main(*arguments: str) -> None:
    if not torch.cuda.is_available():
        raise SystemExit("this PyTorch cannot use the GPU: set OPSERVE_EXPORTER, or --device=cpu")
    answers, sys.stdout = sys.stdout, sys.stderr
    torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.allow_tf32 = False
    peer = Peer(*arguments)
    # Each thread remembers cuDNN's choices. This one is to make them later, on a quiet GPU.
    with ThreadPoolExecutor(1) as pool:
        pool.submit(peer.compile).result()
    torch.backends.cudnn.benchmark = True
    print(json.dumps("ready"), file=answers, flush=True)
    best = cache(peer.best)
    for line in sys.stdin:
        batch, warm_up, duration = map(float, line.split())
        answer: dict[str, Any]
        if runtime := best(int(batch)):
            answer = {"name": runtime.name, **asdict(runtime.time(Load(warm_up, duration)))}
        else:
            answer = {"wrong": peer.wrong}
        print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
