"""The examples that download their weights, as examples/README.md runs them."""

import sys

from examples.command_line import ROOT
from tests.support.tools import output_of


def run_example(environment, *words):
    variables = {**environment, "PYTHONPATH": "client/python"}
    return output_of(sys.executable, "-m", *words, cwd=ROOT, env=variables).splitlines()


def test_the_classifier_sees_a_cat(environment, tmp_path):
    lines = run_example(environment, "examples.classifier", f"--keep={tmp_path}")
    assert "cat" in lines[0]
    assert sorted(file.name for file in tmp_path.iterdir()) == ["labels.txt", "resnet18.onnx"]


def test_the_embedder_finds_the_answer(environment):
    query, best, *others = run_example(environment, "examples.embedder")
    assert ("bread" in query, "dough" in best, len(others)) == (True, True, 2)
