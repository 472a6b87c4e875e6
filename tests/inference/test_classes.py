"""Triton's classification extension."""

import numpy as np
import pytest
import tritonclient.grpc as triton

from tests.inference.stock import inputs_of, refused, stream

PICTURES = inputs_of(x=np.tile(np.uint8([[1, 2, 4], [9, 0, 3]])[:, None, None], (1, 4, 4, 1)))


def top(name, count):
    return triton.InferRequestedOutput(name, class_count=count)


def ranked(client, x, count, **parameters):
    options = {"outputs": [top("y", count)], "parameters": {"shape": f"{len(x)},-1", **parameters}}
    y = client.infer("reshape", inputs_of(x=x), **options).as_numpy("y")
    return [text.decode() for text in y]


def test_each_sample_gets_its_classes_and_labels(client):
    expected = [[b"6.000000:1:cyan", b"1.000000:0:red"], [b"9.000000:0:red", b"3.000000:1:cyan"]]
    for count in (1, 2, 3, 2**62):
        result = client.infer("colours", PICTURES, outputs=[top("scores", count)])
        assert result.get_output("scores").datatype == "BYTES"
        assert result.as_numpy("scores").tolist() == [row[:count] for row in expected]
    with stream(client) as answer:
        client.async_stream_infer("colours", PICTURES, outputs=[top("scores", 2)])
        assert answer().as_numpy("scores").tolist() == expected
    assert "classification" in client.get_server_metadata().extensions


def test_other_outputs_have_no_labels_and_may_stay_plain(client):
    result = client.infer("colours", PICTURES, outputs=[top("average", 1), top("scores", 0)])
    assert result.as_numpy("average").tolist() == [[b"4.000000:2"], [b"9.000000:0"]]
    assert result.as_numpy("scores").tolist() == [[1, 6], [9, 3]]


@pytest.mark.parametrize(
    ("x", "expected"),
    [
        (np.float32([[0.1, -2], [0.25, 0]]), ["0.250000:2", "0.100000:0", "0.000000:3"]),
        (np.float16([np.nan, -np.inf, np.inf]), ["inf:2", "-inf:1", "nan:0"]),
        (np.float64([-1.7e308]), [f"{-1.7e308:f}:0"]),
        (np.int8([-5, 7, 7, -128]), ["7:1", "7:2", "-5:0"]),
        (np.uint64([2**64 - 2, 2**64 - 1]), [f"{2**64 - 1}:1", f"{2**64 - 2}:0"]),
        (np.array([False, True]), ["1:1", "0:0"]),
        (np.zeros((2, 0), np.float32), []),
    ],
)
def test_without_samples_all_elements_are_one_list(client, x, expected):
    assert ranked(client, x, 3) == expected


def test_a_long_list_agrees_with_a_stable_sort(client):
    x = np.random.default_rng(0).integers(-500, 500, 20_000, np.int32)
    assert ranked(client, x, 5000) == [f"{x[i]}:{i}" for i in np.argsort(-x, kind="stable")[:5000]]


def test_refusals(client, connect, start_server):
    x = np.zeros((2, 500), np.uint8)
    assert ranked(client, x, 1, x_scale=0.5) == ["0:0"]
    with refused("INVALID_ARGUMENT", "scales differ"):
        client.infer(
            "convert",
            inputs_of(x=x),
            outputs=[top("y", 1)],
            parameters={"y_dtype": "u8", "y_scale": "1,2", "y_axis": 0},
        )
    with refused("INVALID_ARGUMENT", 'classification is "-1"'):
        ranked(client, x, -1)
    shared = top("y", 0)
    shared.set_shared_memory("region", 1000)
    shared._get_tensor().parameters["classification"].int64_param = 1  # The client would refuse.
    with refused("INVALID_ARGUMENT", "excludes shared memory"):
        client.infer("transpose", inputs_of(x=x), outputs=[shared])
    small = connect(start_server("--max_message_bytes=4KiB"))
    assert len(ranked(small, x, 10)) == 10
    with refused("RESOURCE_EXHAUSTED", "--max_message_bytes=4096"):
        ranked(small, x, 1000)
