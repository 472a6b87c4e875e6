"""The small real models. scripts/test-models checks all of them."""

import pytest

from tests.onnx.real.catalog import MODELS
from tests.onnx.real.check import check
from tests.onnx.real.sources import UnavailableError
from tests.support.tools import give_up


@pytest.mark.parametrize("name", ["minilm", "ocr-classifier", "silero", "seeded-squeezenet"])
def test_agrees_with_onnx_runtime(name, environment):
    (model,) = [model for model in MODELS if model.name == name]
    try:
        check(model, environment)
    except UnavailableError as error:
        give_up(str(error))
