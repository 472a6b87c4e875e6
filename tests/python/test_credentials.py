"""TLS, mutual TLS and tokens."""

import asyncio

import numpy as np
import opserve
import pytest

from tests.support.certificates import Identity

TOTAL = opserve.placeholder().reduce_sum()


@pytest.fixture
def authority(tmp_path):
    return Identity.make(tmp_path, "authority")


def call(address, **options):
    with opserve.Client(address, **options) as client:
        assert client.reduce_sum([1, 2]) == 3


def test_tls_checks_the_authority_and_the_name(own_server, authority, tmp_path):
    address = own_server(*authority.issue("server", "DNS:localhost").flags).address
    by_name = address.replace("127.0.0.1", "localhost")
    call(by_name, tls_ca=authority.cert)
    call(address, tls_ca=authority.cert.read_bytes(), tls_server_name="localhost")
    for where, options in (
        (address, {"tls_ca": authority.cert}),
        (by_name, {"tls_ca": authority.cert, "tls_server_name": "other.test"}),
        (by_name, {"tls_ca": Identity.make(tmp_path, "other").cert}),
        (by_name, {"tls": True}),
    ):
        with pytest.raises(opserve.UnavailableError, match=r"(?i)handshake|verification"):
            call(where, **options)
    with pytest.raises(opserve.UnavailableError, match="without TLS"):
        call(address)


def test_every_kind_of_call_has_the_certificate_and_the_token(own_server, authority, tmp_path):
    (tmp_path / "tokens").write_text("# For the tests.\nsecret\n")
    server = own_server(
        *authority.issue("server").flags,
        f"--tls_client_ca={authority.cert}",
        f"--token_file={tmp_path / 'tokens'}",
        "--max_message_bytes=64KiB",
        "--shared_memory",
    )
    caller = authority.issue("caller")
    tls = {"tls_ca": authority.cert, "tls_cert": caller.cert, "tls_key": caller.key}

    with opserve.Client(server.address, **tls, token_file=tmp_path / "tokens") as client:
        with client.create_shared_memory(8) as memory, client.open_stream() as stream:
            assert stream.submit(TOTAL, client.store([1, 2]), out=memory).result().output == 3
        assert client.get_info().counts["regions"] == 0
        assert client.with_options(timeout=100).reduce_sum(np.ones(1 << 16, int)) == 1 << 16
    assert (
        asyncio.run(opserve.AsyncClient(server.address, **tls, token="secret").reduce_sum([4])) == 4
    )

    with pytest.raises(opserve.UnavailableError):
        call(server.address, tls_ca=authority.cert, token="secret")
    for token in (None, "wrong"):
        with opserve.Client(server.address, **tls, token=token) as client:
            client.check_health()
            with pytest.raises(opserve.UnauthenticatedError) as failure:
                client.reduce_sum([1])
            assert failure.value.reason == "access_denied"
            with client.open_stream() as stream, pytest.raises(opserve.UnauthenticatedError):
                stream.submit(TOTAL, [1]).result()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"tls_ca": "/no/such/file"}, "cannot read tls_ca /no/such/file"),
        ({"tls_ca": b"\x30\x82"}, "tls_ca holds no certificate"),
        ({"tls_cert": b"-----BEGIN CERTIFICATE-----"}, "go together"),
        ({"tls_cert": b"-----BEGIN CERTIFICATE-----", "tls_key": "-----BEGIN secret"}, "bytes"),
        ({"token": "two\nsecrets"}, "one word"),
        ({"token": "secret", "token_file": "tokens"}, "not both"),
    ],
)
def test_bad_options_fail_at_once_and_show_no_secret(options, cause):
    with pytest.raises(opserve.InvalidArgumentError, match=cause) as failure:
        opserve.Client(f"unix:{__file__}.absent", **options)
    assert "secret" not in str(failure.value)
