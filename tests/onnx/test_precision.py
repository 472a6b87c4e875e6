"""--precision=f16: f32 models stored as f16, with the types and the meaning that the file gives."""

import subprocess

import numpy as np
import pytest

from tests.conftest import BIN
from tests.onnx.support import Served, assert_close, graph, node, normal

LOWEST = np.finfo(np.float32).min
SECOND = np.int64([2])


def conv(x, channels, filters, output, taps=1, **options):
    groups = options.get("group", 1)
    w = normal(filters, channels // groups, taps, taps, scale=(taps**2 * channels / groups) ** -0.5)
    return node("Conv", [x, w, normal(filters)], output, pads=[taps // 2] * 4, **options)


def product(x, output, size=16):
    return node("MatMul", [x, normal(16, size, scale=0.25)], output)


def statistics(count, variance):
    return [normal(count), normal(count), np.zeros(count, "f4"), np.full(count, variance, "f4")]


IMAGE, TOKENS = {"x": normal(1, 16, 6, 7)}, {"x": normal(1, 5, 16)}
CASES = [
    graph(
        "mobile_block",
        [
            conv("x", 16, 24, "a"),
            node("Relu", "a", "b"),
            conv("b", 24, 24, "c", taps=3, group=24),
            node("GlobalAveragePool", "c", "mean"),
            node("Sigmoid", "mean", "gate"),
            node("Mul", ["c", "gate"], "d"),
            conv("d", 24, 16, "e"),
            node("Add", ["e", "x"], "f"),
            node("Concat", ["f", "x"], "g", axis=1),
            node("MaxPool", "g", "y", kernel_shape=[2, 2]),
        ],
        IMAGE,
    ),
    graph(
        "weights_below_f16",
        [
            node("Conv", ["x", normal(8, 16, 1, 1, scale=1e-8)], "a"),
            node("BatchNormalization", ["a", *statistics(8, 1e-15)], "y", epsilon=1e-20),
        ],
        IMAGE,
    ),
    graph(
        "all_keys_masked",
        [
            *(product("x", name) for name in "qkv"),
            node("Transpose", "k", "kt", perm=[0, 2, 1]),
            node("MatMul", ["q", "kt"], "scores"),
            node("Mul", ["hidden", np.float32(LOWEST)], "mask"),
            node("Mul", ["scores", np.float32(1e-3)], "small"),
            node("Add", ["small", "mask"], "masked"),
            node("Softmax", "masked", "weights", axis=-1),
            node("MatMul", ["weights", "v"], "a"),
            node("LayerNormalization", ["a", normal(16), normal(16)], "y"),
        ],
        TOKENS | {"hidden": np.float32([[1] * 5, *[[0, 0, 1, 0, 1]] * 4])},
        vary=["x"],
    ),
    graph(
        "squares_past_f16",
        [
            node("MatMul", ["x", normal(16, 16, scale=300)], "a"),
            node("Mul", ["a", "a"], "squares"),
            node("ReduceSum", ["squares", SECOND], "sum"),
            node("Add", ["squares", "sum"], "y"),
        ],
        TOKENS,
    ),
    *(
        graph(
            f"scale_past_f16_weights_in_{groups}_groups_of_{k}x{k}",
            [
                node("Conv", ["x", normal(16, 16 // groups, k, k, scale=0.01)], "a", group=groups),
                node("Mul", ["a", np.float32(2**-16)], "b"),
                node("Add", ["b", np.float32(2**-8)], "y"),
            ],
            {"x": normal(1, 16, 4, 4, scale=1e4)},
        )
        for groups, k in ((1, 1), (16, 1), (16, 3))
    ),
    graph(
        "mask_between_reshapes",
        [
            product("x", "scores", size=5),
            node("Reshape", ["scores", np.int64([1, 1, 5, 5])], "heads"),
            node("Mul", ["hidden", np.float32(LOWEST)], "mask"),
            node("Add", ["heads", "mask"], "masked"),
            node("Reshape", ["masked", np.int64([1, 5, 5])], "rows"),
            node("Softmax", "rows", "y", axis=-1),
        ],
        TOKENS | {"hidden": np.float32([[1] * 5, *[[0, 0, 1, 0, 1]] * 4])},
        vary=["x"],
    ),
    graph(
        "values_that_are_f16_in_the_file",
        [
            node("MatMul", ["x", normal(1, 16, 5, scale=0.25)], "scores"),
            node("Softmax", "scores", "wide", axis=-1),
            node("Cast", "wide", "weights", to=10),
            node("MatMul", ["weights", "v"], "y"),
        ],
        TOKENS | {"v": normal(1, 5, 8, dtype="f16")},
    ),
    graph(
        "ids_beside_a_product",
        [product("x", "a"), node("Concat", ["a", "ids"], "y", axis=2)],
        TOKENS | {"ids": np.float32([[[2049], [4099], [70000], [3], [5]]])},
        vary=["x"],
    ),
    graph(
        "areas_past_f16",
        [
            *(node("MatMul", ["x", normal(16, 16, scale=200)], side) for side in "ab"),
            node("Mul", ["a", "b"], "areas"),
            node("Reshape", ["areas", np.int64([-1])], "y"),
        ],
        TOKENS,
    ),
    graph(
        "shape_from_a_product",
        [
            node("MatMul", ["x", np.float32([[1, 2]])], "lengths"),
            node("Reshape", ["lengths", SECOND], "scales"),
            node("Resize", ["image", None, "scales"], "y"),
        ],
        {"x": np.float32([[2]]), "image": normal(2, 3)},
        vary=["image"],
    ),
]


@pytest.fixture(scope="module", params=["cpu", "gpu"])
def halved(request, environment, tmp_path_factory):
    flags = ["--precision=f16,mobile_block_again=f32"]
    folder = tmp_path_factory.mktemp("models")
    (folder / "mobile_block_again.onnx").write_bytes(CASES[0].model().SerializeToString())
    with Served.of(environment, folder, CASES, request.param, flags) as served:
        yield served


def test_results_are_near_and_of_the_declared_type(case, halved):
    for got, expected in zip(halved.run(case).values(), case.expected_outputs(), strict=True):
        assert_close(got, expected, 1e-2, case.name)
    halved.check_batch(case.name, [case.other_inputs(1), case.inputs, case.other_inputs(2)])


def test_one_model_can_differ(halved):
    (expected,) = CASES[0].expected_outputs()
    errors = {
        name: np.abs(halved.client.run(name, CASES[0].inputs)["y"] - expected).max()
        for name in ("mobile_block", "mobile_block_again")
    }
    assert errors["mobile_block_again"] < 1e-5 < errors["mobile_block"]
    assert halved.client.get_model("mobile_block").description.endswith("run in f16")


@pytest.mark.parametrize(
    ("choice", "error"),
    [
        ("=f16", "name must come before ="),
        ("bf16", '"bf16" must be f32 or f16'),
        ("resnet=f16", 'names the model "resnet"'),
    ],
)
def test_a_mistaken_choice_is_named(choice, error, tmp_path):
    (tmp_path / "block.onnx").write_bytes(CASES[0].model().SerializeToString())
    command = [BIN / "opserved", "--check", f"--models={tmp_path}", f"--precision={choice}"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode != 0 and error in result.stderr
