"""Each way to get the programs and the C++ client, used from outside the checkout."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.consumer import FIND_PACKAGE, build_app, build_folder, install
from tests.support.servers import Server
from tests.support.tools import output_of, tool

ROOT = Path(__file__).resolve().parents[2]

APP = """
#include <iostream>

#include "opserve/client.h"

int main(int, char** argv) {
  const auto client = opserve::Client::Connect(argv[1]);
  const auto x = opserve::Tensor::Of<float>({2, 2}, {1, 2, 3, 6});
  const auto y = client.value().ReduceMean(x, {.axes = {{1}}});
  const auto values = y.value().Values<float>();
  for (const float value : values.value()) std::cout << value << ' ';
}
"""
MEANS = "1.5 4.5 "


def check_prefix(prefix, folder, environment):
    """The installed server answers the installed command line, and a program on the library."""
    app = build_app(folder / "app", APP, FIND_PACKAGE, f"-DCMAKE_PREFIX_PATH={prefix}")
    assert "OpenCL" not in output_of("ldd", app)
    server = Server(environment | {"OPSERVE_BIN": str(prefix / "bin")})
    try:
        assert output_of(app, server.address) == MEANS
        words = ("reshape", "random:u8:6", "--shape=3,-1", f"--server={server.address}")
        assert "u8 [3,2]" in output_of(prefix / "bin/opserve", *words)
    finally:
        server.stop()

    protos = prefix / "share/opserve/proto"
    output_of("protoc", f"-I{protos}", f"-o{folder}/descriptors", "opserve/v1/service.proto")
    for path in prefix.rglob("*.cmake"):
        assert str(ROOT) not in path.read_text()


def test_cmake_install_can_be_moved(environment, tmp_path):
    prefix = install(environment, tmp_path / "first place").rename(tmp_path / "second place")
    check_prefix(prefix, tmp_path, environment)


def test_debian_package(environment, tmp_path):
    if not shutil.which("dpkg-shlibdeps"):
        pytest.skip("this is not a Debian system")
    output_of("cpack", "--config", build_folder(environment) / "CPackConfig.cmake", cwd=tmp_path)
    (package,) = tmp_path.glob("opserve_*.deb")
    output_of("dpkg-deb", "--extract", package, tmp_path / "root")
    check_prefix(tmp_path / "root/usr", tmp_path, environment)

    # The image installs these two groups alone, so they must hold all that the programs link.
    depends = output_of("dpkg-deb", "--field", package, "Depends")
    needed = {choices.split()[0] for choices in depends.split(",")}
    groups = (ROOT / "scripts/packages.txt").read_text()
    listed = " ".join(re.findall(r"^(?:runtime|pocl) (.*)", groups, re.MULTILINE)).split()
    assert "pocl-opencl-icd" in needed
    fields = "--showformat=${Package} ${Provides} ${Depends} "
    brought = subprocess.run(["dpkg-query", "--show", fields, *listed], capture_output=True).stdout
    assert needed <= set(brought.decode().replace(",", " ").split())


def test_fetch_content(server, tmp_path):
    # A repository of the files as they are now, committed or not.
    repository = tmp_path / "repository"
    repository.mkdir()
    shutil.copy(ROOT / "CMakeLists.txt", repository)
    for name in ("client", "cmake", "core", "proto", "wire"):
        shutil.copytree(ROOT / name, repository / name)
    git = (tool("git"), "-C", repository, "-c", "user.name=test", "-c", "user.email=test@invalid")
    for command in (("init", "-b", "main"), ("add", "."), ("commit", "-m", "Add the client")):
        output_of(*git, *command)

    fetch = f"""
        include(FetchContent)
        FetchContent_Declare(opserve GIT_REPOSITORY file://{repository} GIT_TAG main)
        FetchContent_MakeAvailable(opserve)"""
    quickly = ("-DCMAKE_UNITY_BUILD=ON", "-DCMAKE_UNITY_BUILD_BATCH_SIZE=0")
    assert output_of(build_app(tmp_path / "app", APP, fetch, *quickly), server) == MEANS
