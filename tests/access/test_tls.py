"""TLS and mutual TLS, between the server and both clients."""

import time

import numpy as np
import opserve
import pytest

from tests.support.certificates import Identity, openssl
from tests.support.servers import wait_until

X = np.arange(6, dtype=np.uint8)


def echoes(client, *flags):
    return np.array_equal(client.result("reshape", X, "--shape=-1", *flags), X)


def test_a_client_checks_the_server(serve, authority, offline, tmp_path):
    server = serve(*authority.issue("server").flags)
    client, trust = offline.at(server.address), f"--tls_ca={authority.cert}"
    assert echoes(client, trust)
    assert echoes(offline.at(server.address.replace("127.0.0.1", "localhost")), trust)
    assert echoes(client, trust, "--tls_server_name=localhost")
    with opserve.Client(server.address, tls_ca=authority.cert) as python:
        assert np.array_equal(python.reshape(X, shape=(-1,)), X)

    assert "need TLS" in client.error("info")
    assert "tls_ca" in client.error("info", "--tls")
    assert "tls_ca" in client.error("info", f"--tls_ca={Identity.make(tmp_path, 'other').cert}")
    assert "tls_server_name" in client.error("info", trust, "--tls_server_name=other.test")
    assert "use TLS" in offline.at(serve().address).error("info", trust)
    assert "cannot read tls_ca missing.crt" in client.error("info", "--tls_ca=missing.crt")
    assert "empty" in client.error("info", "--tls_ca=")
    expiry = server.metrics()["opserve_tls_certificate_expiry_timestamp_seconds"]
    assert 1.9 < (expiry - time.time()) / 86400 <= 2


def test_the_server_checks_a_client(serve, authority, offline, tmp_path):
    clients = Identity.make(tmp_path, "clients")
    flags = [f"--tls_client_ca={clients.cert}", "--log_level=debug"]
    server = serve(*authority.issue("server").flags, *flags)
    client, trust = offline.at(server.address), f"--tls_ca={authority.cert}"
    assert "client certificate" in client.error("health", trust)
    assert "client certificate" in client.error("health", trust, *authority.issue("stranger").flags)
    assert server.requests() == {}

    assert echoes(client, trust, *clients.issue("camera", hosts=None).flags)
    robot = clients.issue("robot", hosts="URI:spiffe://test/robot")
    options = {"tls_ca": authority.cert, "tls_cert": robot.cert, "tls_key": robot.key}
    with opserve.Client(server.address, **options) as python:
        python.reshape(X, shape=(-1,))
    assert 'caller="certificate camera"' in server.log()
    assert 'caller="certificate spiffe://test/robot"' in server.log()


def test_certificates_are_replaced_while_serving(serve, authority, offline, tmp_path):
    files = authority.issue("server")
    trusted = tmp_path / "trusted.crt"
    trusted.write_bytes(authority.cert.read_bytes())
    server = serve(*files.flags, f"--tls_client_ca={trusted}")
    client = offline.at(server.address)
    old = authority.issue("old")
    successor = Identity.make(tmp_path, "successor")
    renewed = successor.issue("renewed")

    options = {"tls_ca": authority.cert, "tls_cert": old.cert, "tls_key": old.key}
    with opserve.Client(server.address, retry=False, **options) as connected:
        connected.get_info()
        renewed.cert.replace(files.cert)
        wait_until(lambda: "is not the key of" in server.log())
        assert echoes(client, f"--tls_ca={authority.cert}", *old.flags)

        trusted.write_bytes(successor.cert.read_bytes())
        files.key.unlink()
        files.key.symlink_to(renewed.key)
        wait_until(lambda: "reloaded" in server.log())
        assert echoes(client, f"--tls_ca={successor.cert}", *successor.issue("new").flags)
        client.error("info", f"--tls_ca={successor.cert}", *old.flags)
        connected.get_info()


def as_der(path):
    return openssl("pkey" if path.suffix == ".key" else "x509", "-in", path, "-outform", "DER")


SAVED_FORMS = {
    "notepad": lambda path: path.read_text().replace("\n", "\r\n").encode("utf-8-sig"),
    "powershell": lambda path: path.read_text().replace("\n", "\r\n").encode("utf-16"),
    "pasted": lambda path: b"Bag Attributes\n  " + path.read_bytes().replace(b"\n", b"\n  ")[:-3],
    "latin-1": lambda path: b"friendlyName: Zo\xeb\n" + path.read_bytes(),
    "der": as_der,
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_files_as_they_are_saved(serve, authority, offline, form):
    own = authority.issue("both")
    for path in (authority.cert, own.cert, own.key):
        path.write_bytes(SAVED_FORMS[form](path))
    server = serve(*own.flags, f"--tls_client_ca={authority.cert}")
    assert echoes(offline.at(server.address), f"--tls_ca={authority.cert}", *own.flags)


@pytest.mark.parametrize("kind", [("rsa:2048",), ("ec", "-pkeyopt", "ec_paramgen_curve:P-384")])
def test_one_file_with_the_key_and_a_chain_in_any_order(serve, authority, offline, tmp_path, kind):
    middle = authority.issue("middle", hosts=None)
    own = middle.issue("server", kind=kind)
    parts = [middle.cert.read_bytes(), openssl("pkey", "-in", own.key, "-traditional")]
    bundle = tmp_path / "bundle.pem"
    bundle.write_bytes(b"".join(part.strip() for part in parts) + own.cert.read_bytes())
    server = serve(f"--tls_cert={bundle}")
    assert echoes(offline.at(server.address), f"--tls_ca={authority.cert}")


def test_bad_files_stop_the_start(refusal, authority, tmp_path):
    own = authority.issue("server")
    cert, key = own.flags
    locked, damaged = tmp_path / "locked.key", tmp_path / "damaged.crt"
    locked.write_bytes(openssl("pkey", "-in", own.key, "-aes128", "-passout", "pass:word"))
    damaged.write_bytes(own.cert.read_bytes()[:200])
    assert "No such file" in refusal(cert, f"--tls_key={tmp_path}/missing")
    assert "Is a directory" in refusal(cert, f"--tls_key={tmp_path}")
    assert "holds no private key" in refusal(cert)
    assert "holds no certificate" in refusal(f"--tls_cert={own.key}", f"--tls_key={own.cert}")
    assert "damaged" in refusal(f"--tls_cert={damaged}", key)
    assert "is encrypted" in refusal(cert, f"--tls_key={locked}")
    assert "is not the key of" in refusal(cert, f"--tls_key={authority.key}")
    assert "too small" in refusal(*authority.issue("weak", kind=("rsa:512",)).flags)
    assert "--tls_client_ca" in refusal(cert, key, f"--tls_client_ca={own.key}")
    assert "need --tls_cert" in refusal(f"--tls_client_ca={authority.cert}")
    log = refusal(cert, f"--tls_key={own.key.read_text()}")
    assert "not PEM text" in log
    assert "PRIVATE" not in log
