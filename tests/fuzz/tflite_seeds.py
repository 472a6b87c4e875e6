"""Usage: python -m tests.fuzz.tflite_seeds FOLDER

Writes the small models of tests/tflite there, for the fuzzer to start from.
"""

import sys
from pathlib import Path

from tests.fuzz.onnx_seeds import LONGEST
from tests.tflite.cases import CASES
from tests.tflite.classifier import classifier

if __name__ == "__main__":
    Path(sys.argv[1], "classifier").write_bytes(classifier())
    for case in CASES:
        if len(case.contents) <= LONGEST:
            Path(sys.argv[1], case.name).write_bytes(case.contents)
