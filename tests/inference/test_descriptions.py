"""What the server says about itself, and the messages that it says it in."""

import subprocess
from pathlib import Path

import numpy as np
from google.protobuf import descriptor_pb2, descriptor_pool
from tritonclient.grpc import model_config_pb2, service_pb2

from tests.inference.stock import infer, inputs_of, refused, stream

PROTO = Path(__file__).resolve().parents[2] / "proto"


def facts_of(field):
    proto = descriptor_pb2.DescriptorProto()
    field.containing_type.CopyToProto(proto)
    (label,) = (f.label for f in proto.field if f.name == field.name)
    kinds = (field.message_type, field.enum_type, field.containing_oneof)
    return field.number, field.type, label, [kind and kind.full_name for kind in kinds]


def test_protos_agree_with_the_stock_clients(tmp_path):
    command = ["protoc", f"-I{PROTO}", "--include_imports", f"-o{tmp_path}/set"]
    subprocess.run([*command, "inference/inference.proto"], check=True)
    files = descriptor_pb2.FileDescriptorSet.FromString((tmp_path / "set").read_bytes()).file
    ours, stock = descriptor_pool.DescriptorPool(), service_pb2.DESCRIPTOR.pool
    messages = [
        m
        for f in files
        for m in ours.AddSerializedFile(f.SerializeToString()).message_types_by_name.values()
    ]
    assert len(messages) > 30
    while messages:
        message = messages.pop()
        messages += message.nested_types
        for field in message.fields:
            assert facts_of(field) == facts_of(stock.FindFieldByName(field.full_name))
    types = {v.name: v.number for v in ours.FindEnumTypeByName("inference.DataType").values}
    assert types == dict(model_config_pb2.DataType.items())
    formats = ours.FindEnumTypeByName("inference.ModelInput.Format").values
    assert {v.name: v.number for v in formats} == dict(model_config_pb2.ModelInput.Format.items())

    service = descriptor_pb2.ServiceDescriptorProto()
    stock.FindServiceByName("inference.GRPCInferenceService").CopyToProto(service)
    for method in (*service.method, *files[-1].service[0].method):
        method.ClearField("options")
    assert all(method in service.method for method in files[-1].service[0].method)


def test_server(client):
    assert client.is_server_live() and client.is_server_ready()
    metadata = client.get_server_metadata()
    assert metadata.name == "opserve"
    assert {"model_configuration", "statistics", "system_shared_memory"} <= set(metadata.extensions)
    assert client.is_model_ready("pad") and client.is_model_ready("colours", "1")
    assert not client.is_model_ready("pool") and not client.is_model_ready("pad", "2")
    for ask in (
        client.get_model_metadata,
        client.get_model_config,
        client.get_inference_statistics,
    ):
        with refused("NOT_FOUND", "pool"):
            ask("pool")
    with refused("UNIMPLEMENTED", None):
        client.load_model("pad")


def test_metadata_and_config_of_every_model_agree(client):
    index = client.get_model_repository_index().models
    assert {"colours", "pad", "separable_conv"} < {model.name for model in index}
    for model in index:
        assert (model.version, model.state) == ("1", "READY")
        metadata = client.get_model_metadata(model.name)
        config = client.get_model_config(model.name).config
        assert config.HasField("dynamic_batching")
        samples = [-1] if config.max_batch_size else []
        for a, b in zip(
            [*metadata.inputs, *metadata.outputs], [*config.input, *config.output], strict=True
        ):
            assert (a.name, list(a.shape)) == (b.name, [*samples, *b.dims])
            assert model_config_pb2.DataType.Name(b.data_type) == f"TYPE_{a.datatype}"

    config = client.get_model_config("colours").config
    assert config.max_batch_size > 1
    assert [(t.name, list(t.dims)) for t in (*config.input, *config.output)] == [
        ("x", [4, 4, 3]),
        ("scores", [2]),
    ]
    inputs = client.get_model_config("pointwise_conv").config.input
    assert [(t.name, len(t.dims), t.optional) for t in inputs] == [
        ("x", 4, False),
        ("weights", 2, False),
        ("bias", 1, True),
    ]


def test_a_config_has_the_declared_layout(connect, start_server, tmp_path):
    layouts = {"NCHW": "layout: LAYOUT_NCHW", "NHWC": "layout: LAYOUT_NHWC", "NONE": ""}
    for name, layout in layouts.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "model.txtpb").write_text(
            f"""format_version: 1
            inputs {{ name: "x" dtype: DTYPE_U8 shape: [-1, 3, 3, 3] {layout} }}
            steps {{ output: "y" reshape {{ x {{ ref: "x" }} shape: [-1, 27] }} }}"""
        )
    client = connect(start_server(f"--models={tmp_path}"))
    for name in layouts:
        (x,) = client.get_model_config(name).config.input
        assert model_config_pb2.ModelInput.Format.Name(x.format) == f"FORMAT_{name}"


def test_statistics_count_requests_and_batches(connect, start_server):
    client = connect(start_server("--batch_delay_us=600000000", "--max_batch_size=7"))
    x = np.ones((5, 2), np.float32)
    with stream(client) as answer:
        for _ in range(21):
            client.async_stream_infer("reduce_sum", inputs_of(x=x))
        assert [answer().as_numpy("y") for _ in range(21)] == [10] * 21
    with refused("INVALID_ARGUMENT", "axes"):
        infer(client, "reduce_sum", x, axes=2)

    (summed,) = client.get_inference_statistics("reduce_sum").model_stats
    times = summed.inference_stats
    assert (summed.version, summed.inference_count, summed.execution_count) == ("1", 21, 3)
    assert (times.success.count, times.queue.count, times.fail.count) == (21, 21, 1)
    assert times.success.ns > times.queue.ns > 0 and summed.last_inference > 0
    every = client.get_inference_statistics().model_stats
    assert len(every) > 10 and sum(model.execution_count for model in every) == 3


def test_only_health_needs_no_token(connect, start_server, tmp_path):
    (tmp_path / "tokens").write_text("secret\n")
    client = connect(start_server(f"--token_file={tmp_path / 'tokens'}"))
    assert client.is_server_live() and client.is_server_ready()
    inputs = inputs_of(x=np.ones(3))
    for ask in (client.get_server_metadata, lambda: client.infer("reduce_sum", inputs)):
        with refused("UNAUTHENTICATED", "token"):
            ask()
    headers = {"authorization": "Bearer secret"}
    assert client.infer("reduce_sum", inputs, headers=headers).as_numpy("y") == 3
