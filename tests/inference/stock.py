"""Shorthands for the stock client."""

import contextlib
import queue

import numpy as np
import pytest
import tritonclient.grpc as triton
from tritonclient.utils import InferenceServerException, np_to_triton_dtype


def inputs_of(**arrays):
    inputs = []
    for name, array in arrays.items():
        inputs.append(triton.InferInput(name, array.shape, np_to_triton_dtype(array.dtype)))
        inputs[-1].set_data_from_numpy(np.asarray(array))
    return inputs


def infer(client, model, x, **parameters):
    return client.infer(model, inputs_of(x=x), parameters=parameters).as_numpy("y")


@contextlib.contextmanager
def refused(code, cause):
    with pytest.raises(InferenceServerException, match=cause) as failure:
        yield
    assert failure.value.status() == f"StatusCode.{code}"


@contextlib.contextmanager
def stream(client):
    """Gives a function that waits for the next result or error."""
    answers = queue.SimpleQueue()
    client.start_stream(lambda result, error: answers.put(result or error))
    try:
        yield lambda: answers.get(timeout=60)
    finally:
        client.stop_stream(cancel_requests=True)
