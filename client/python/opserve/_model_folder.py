"""Writes expressions as a model that the server can load."""

import os
import secrets
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf import text_format

from . import _proto
from ._errors import InvalidArgumentError
from ._expr import Expr, pipeline_of
from ._tensors import StoredTensor, Tensor, bytes_of, dtype_name

_FORMAT_VERSION = 1


def _operands(step: _proto.Message) -> Iterator[_proto.Message]:
    request = getattr(step, step.WhichOneof("operation") or "call")
    for field, value in request.ListFields():
        if field.message_type is not None and field.message_type.name == "Tensor":
            yield from [value] if hasattr(value, "ref") else value


def _input(name: str, description: Sequence[Any]) -> dict[str, Any]:
    layouts = _proto.enum_numbers("Layout")
    try:
        dtype, shape, *layout = description
        return {
            "name": name,
            "dtype": _proto.enum_numbers("Dtype")[dtype_name(dtype, f"the type of {name}")],
            "shape": [-1 if length is None else int(length) for length in shape],
            "layout": layouts[layout[0]] if layout else None,
        }
    except (KeyError, TypeError, ValueError):
        raise InvalidArgumentError(
            f"the input {name} must be like ('u8', (-1, 224, 224, 3)), and then perhaps 'nhwc'"
        ) from None


def _write_weights(given: Tensor | StoredTensor, path: Path) -> _proto.Message:
    tensor = given.tensor if isinstance(given, StoredTensor) else given
    if tensor.dtype == "bf16":  # A .npy file has no such type.
        return tensor.describe(data=bytes(bytes_of(tensor.array)))
    np.save(path, tensor.array)
    message = tensor.describe(file=path.name)
    message.ClearField("dtype")
    message.ClearField("shape")
    return message


def _text_of(model: _proto.Message) -> str:
    """The steps come last, so that a half-copied file lacks its outputs and is refused."""
    steps = _proto.new("Model", steps=model.steps)
    model.ClearField("steps")
    return "".join(
        text_format.MessageToString(part, as_utf8=True, use_short_repeated_primitives=True)
        for part in (model, steps)
    )


def save_model(
    folder: str | os.PathLike[str],
    outputs: Expr | Sequence[Expr],
    inputs: Mapping[str, Sequence[Any]],
    *,
    labels: Sequence[str] = (),
    description: str = "",
) -> None:
    """Makes `folder`, which must not exist. It appears whole, so a server may be watching.

    `inputs` gives each placeholder's type and shape, with -1 for any length, and for an image
    perhaps its layout: {"x": ("u8", (-1, 224, 224, 3), "nhwc")}.
    """
    pipeline, target = pipeline_of(outputs), Path(folder)
    if inputs.keys() != pipeline.placeholders:
        raise InvalidArgumentError(
            f"the pipeline's placeholders are {sorted(pipeline.placeholders)}, "
            f"but the inputs are {sorted(inputs)}"
        )
    if target.exists():
        raise InvalidArgumentError(f"{target} exists; remove it, or choose another folder")
    if any(len(label.splitlines()) != 1 or not label.strip() for label in labels):
        raise InvalidArgumentError("each label must be one line of text")
    model = _proto.new(
        "Model",
        format_version=_FORMAT_VERSION,
        description=description,
        inputs=[_input(name, each) for name, each in inputs.items()],
        steps=_proto.message_class("RunRequest").FromString(pipeline.steps).steps,
        outputs=pipeline.outputs,
        labels_file="labels.txt" if labels else "",
    )
    if not model.steps or pipeline.constants.keys() & pipeline.outputs:
        raise InvalidArgumentError("a model needs a step, and no constant can be its output")

    staged = target.with_name(f".{target.name}-{secrets.token_hex(4)}")  # Servers pass over it.
    staged.mkdir(parents=True)
    try:
        weights = {
            name: _write_weights(tensor, staged / f"weights{number}.npy")
            for number, (name, tensor) in enumerate(pipeline.constants.items())
        }
        for operand in (x for step in model.steps for x in _operands(step) if x.ref in weights):
            message = weights[operand.ref]
            operand.ClearField("ref")
            operand.MergeFrom(message)
        if labels:
            (staged / "labels.txt").write_text("".join(f"{line}\n" for line in labels), "utf-8")
        (staged / "model.txtpb").write_text(_text_of(model), "utf-8")
        staged.rename(target)
    finally:
        shutil.rmtree(staged, ignore_errors=True)
