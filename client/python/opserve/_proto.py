"""The messages of opserve.v1.

Generated modules refuse a protobuf older than their compiler, and claim names in a pool that the
whole process shares. So the classes are made from plain descriptors, in a pool of their own.
"""

import functools
from importlib import resources
from typing import Any, TypeAlias

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

Message: TypeAlias = Any


def _load() -> Any:
    compiled = resources.files(__package__).joinpath("descriptors.binpb").read_bytes()
    pool = descriptor_pool.DescriptorPool()
    for file in descriptor_pb2.FileDescriptorSet.FromString(compiled).file:
        pool.AddSerializedFile(file.SerializeToString())
    return pool


_POOL = _load()


@functools.cache
def message_class(name: str) -> Any:
    return message_factory.GetMessageClass(_POOL.FindMessageTypeByName(f"opserve.v1.{name}"))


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
