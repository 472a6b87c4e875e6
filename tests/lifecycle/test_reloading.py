"""Models change under a running server, and no call fails."""

import shutil

import onnx
import opserve
import pytest
from PIL import Image

from tests.lifecycle.observing import EXPLICIT, POLL, factor, keep_calling, problems, rescan, states
from tests.support.images import encoded
from tests.support.servers import wait_until
from tests.support.small_models import mean_colour, put, times


def test_polling_follows_an_empty_folder(models, serve):
    server, client = serve(*POLL)
    assert factor(client) is None
    put(models / "m.onnx", times(1))
    wait_until(lambda: factor(client) == 1)
    put(models / "m.onnx", times(2))
    wait_until(lambda: factor(client) == 2)
    (models / "m.onnx").unlink()
    wait_until(lambda: states(client) == [])
    assert "opserve_model_requests_total" not in server.get("/metrics")[1]


def test_by_default_only_sighup_changes_anything(models, serve):
    put(models / "m.onnx", times(1))
    put(models / "kept.onnx", times(5))
    server, client = serve("--model_poll_seconds=0.01")
    put(models / "m.onnx", times(2))
    put(models / "new.onnx", times(3))
    with pytest.raises(opserve.UnimplementedError, match="--model_control=explicit"):
        client.load_model("new")
    assert [factor(client, name) for name in ("m", "new")] == [1, None]
    rescan(server)
    assert [factor(client, name) for name in ("m", "new", "kept")] == [2, 3, 5]
    assert server.log().count("loading the model kept") == 1


def test_no_call_fails_while_versions_come_and_go(models, serve):
    put(models / "m/1/model.onnx", times(1))
    _, client = serve(*POLL)
    with keep_calling(lambda: factor(client)) as seen:
        for version in range(2, 12):
            put(models / f"m/{version}/model.onnx", times(version))
            shutil.rmtree(models / f"m/{version - 1}")
            wait_until(lambda version=version: version in seen)
    assert seen <= set(range(1, 12))
    wait_until(lambda: states(client) == [("m", "11", True)])


@pytest.mark.parametrize("path", ["m/1/model.onnx", "m/2/model.onnx"])
def test_half_a_file_leaves_the_old_version_serving(models, serve, path):
    put(models / "m/1/model.onnx", times(1))
    server, client = serve(*POLL)
    whole = times(2)
    with keep_calling(lambda: factor(client)) as seen:
        (models / path).parent.mkdir(exist_ok=True)
        (models / path).write_bytes(whole[:-40])
        if path != "m/1/model.onnx":
            shutil.rmtree(models / "m/1")
        wait_until(lambda: problems(client))
        assert path in problems(client) and factor(client) == 1
        assert problems(client) in server.log()
        assert (
            f'opserve_model_broken{{model="m",version="{path[2]}"}} 1' in server.get("/metrics")[1]
        )
        (models / path).write_bytes(whole)
        wait_until(lambda: 2 in seen)
    assert seen == {1, 2} and not problems(client)


@pytest.mark.parametrize("version", [1, 2])
def test_half_a_recipe_leaves_the_old_version_serving(models, serve, version):
    put(models / "m/1/model.onnx", mean_colour())
    put(models / "m/1/preprocessor_config.json", '{"size": 32}')
    server, client = serve()
    put(models / f"m/{version}/model.onnx", mean_colour())
    put(models / f"m/{version}/preprocessor_config.json", '{"size": ')
    rescan(server)
    assert "preprocessor_config.json" in problems(client)
    white = encoded(Image.new("RGB", (9, 9), "white"), "PNG")
    assert client.run("m", white).output.tolist() == [[1, 1, 1]]


def test_external_data_may_come_after_its_file(models, serve, tmp_path):
    model = onnx.load_from_string(times(3, width=64))
    onnx.save(model, tmp_path / "m.onnx", save_as_external_data=True, location="m.data")
    _, client = serve(*POLL)
    (tmp_path / "m.onnx").rename(models / "m.onnx")
    wait_until(lambda: "m.data" in problems(client))
    (tmp_path / "m.data").rename(models / "m.data")
    wait_until(lambda: factor(client, width=64) == 3)


def test_a_folder_that_cannot_be_read_unloads_nothing(models, serve):
    put(models / "m.onnx", times(1))
    server, client = serve()
    models.rename(models.with_name("elsewhere"))
    rescan(server)
    assert factor(client) == 1 and "keeping the loaded models" in server.log()


def test_a_model_that_does_not_fit_is_refused_until_there_is_room(models, serve):
    put(models / "m.onnx", times(1, width=400))
    _, client = serve(*POLL, "--max_model_bytes=1MB")
    put(models / "second.onnx", times(2, width=400))
    wait_until(lambda: "--max_model_bytes=1000000" in problems(client))
    assert [factor(client, name, 400) for name in ("m", "second")] == [1, None]
    (models / "m.onnx").unlink()
    wait_until(lambda: factor(client, "second", 400) == 2)


def test_reloading_leaves_no_buffer_or_plan_behind(models, serve):
    put(models / "m.onnx", times(0, width=256))
    _, client = serve(EXPLICIT, "--load_model=m")

    def held():
        counts = client.get_info().counts
        return [counts[name] for name in ("device_bytes", "plans_cached", "programs_cached")]

    before = held()
    for number in range(1, 201):
        put(models / "m.onnx", times(number, width=256))
        client.load_model("m")
        assert factor(client, width=256) == number
    wait_until(lambda: held() == before)
    client.unload_model("m")
    wait_until(lambda: held()[:2] == [0, 0])
