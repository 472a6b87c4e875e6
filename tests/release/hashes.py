#!/usr/bin/env python3
"""Shows whether two builds of the server give the same bytes on one device.

    tests/release/hashes.py record FILE --opserved=OLD [-- SERVER_FLAG...]
    tests/release/hashes.py compare FILE --opserved=NEW [-- SERVER_FLAG...]

It hashes the result of every outside case, of seeded pipelines, and of some of those served as
models. A server given by --address must serve the folder that `write-models FOLDER` makes, unless
--models=0. It needs nothing but what the Python client needs, and ml_dtypes only for bf16 cases.
"""

import argparse
import contextlib
import functools
import hashlib
import json
import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT), str(ROOT / "client/python")]

import opserve  # noqa: E402

from tests.release import model_folders, pipelines  # noqa: E402
from tests.support import vectors  # noqa: E402
from tests.support.servers import Server  # noqa: E402

CALLS_IN_FLIGHT = 4
# A call may wait for several programs to be built.
TIMEOUT_SECONDS = 900
MAX_DIFFERENCES_SHOWN = 50


def outcome(call):
    """The type, shape and hash of each array that `call` gives, or else its error's code."""
    try:
        return "; ".join(map(describe, call()))
    except (opserve.UnavailableError, opserve.DeadlineExceededError):
        raise  # These say nothing about the request.
    except opserve.Error as error:
        return error.code.name


def describe(array):
    digest = hashlib.sha256(repr(getattr(array, "quantization", None)).encode())
    digest.update(array.tobytes())
    return f"{array.dtype.name}{list(array.shape)} {digest.hexdigest()[:24]}"


def run_case(client, case):
    inputs = {name: vectors.array_of(tensor) for name, tensor in case["inputs"].items()}
    return [getattr(client, case["op"])(**inputs, **vectors.attributes_of(case))]


def run_pipeline(client, pipeline):
    exprs = {"x": opserve.placeholder("x")}
    for step in pipeline.steps:
        operands = {
            role: exprs[operand] if isinstance(operand, str) else opserve.constant(operand)
            for role, operand in step.operands.items()
        }
        method = getattr(operands.pop("x"), step.operator)
        exprs[step.output] = method(**operands, **step.attributes).named(step.output)
    response = client.run([exprs[name] for name in pipeline.outputs], pipeline.inputs[0])
    return [response[name] for name in pipeline.outputs]


def run_model(client, name, pipeline, x):
    response = client.run(name, x)
    return [response[output] for output in pipeline.outputs]


def pipeline_of(seed, options):
    return pipelines.generate(seed, model=seed < options.models)


def write_models(folder, options):
    for seed in range(options.models):
        model_folders.write(pipeline_of(seed, options), folder / f"seed{seed}")


def calls(client, options):
    """Each call's name, and a function that makes it."""
    for number, case in enumerate(vectors.read(options.cases) if options.cases else []):
        yield f"case {number} {case['name']}", functools.partial(run_case, client, case)
    for seed in range(options.pipelines):
        pipeline = pipeline_of(seed, options)
        yield f"pipeline {seed}", functools.partial(run_pipeline, client, pipeline)
    for seed in range(options.models):
        name, pipeline = f"seed{seed}", pipeline_of(seed, options)
        client.get_model(name)  # A missing model is a mistake, and no result to record.
        for x in pipeline.inputs:
            call = functools.partial(run_model, client, name, pipeline, x)
            yield f"model {seed} with {len(x)} samples", call


@contextlib.contextmanager
def server_address(options):
    if options.address:
        yield options.address
        return
    with tempfile.TemporaryDirectory() as folder:
        write_models(Path(folder), options)
        flags = [*options.flags, *([f"--models={folder}"] if options.models else [])]
        with Server({**os.environ, "OPSERVED": options.opserved}, *flags) as server:
            yield server.address


def collect(options):
    with (
        server_address(options) as address,
        opserve.Client(address, timeout=TIMEOUT_SECONDS) as client,
        ThreadPoolExecutor(CALLS_IN_FLIGHT) as pool,
    ):
        named = dict(calls(client, options))
        results = {}
        for name, result in zip(named, pool.map(outcome, named.values()), strict=True):
            results[name] = result
            if len(results) % 500 == 0:
                print(f"{len(results)} of {len(named)}", file=sys.stderr, flush=True)
        return results


def compare(recorded, results):
    """Prints the differences, and gives their number."""
    differing = [name for name in recorded | results if recorded.get(name) != results.get(name)]
    for name in differing[:MAX_DIFFERENCES_SHOWN]:
        print(
            f"{name}\n  was {recorded.get(name, 'not run')}\n  is  {results.get(name, 'not run')}"
        )
    print(f"{len(differing)} of {len(recorded | results)} results differ")
    return len(differing)


def parse(words):
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("command", choices=("record", "compare", "write-models"))
    parser.add_argument("path", type=Path, help="the file of hashes, or the folder of models")
    server = parser.add_mutually_exclusive_group()
    server.add_argument("--opserved", help="the server to start")
    server.add_argument("--address", help="a server that is running")
    parser.add_argument(
        "--cases", default=str(vectors.FOLDER), help="the folder of outside cases; empty for none"
    )
    parser.add_argument("--pipelines", type=int, default=3000, help="how many (%(default)s)")
    parser.add_argument("--models", type=int, default=200, help="how many (%(default)s)")
    end = words.index("--") if "--" in words else len(words)
    options = parser.parse_args(words[:end])
    options.flags = words[end + 1 :]
    options.cases = Path(options.cases) if options.cases else None
    if options.flags and not options.opserved:
        parser.error("the server's flags need --opserved")
    if options.command != "write-models":
        if not (options.opserved or options.address):
            parser.error("give --opserved or --address")
        if options.cases and not vectors.read(options.cases):
            parser.error(f"there are no cases in {options.cases}; --cases= runs without them")
    return options


def main(words):
    options = parse(words)
    if options.command == "write-models":
        write_models(options.path, options)
        return 0
    if options.command == "compare":
        recorded = json.loads(options.path.read_text())
        return int(compare(recorded, collect(options)) > 0)
    results = collect(options)
    options.path.write_text(json.dumps(results, indent=0) + "\n")
    errors = sum(result.isupper() for result in results.values())
    print(f"Recorded {len(results)} results, of which {errors} are errors")
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
