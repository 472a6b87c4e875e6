"""Memory that a caller and a server on the same host both map, so that no tensor is sent."""

import asyncio
import fcntl
import math
import mmap
import operator
import os
import secrets
from collections.abc import Callable, Hashable, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from ._errors import InvalidArgumentError, ResourceExhaustedError
from ._tensors import Array, dtype_name, numpy_dtype


def _whole(number: Any, subject: str) -> int:
    try:
        return operator.index(number)
    except TypeError:
        raise InvalidArgumentError(f"{subject} is {number!r}; it must be an integer") from None


class Region:
    """A POSIX shared memory object. Its mapping lasts as long as any array that views it."""

    def __init__(self, size: int) -> None:
        size = _whole(size, "the size of shared memory")
        if size < 1:
            raise InvalidArgumentError("a region of shared memory needs at least one byte")
        self.name = f"opserve-{os.getpid()}-{secrets.token_hex(8)}"
        self._path = Path("/dev/shm", self.name)
        try:
            with open(self._path, "xb+", opener=lambda p, flags: os.open(p, flags, 0o600)) as file:
                # It lasts as long as the mapping. Its end tells the server that we have gone.
                fcntl.flock(file, fcntl.LOCK_EX)
                # Reserved now, since a full /dev/shm would show as SIGBUS at some later write.
                os.posix_fallocate(file.fileno(), 0, size)
                self.memory = np.frombuffer(mmap.mmap(file.fileno(), size), np.uint8)
        except (OSError, OverflowError) as error:
            self.unlink()
            raise ResourceExhaustedError(
                f"cannot create {size} bytes of shared memory in /dev/shm: {error}", "out_of_memory"
            ) from None
        self._address = self.memory.ctypes.data

    def offset_of(self, array: Array) -> int | None:
        """Where a contiguous array starts, if it lies in this region."""
        offset = array.ctypes.data - self._address
        return offset if array.size and 0 <= offset <= self.memory.size - array.nbytes else None

    def unlink(self) -> None:
        self._path.unlink(missing_ok=True)


class SharedMemory:
    """A region from `create_shared_memory`, or a slice of one, like `memory[4096:]`.

    A contiguous array that lies in it is passed by reference, and `out=memory` has the server write
    a result into it. It lasts until it or its client is closed; its arrays stay valid after that.
    """

    def __init__(self, region: Region, span: range, close: Callable[[Region], None]) -> None:
        self.region = region
        self._span = span
        self._close = close

    @property
    def offset(self) -> int:
        """Where this starts in its region."""
        return self._span.start

    def __len__(self) -> int:
        return len(self._span)

    def __getitem__(self, part: slice) -> Self:
        if not isinstance(part, slice) or part.step not in (None, 1):
            raise InvalidArgumentError("a part of shared memory is a range of bytes: memory[a:b]")
        return type(self)(self.region, self._span[part], self._close)

    def array(self, shape: int | Sequence[int], dtype: Hashable) -> Array:
        """A writable array on the first bytes. `dtype` is like "f32" or np.float32."""
        extents: Any = shape if np.iterable(shape) else [shape]
        shape = tuple(_whole(extent, "an extent of the shape") for extent in extents)
        element = numpy_dtype(dtype_name(dtype))
        size = math.prod(shape) * element.itemsize
        if not 0 <= size <= len(self):
            raise InvalidArgumentError(
                f"{element} {list(shape)} takes {size} bytes, and the memory has {len(self)}"
            )
        return self.region.memory[self.offset : self.offset + size].view(element).reshape(shape)

    def close(self) -> None:
        """Unregisters and removes the whole region."""
        self._close(self.region)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await asyncio.to_thread(self.close)
