"""System shared memory, through the stock client."""

import contextlib
import secrets

import numpy as np
import opserve
import pytest
import tritonclient.grpc as triton
from numpy.testing import assert_array_equal
from tritonclient.utils import shared_memory

from tests.inference.stock import inputs_of, refused
from tests.support.servers import Server, wait_until

X = np.arange(8, dtype=np.float32).reshape(4, 2)
MIX = np.float32([[1, 10]])


@pytest.fixture
def region(client):
    """The handle of 1024 bytes, of which the server knows those from 64 as "frames"."""
    key = f"/opserve-test-{secrets.token_hex(8)}"
    with contextlib.ExitStack() as cleanup:
        handle = shared_memory.create_shared_memory_region("frames", key, 1024)
        cleanup.callback(shared_memory.destroy_shared_memory_region, handle)
        client.register_system_shared_memory("frames", key, 960, offset=64)
        cleanup.callback(client.unregister_system_shared_memory)
        yield handle, key


def shared_x(region="frames", size=X.nbytes, offset=4):
    x = triton.InferInput("x", X.shape, "FP32")
    x.set_shared_memory(region, size, offset)
    return x


def shared_y(size):
    y = triton.InferRequestedOutput("y")
    y.set_shared_memory("frames", size, 512)
    return y


def test_inputs_and_outputs(client, region):
    handle, _ = region
    shared_memory.set_shared_memory_region(handle, [X], offset=64 + 4)
    inputs = [shared_x(), *inputs_of(weights=MIX)]
    assert_array_equal(client.infer("pointwise_conv", inputs).as_numpy("y"), X @ MIX.T)

    result = client.infer("pointwise_conv", inputs, outputs=[shared_y(100)])
    y = result.get_output("y")
    assert (list(y.shape), y.parameters["shared_memory_byte_size"].int64_param) == ([4, 1], 16)
    assert result.get_response().raw_output_contents == [b""]
    written = shared_memory.get_contents_as_numpy(handle, np.float32, [5], offset=64 + 512).copy()
    assert_array_equal(written, [*(X @ MIX[0]), 0])


def test_status_and_unregistering(client, region):
    _, key = region
    client.register_system_shared_memory("other", key, 8)
    assert set(client.get_system_shared_memory_status().regions) == {"frames", "other"}
    (status,) = client.get_system_shared_memory_status("frames").regions.values()
    assert (status.name, status.key, status.offset, status.byte_size) == ("frames", key, 64, 960)
    with refused("ALREADY_EXISTS", "frames"):
        client.register_system_shared_memory("frames", key, 8)
    for _ in range(2):
        client.unregister_system_shared_memory("frames")
    with refused("NOT_FOUND", "frames"):
        client.get_system_shared_memory_status("frames")
    assert set(client.get_system_shared_memory_status().regions) == {"other"}
    client.unregister_cuda_shared_memory()
    client.unregister_system_shared_memory()
    assert not client.get_system_shared_memory_status().regions


@pytest.mark.parametrize(
    ("x", "outputs", "code", "cause"),
    [
        (shared_x(region="none"), [], "NOT_FOUND", "none"),
        (shared_x(size=31), [], "INVALID_ARGUMENT", "31"),
        (shared_x(size=0), [], "INVALID_ARGUMENT", "shared_memory_byte_size above 0"),
        (shared_x(offset=950), [], "INVALID_ARGUMENT", "950"),
        (shared_x(offset=-4), [], "INVALID_ARGUMENT", 'shared_memory_offset is "-4"'),
        (shared_x(), [shared_y(31)], "INVALID_ARGUMENT", "y: .*31"),
    ],
)
def test_bad_places(client, region, x, outputs, code, cause):
    with refused(code, cause):
        client.infer("transpose", [x], outputs=outputs)


def test_outputs_may_not_overlap(client, region):
    handle, key = region
    client.register_system_shared_memory("whole", key, 1024)
    other = shared_memory.create_shared_memory_region("other", f"{key}-other", 1024)
    try:
        client.register_system_shared_memory("other", f"{key}-other", 1024)
    finally:
        shared_memory.destroy_shared_memory_region(other)

    def infer(region, offset):
        """The 12 bytes of `average` go to offset 64 of the object, and the 8 of `scores` here."""
        outputs = [triton.InferRequestedOutput(name) for name in ("average", "scores")]
        outputs[0].set_shared_memory("frames", 100)
        outputs[1].set_shared_memory(region, 100, offset)
        client.infer("colours", inputs_of(x=np.ones((1, 4, 4, 3), np.uint8)), outputs=outputs)

    def written():
        return shared_memory.get_contents_as_numpy(handle, np.float32, [7], offset=56).tolist()

    for place in (("frames", 0), ("frames", 11), ("whole", 57), ("whole", 75)):
        with refused("INVALID_ARGUMENT", "outputs overlap.*average takes 12 bytes at offset 0"):
            infer(*place)
    assert written() == [0] * 7
    for place in (("frames", 12), ("whole", 56), ("other", 64)):
        infer(*place)
    assert written() == [1, 2, 1, 1, 1, 1, 2]


def test_it_is_off_by_default(connect, start_server):
    client = connect(start_server())
    assert "system_shared_memory" not in client.get_server_metadata().extensions
    with refused("FAILED_PRECONDITION", "--shared_memory"):
        client.register_system_shared_memory("frames", "/frames", 8)


@pytest.mark.parametrize(("priorities", "last"), [((0, 0), 1), ((0, 5), 0), ((2, 1), 0)])
def test_priority_decides_which_request_writes_last(connect, environment, region, priorities, last):
    handle, key = region
    server = Server(environment, "--shared_memory", "--lanes=1", "--batch_delay_us=600000000")
    try:
        client = connect(server.address)
        client.register_system_shared_memory("frames", key, 1024)
        with opserve.Client(server.address) as native:
            for i, priority in enumerate(priorities):
                x = inputs_of(x=np.full(1 + i, 10 + i, np.uint8))
                options = {
                    "outputs": [shared_y(2)],
                    "priority": priority,
                    "parameters": {"shape": -1},
                }
                client.async_infer("reshape", x, lambda result, error: None, **options)
                wait_until(lambda i=i: native.get_info().counts["waiting_jobs"] == 1 + i)
    finally:
        server.stop()  # It ends the delay, and runs what it has accepted.
    assert shared_memory.get_contents_as_numpy(handle, np.uint8, [1], offset=512)[0] == 10 + last
