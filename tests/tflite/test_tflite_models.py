"""Pretrained TFLite models through the real server, against LiteRT's reference kernels.

CI takes the small ones. OPSERVE_TEST_ALL=1 takes all, and with -s prints the figures.
"""

import numpy as np
import pytest

from tests.onnx.support import BATCH, TEST_ALL, Served, assert_close
from tests.tflite import pretrained
from tests.tflite.files import Reference, layers_apart

SMALL = [
    "mobilenet_v1_0.5_160_quant",
    "person_detect",
    "face_detection_short_range",
    "pose_detection",
]


def chosen(names):
    return [name for name in names if TEST_ALL or name in SMALL]


def calls_for(reference, count):
    ((name, port),) = reference.inputs.items()
    return [{name: x} for x in pretrained.crops(count, port["shape"].tolist(), port["dtype"])]


@pytest.mark.parametrize("name", chosen(pretrained.QUANTIZED))
def test_each_layer_is_within_one(name, environment, tmp_path):
    whole = pretrained.for_reference(name)
    apart, inputs, expected = layers_apart(whole, calls_for(Reference(whole), 1)[0])
    (tmp_path / "layers.tflite").write_bytes(apart)
    with Served(environment, tmp_path) as served:
        outputs = served.client.run("layers", inputs)
    differing = 0
    for (layer, got), wanted in zip(outputs.items(), expected, strict=True):
        assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape), layer
        off = np.abs(np.asarray(got, int) - wanted)
        assert off.max() <= (1 if wanted.itemsize == 1 else 0), layer
        differing += off.sum()
    print(f"{name}: {differing / sum(y.size for y in expected):.4%} of all elements are off by 1")


@pytest.mark.parametrize("name", chosen(pretrained.CLASSIFIERS))
def test_top_labels_agree(name, environment, tmp_path):
    reference = Reference(pretrained.for_reference(name))
    calls = calls_for(reference, 200)
    with Served(environment, pretrained.copy_to(tmp_path, name)) as served:
        served.check_batch(name, calls[:BATCH])
        answers = [next(iter(served.client.run(name, inputs).values())) for inputs in calls]
    same = sum(
        y.argmax() == reference.run(x)[0].argmax() for x, y in zip(calls, answers, strict=True)
    )
    print(f"{name}: {same} of {len(calls)} top labels agree")
    assert same >= 0.98 * len(calls)


@pytest.mark.parametrize("name", chosen(pretrained.FLOAT))
def test_float_models_agree(name, environment, tmp_path):
    reference = Reference(pretrained.for_reference(name))
    calls = calls_for(reference, BATCH)
    with Served(environment, pretrained.copy_to(tmp_path, name), delay_us=100_000) as served:
        answers = served.check_batch(name, calls)
    error = 0
    for inputs, outputs in zip(calls, answers, strict=True):
        for (output, got), wanted in zip(outputs.items(), reference.run(inputs), strict=True):
            assert_close(got, wanted, 1e-3, output)
            error = max(error, np.abs(got - wanted).max() / np.abs(wanted).max())
    print(f"{name}: off by {error:.1e} of the largest output")
