"""Usage: python -m tests.fuzz.onnx_seeds FOLDER

Writes the small models of tests/onnx there, for the fuzzer to start from.
"""

import sys
from pathlib import Path

from tests.onnx.support import all_cases

LONGEST = 4096

if __name__ == "__main__":
    for name, case in all_cases().items():
        if len(model := case.model().SerializeToString()) <= LONGEST:
            Path(sys.argv[1], name).write_bytes(model)
