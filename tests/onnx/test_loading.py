"""Model files and folders as users have them, whole and broken."""

import os
import re
import shutil
import subprocess

import numpy as np
import onnx
import opserve
import pytest
import tritonclient.grpc as triton
from onnx import TensorProto, helper, numpy_helper
from PIL import Image

from tests.conftest import BIN
from tests.onnx.support import Served, case, const, graph, node, normal, subgraph
from tests.support.servers import Server, write_models
from tests.support.small_models import mean_colour, put

X = np.arange(6, dtype=np.float32).reshape(2, 3)
WEIGHTS = np.arange(3 * 1000, dtype=np.float32).reshape(3, 1000)  # Large, so it stays in its file.
CONFIG = """
name: "scores"  # As Triton's users write it.
platform: "onnxruntime_onnx"
max_batch_size: 8;
input [ { name: "x0" data_type: TYPE_FP32 dims: [ 3 ] format: FORMAT_NCHW } ]
batch_input: [],
output [ { name: "y0" data_type: TYPE_FP32 dims: [ 3 ] label_filename: "names.txt" } ]
version_policy: { specific: { versions: [1, 2] } }
instance_group [ { count: 2, kind: KIND_GPU, gpus: [ 0 ] } ]
dynamic_batching { preferred_batch_size: [ 4, 8 ] },
parameters { key: "threads [a]" value: { string_value: '0' } }
model_warmup [ { inputs { key: "x0" value { dims: [] random_data: true } } }, { count: -1 } ]
"""


def scaled(factor=2):
    return case("Mul", X, const(factor, "f32")).model()


def product():
    return case("MatMul", X, const(WEIGHTS)).model()


def save(model, path, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(model, path, **options)
    return path


def save_external(model, path, location="weights.data"):
    return save(model, path, save_as_external_data=True, location=location, size_threshold=0)


def check(path):
    command = [BIN / "opserved", "--check", f"--models={path}"]
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


def refusal(path):
    result = check(path)
    assert result.returncode == 1, result.stdout
    return result.stdout


def only_output(served, name, inputs=None):
    (y,) = served.client.run(name, {"x0": X} if inputs is None else inputs).values()
    return y


def test_a_folder_may_mix_every_layout(environment, tmp_path):
    models = tmp_path / "models"
    save(scaled(2), models / "plain.onnx")
    save(scaled(3), models / "folder/model.onnx")
    save(scaled(4), models / "renamed/best.onnx")
    save(scaled(5), models / "repository/onnx/model.onnx")
    save(scaled(0), models / "versions/9/model.onnx")
    save(scaled(6), models / "versions/10/model.onnx")
    save(scaled(7), models / "my model v1.2.ONNX")
    (models / "._plain.onnx").write_bytes(b"\0\5\26\7")  # As macOS leaves them.
    (models / "README.md").write_text("Our models")
    with Served(environment, write_models(models)) as served:
        names = ["plain", "folder", "renamed", "repository", "versions", "my model v1.2"]
        assert set(served.client.get_info().models) == {*names, "colours"}
        for factor, name in enumerate(names, 2):
            np.testing.assert_array_equal(only_output(served, name), X * factor)
        assert "loading the model plain, version 1" in served.server.log()


@pytest.mark.parametrize(
    ("files", "names"),
    [
        (["model.onnx", "test_data_set_0/input_0.pb"], ["model"]),
        (["onnx/model.onnx", "onnx/model_fp16.onnx", "1_Pooling/config.json"], ["pets"]),
        (["onnx/vision.onnx"], ["pets"]),
        (["1/resnet.onnx", "2/notes.txt"], ["pets"]),
        (["1/model.onnx/model.onnx"], ["pets"]),
        (["2024/model.onnx", "a.onnx", "b/model.onnx"], ["2024", "a", "b"]),
        (["a/model.onnx", "a/2024/notes.txt"], ["a"]),
    ],
)
def test_the_names_in_a_folder(files, names, tmp_path):
    for file in files:
        save(scaled(), tmp_path / "pets" / file)
    result = check(tmp_path / "pets")
    assert (result.returncode, re.findall(r"^(\S+): ONNX", result.stdout, re.MULTILINE)) == (
        0,
        names,
    )


@pytest.mark.parametrize(
    ("file", "recipe", "served", "name"),
    [
        ("a.onnx", "model.txtpb", "a.onnx", "a"),
        ("a.onnx", "model.txtpb", "", "a"),
        ("a/onnx/model.onnx", "a/onnx/model.txtpb", "", "a"),
        ("2/model.onnx", "2/model.txtpb", "", "pets"),
        ("2/model.onnx", "model.txtpb", "", "pets"),
    ],
)
def test_a_recipe_counts_and_changes_no_name(file, recipe, served, name, tmp_path):
    put(tmp_path / "pets" / file, mean_colour())
    put(tmp_path / "pets" / recipe, "format_version: 1 image { white: 255 }")
    printed = check(tmp_path / "pets" / served).stdout
    assert printed.startswith(f"{name}: ONNX") and "0 to 255 (from model.txtpb)" in printed


def test_no_other_file_stands_in_for_a_missing_one(tmp_path):
    for name in ("encoder", "decoder"):
        save(scaled(), tmp_path / f"whisper/onnx/{name}.onnx")
    assert f"pass --models={tmp_path}/whisper/onnx" in refusal(tmp_path)
    save(scaled(), tmp_path / "named/1/model.onnx")
    (tmp_path / "named/config.pbtxt").write_text('default_model_filename: "best.onnx"')
    assert "has no best.onnx" in refusal(tmp_path / "named")
    assert "no such file" in check(tmp_path / "missing.onnx").stderr


def test_a_triton_repository(environment, tmp_path):
    folder = tmp_path / "models/scores"
    for version in (1, 2, 3):
        save(scaled(version), folder / f"{version}/model.onnx")
    (folder / "config.pbtxt").write_text(CONFIG, newline="\r\n")
    (folder / "names.txt").write_text("ant\nbee\ncat\n", encoding="utf-16")
    x = triton.InferInput("x0", X.shape, "FP32")
    x.set_data_from_numpy(X)
    with (
        Served(environment, folder.parent) as served,
        triton.InferenceServerClient(served.server.address) as client,
    ):
        metadata = client.get_model_metadata("scores")
        assert (metadata.versions, metadata.platform) == (["1", "2"], "onnxruntime_onnx")
        assert (
            client.get_model_config("scores", as_json=True)["config"]["input"][0]["format"]
            == "FORMAT_NCHW"
        )
        np.testing.assert_array_equal(client.infer("scores", [x], "2").as_numpy("y0"), X * 2)
        best = client.infer("scores", [x], outputs=[triton.InferRequestedOutput("y0", 1)])
        assert best.as_numpy("y0")[0].endswith(b":cat")
        (warning,) = re.findall(r"config.pbtxt.*", served.server.log())
    assert warning.endswith(
        "ignored: max_batch_size, instance_group, dynamic_batching, parameters, model_warmup"
    )
    assert check(folder).stdout.startswith("scores, version 2: ONNX")


def test_a_file_classifies_a_photo_with_its_labels(start_server, offline, tmp_path):
    nodes = [node("GlobalAveragePool", "x", "mean"), node("Flatten", "mean", "y")]
    save(graph("colour", nodes, {"x": normal(1, 3, 8, 8)}).model(), tmp_path / "colour.onnx")
    (tmp_path / "labels.txt").write_text("red\ngreen\nblue\n")
    Image.new("RGB", (50, 30), (20, 40, 250)).save(tmp_path / "photo.jpg")
    opserve = offline.at(start_server(f"--models={tmp_path / 'colour.onnx'}"))
    assert re.findall(r"% +(\w+)", opserve("run", "colour", "photo.jpg")) == [
        "blue",
        "green",
        "red",
    ]

    opserve("run", "colour", "photo.jpg", "--bgr", "--white=255", "-o", "means.npy")
    np.testing.assert_allclose(np.load(tmp_path / "means.npy"), [[250, 40, 20]], atol=2)
    assert "made up as f32 [1,3,8,8]" in opserve("run", "colour", "--make-up-inputs")
    assert "fixed height of 8" in opserve.error("run", "colour", "photo.jpg", "--size=9,9")


def test_labels_that_fit_no_output_are_left_out(tmp_path):
    (tmp_path / "labels.txt").write_text("one\ntwo\n")
    result = check(save(scaled(), tmp_path / "m.onnx"))
    assert result.returncode == 0
    assert "labels" not in result.stdout
    assert "has a last axis of its 2 labels" in result.stderr


def test_ways_to_write_a_model(environment, tmp_path):
    models = tmp_path / "models"
    save_external(product(), models / "external/model.onnx")

    listed = product()  # As before IR version 4.
    listed.graph.input.append(helper.make_tensor_value_info("y0_w1", TensorProto.FLOAT, [3, 1000]))
    save(listed, models / "listed.onnx")

    typed = product()
    typed.graph.initializer[0].CopyFrom(
        helper.make_tensor("y0_w1", TensorProto.FLOAT, [3, 1000], WEIGHTS)
    )
    save(typed, models / "typed.onnx")

    unsorted = product()
    unsorted.graph.node[0].input[1] = "late"
    unsorted.graph.node.append(
        helper.make_node("Constant", [], ["late"], value=numpy_helper.from_array(WEIGHTS))
    )
    unsorted.graph.node.append(helper.make_node("NoOutputNeedsIt", ["x0"], ["unused"]))
    save(unsorted, models / "unsorted.onnx")

    with Served(environment, models) as served:
        for name in ("external", "listed", "typed", "unsorted"):
            np.testing.assert_array_equal(only_output(served, name), X @ WEIGHTS, name)


def test_external_data_past_two_gib(environment, tmp_path):
    model, offset = product(), 2**31 + 4096
    weights = model.graph.initializer[0]
    onnx.external_data_helper.set_external_data(weights, "big.data", offset, WEIGHTS.nbytes)
    weights.ClearField("raw_data")
    (tmp_path / "models").mkdir()
    (tmp_path / "models/far.onnx").write_bytes(model.SerializeToString())
    with (tmp_path / "models/big.data").open("wb") as sparse:
        sparse.seek(offset)
        sparse.write(WEIGHTS.tobytes())
    with Served(environment, tmp_path / "models") as served:
        np.testing.assert_array_equal(only_output(served, "far"), X @ WEIGHTS)


def with_functions(calls, functions):
    body = subgraph(
        calls, ["y"], inputs=[helper.make_tensor_value_info("x0", TensorProto.FLOAT, X.shape)]
    )
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid("local", 1)]
    return helper.make_model(body, opset_imports=opsets, functions=functions)


def function(name, nodes, **options):
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid("local", 1)]
    return helper.make_function("local", name, ["a"], ["b"], nodes, opsets, **options)


def test_local_functions(environment, tmp_path):
    leaky = helper.make_node("LeakyRelu", ["minus"], ["b"])
    leaky.attribute.add(name="alpha", ref_attr_name="slope", type=onnx.AttributeProto.FLOAT)
    nodes = [helper.make_node("Neg", ["a"], ["minus"]), leaky]
    functions = [function("Bend", nodes, attribute_protos=[helper.make_attribute("slope", 2.0)])]
    calls = [
        node("Bend", "x0", "usual", domain="local"),
        node("Bend", "x0", "steep", domain="local", slope=5.0),
        node("Add", ["usual", "steep"], "y"),
    ]
    save(with_functions(calls, functions), tmp_path / "models/bent.onnx")
    with Served(environment, tmp_path / "models") as served:
        np.testing.assert_array_equal(only_output(served, "bent"), -7 * X)


def test_any_names_and_open_lengths(environment, tmp_path):
    name, result = '入力/x:0 = "a"', "out\n%1"
    inputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", None, -1, 2])]
    inputs.append(helper.make_tensor_value_info("any", TensorProto.FLOAT, None))
    body = subgraph([node("Add", [name, "any"], [result])], [result], inputs=inputs)
    path = save(
        helper.make_model(body, opset_imports=[helper.make_opsetid("ai.onnx", 7)]),
        tmp_path / "models/open.onnx",
    )
    assert (
        f"input  {name}: f32 [-1,-1,-1,2]\n  input  any: f32 of any shape\n" in check(path).stdout
    )
    with Served(environment, path.parent) as served:
        programs = served.client.get_info().counts["programs_cached"]
        for x, other in [(normal(1, 5, 3, 2), normal()), (normal(4, 1, 70, 2), normal(70, 1))]:
            answer = served.client.run("open", {name: x, "any": other})
            np.testing.assert_array_equal(answer[result], x + other)
        assert served.client.get_info().counts["programs_cached"] == programs
        with pytest.raises(
            opserve.InvalidArgumentError, match=r"the model takes f32 \[-1,-1,-1,2\]"
        ):
            served.client.run("open", {name: X, "any": X})


def test_check_lists_all_that_is_unsupported(tmp_path):
    nodes = [
        node("Det", "x", "a"),
        node("Det", "a", "b"),
        node("Cast", "b", "c", to=TensorProto.STRING),
        node("Relu", "c", "d", leak=1),
        node("Fancy", "d", "y", domain="com.example"),
    ]
    model = graph("odd", nodes, {"x": X}, refused="all").model()
    model.opset_import.append(helper.make_opsetid("com.example", 2))
    assert refusal(save(model, tmp_path / "odd.onnx")).endswith(
        "unsupported: Cast with the type string (opset 21, 1 node); Det (opset 21, 2 nodes); "
        "Relu with the attribute leak (opset 21, 1 node); com.example.Fancy (opset 2, 1 node)\n"
    )


def edited(change):
    model = product()
    change(model)
    return model.SerializeToString()


def nested(depth):
    """Written by hand, since protobuf's own limit is lower."""

    def field(number, payload):
        size, length = len(payload), b""
        while size > 127:
            size, length = size >> 7, length + bytes([size & 127 | 128])
        return bytes([number << 3 | 2]) + length + bytes([size]) + payload

    inner = b""
    for _ in range(depth):
        inner = field(1, field(5, field(6, inner)))
    return field(7, inner)


def doubling(depth):
    """Its functions call the next one twice."""
    functions = [function(f"F{depth}", [helper.make_node("Neg", ["a"], ["b"])])]
    for i in range(depth):
        calls = [helper.make_node(f"F{i + 1}", [x], [y], domain="local") for x, y in ("am", "mb")]
        functions.append(function(f"F{i}", calls))
    return with_functions([node("F0", "x0", "y", domain="local")], functions).SerializeToString()


def transpose_weights(model):
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "batch"
    model.graph.initializer[0].dims[:] = [1000, 3]


LOOP = [node("Add", ["x0", "y"], "a"), node("Relu", "a", "y")]
SELF_CALL = function("F", [helper.make_node("F", ["a"], ["b"], domain="local")])
BROKEN = {
    "the file is empty": b"",
    "truncated": product().SerializeToString()[:5000],
    "Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\noid sha256:12\nsize 9\n",
    "ZIP archive": b"PK\3\4" + bytes(99),
    "web page": b"<!DOCTYPE html>",
    "not an ONNX file": bytes(range(255, 0, -1)),
    "a cycle": with_functions(LOOP, []).SerializeToString(),
    "has 12000 bytes, but f32 [3,1000,2] takes 24000": edited(
        lambda m: m.graph.initializer[0].dims.append(2)
    ),
    'reads "x0", which nothing defines': edited(lambda m: m.graph.input.pop()),
    "a node names no operator": edited(lambda m: m.graph.node[0].ClearField("op_type")),
    'MatMul node "y0"': edited(transpose_weights),
    "opset 99 is past": edited(lambda m: setattr(m.opset_import[0], "version", 99)),
    "graphs are nested more than 32 deep": nested(5000),
    "functions and graphs are nested more than 32": with_functions(
        [node("F", "x0", "y", domain="local")], [SELF_CALL]
    ).SerializeToString(),
    "more than 524288 nodes": doubling(30),
}


@pytest.mark.parametrize("cause", BROKEN)
def test_a_broken_file_is_refused_with_its_cause(cause, tmp_path):
    (tmp_path / "m.onnx").write_bytes(BROKEN[cause])
    assert cause in refusal(tmp_path / "m.onnx").replace(str(tmp_path), "")


def test_external_data_must_be_whole_and_in_the_folder(tmp_path):
    path = save_external(product(), tmp_path / "m/model.onnx")
    data = path.with_name("weights.data")
    shutil.move(data, tmp_path / "outside.data")
    assert "weights.data: No such file" in refusal(path)
    data.symlink_to("../outside.data")
    assert "lies outside the model's folder" in refusal(path)
    data.unlink()
    data.write_bytes(bytes(100))
    assert "ends after the 100 bytes" in refusal(path)
    for location in ("../outside.data", str(tmp_path / "outside.data")):
        model = onnx.load(path, load_external_data=False)
        model.graph.initializer[0].external_data[0].value = location
        path.write_bytes(model.SerializeToString())
        assert "lies outside the model's folder" in refusal(path)


def test_a_broken_model_stops_the_start_unless_it_is_skipped(environment, tmp_path):
    models = tmp_path / "models"
    save(scaled(), models / "good.onnx")
    (models / "bad.onnx").write_bytes(BROKEN["truncated"])
    with pytest.raises(AssertionError, match="truncated"):
        Server(environment, f"--models={models}", log=tmp_path / "log")
    with (
        Served(environment, models) as served,
        triton.InferenceServerClient(served.server.address) as client,
    ):
        np.testing.assert_array_equal(only_output(served, "good"), X * 2)
        with pytest.raises(opserve.NotFoundError, match=r"was not loaded: .*truncated"):
            only_output(served, "bad")
        (bad,) = [m for m in client.get_model_repository_index().models if m.name == "bad"]
        assert (bad.state, "truncated" in bad.reason) == ("UNAVAILABLE", True)


def test_a_file_that_changes_gives_no_mixed_weights(environment, tmp_path):
    """The branch that warming did not take reads its weights when it is first called."""
    branches = {
        "then_branch": subgraph([node("MatMul", ["x", WEIGHTS], "a")], ["a"]),
        "else_branch": subgraph([node("MatMul", ["x", -WEIGHTS], "b")], ["b"]),
    }
    outer = {
        "then_branch": subgraph([node("Neg", "x", "minus")], ["minus"]),
        "else_branch": subgraph([node("If", "c", "inner", **branches)], ["inner"]),
    }
    inputs = {"x": X, "skip": np.array(False), "c": np.array(True)}
    model = graph("choice", [node("If", "skip", "y", **outer)], inputs).model()
    replaced, overwritten = (save(model, tmp_path / f"models/{n}.onnx") for n in ("a", "b"))
    with Served(environment, tmp_path / "models") as served:
        replaced.unlink()
        overwritten.write_bytes(bytes(overwritten.stat().st_size))
        os.utime(overwritten, (1, 1))
        np.testing.assert_array_equal(only_output(served, "a", inputs), X @ WEIGHTS)
        with pytest.raises(opserve.Error, match="has changed since it was loaded"):
            only_output(served, "b", inputs)
        np.testing.assert_array_equal(
            only_output(served, "b", {**inputs, "c": np.array(False)}), X @ -WEIGHTS
        )
