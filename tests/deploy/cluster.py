"""deploy/compose.yaml as plain processes, with its HAProxy and Prometheus files unchanged."""

import json
import os
import socket
import socketserver
import struct
import subprocess
import threading
import urllib.parse
import urllib.request

import opserve

from tests.deploy.shipped import DEPLOY, compose_flags
from tests.support.servers import Server, wait_until
from tests.support.tools import tool

PROXY = "127.0.0.2"
PROMETHEUS = "127.0.0.3:9090"


class NameServer(socketserver.BaseRequestHandler):
    """Answers for the addresses in `server.hosts`, as Docker's does for a service's containers."""

    def handle(self):
        query, connection = self.request
        end = query.index(0, 12) + 5
        name, kind = query[13 : end - 5].decode(), query[end - 4 : end - 2]
        hosts = list(self.server.hosts.get(name, [])) if kind == b"\0\1" else []
        header = query[:2] + struct.pack(">5H", 0x8580, 1, len(hosts), 0, 0)
        record = struct.pack(">3HIH", 0xC00C, 1, 1, 1, 4)
        answers = b"".join(record + socket.inet_aton(host) for host in hosts)
        connection.sendto(header + query[12:end] + answers, self.client_address)


def fetch(url):
    """Empty while nothing answers there."""
    try:
        with urllib.request.urlopen(url, timeout=30) as response:
            return response.read().decode()
    except OSError:
        return ""


class Cluster:
    """Its processes end with the PID namespace."""

    def __init__(self, environment, folder):
        assert os.environ.get("OPSERVE_TEST_OWN_NETWORK"), "test_cluster.py runs this"
        self._environment = environment
        self.replicas = {}
        self.models = folder / "models"
        self.models.mkdir()
        names = socketserver.UDPServer(("127.0.0.11", 53), NameServer)
        names.hosts = {"opserve": self.replicas, "haproxy": [PROXY]}
        threading.Thread(target=names.serve_forever, daemon=True).start()
        for _ in range(3):
            self.add_replica()

        haproxy = (tool("haproxy"), "-f", DEPLOY / "haproxy.cfg")
        prometheus = (
            tool("prometheus"),
            f"--config.file={DEPLOY}/prometheus/prometheus.yml",
            f"--storage.tsdb.path={folder}/metrics",
            f"--web.listen-address={PROMETHEUS}",
            "--log.level=warn",
        )
        self._processes = [
            subprocess.Popen(command, env=environment | {"PROXY_HOST": PROXY})
            for command in (haproxy, prometheus)
        ]
        self.wait_for_proxy(3)

    def add_replica(self):
        host = f"127.0.1.{len(self.replicas) + 1}"
        mounted = (flag.replace("=/models", f"={self.models}") for flag in compose_flags())
        listen, *flags = (flag.replace("[::]", host) for flag in mounted)
        replica = Server(self._environment, *flags, address=listen.removeprefix("--listen="))
        self.replicas[host] = replica
        return replica

    def wait_for_proxy(self, replicas):
        url = f"http://{PROXY}:8405/metrics?scope=backend"
        for backend in ("replicas", "rest_replicas"):
            line = f'haproxy_backend_active_servers{{proxy="{backend}"}} {replicas}\n'
            wait_until(lambda line=line: line in fetch(url))

    def query(self, expression):
        """The values of the series that Prometheus finds."""
        url = f"http://{PROMETHEUS}/api/v1/query?query={urllib.parse.quote(expression)}"
        found = json.loads(text)["data"]["result"] if (text := fetch(url)) else []
        return [float(series["value"][1]) for series in found]


def count(replica, name):
    with opserve.Client(replica.address) as client:
        return client.get_info().counts[name]
