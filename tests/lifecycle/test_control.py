"""Loading and unloading by call."""

import subprocess

import opserve
import pytest
import tritonclient.grpc
import tritonclient.http
from tritonclient.utils import InferenceServerException

from tests.conftest import BIN
from tests.lifecycle.observing import EXPLICIT, factor, rescan, states
from tests.rest.calls import call
from tests.support.small_models import put, times

USER, OPERATOR = "a-token-of-some-user", "a-token-of-the-operator"


@pytest.fixture(autouse=True)
def two_models(models):
    put(models / "m.onnx", times(2))
    put(models / "other/3/model.onnx", times(3))
    put(models.parent / "outside.onnx", times(4))


@pytest.mark.parametrize("protocol", [tritonclient.grpc, tritonclient.http])
def test_tritons_calls(serve, models, protocol):
    server, client = serve(EXPLICIT)
    grpc = protocol is tritonclient.grpc
    with protocol.InferenceServerClient(server.address if grpc else server.http_address) as stock:

        def state():
            index = (
                stock.get_model_repository_index(as_json=True)["models"]
                if grpc
                else stock.get_model_repository_index()
            )
            return [model["state"] for model in index if model["name"] == "m"]

        assert (state(), stock.is_model_ready("m"), factor(client)) == (
            ["UNAVAILABLE"],
            False,
            None,
        )
        stock.load_model("m")
        assert (state(), stock.is_model_ready("m"), factor(client)) == (["READY"], True, 2)
        with pytest.raises(InferenceServerException, match="come only from --models"):
            stock.load_model("m", config="{}")
        put(models / "m.onnx", b"no model")
        with pytest.raises(InferenceServerException, match=r"m\.onnx"):
            stock.load_model("m")
        assert factor(client) == 2
        stock.unload_model("m")
        assert (state(), factor(client)) == (["UNAVAILABLE"], None)


def test_the_command_line(serve, offline):
    command = offline.at(serve(EXPLICIT, "--load_model=other")[0].address)
    assert (
        command("models")
        == "model  version  state\nm      1        not loaded\nother  3        ready\n"
    )
    assert command("load", "m") == "model  version  state\nm      1        ready\n"
    assert command("unload", "other") == "unloaded other\n"
    assert "models: m\n" in command("info")
    assert '--models has no model "typo"' in command.error("unload", "typo")


def test_only_the_folder_is_read(serve, models):
    _, client = serve(EXPLICIT)
    for name in ("../outside", "../outside.onnx", str(models.parent / "outside"), "other/3", ""):
        with pytest.raises(opserve.NotFoundError, match="--models has no model"):
            client.load_model(name)


def test_sighup_reloads_only_what_is_loaded(serve, models):
    server, client = serve(EXPLICIT, "--load_model=m")
    put(models / "m.onnx", times(5))
    rescan(server)
    assert factor(client) == 5 and states(client) == [("m", "1", True), ("other", "3", False)]


@pytest.mark.parametrize("all_need_tokens", [False, True])
def test_a_token_of_its_own(serve, tmp_path, all_need_tokens):
    (tmp_path / "users").write_text(USER)
    (tmp_path / "operators").write_text(OPERATOR)
    flags = [f"--token_file={tmp_path / 'users'}"] * all_need_tokens
    server, _ = serve(EXPLICIT, f"--control_token_file={tmp_path / 'operators'}", *flags)
    with (
        opserve.Client(server.address, token=USER) as user,
        opserve.Client(server.address, token=OPERATOR) as operator,
    ):
        operator.load_model("m")
        for change in (user.load_model, user.unload_model):
            with pytest.raises(opserve.PermissionDeniedError, match="--control_token_file"):
                change("m")
        assert factor(user) == factor(operator) == 2
    path = "/v2/repository/models/m/unload"
    answers = [
        call(server, path, {}, {"Authorization": f"Bearer {token}"}) for token in (USER, OPERATOR)
    ]
    assert [status for status, _ in answers] == [403, 200]


def test_a_web_page_cannot_unload(serve):
    server, client = serve(EXPLICIT, "--load_model=*")
    assert call(server, "/v2/repository/models/m/unload", {}, {"Origin": "null"})[0] == 403
    assert factor(client) == 2


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--load_model=m"], "needs --model_control=explicit"),
        ([EXPLICIT, "--load_model=typo"], '"typo", which --models lacks'),
        (["--model_name=one"], "is for one model"),
    ],
)
def test_mistaken_flags(environment, models, flags, cause):
    command = [BIN / "opserved", "--listen=127.0.0.1:0", f"--models={models}", *flags]
    result = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=60)
    assert result.returncode != 0 and cause in result.stderr
