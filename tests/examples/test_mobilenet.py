import sys

from examples.command_line import ROOT
from tests.support.tools import output_of
from tests.tflite.pretrained import file_of


def test_it_finds_the_cat(environment):
    command = [sys.executable, "-m", "examples.mobilenet", file_of("mobilenet_v2_1.0_224_quant")]
    printed = output_of(*command, cwd=ROOT, env={**environment, "PYTHONPATH": "client/python"})
    assert next(line for line in printed.splitlines() if "%" in line).endswith("Egyptian cat")
    assert "difference from LiteRT's" in printed
