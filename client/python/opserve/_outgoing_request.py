"""One pipeline or model with its inputs: the messages that ask for it, and those that answer."""

import contextlib
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, TypedDict, cast

import numpy as np
from google.protobuf.message import DecodeError

from . import _framing, _proto
from ._errors import Error, InternalError, InvalidArgumentError, UnavailableError
from ._expr import Expr, as_given, pipeline_of, version_text
from ._framing import Piece
from ._images import ImageInput, Images, as_images
from ._layout_warning import warn_if_channels_last
from ._quantized import QuantizedArray
from ._shared_memory import Region, SharedMemory
from ._tensors import Array, Input, StoredTensor, Tensor, bytes_of, decode_quantization, numpy_dtype

Runnable: TypeAlias = Expr | Sequence[Expr] | str
Inputs: TypeAlias = Mapping[str, Input | ImageInput] | Input | ImageInput | None

_INPUTS = _proto.field_number("RunRequest", "inputs")
_OUTPUTS = _proto.field_number("RunResponse", "outputs")
_DATA = _proto.field_number("Tensor", "data")
_CHUNKED_RUN = _proto.field_number("RunChunkedRequest", "run")  # The response has the same two.
_CHUNK = _proto.field_number("RunChunkedRequest", "chunk")

_CHUNK_BYTES = 1 << 20
_CHUNK_FRAMING_BYTES = 16


class RunOptions(TypedDict, total=False):
    outputs: str | Sequence[str]  # The steps whose results are wanted, if not the usual ones.
    out: SharedMemory | Mapping[str, SharedMemory] | None  # Where outputs are to be written.
    version: int | str | None  # Of the model, if not the newest.


@dataclass(frozen=True)
class Execution:
    """How the server ran a call."""

    batch_size: int  # Calls that shared the launches, this one included.
    queue_seconds: float
    transfer_seconds: float
    compute_seconds: float


class Response(dict[str, Array]):
    """The outputs by name, in the order asked for."""

    execution: Execution

    @property
    def output(self) -> Array:
        """The first output."""
        return next(iter(self.values()))


@contextlib.contextmanager
def decoding() -> Iterator[None]:
    try:
        yield
    except (DecodeError, KeyError, IndexError, ValueError) as error:
        raise InternalError(f"the server's answer is malformed: {error!r}") from error


def with_data(description: _proto.Message, tensor: Tensor) -> list[Piece]:
    """An opserve.v1.Tensor with its elements."""
    return [description.SerializeToString(), *_framing.field(_DATA, [bytes_of(tensor.array)])]


class OutgoingRequest:
    """An input that lies in one of `regions` is passed by reference."""

    def __init__(
        self, what: Runnable, inputs: Inputs, options: RunOptions, regions: Iterable[Region]
    ) -> None:
        if unknown := options.keys() - RunOptions.__annotations__.keys():
            raise TypeError(f"unexpected keyword {min(unknown)!r}; inputs are passed in a dict")
        named = inputs if isinstance(inputs, Mapping) else {} if inputs is None else {"x": inputs}
        wanted = options.get("outputs", ())
        outputs = [wanted] if isinstance(wanted, str) else list(wanted)
        version = version_text(options.get("version"))
        self._images: dict[str, Images] = {}
        self._inputs: dict[str, Tensor | StoredTensor] = {}
        for name, given in named.items():
            if images := as_images(given, name):
                self._images[name] = images
            else:
                self._inputs[name] = as_given(cast(Input, given), name)
        if isinstance(what, str):
            head = _proto.new("RunRequest", model=what, model_version=version).SerializeToString()
        elif version:
            raise InvalidArgumentError("version is for a model; in a pipeline, give it to call()")
        else:
            pipeline = pipeline_of(what)
            head, outputs = pipeline.steps, outputs or list(pipeline.outputs)
            if named.keys() != pipeline.placeholders:
                raise InvalidArgumentError(
                    f"the pipeline's placeholders are {sorted(pipeline.placeholders)}, "
                    f"but the inputs are {sorted(named)}"
                )
            if clash := named.keys() & pipeline.constants.keys():
                raise InvalidArgumentError(f"a placeholder and a constant are named {min(clash)}")
            for name in pipeline.resized_without_layout & self._inputs.keys():
                warn_if_channels_last(self._inputs[name])
            self._inputs |= pipeline.constants
        self.regions: set[Region] = set()
        self._places = dict(self._find_places(regions))
        self._carried: set[str] = set()
        self._head = head + self._encode_outputs(outputs, options.get("out"))

    def _place(self, region: Region, offset: int, size: int) -> dict[str, Any]:
        self.regions.add(region)
        return {"region": region.name, "offset": offset, "byte_size": size}

    def _find_places(self, regions: Iterable[Region]) -> Iterator[tuple[str, dict[str, Any]]]:
        for region in regions:
            for name, given in self._inputs.items():
                if isinstance(given, Tensor) and (at := region.offset_of(given.array)) is not None:
                    yield name, self._place(region, at, given.array.nbytes)

    def _encode_outputs(
        self, names: list[str], out: SharedMemory | Mapping[str, SharedMemory] | None
    ) -> bytes:
        if out is not None and not isinstance(out, Mapping):
            if len(names) != 1:
                raise InvalidArgumentError("say which output goes there: out={name: memory}")
            out = {names[0]: out}
        self._destinations = out or {}
        outputs: dict[str, dict[str, Any]] = {n: {"name": n} for n in names or self._destinations}
        for name, memory in self._destinations.items():
            if name not in outputs:
                raise InvalidArgumentError(f"out names {name}, which is not an output")
            if not isinstance(memory, SharedMemory) or len(memory) == 0:
                raise InvalidArgumentError(f"out must give {name} a SharedMemory that is not empty")
            outputs[name]["shared_memory"] = self._place(memory.region, memory.offset, len(memory))
        for (a, first), (b, second) in itertools.combinations(self._destinations.items(), 2):
            distance = first.offset - second.offset
            if first.region is second.region and -len(first) < distance < len(second):
                raise InvalidArgumentError(
                    f"out gives {a} and {b} memory that overlaps; give each its own memory[a:b]"
                )
        return bytes(_proto.new("RunRequest", outputs=outputs.values()).SerializeToString())

    def check_repeat(self, error: Error) -> None:
        """Raises if another attempt after `error` could leave wrong bytes in shared memory."""
        if error.may_still_run and self._destinations:
            risk = "that server may still write its output to shared memory"
        elif error.may_have_run and self._overwrites_input():
            risk = "it may have overwritten its input"
        else:
            return
        reason = error.reason if isinstance(error, UnavailableError) else None
        raise UnavailableError(f"the call is not repeated, since {risk}: {error}", reason) from None

    def _overwrites_input(self) -> bool:
        return any(
            place["region"] == memory.region.name
            and -len(memory) < memory.offset - place["offset"] < place["byte_size"]
            for place in self._places.values()
            for memory in self._destinations.values()
        )

    def snapshot(self) -> None:
        """Copies the inputs that will be sent, so that the caller can reuse their arrays."""
        for name, given in self._inputs.items():
            if isinstance(given, Tensor) and name not in self._places:
                self._inputs[name] = given.copy()

    def carry(self, ids: Iterable[str]) -> bool:
        """From now on sends these stored tensors whole. Says whether that changes anything."""
        mine = {given.id for given in self._inputs.values() if isinstance(given, StoredTensor)}
        added = mine.intersection(ids) - self._carried
        self._carried |= added
        return bool(added)

    def _describe_inputs(self) -> Iterator[tuple[_proto.Message, Tensor | None]]:
        """Each input's message, and the tensor if its elements are to be sent."""
        for name, images in self._images.items():
            yield _proto.new("Tensor", name=name, images=images.files), None
        for name, given in self._inputs.items():
            if isinstance(given, StoredTensor):
                if given.id in self._carried:
                    yield given.tensor.describe(name=name, store=True), given.tensor
                else:
                    yield _proto.new("Tensor", name=name, stored=given.id), None
            elif name in self._places:
                yield given.describe(name=name, shared_memory=self._places[name]), None
            else:
                yield given.describe(name=name), given if given.array.size else None

    def encode(self) -> list[Piece]:
        """A RunRequest, whose large pieces are views of the inputs."""
        pieces: list[Piece] = [self._head]
        for message, tensor in self._describe_inputs():
            whole = with_data(message, tensor) if tensor else [message.SerializeToString()]
            pieces += _framing.field(_INPUTS, whole)
        return pieces

    def encode_chunked(self, message_limit: int) -> Iterator[bytes]:
        """The messages of RunChunked, each made only when it is needed."""
        pieces: list[Piece] = [self._head]
        following = []
        for message, tensor in self._describe_inputs():
            if tensor and tensor.array.size:
                message.chunked = True
                following.append(bytes_of(tensor.array))
            pieces += _framing.field(_INPUTS, [message.SerializeToString()])
        yield b"".join(_framing.field(_CHUNKED_RUN, pieces))
        step = max(1, min(_CHUNK_BYTES, message_limit - _CHUNK_FRAMING_BYTES))
        for data in following:
            for start in range(0, len(data), step):
                yield b"".join(_framing.field(_CHUNK, [data[start : start + step]]))

    def decode(self, message: Piece, chunks: Iterator[bytes] | None = None) -> Response:
        """Reads a RunResponse. Its elements are copied once, into aligned and writable arrays."""
        with decoding():
            rest, outputs = _framing.split(message, _OUTPUTS)
            response = Response(self._decode_output(output, chunks) for output in outputs)
            if not response:
                raise ValueError("it has no output")
            e = _proto.message_class("RunResponse").FromString(rest).execution
            response.execution = Execution(
                e.batch_size, e.queue_seconds, e.transfer_seconds, e.compute_seconds
            )
            return response

    def decode_chunked(self, messages: Iterator[bytes]) -> Response:
        with decoding():
            _, (run,) = _framing.split(next(messages, b""), _CHUNKED_RUN)
            response = self.decode(run, messages)
            if next(messages, None) is not None:
                raise ValueError("it has too many chunks")
            return response

    def _decode_output(self, message: Piece, chunks: Iterator[bytes] | None) -> tuple[str, Array]:
        rest, data = _framing.split(message, _DATA)
        tensor = _proto.message_class("Tensor").FromString(rest)
        dtype = _proto.enum_names("Dtype")[tensor.dtype]
        if tensor.HasField("shared_memory"):
            array = self._destinations[tensor.name].array(tensor.shape, dtype)
        else:
            array = np.empty(tuple(tensor.shape), numpy_dtype(dtype))
            unfilled = bytes_of(array)
            while tensor.chunked and chunks is not None and len(unfilled) > 0:
                _, (chunk,) = _framing.split(next(chunks, b""), _CHUNK)
                unfilled[: len(chunk)] = chunk
                unfilled = unfilled[len(chunk) :]
            unfilled[:] = data[-1] if data else b""
        if (q := decode_quantization(tensor)) is not None:
            array = QuantizedArray(array, q.scale, q.zero_point, q.axis)
        return tensor.name, array
