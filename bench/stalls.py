"""The longest wait of a small warm call while the server does something long for another caller.

The peer is the same call while a second server on this machine does that work. So the peer shares
the cores, and only the ratio is the first server's doing.
"""

import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import opserve

from bench.measure import make_parser
from bench.programs import opserved
from bench.report import Row, report

Work = Callable[[opserve.Client], object]


def longest_wait(prober: opserve.Client, worker: opserve.Client, work: Work) -> float:
    x = np.ones(16, np.float32)
    prober.pad(x, before=[1], after=[1])
    longest = 0.0
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(work, worker)
        while not running.done():
            start = time.perf_counter()
            prober.pad(x, before=[1], after=[1])
            longest = max(longest, time.perf_counter() - start)
            time.sleep(0.002)
        running.result()
    return longest


def compiling(quick: bool) -> Work:
    def work(client: opserve.Client) -> None:
        x = np.ones((1, 8, 16, 16), np.float32)
        client.transpose(x)
        for window in () if quick else (3, 5, 7):
            client.depthwise_conv(x, np.ones((8, 1, window, window), np.float32))

    return work


def moving(operator: str, shape: tuple[int, ...], y_bytes: int, **attributes: object) -> Work:
    """On bytes in shared memory, so that the client's own copies delay no probe."""

    def work(client: opserve.Client) -> None:
        with (
            client.create_shared_memory(int(np.prod(shape))) as x,
            client.create_shared_memory(y_bytes) as y,
        ):
            ones = x.array(shape, "u8")
            ones[...] = 1
            for _ in range(3):
                getattr(client, operator)(ones, out=y, **attributes)

    return work


def main(argv: list[str]) -> None:
    options = make_parser("stalls", __doc__).parse_args(argv)
    many = 1 << (18 if options.quick else 24)
    side = 256 if options.quick else 4096
    cases = {
        "compiling": compiling(options.quick),
        f"a transpose of [{many},2,2]": moving("transpose", (many, 2, 2), 4 * many, perm=[0, 2, 1]),
        f"a pad of [{4 * many},1]": moving(
            "pad", (4 * many, 1), 12 * many, before=[0, 1], after=[0, 1], mode="edge"
        ),
        f"a resize to {side}x{side}": moving(
            "resize", (3, 1080, 1920), 3 * side * side, size=[side, side], layout="nchw"
        ),
        f"a resize of {side * 16} rows to 4": moving(
            "resize", (1, side * 16, 4000), 4000, size=[4, 1000], layout="nchw", antialias=True
        ),
    }
    with (
        tempfile.TemporaryDirectory() as cache,
        opserved(options, f"--cache_dir={cache}/first") as first,
        opserved(options, f"--cache_dir={cache}/second") as second,
        opserve.Client(first.address) as prober,
        opserve.Client(first.address) as same,
        opserve.Client(second.address) as other,
    ):
        rows = [
            Row(
                f"beside {name}",
                longest_wait(prober, same, work),
                longest_wait(prober, other, work),
            )
            for name, work in cases.items()
            if options.only in name
        ]
    report("stalls", first.device, rows, quick=options.quick)
