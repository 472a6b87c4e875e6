"""Times opserve's kernels with the program kernels_bench."""

import json
import os
import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path
from typing import Any

from bench.kernels.cases import Case


def as_text(value: Any) -> str:
    return ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)


def run(program: Path, job: dict[str, Any]) -> list[dict[str, Any]]:
    done = subprocess.run([program], input=json.dumps(job), stdout=subprocess.PIPE, text=True)
    if done.returncode != 0:
        raise SystemExit(f"{program.name} ended with status {done.returncode}")
    return [json.loads(line) for line in done.stdout.splitlines()]


def device_kind(program: Path, device: str) -> str:
    return str(run(program, {"device": device})[0]["kind"])


def measure(
    program: Path, device: str, cases: Sequence[Case], seconds: float, check: bool = True
) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """Gives the device with its limits, and for each case its `seconds` or an `error`."""
    described = [
        asdict(case) | {"attributes": {k: as_text(v) for k, v in case.attributes.items()}}
        for case in cases
    ]
    # Drivers compile one program at a time, so several processes fill the cache first.
    builders = min(os.cpu_count() or 1, len(cases))
    shares = [described[i::builders] for i in range(builders)]
    with ThreadPoolExecutor(builders) as pool:
        list(pool.map(lambda share: run(program, {"device": device, "cases": share}), shares))
    job = {"device": device, "cases": described, "check": check, "seconds": seconds}
    limits, *results = run(program, job)
    for result in results:
        if "error" not in result:
            moving = result["bytes"] / limits["copy_rate"]
            result["limit"] = max(moving, result["products"] / limits["fma_rate"])
    return limits, results
