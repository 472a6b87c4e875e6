"""A resize of what looks like a picture with its channels last warns, and keeps its result."""

import asyncio

import numpy as np
import opserve
import pytest

PHOTO = np.ones((480, 640, 3), "u1")
SIZE = (224, 224)

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def with_asyncio(address):
    async def call():
        async with opserve.AsyncClient(address) as client:
            return await client.resize(PHOTO, size=SIZE)

    return asyncio.run(call())


def test_every_form_warns_once_at_the_callers_line(client, server):
    x = opserve.placeholder()
    for call in (
        lambda: client.resize(PHOTO, size=SIZE),
        lambda: client.resize(PHOTO[None], size=SIZE)[0],
        lambda: client.resize(opserve.StoredTensor(PHOTO), size=SIZE),
        lambda: client.run(opserve.constant(PHOTO).resize(size=SIZE)).output,
        lambda: client.run(x.resize(size=SIZE), PHOTO).output,
        lambda: client.run(x.convert(y_dtype="u8").resize(size=SIZE), PHOTO).output,
        lambda: with_asyncio(server),
    ):
        with pytest.warns(UserWarning, match='layout="nhwc"') as caught:
            assert call().shape == (480, 224, 224)
        assert [warning.filename for warning in caught] == [__file__]


def test_a_given_layout_does_not_warn(client):
    assert client.resize(PHOTO, size=SIZE, layout="nhwc").shape == (224, 224, 3)
    explicit = opserve.placeholder().resize(size=SIZE, layout="nchw")
    assert client.run(explicit, PHOTO).output.shape == (480, 224, 224)


@pytest.mark.parametrize("shape", [(3, 48, 64), (1, 3, 48, 64), (3, 4, 4), (8, 3, 4, 4), (9, 7, 7)])
def test_channels_first_does_not_warn(client, shape):
    assert client.resize(np.ones(shape, "u1"), size=(2, 2)).shape == (*shape[:-2], 2, 2)


def test_a_transposed_picture_does_not_warn(client):
    planes = opserve.placeholder().transpose(perm=(2, 0, 1))
    assert client.run(planes.resize(size=SIZE), PHOTO).output.shape == (3, 224, 224)
