"""The images' settings work on hosts with and without IPv6, and wherever the driver is mounted."""

import os
import socket
import urllib.request
from pathlib import Path

import opserve
import pytest

from tests.deploy.shipped import entrypoints, variables
from tests.support.servers import Server
from tests.support.tools import give_up, output_of, tool

# What a kernel that was booted with ipv6.disable=1 does.
NO_IPV6 = """
#include <errno.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

int socket(int family, int type, int protocol) {
  if (family != AF_INET6) return syscall(SYS_socket, family, type, protocol);
  errno = EAFNOSUPPORT;
  return -1;
}
"""


def assert_answers(environment, image, hosts):
    """The server has the image's hosts, with free ports."""
    flags = dict(flag.split("=") for flag in entrypoints()[image])
    listen, metrics = (f"{flags[name].rpartition(':')[0]}:0" for name in ("--listen", "--metrics"))
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with Server(environment, f"--metrics={metrics}", address=listen) as server:
        for host in hosts:
            for probe in ("livez", "readyz"):
                url = f"http://{host}:{server.metrics_address.rpartition(':')[2]}/{probe}"
                assert direct.open(url).read() == b"ok\n"
            with opserve.Client(f"{host}:{server.address.rpartition(':')[2]}") as client:
                assert client.get_info().devices


@pytest.mark.parametrize("image", ["pocl", "nvidia"])
def test_probes_and_calls_on_both_families(environment, image):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this host has no IPv6")
    assert_answers(environment, image, ["127.0.0.1", "[::1]"])
    with Server(environment, "--metrics=[::1]:0") as server:
        assert server.get("/readyz") == (200, "ok\n")


def test_probes_and_calls_on_a_kernel_without_ipv6(environment, tmp_path):
    library = tmp_path / "no_ipv6.so"
    output_of(tool("cc"), "-shared", "-fPIC", "-xc", "-", "-o", library, input=NO_IPV6)
    assert_answers(environment | {"LD_PRELOAD": str(library)}, "pocl", ["127.0.0.1"])


def test_the_nvidia_image_finds_a_mounted_driver(environment, tmp_path):
    """PoCL stands in for the driver, and a folder for the image's root."""
    pocl = next(Path("/usr/lib").glob("*/libpocl.so.2"), None) or give_up("PoCL is not installed")
    mounted = tmp_path / "usr/local/nvidia/lib64"
    mounted.mkdir(parents=True)
    (mounted / "libnvidia-opencl.so.1").symlink_to(pocl)
    (mounted / "pocl").symlink_to(pocl.with_name("pocl"))
    (tmp_path / "nvidia.icd").write_text("libnvidia-opencl.so.1\n")
    folders = variables("nvidia")["LD_LIBRARY_PATH"].split(":")
    search = os.pathsep.join(f"{tmp_path}{folder}" for folder in folders)
    inside = environment | {"OCL_ICD_VENDORS": str(tmp_path), "LD_LIBRARY_PATH": search}
    with Server(inside) as server, opserve.Client(server.address) as client:
        assert client.get_info().devices
