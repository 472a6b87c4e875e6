"""Connections stay open while their clients ping, and close when they stop reading."""

import contextlib
import gzip
import select
import socket
import struct
import time

import pytest

from tests.reliability.front_ends import KINDS, pad
from tests.support.servers import wait_until

DATA, HEADERS, SETTINGS, PING, GOAWAY, WINDOW_UPDATE = 0, 1, 4, 6, 7, 8
ACK = END_STREAM = 1
END_HEADERS = 4


class Peer(contextlib.AbstractContextManager):
    """A bare HTTP/2 client with the largest windows, which reads its socket only when told to."""

    def __init__(self, address):
        if address.startswith("unix:"):
            self.socket = socket.socket(socket.AF_UNIX)
            self.socket.connect(address.removeprefix("unix:"))
        else:
            host, port = address.rsplit(":", 1)
            self.socket = socket.create_connection((host.strip("[]"), port))
        self.socket.settimeout(60)
        self.input = self.socket.makefile("rb")
        self.socket.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n")
        self.send(SETTINGS, struct.pack(">HI", 4, 1 << 30))
        self.send(WINDOW_UPDATE, struct.pack(">I", 1 << 30))
        assert self.receive()[0] == SETTINGS
        self.send(SETTINGS, flags=ACK)
        while self.receive()[:2] != (SETTINGS, ACK):
            pass

    def __exit__(self, *exception):
        self.input.close()
        self.socket.close()

    def send(self, kind, payload=b"", flags=0, stream=0):
        head = len(payload).to_bytes(3, "big") + struct.pack(">BBI", kind, flags, stream)
        self.socket.sendall(head + payload)

    def receive(self):
        """The next frame's kind, flags and payload."""
        head = self.input.read(9)
        return head[3], head[4], self.input.read(int.from_bytes(head[:3], "big"))

    def call(self, path, messages, compressed=False):
        headers = {
            ":method": "POST",
            ":scheme": "http",
            ":path": path,
            ":authority": "opserve",
            "content-type": "application/grpc",
            "te": "trailers",
            "grpc-encoding": "gzip" if compressed else "identity",
        }
        block = "".join(f"\0{len(k):c}{k}{len(v):c}{v}" for k, v in headers.items())
        self.send(HEADERS, block.encode(), END_HEADERS, stream=1)
        for message in messages:
            self.send(DATA, struct.pack(">?I", compressed, len(message)) + message, stream=1)

    def survives(self, pings):
        for kind, payload in [(PING, bytes(8))] * pings + [(SETTINGS, b"")]:
            self.send(kind, payload)
            while (frame := self.receive())[:2] != (kind, ACK):
                if frame[0] == GOAWAY:
                    assert b"too_many_pings" in frame[2]
                    return False
        return True

    def is_closed(self):
        poll = select.poll()
        poll.register(self.socket, select.POLLRDHUP)
        return bool(poll.poll(0))


def test_pings_may_come_every_five_seconds(subject):
    with Peer(subject().address) as peer:
        assert peer.survives(pings=3)  # gRPC forgives two that come too soon, and no more.
        time.sleep(5.1)
        assert peer.survives(pings=1)
        assert not peer.survives(pings=50)


@pytest.mark.parametrize(
    ("flags", "with_stream", "survives"),
    [
        ([], True, False),
        (["--min_ping_seconds=0"], False, True),
        (["--min_ping_seconds=0", "--idle_pings=false"], True, True),
        (["--min_ping_seconds=0", "--idle_pings=false"], False, False),
    ],
)
def test_the_flags_for_pings(subject, flags, with_stream, survives):
    server = subject(*flags)
    with Peer(server.address) as peer:
        if with_stream:
            peer.call(server.connect("stream").path(pad([1])), [])
        assert peer.survives(pings=50) == survives


def has_ipv6():
    with contextlib.suppress(OSError), socket.create_server(("::1", 0), family=socket.AF_INET6):
        return True
    return False


@pytest.mark.parametrize("listen", ["127.0.0.1:0", "[::1]:0", "unix:{}/s"])
def test_callers_that_stop_reading_their_sockets_are_disconnected(
    subject, tmp_path_factory, listen
):
    if listen.startswith("[") and not has_ipv6():
        pytest.skip("there is no IPv6")
    listen = listen.format(tmp_path_factory.mktemp("unix"))
    server = subject("--max_stall_seconds=1", f"--listen={listen}")
    large = pad([1], after=8 << 20)
    with contextlib.ExitStack() as peers:
        idle = peers.enter_context(Peer(server.address))
        stopped = [peers.enter_context(Peer(server.address)) for _ in KINDS]
        for kind, peer in zip(KINDS, stopped, strict=True):
            caller = server.connect(kind)
            peer.call(caller.path(large), caller.messages(large))
        wait_until(lambda: all(peer.is_closed() for peer in stopped))
        # TCP's own timeout would have closed them too, much later.
        assert server.log().count("closing the connection") == len(KINDS)
        server.wait_until_idle()
        server.wait_for("device_bytes", 0)
        assert not idle.is_closed()
    server.connect().check()


def test_a_trickle_keeps_no_cancelled_answer(subject):
    server = subject("--max_stall_seconds=1")
    caller, large = server.connect(), pad([1], after=8 << 20)
    with Peer(server.address) as peer:
        peer.call(caller.path(large), caller.messages(large))
        server.wait_for("batched_jobs", 1)
        with contextlib.suppress(ConnectionResetError):
            while server.count("queued_bytes") > 0:
                peer.input.read(1 << 16)
                time.sleep(0.25)
        server.wait_for("device_bytes", 0)
    assert "closing the connection" in server.log()


def test_a_slow_reader_of_a_unix_socket_outlasts_a_stopped_one(subject, tmp_path_factory):
    server = subject("--max_stall_seconds=2", f"--listen=unix:{tmp_path_factory.mktemp('unix')}/s")
    caller, large = server.connect("chunked"), pad([1], after=32 << 20)
    with Peer(server.address) as slow, Peer(server.address) as stopped:
        for peer in (slow, stopped):
            peer.call(caller.path(large), caller.messages(large))
        while not stopped.is_closed():
            assert slow.input.read(1 << 16)
            time.sleep(0.01)
        assert not slow.is_closed()


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda packed: packed[:-9], "it ends too soon"),
        (lambda packed: packed + b"!", "bytes follow its end"),
        (lambda packed: packed[:-8] + bytes(8), "incorrect data check"),
        (lambda packed: packed[1:], "incorrect header check"),
    ],
)
def test_a_damaged_compressed_message(subject, damage, cause):
    server = subject()
    caller, work = server.connect(), pad([1])
    with Peer(server.address) as peer:
        (message,) = caller.messages(work)
        peer.call(caller.path(work), [damage(gzip.compress(message))], compressed=True)
        wait_until(lambda: f"the compressed message is damaged: {cause}" in server.log())
    caller.check()
