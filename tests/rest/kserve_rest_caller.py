"""KServe's own client. It needs a process of its own: its messages have the names of Triton's."""

import asyncio
import sys

import numpy as np
from kserve import InferenceRESTClient, InferInput, InferRequest, RESTConfig


async def check(url):
    client = InferenceRESTClient(RESTConfig(protocol="v2"))
    assert await client.is_server_live(url) and await client.is_server_ready(url)
    assert await client.is_model_ready(url, "colours")
    for binary in (False, True):
        x = InferInput("x", [1, 4, 4, 3], "UINT8")
        x.set_data_from_numpy(np.tile(np.uint8([1, 2, 4]), (1, 4, 4, 1)), binary)
        options = {"request_id": "seven", "parameters": {"binary_data_output": binary}}
        response = await client.infer(url, InferRequest("colours", [x], **options), "colours")
        assert response.id == "seven"
        assert response.outputs[0].as_numpy().tolist() == [[1, 6]]
    await client.close()


if __name__ == "__main__":
    asyncio.run(check(sys.argv[1]))
