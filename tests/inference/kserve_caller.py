"""KServe's own client. It needs a process of its own: its messages have the names of Triton's."""

import asyncio
import sys

import numpy as np
from kserve import InferenceGRPCClient, InferInput, InferRequest
from kserve.protocol.infer_type import RequestedOutput
from kserve.utils.numpy_codec import from_np_dtype
from numpy.testing import assert_array_equal


def input_of(x, binary_data=True):
    tensor = InferInput("x", list(x.shape), from_np_dtype(x.dtype))
    tensor.set_data_from_numpy(x, binary_data)
    return tensor


async def check(address):
    async with InferenceGRPCClient(address) as client:
        assert await client.is_server_live() and await client.is_server_ready()
        assert await client.is_model_ready("colours")

        async def infer(model, x, **options):
            response = await client.infer(InferRequest(model, [x], request_id="seven", **options))
            assert response.id == "seven"
            return response.outputs[0].as_numpy()

        for dtype in ("?", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8"):
            x = np.arange(6).reshape(2, 3).astype(dtype)
            y = await infer("reshape", input_of(x), parameters={"shape": "-1"})
            assert_array_equal(y, x.ravel(), strict=True)

        x = np.tile(np.uint8([1, 2, 4]), (1, 4, 4, 1))
        for tensor in (input_of(x, False), InferInput("x", list(x.shape), "UINT8", x)):
            assert_array_equal(await infer("colours", tensor), [[1, 6]])

        # What a transformer passes on from a request that came over HTTP.
        y = await infer(
            "colours",
            input_of(x),
            parameters={"binary_data_output": True, "content_type": "np"},
            request_outputs=[RequestedOutput("scores", {"binary_data": True})],
        )
        assert_array_equal(y, [[1, 6]])

        top = [RequestedOutput("scores", {"classification": 1})]
        y = await infer("colours", input_of(x), request_outputs=top)
        assert y.tolist() == [[b"6.000000:1:cyan"]]


if __name__ == "__main__":
    asyncio.run(check(sys.argv[1]))
