"""Runs ONNX's backend suite through the real server. It fails if any case gives a wrong answer, or
if too few of the whole suite pass."""

import argparse
import collections
import re
import sys

from tests.conftest import ENVIRONMENT
from tests.onnx.suite import cases, page
from tests.onnx.suite.run import PASSED, VERDICTS, WRONG, run

LEAST_PASSES = 1500


def parse_arguments():
    parser = argparse.ArgumentParser("scripts/test-onnx", description=__doc__)
    parser.add_argument(
        "-k",
        metavar="PATTERN",
        help="only the cases whose name holds this regular expression, or whose operator it is",
    )
    parser.add_argument("--kernel_shape", default="auto", choices=["auto", "cpu", "gpu"])
    parser.add_argument("--device", default="auto", help="as for opserved")
    parser.add_argument("--write_page", action="store_true", help="rewrite docs/onnx-operators.md")
    arguments = parser.parse_args()
    if arguments.k and arguments.write_page:
        parser.error("--write_page needs the whole suite")
    return arguments


def main():
    arguments = parse_arguments()
    chosen = cases.load()
    if k := arguments.k:
        chosen = [c for c in chosen if re.search(k, c.name) or re.fullmatch(k, c.operator)]
    if not chosen:
        sys.exit(f"no case matches {k}")

    results = []
    for result in run(
        chosen, ENVIRONMENT, arguments.kernel_shape, [f"--device={arguments.device}"]
    ):
        results.append(result)
        if sys.stderr.isatty():
            print(f"{len(results)} of {len(chosen)}", end="\r", file=sys.stderr)
    for verdict in VERDICTS[1:]:
        for result in (r for r in results if r.verdict == verdict):
            print(f"{verdict}: {result.case.name}: {result.cause}")
    counts = collections.Counter(result.verdict for result in results)
    peer = sum(case.onnxruntime_passes for case in chosen)
    summary = ", ".join(f"{counts[verdict]} {verdict}" for verdict in VERDICTS)
    print(f"{len(chosen)} cases: {summary}. ONNX Runtime passes {peer}.")

    if arguments.write_page:
        page.write(results)
    if counts[WRONG]:
        sys.exit(1)
    if not k and counts[PASSED] < LEAST_PASSES:
        sys.exit(f"at least {LEAST_PASSES} must pass")


if __name__ == "__main__":
    main()
