"""Steps that call models, in a request's own pipeline and in a saved one."""

import subprocess

import ml_dtypes
import numpy as np
import opserve
import pytest
from onnx import helper
from PIL import Image

from tests.conftest import BIN
from tests.lifecycle.observing import POLL, factor, problems
from tests.rest.calls import call
from tests.support.images import encoded
from tests.support.servers import wait_until
from tests.support.small_models import mean_colour, onnx_bytes, put, times

X = np.float32([[1, 2, 3, 4], [-1, 0, 5, 6]])
ROWS = {"x": ("f32", (-1, 4))}
x = opserve.placeholder()
# Preprocessing, two models and postprocessing.
CHAIN = opserve.call("triple", opserve.call("double", x + np.float32(1))) * np.float32(
    [1, 1, 1, -1]
)
CHAINED = (X + 1) * 6 * [1, 1, 1, -1]


@pytest.fixture(autouse=True)
def callees(models):
    put(models / "double.onnx", times(2))
    put(models / "triple.onnx", times(3))
    nodes = [
        helper.make_node("Add", ["a", "b"], ["sum"]),
        helper.make_node("Sub", ["a", "b"], ["gap"]),
    ]
    put(
        models / "both.onnx",
        onnx_bytes(nodes, dict.fromkeys("ab", ("float32", ["n", 4])), ["sum", "gap"]),
    )


def test_in_a_request(serve):
    server, client = serve("--shared_memory")
    np.testing.assert_array_equal(client.run(CHAIN, X).output, CHAINED)

    doubled = opserve.call("double", x).named("doubled")
    results = [
        opserve.call("both", {"a": doubled, "b": x}, output=name).named(name)
        for name in ("gap", "sum")
    ]
    answer = client.run([*results, doubled], opserve.StoredTensor(X))
    assert list(answer) == ["gap", "sum", "doubled"]
    np.testing.assert_array_equal(list(answer.values()), [X, 3 * X, 2 * X])
    assert call(server, "/v2/models/both/stats")[1]["model_stats"][0]["inference_count"] == 1

    memory = client.create_shared_memory(X.nbytes)
    shared = memory.array(X.shape, "f32")
    shared[:] = X
    client.run(CHAIN, shared, out=memory)
    np.testing.assert_array_equal(shared, CHAINED)


def test_a_model_whose_shapes_depend_on_data(models, serve):
    put(
        models / "places.onnx",
        onnx_bytes(
            [helper.make_node("NonZero", ["x"], ["y"])], {"x": ("float32", ["n", 4])}, ["y"]
        ),
    )
    y = opserve.call("places", x).transpose()
    opserve.save_model(models / "pairs", y, ROWS)
    _, client = serve()
    for what in (y, "pairs"):
        np.testing.assert_array_equal(client.run(what, X).output, np.argwhere(X))


def test_a_call_batches_with_the_models_own_callers(serve):
    _, client = serve("--max_batch_size=2", "--batch_delay_us=60000000")
    with client.open_stream() as stream:
        futures = [
            stream.submit(what, X) for what in ("double", opserve.call("double", x + np.float32(1)))
        ]
        answers = [future.result() for future in futures]
    assert [answer.execution.batch_size for answer in answers] == [2, 2]
    np.testing.assert_array_equal([answer.output for answer in answers], [2 * X, 2 * X + 2])


def test_saved_models_load_after_those_that_they_call(models, serve, environment):
    opserve.save_model(models / "chain", CHAIN, ROWS, labels="abcd", description="Two in a row")
    opserve.save_model(models / "around", opserve.call("chain", x), ROWS)
    _, client = serve(*POLL)
    for name in ("chain", "around"):
        np.testing.assert_array_equal(client.run(name, X).output, CHAINED)
    info = client.get_model("chain")
    assert (info.description, info.labels, info.outputs[0].shape) == (
        "Two in a row",
        [*"abcd"],
        (-1, 4),
    )
    checked = subprocess.run(
        [BIN / "opserved", "--check", f"--models={models}"],
        capture_output=True,
        text=True,
        env=environment,
    )
    assert checked.returncode == 0 and checked.stdout.startswith(
        "around\n  input  x: f32 [-1,4]\n  output y: f32 [-1,4]"
    )

    put(models / "double.onnx", times(20))
    wait_until(lambda: factor(client, "around") == 120)
    opserve.save_model(models / "early", opserve.call("late", x), ROWS)
    wait_until(lambda: 'there is no model "late"' in problems(client))
    put(models / "late.onnx", times(7))
    wait_until(lambda: factor(client, "early") == 7)


def test_a_saved_model_that_is_cut_between_steps_is_refused(models, serve):
    opserve.save_model(models / "m", x * np.float32(2) + np.float32(100), ROWS)
    _, client = serve(*POLL)
    put(models / "m/model.txtpb", (models / "m/model.txtpb").read_text().rpartition("steps {")[0])
    wait_until(lambda: problems(client))
    assert factor(client) == 102


def test_models_that_call_each_other_are_refused(models, serve):
    opserve.save_model(models / "outer", opserve.call("double", x), ROWS)
    _, client = serve(*POLL)
    opserve.save_model(models / "double", opserve.call("outer", x), ROWS)
    wait_until(lambda: "call each other" in problems(client))
    assert factor(client, "outer") == 2


def test_images_reach_a_step(models, serve):
    put(models / "colours/model.onnx", mean_colour())
    put(models / "colours/model.txtpb", "format_version: 1 image { white: 3 }")
    y = opserve.call("colours", x).softmax()
    opserve.save_model(models / "named", y, {"x": ("f32", (-1, 3, 32, 32))}, labels=["r", "g", "b"])
    server, client = serve()
    red = encoded(Image.new("RGB", (50, 40), "red"), "PNG")
    expected = client.softmax(np.float32([[3, 0, 0]] * 2))
    for what in (y, "named"):
        np.testing.assert_array_equal(client.run(what, [red, red]).output, expected)
    assert call(server, "/v2/models/named/classify", red)[1]["classes"][0]["label"] == "r"


def test_refusals(serve):
    _, client = serve()
    refused = {
        'step "y": there is no model "typo"': opserve.call("typo", x),
        'has no version "2"': opserve.call("double", x, version=2),
        'has no output "z"': opserve.call("double", x, output="z"),
        'it has no input ""; it takes a, b': opserve.call("both", x),
        r"x is f32 \[4,2\], but the model takes": opserve.call("double", x.transpose()),
        'two tensors are named "x"': opserve.call("double", x).named("x"),
    }
    for cause, y in refused.items():
        with pytest.raises(opserve.Error, match=cause):
            client.run(y, X)


def test_a_saved_model_gives_the_bytes_of_its_expression(models, serve):
    weights = opserve.QuantizedArray(np.arange(12, dtype=np.uint8).reshape(3, 4), 0.1, 5)
    pixels = x.convert(y_dtype="u8", y_scale=0.05, y_zero_point=100)
    mixed = pixels.pointwise_conv(weights, y_scale=0.1, y_zero_point=9, layout="nhwc").named(
        "mixed"
    )
    brain = (x.convert(y_dtype="bf16") * np.array([1, 2, 3, 4], ml_dtypes.bfloat16)).named("brain")
    outputs = [mixed, brain, opserve.concat([x, np.float32([[[[7]]]])], axis=3).named("joined")]
    opserve.save_model(models / "saved", outputs, {"x": (np.float32, (1, 1, 1, 4), "nhwc")})
    _, client = serve()
    given = X[:1].reshape(1, 1, 1, 4)
    saved, direct = client.run("saved", given), client.run(outputs, given)
    assert [(k, v.tobytes()) for k, v in saved.items()] == [
        (k, v.tobytes()) for k, v in direct.items()
    ]


def test_saving_loses_nothing(models):
    opserve.save_model(models / "once", CHAIN, ROWS)
    before = sorted(models.rglob("*"))
    for cause, arguments in {
        "exists": (models / "once", CHAIN, ROWS),
        "placeholders": (models / "new", CHAIN, {}),
        "must be like": (models / "new", CHAIN, {"x": "f32"}),
    }.items():
        with pytest.raises(opserve.InvalidArgumentError, match=cause):
            opserve.save_model(*arguments)
    assert sorted(models.rglob("*")) == before
