"""Checks real models against ONNX Runtime, through the real server."""

import argparse
import re
import sys

import opserve

from tests.conftest import ENVIRONMENT
from tests.onnx.real.catalog import MODELS
from tests.onnx.real.check import check
from tests.onnx.real.sources import UnavailableError


def main():
    parser = argparse.ArgumentParser("scripts/test-models", description=__doc__)
    parser.add_argument("-k", metavar="PATTERN", default="", help="a part of the models' names")
    parser.add_argument("--kernel_shape", default="auto", choices=["auto", "cpu", "gpu"])
    parser.add_argument("--device", default="auto", help="as for opserved")
    parser.add_argument("--precision", default="f32", choices=["f32", "f16"])
    parser.add_argument("--prepare", action="store_true", help="only make the models' files")
    arguments = parser.parse_args()
    chosen = [model for model in MODELS if re.search(arguments.k, model.name)]
    if not chosen:
        sys.exit(f"no model matches; there are {', '.join(model.name for model in MODELS)}")

    failed = []
    for model in chosen:
        print(f"{model.name:22}", end="", flush=True)
        try:
            if arguments.prepare:
                print(model.file())
                continue
            flags = [f"--device={arguments.device}"]
            f = check(model, ENVIRONMENT, arguments.kernel_shape, flags, arguments.precision)
        except (AssertionError, opserve.Error, UnavailableError) as error:
            print(f"FAILED: {error}")
            failed.append(model.name)
        else:
            print(
                f"error {f.error:.1e}, ready in {f.load_seconds:5.1f} s, "
                f"{f.programs:3} programs, {1e3 * f.call_seconds:6.1f} ms for a call"
            )
    if failed:
        sys.exit(f"{len(failed)} of {len(chosen)} failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
