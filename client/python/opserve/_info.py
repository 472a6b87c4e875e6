"""What a server says about itself and its models."""

from dataclasses import dataclass, field, fields

from . import _proto
from ._quantized import Quantization
from ._tensors import decode_quantization


@dataclass(frozen=True)
class Device:
    index: int  # As `opserved --list_devices` numbers it.
    name: str
    platform: str
    driver_version: str
    kind: str  # "gpu", "cpu" or "other".
    compute_units: int
    memory_bytes: int
    max_allocation_bytes: int
    f64: bool


@dataclass(frozen=True)
class ServerInfo:
    version: str
    devices: list[Device]
    limits: dict[str, int]  # By the name of the flag that sets each.
    counts: dict[str, int]
    models: list[str]


@dataclass(frozen=True)
class Port:
    """An input or output of a model."""

    name: str
    dtype: str  # Like "f32".
    shape: tuple[int, ...]  # A length of -1 can differ between calls.
    quantization: Quantization | None
    layout: str | None  # Of an input that takes pictures.
    # Of an input that takes encoded images: how the server fits them, and whether no file said so.
    image_recipe: str = field(default="", compare=False)
    image_recipe_assumed: bool = field(default=False, compare=False)


@dataclass(frozen=True)
class ModelInfo:
    name: str
    description: str
    inputs: list[Port]
    outputs: list[Port]
    labels: list[str]  # For the last axis of the first output.
    format: str = ""  # "onnx" or "tflite". Empty for a pipeline.
    version: str = ""


@dataclass(frozen=True)
class ModelStatus:
    """One version of a model in the server's folder."""

    name: str
    version: str  # Empty if the model's folder is broken as a whole.
    ready: bool
    problem: str  # Why it is not ready, or else why its latest files were not taken.


def decode_server_info(answer: bytes) -> ServerInfo:
    info = _proto.message_class("GetInfoResponse").FromString(answer)
    devices = [Device(*(getattr(d, f.name) for f in fields(Device))) for d in info.devices]
    limits, counts = dict(sorted(info.limits.items())), dict(sorted(info.counts.items()))
    return ServerInfo(info.version, devices, limits, counts, list(info.models))


def _decode_port(port: _proto.Message) -> Port:
    dtype, layout = _proto.enum_names("Dtype")[port.dtype], _proto.enum_names("Layout")
    quantization = decode_quantization(port)
    return Port(
        port.name,
        dtype,
        tuple(port.shape),
        quantization,
        layout.get(port.layout),
        port.image_recipe,
        port.image_recipe_assumed,
    )


def decode_model_info(answer: bytes) -> ModelInfo:
    model = _proto.message_class("GetModelResponse").FromString(answer)
    inputs, outputs = list(map(_decode_port, model.inputs)), list(map(_decode_port, model.outputs))
    return ModelInfo(
        model.name,
        model.description,
        inputs,
        outputs,
        list(model.labels),
        model.format,
        model.version,
    )


def decode_model_list(answer: bytes) -> list[ModelStatus]:
    models = _proto.message_class("ListModelsResponse").FromString(answer).models
    return [ModelStatus(m.name, m.version, m.ready, m.problem) for m in models]
