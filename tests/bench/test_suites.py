"""The server's benchmarks run from end to end and report in the agreed form. No time is judged."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from bench.measure import Case, Load, Sample, take_turns
from bench.models import chart
from bench.report import Row
from tests.onnx.support import case
from tests.support.small_models import mean_colour

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture
def bench(environment, tmp_path):
    return lambda *words: subprocess.run(
        [sys.executable, "-m", "bench", *words],
        cwd=ROOT,
        env={**environment, "OPSERVE_BENCH_OUTPUT": str(tmp_path), "PYTHONPATH": "client/python"},
        capture_output=True,
        text=True,
        timeout=600,
    )


@pytest.mark.parametrize(("suite", "cases"), [("transport", 4), ("batching", 4), ("network", 4)])
def test_a_suite_prints_and_writes_every_case(bench, tmp_path, suite, cases):
    result = bench(suite, "--quick", "--device=cpu")
    assert result.returncode == 0, result.stderr

    report = json.loads((tmp_path / f"{suite}.json").read_text())
    assert f"{suite} on {report['device']}\n" in result.stdout
    assert len({row["case"] for row in report["rows"]}) == cases
    for row in report["rows"]:
        assert row["case"] in result.stdout
        for side in ("ours", "peer"):
            assert row[side] > 0
            assert 0 < row[f"{side}_p50"] <= row[f"{side}_p99"]
        if row["peer_name"] == "batching off":
            assert row["peer_batch_size"] == 1


def test_the_stalls_suite_writes_every_case(bench, tmp_path):
    result = bench("stalls", "--quick", "--device=cpu")
    assert result.returncode == 0, result.stderr
    rows = json.loads((tmp_path / "stalls.json").read_text())["rows"]
    assert [row["ours"] > 0 and row["peer"] > 0 for row in rows] == [True] * 5


def test_the_loading_suite_writes_times_and_memory(bench, tmp_path):
    model = case("Relu", np.zeros(4, np.float32)).model()
    (tmp_path / "relu.onnx").write_bytes(model.SerializeToString())
    result = bench("loading", tmp_path / "relu.onnx", "--device=cpu")
    assert result.returncode == 0, result.stderr
    report = json.loads((tmp_path / "loading.json").read_text())
    assert [row["ours"] > 0 and row["peer"] > 0 for row in report["rows"]] == [True] * 2
    assert f"It holds {report['ours_bytes'] / 2**20:.0f} MiB" in result.stdout


@pytest.mark.parametrize(("suite", "cases"), [("images", 1), ("reloading", 2)])
def test_a_suite_takes_the_users_classifier(bench, tmp_path, suite, cases):
    (tmp_path / "colour.onnx").write_bytes(mean_colour(224))
    result = bench(suite, tmp_path / "colour.onnx", "--quick", "--device=cpu")
    assert result.returncode == 0, result.stderr
    rows = json.loads((tmp_path / f"{suite}.json").read_text())["rows"]
    assert [row["ours"] > 0 and row["peer"] > 0 for row in rows] == [True] * cases


def test_the_models_suite_writes_rows_that_the_chart_draws(bench, tmp_path):
    result = bench("models", "--quick", "--device=cpu", "--only=ocr", "--no-openvino")
    assert result.returncode == 0, result.stderr
    rows = json.loads((tmp_path / "models.json").read_text())["rows"]
    assert [(row["model"], row["precision"], row["callers"]) for row in rows] == [
        ("ocr-detector", "f32", 4),
        ("ocr-detector", "f32", 1),
    ]
    assert all(row[key] > 0 for row in rows for key in ("ours", "socket", "peer", "limit"))
    chart.main(tmp_path / "chart.svg", tmp_path / "models.json")
    assert f">{rows[0]['peer'] / rows[0]['ours']:.2f}x<" in (tmp_path / "chart.svg").read_text()


def test_server_flags_reach_the_server(bench, tmp_path):
    result = bench("batching", "--quick", "--only=one stream", "--server-flag=--max_batch_size=1")
    assert result.returncode == 0, result.stderr
    [row] = json.loads((tmp_path / "batching.json").read_text())["rows"]
    assert row["ours_batch_size"] == 1


def test_sides_take_turns_and_the_median_turn_counts():
    order = []

    def side(name, rates):
        return lambda load: order.append(name) or Sample(rates.pop(), 1, 2)

    case = Case("", "", side("a", [5, 90, 7]), side("b", [3, 1, 2]), Load(0, 1), None, rounds=3)
    ours, peer = take_turns(case, quick=False)
    assert "".join(order) == "abbaab"
    assert (case.seconds(ours), case.seconds(peer)) == (1 / 7, 1 / 2)


def test_a_target_is_a_speed_relative_to_the_peer():
    assert Row("", ours=2, peer=3, target=1.5).as_json()["met"] is True
    assert Row("", ours=3, peer=2, target=1.5).as_json()["met"] is False
