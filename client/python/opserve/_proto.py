"""The messages of opserve.v1.

Generated modules refuse a protobuf older than their compiler, and claim names in a pool that the
whole process shares. So the classes are made from plain descriptors, in a pool of their own.
"""

import functools
from importlib import resources
from typing import Any, TypeAlias

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

Message: TypeAlias = Any


def _load(pool: Any) -> dict[str, Any]:
    """Every class at once: protobuf 4 crashes on a nested message whose class was collected."""
    compiled = resources.files(__package__).joinpath("descriptors.binpb").read_bytes()
    classes = {}
    for file in descriptor_pb2.FileDescriptorSet.FromString(compiled).file:
        pool.AddSerializedFile(file.SerializeToString())
        for name, message in pool.FindFileByName(file.name).message_types_by_name.items():
            classes[name] = message_factory.GetMessageClass(message)
    return classes


_POOL = descriptor_pool.DescriptorPool()
_CLASSES = _load(_POOL)


def message_class(name: str) -> Any:
    return _CLASSES[name]


def new(message: str, /, **fields: Any) -> Message:
    return message_class(message)(**fields)


def field_number(message: str, field: str) -> int:
    return int(message_class(message).DESCRIPTOR.fields_by_name[field].number)


def method_path(name: str) -> str:
    return f"/opserve.v1.OperatorService/{name}"


@functools.cache
def enum_numbers(enum: str) -> dict[str, int]:
    """The values by their usual names: PAD_MODE_EDGE is "edge"."""
    unspecified, *values = _POOL.FindEnumTypeByName(f"opserve.v1.{enum}").values
    prefix = unspecified.name.removesuffix("UNSPECIFIED")
    return {value.name.removeprefix(prefix).lower(): value.number for value in values}


@functools.cache
def enum_names(enum: str) -> dict[int, str]:
    return {number: name for name, number in enum_numbers(enum).items()}
