"""The client of opserve, which runs tensor operators on OpenCL devices.

import numpy as np, opserve

with opserve.Client("127.0.0.1:50051") as client:
    y = client.pad(np.ones((3, 4, 4)), before=(0, 1, 1), after=(0, 1, 1), mode="reflect")
"""

from ._client import AsyncClient, Client
from ._errors import (
    CancelledError,
    DeadlineExceededError,
    Error,
    FailedPreconditionError,
    InternalError,
    InvalidArgumentError,
    NotFoundError,
    PermissionDeniedError,
    ResourceExhaustedError,
    UnauthenticatedError,
    UnavailableError,
    UnimplementedError,
)
from ._expr import Expr, constant, placeholder
from ._info import Device, ModelInfo, Port, ServerInfo
from ._job import Execution, Response
from ._quantized import Quantization, QuantizedArray
from ._shared_memory import SharedMemory
from ._stream import AsyncStream, Stream
from ._tensors import StoredTensor, to_torch

__version__ = "0.1.0"

__all__ = [
    "AsyncClient",
    "AsyncStream",
    "CancelledError",
    "Client",
    "DeadlineExceededError",
    "Device",
    "Error",
    "Execution",
    "Expr",
    "FailedPreconditionError",
    "InternalError",
    "InvalidArgumentError",
    "ModelInfo",
    "NotFoundError",
    "PermissionDeniedError",
    "Port",
    "Quantization",
    "QuantizedArray",
    "ResourceExhaustedError",
    "Response",
    "ServerInfo",
    "SharedMemory",
    "StoredTensor",
    "Stream",
    "UnauthenticatedError",
    "UnavailableError",
    "UnimplementedError",
    "constant",
    "placeholder",
    "to_torch",
]
