"""Each operator's subcommand, against NumPy."""

import io
import re
import shlex
import socket

import numpy as np
import pytest
from PIL import Image


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def depthwise(x, weights, stride=1):
    """NCHW and OIHW, with no border."""
    windows = np.lib.stride_tricks.sliding_window_view(x, weights.shape[2:], axis=(2, 3))
    return np.einsum("nchwij,cij->nchw", windows[:, :, ::stride, ::stride], weights[:, 0])


@pytest.mark.parametrize("flags", [["--before=-1,0"], ["--before", "-1,0"]])
def test_pad_crops_and_fills(opserve, flags):
    x = normal(3, 4)
    y = opserve.result("pad", x, *flags, "--after=0,2", "--value=-inf")
    np.testing.assert_array_equal(y, np.pad(x[1:], [(0, 0), (0, 2)], constant_values=-np.inf))


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["reduce-mean"], lambda x: x.mean()),
        (["reduce-mean", "--axes=0,-1", "--keep-dims"], lambda x: x.mean((0, 2), keepdims=True)),
        (["reduce_sum", "--axes=1", "--keep_dims=false"], lambda x: x.sum(1)),
        (["reduce-sum-square", "--axes="], lambda x: x * x),
        (["transpose", "--perm=1,2,0"], lambda x: x.transpose(1, 2, 0)),
        (["reshape", "--shape=-1,4"], lambda x: x.reshape(-1, 4)),
        (["convert", "--y_dtype=f16"], lambda x: x.astype(np.float16)),
        (["softmax", "--axis=1"], lambda x: np.exp(x) / np.exp(x).sum(1, keepdims=True)),
    ],
)
def test_attributes(opserve, words, expected):
    x = normal(2, 3, 4)
    y = opserve.result(*words, x)
    assert (y.dtype, y.shape) == (expected(x).dtype, expected(x).shape)
    np.testing.assert_allclose(y, expected(x), atol=1e-6)


@pytest.mark.parametrize(
    "flags",
    [
        [],
        ["--stored-weights", "--stored-inputs"],
        ["--shared-memory"],
        ["--shared-output-bytes=999"],
    ],
)
def test_depthwise_conv(opserve, flags):
    x, weights, bias = normal(1, 3, 8, 8), normal(3, 1, 3, 3), normal(3)
    y = opserve.result(
        "depthwise-conv", x, "--weights", weights, "--bias", bias, "--stride=2,2",
        "--auto-pad=same_upper", *flags,
    )  # fmt: skip
    padded = np.pad(x, [(0, 0), (0, 0), (0, 1), (0, 1)])
    np.testing.assert_allclose(y, depthwise(padded, weights, 2) + bias[:, None, None], atol=1e-5)


def test_separable_conv_without_its_first_bias(opserve):
    x, weights, mix, bias = normal(1, 3, 6, 6), normal(3, 1, 3, 3), normal(5, 3), normal(5)
    y = opserve.result(
        "separable-conv", x, "--weights", weights, "--pointwise-weights", mix,
        "--pointwise-bias", bias,
    )  # fmt: skip
    expected = np.einsum("nchw,oc->nohw", depthwise(x, weights), mix) + bias[:, None, None]
    np.testing.assert_allclose(y, expected, atol=1e-4)


def test_conv_in_groups(opserve):
    x, weights = normal(1, 4, 6, 6), normal(6, 2, 3, 3)
    y = opserve.result("conv", x, "--weights", weights, "--groups=2")
    windows = np.lib.stride_tricks.sliding_window_view(x.reshape(2, 2, 6, 6), (3, 3), (2, 3))
    expected = np.einsum("gchwuv,gocuv->gohw", windows, weights.reshape(2, 3, 2, 3, 3))
    np.testing.assert_allclose(y, expected.reshape(1, 6, 4, 4), atol=1e-4)


def test_quantized_operands(opserve):
    y = opserve.result(
        "pointwise-conv", np.uint8([[130, 120]]), "--x-scale=0.5", "--x-zero-point=128",
        "--weights", np.int8([[2, 1], [4, -2]]), "--weights-scale=1,0.25", "--weights-axis=0",
        "--y-scale=1", "--y-zero-point=10",
    )  # fmt: skip
    assert y.tolist() == [[8, 13]]


def test_a_quantized_result_says_how_to_read_it(opserve):
    x = np.float32([[0.2, -0.3], [1, 1.5]])
    flags = ["--y-dtype=u8", "--y-scale=0.1,0.5", "--y-zero-point=128", "--y-axis=0"]
    said = opserve("convert", x, *flags, "-o", "q.npy")
    reading = "--x-scale=0.1,0.5 --x-zero-point=128,128 --x-axis=0"
    assert said == f"q.npy: u8 [2,2], quantized as {reading}\n"
    y = opserve.result("convert", "q.npy", *reading.split(), "--y-dtype=f32")
    np.testing.assert_allclose(y, x, rtol=1e-6)


def test_only_pictures_default_to_nhwc(opserve):
    Image.new("RGB", (8, 6), "teal").save(opserve.folder / "x.png")
    assert opserve.result("resize", "x.png", "--size=2,4").shape == (1, 2, 4, 3)
    assert opserve.result("resize", "x.png", "--size=2,4", "--layout=nchw").shape == (1, 6, 2, 4)
    assert opserve.result("resize", np.zeros((1, 6, 8, 3), "u1"), "--size=2,4").shape == (
        1,
        6,
        2,
        4,
    )


def test_summary(opserve):
    assert opserve("reduce-sum", np.float32([0.5, 0.25])) == "y: f32 []\n  values 0.75\n"
    assert opserve("reshape", np.float32([np.nan, *range(13)]), "--shape=2,7") == (
        "y: f32 [2,7]\n  min 0, max 12, mean 6, 1 NaN\n  values nan 0 1 2 3 4 5 6 7 8 9 10 ...\n"
    )


def test_store_names_tensors_by_content(opserve):
    x, weights = normal(2, 9), normal(7, 9)
    first = opserve("store", weights)
    assert re.fullmatch("[0-9a-f]{64}\n", first)
    assert opserve("store", np.asfortranarray(weights)) == first
    assert opserve("store", weights + 1) != first
    y = opserve.result("pointwise-conv", x, "--weights", weights, "--stored-weights")
    np.testing.assert_allclose(y, x @ weights.T, atol=1e-5)


def test_placement_flags_reach_the_server(offline, start_server):
    opserve = offline.at(start_server())
    job = ("pointwise-conv", normal(2, 9), "--weights", normal(7, 9))
    for flags, held in [([], 0), (["--stored-weights"], 1), (["--stored-inputs"], 2)]:
        opserve(*job, *flags)
        assert re.search(rf"^  stored_tensors +{held}$", opserve("info"), re.M)
    assert "--shared_memory" in opserve.error(*job, "--shared-memory")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("pad x.npy --before=1 --after=1 --mode=mirror", "constant|reflect|symmetric|edge|wrap"),
        ("pad x.npy --before=1,1 --after=1", "before"),
        ("pad x.npy --stride=2,2", "--stride=2,2"),
        ("pad", "x is required"),
        ("convert x.npy", "y_dtype"),
        ("convert x.npy --y-dtype=u8 --y-dtype=s8", "--y-dtype"),
        ("convert x.npy --y-dtype=u8 --x-scale=2", "can be quantized"),
        ("convert x.npy --y-dtype=u8 --timeout=soon", '--timeout is "soon"'),
        ("convert x.npy --y-dtype=f64 --shared-output-bytes=4", "bytes"),
        ("convert random:f32 --y-dtype=u8", "write it like random:"),
        ("reduce-mean x.npy --keep-dims=perhaps", "true or false"),
        ("depthwise-conv x.npy", "--weights is required"),
        ("blur x.npy", 'not "blur"; there are pad, '),
    ],
)
def test_refusals(opserve, words, cause):
    opserve.save(normal(4), "x.npy")
    assert cause in opserve.error(*words.split(), "-o", "y.npy")


@pytest.mark.parametrize("words", ["info", "health", "reduce-sum random:f32:4 -o y.npy", "run m"])
def test_no_server(offline, words):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        assert address in offline.at(address).error(*words.split())


def test_info_and_health(opserve):
    assert opserve("health") == "serving\n"
    assert re.search(r"^device \d+: .+\n(.*\n)+  max_message_bytes +\d+$", opserve("info"), re.M)


def test_every_example_in_the_help_is_well_formed(offline):
    commands = re.findall(r"^  ([a-z-]+)  ", offline("--help").split("Subcommands:")[1], re.M)
    assert {"pad", "run", "bench", "compare"} <= set(commands)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        nowhere = offline.at(f"127.0.0.1:{unused.getsockname()[1]}")
        for command in commands:
            examples = offline(command, "--help").split("Examples:")[1].strip().splitlines()
            assert command in examples[0]
            for example in examples:
                words = [w for w in shlex.split(example)[1:] if not w.startswith("--server")]
                caller = offline if words[0] in ("show", "compare") else nowhere
                # Only a malformed command line gives 2. These lack their files or their server.
                assert caller.run(*words).returncode == 1, example


@pytest.mark.parametrize(
    ("dtype", "value", "cause"),
    [
        (np.int64, "9007199254740993.0", "give it as an integer"),
        (np.int64, "-9223372036854775809", "give it as an integer"),
        (np.float32, "1e999", "1e999"),
    ],
)
def test_a_fill_is_never_changed_in_silence(opserve, dtype, value, cause):
    x = np.zeros(1, dtype)
    assert cause in opserve.error("pad", x, "--before=1", "--after=0", f"--value={value}")


@pytest.mark.parametrize("path", ["x=1.npy", "rate=0.1/y.npy"])
def test_an_output_path_may_hold_an_equals_sign(opserve, path):
    (opserve.folder / "rate=0.1").mkdir()
    opserve("reduce-sum", np.float32([1, 2]), "-o", path)
    assert np.load(opserve.folder / path) == 3


def test_a_dash_is_a_pipe(opserve):
    x = (opserve.folder / opserve.save(np.float32([1, 2]))).read_bytes()
    piped = opserve.run("reduce-sum", "-", "-o", "-", input=x)
    assert np.load(io.BytesIO(piped.stdout)) == 3
