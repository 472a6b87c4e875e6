"""ModelInfer and ModelStreamInfer, through the stock client."""

import grpc
import numpy as np
import pytest
import tritonclient.grpc as triton
from numpy.testing import assert_array_equal
from tritonclient.grpc import service_pb2, service_pb2_grpc

from tests.inference.stock import infer, inputs_of, refused, stream
from tests.support import vectors

X = np.arange(24, dtype=np.float32).reshape(1, 2, 3, 4)
WAITS_FOR_A_FULL_BATCH = "--batch_delay_us=600000000"


@pytest.fixture
def stub(address):
    with grpc.insecure_channel(address) as channel:
        yield service_pb2_grpc.GRPCInferenceServiceStub(channel)


def as_text(value):
    return ",".join(map(str, value)) if isinstance(value, list) else str(value)


def in_its_own_kind(value):
    too_large = isinstance(value, int) and value >= 2**63
    return as_text(value) if isinstance(value, list) or too_large else value


@pytest.mark.parametrize("spell", [in_its_own_kind, as_text])
def test_outside_cases(client, spell):
    for case in vectors.cases():
        inputs = inputs_of(**{name: vectors.array_of(t) for name, t in case["inputs"].items()})
        parameters = {name: spell(value) for name, value in vectors.attributes_of(case).items()}
        if "error" in case:
            with refused(case["error"], case["op"]):
                client.infer(case["op"], inputs, parameters=parameters)
        else:
            y = client.infer(case["op"], inputs, parameters=parameters).as_numpy("y")
            vectors.check(case, y)


@pytest.mark.parametrize("dtype", vectors.DTYPES.values(), ids=vectors.DTYPES)
def test_every_type(client, dtype):
    x = X.astype(dtype)
    assert_array_equal(infer(client, "reshape", x, shape="-1"), x.ravel(), strict=True)


@pytest.mark.parametrize("shape", [(), (2, 0), (1,) * 9 + (3,), (1500, 1000)])
def test_any_rank_and_size(client, shape):
    x = np.random.default_rng(0).random(shape, np.float32)
    assert_array_equal(infer(client, "transpose", x), x.T, strict=True)


def test_parameters(client):
    assert_array_equal(infer(client, "reduce_sum", X, axes=-1), X.sum(-1))
    assert_array_equal(infer(client, "reduce_sum", X, axes=""), X)
    assert infer(client, "convert", X, y_dtype="INT16").dtype == np.int16
    for fill in (np.float64(0.1 + 0.2), np.float64("-inf"), np.int64(2**63 - 1), np.True_):
        y = infer(client, "pad", np.zeros(0, fill.dtype), before=1, after=0, value=fill.item())
        assert y.tolist() == [fill.item()]


def test_separable_conv_with_inputs_in_any_order(client):
    mix, taps = np.float32([[1, 10]]), np.full((2, 1, 1, 1), 2, np.float32)
    inputs = inputs_of(pointwise_weights=mix, x=X, weights=taps)
    result = client.infer("separable_conv", inputs, "1", request_id="seven", priority=1)
    assert_array_equal(result.as_numpy("y"), 2 * (X[:, :1] + 10 * X[:, 1:]))
    response = result.get_response()
    assert (response.model_name, response.model_version, response.id) == (
        "separable_conv",
        "1",
        "seven",
    )


def test_a_quantized_output_can_be_sent_back(client):
    quantization = {"y_scale": "0.5,0.25", "y_zero_point": 3, "y_axis": -3}
    result = client.infer("convert", inputs_of(x=X), parameters={"y_dtype": "u8", **quantization})
    told = {
        name.replace("y_", "x_"): getattr(value, value.WhichOneof("parameter_choice"))
        for name, value in result.get_output("y").parameters.items()
    }
    assert told == {"x_scale": "0.5,0.25", "x_zero_point": "3,3", "x_axis": 1}
    assert_array_equal(infer(client, "convert", result.as_numpy("y"), y_dtype="f32", **told), X)


def test_pipeline(client):
    inputs = inputs_of(x=np.tile(np.uint8([1, 2, 4]), (5, 4, 4, 1)))
    assert_array_equal(client.infer("colours", inputs).as_numpy("scores"), [[1, 6]] * 5)
    outputs = [triton.InferRequestedOutput(name) for name in ("scores", "average")]
    result = client.infer("colours", inputs, outputs=outputs)
    assert_array_equal(result.as_numpy("average"), [[1, 2, 4]] * 5)
    with refused("INVALID_ARGUMENT", 'no parameter "axes"'):
        client.infer("colours", inputs, parameters={"axes": 1})
    with refused("INVALID_ARGUMENT", r"the model takes u8 \[-1,4,4,3\]"):
        client.infer("colours", inputs_of(x=X))


@pytest.mark.parametrize(
    ("model", "options", "code", "cause"),
    [
        ("pool", {}, "NOT_FOUND", "there are .*colours, .*convert, "),
        ("transpose", {"model_version": "2"}, "NOT_FOUND", 'no version "2"'),
        ("transpose", {"parameters": {"order": "1"}}, "INVALID_ARGUMENT", 'no attribute "order"'),
        ("transpose", {"parameters": {"perm": 0.5}}, "INVALID_ARGUMENT", 'perm is "0.5"'),
        ("transpose", {"parameters": {"x_scale": 2}}, "INVALID_ARGUMENT", "can be quantized"),
        ("transpose", {"sequence_id": 4}, "INVALID_ARGUMENT", "sequence_"),
        ("transpose", {"timeout": -1}, "INVALID_ARGUMENT", 'timeout is "-1"'),
        ("transpose", {"inputs": inputs_of(input=X)}, "INVALID_ARGUMENT", "it takes x"),
        ("transpose", {"inputs": 2 * inputs_of(x=X)}, "INVALID_ARGUMENT", "x is given twice"),
        ("transpose", {"inputs": inputs_of(x=np.array([b"a"]))}, "INVALID_ARGUMENT", '"BYTES"'),
        (
            "transpose",
            {"outputs": [triton.InferRequestedOutput("z")]},
            "INVALID_ARGUMENT",
            "only y",
        ),
        ("depthwise_conv", {}, "INVALID_ARGUMENT", "weights is required"),
        (
            "pad",
            {"parameters": {"before": "0,0,0,0", "after": f"0,0,0,{2**40}"}},
            "RESOURCE_EXHAUSTED",
            "--max_tensor_bytes",
        ),
    ],
)
def test_errors(client, model, options, code, cause):
    with refused(code, cause):
        client.infer(model, **{"inputs": inputs_of(x=X), **options})


def reshaping(datatype, shape, raw=(), **contents):
    x = {"name": "x", "datatype": datatype, "shape": shape, "contents": contents}
    parameters = {"shape": {"int64_param": -1}}
    return service_pb2.ModelInferRequest(
        model_name="reshape", inputs=[x], parameters=parameters, raw_input_contents=raw
    )


@pytest.mark.parametrize(
    ("datatype", "field", "values"),
    [
        ("BOOL", "bool", [True, False]),
        *((f"INT{n}", "int", [-(2 ** (n - 1)), 2 ** (n - 1) - 1]) for n in (8, 16, 32)),
        *((f"UINT{n}", "uint", [0, 2**n - 1]) for n in (8, 16, 32)),
        ("INT64", "int64", [-(2**63), 2**63 - 1]),
        ("UINT64", "uint64", [1, 2**64 - 1]),
        ("FP32", "fp32", [0.5, np.inf]),
        ("FP64", "fp64", [0.1, -1e300]),
    ],
)
def test_elements_as_numbers(stub, datatype, field, values):
    response = stub.ModelInfer(reshaping(datatype, [2], **{f"{field}_contents": values}))
    assert triton.InferResult(response).as_numpy("y").tolist() == values


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        (reshaping("INT8", [1], int_contents=[128]), "holds 128"),
        (reshaping("INT8", [2], int_contents=[1]), "2 numbers in contents.int_contents; it has 1"),
        (reshaping("FP32", [1], fp64_contents=[1]), "1 in other lists"),
        (reshaping("FP32", [2**50]), "needs an entry of raw_input_contents"),
        (reshaping("FP16", [1], fp32_contents=[1]), "needs raw_input_contents"),
        (reshaping("INT8", [1], [b"a"], int_contents=[1]), "excludes raw_input_contents"),
        (reshaping("INT8", [1], [b"a", b"b"]), "2 entries, for 1 inputs"),
        (reshaping("INT16", [1], [b"abc"]), "3"),
        (reshaping("INT8", [-1], [b"a"]), "negative length"),
        (reshaping("INT8", [2**62, 4], [b""]), "overflows"),
    ],
)
def test_malformed_elements(stub, request_, cause):
    with pytest.raises(grpc.RpcError) as failure:
        stub.ModelInfer(request_)
    assert failure.value.code() == grpc.StatusCode.INVALID_ARGUMENT
    assert cause in failure.value.details()


def test_timeout(connect, start_server):
    client = connect(start_server(WAITS_FOR_A_FULL_BATCH))
    with refused("DEADLINE_EXCEEDED", "deadline"):
        client.infer("transpose", inputs_of(x=X), timeout=2000)
    with stream(client) as answer:
        client.async_stream_infer("transpose", inputs_of(x=X), timeout=2000)
        assert answer().message().startswith("DEADLINE_EXCEEDED: ")
    assert client.get_inference_statistics("transpose").model_stats[0].execution_count == 0


def test_a_stream_keeps_its_order_and_survives_errors(connect, start_server):
    client = connect(start_server(WAITS_FOR_A_FULL_BATCH, "--max_batch_size=2"))
    # The inner two run first, since the outer two fill their batch last.
    models = ["reduce_sum", "transpose", "none", "transpose", "reduce_sum"] * 20
    with stream(client) as answer:
        for i, model in enumerate(models):
            client.async_stream_infer(
                model, inputs_of(x=X + i), request_id=str(i), enable_empty_final_response=True
            )
        for i, model in enumerate(models):
            result = answer()
            if model == "none":
                assert 'NOT_FOUND: there is no model "none"' in result.message()
                continue
            assert result.get_response().id == str(i)
            assert result.get_response().parameters["triton_final_response"].bool_param
            assert_array_equal(
                result.as_numpy("y"), (X + i).T if model == "transpose" else (X + i).sum()
            )


def test_a_failed_request_of_a_stream_has_its_id(stub):
    requests = [
        service_pb2.ModelInferRequest(model_name="pad", id="a"),
        reshaping("INT8", [1], [b"z"]),
    ]
    failed, succeeded = stub.ModelStreamInfer(iter(requests))
    assert (failed.infer_response.id, failed.error_message) == (
        "a",
        "INVALID_ARGUMENT: pad: x is required",
    )
    assert succeeded.infer_response.raw_output_contents == [b"z"]


def test_a_stream_ends_at_a_malformed_message_after_its_earlier_answers(address):
    with grpc.insecure_channel(address) as channel:
        method = channel.stream_stream("/inference.GRPCInferenceService/ModelStreamInfer")
        answers = method(iter([reshaping("INT8", [1], [b"z"]).SerializeToString(), b"\xff"]))
        assert next(answers)
        with pytest.raises(grpc.RpcError, match="not a valid"):
            next(answers)
