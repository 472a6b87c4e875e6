"""On a CPU, batches of large models run side by side, and those of small ones one at a time."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.onnx.support import Served, assert_same_bytes, graph, node, normal


def block(name, channels, size):
    nodes = [
        node("Conv", ["x", normal(channels, 1, 3, 3)], "a", group=channels, pads=[1] * 4),
        node("Conv", ["a", normal(4 * channels, channels, 1, 1)], "b"),
        node("Conv", ["b", normal(channels, 4 * channels, 3, 3)], "y", pads=[1] * 4),
    ]
    return graph(name, nodes, {"x": normal(1, channels, size, size)})


@pytest.mark.parametrize("cores", [1, 2, 13])  # The last do not divide evenly among the lanes.
def test_a_mix_of_both_gives_the_bytes_of_lone_calls(cores, environment, tmp_path):
    environment = {**environment, "POCL_MAX_PTHREAD_COUNT": str(cores)}
    models = [block("large", 64, 32), block("small", 16, 5)]
    calls = [(model, model.other_inputs(seed)) for model in models for seed in range(4)]
    with Served.of(environment, tmp_path, models, "cpu", delay_us=0) as served:
        alone = [served.run(*call) for call in calls]
        with ThreadPoolExecutor(16) as callers:
            together = callers.map(lambda call: served.run(*call), calls * 20)
            for got, expected in zip(together, alone * 20, strict=True):
                assert_same_bytes(got, expected, "beside others")
