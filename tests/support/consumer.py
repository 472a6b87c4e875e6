"""Projects outside the checkout that use the C++ client."""

import os
import shutil
from pathlib import Path

from tests.support.tools import output_of

FIND_PACKAGE = "find_package(opserve 0.1 REQUIRED)"
PROJECT = """
cmake_minimum_required(VERSION 3.25)
project(app CXX)
{get_opserve}
add_executable(app main.cc)
target_link_libraries(app PRIVATE opserve::client)
"""


def build_folder(environment):
    return Path(environment["OPSERVE_BIN"]).parent


def install(environment, prefix):
    output_of("cmake", "--install", build_folder(environment), "--prefix", prefix)
    return prefix


def build_app(folder, source, get_opserve, *options):
    """The program that `source` makes, in a project that is denied OpenCL."""
    folder.mkdir()
    (folder / "CMakeLists.txt").write_text(PROJECT.format(get_opserve=get_opserve))
    (folder / "main.cc").write_text(source)
    build = folder / "build"
    variables = dict(os.environ, CCACHE_BASEDIR=str(folder.parent))
    if shutil.which("ccache"):
        variables["CMAKE_CXX_COMPILER_LAUNCHER"] = "ccache"
    options = ("-GNinja", "-DCMAKE_DISABLE_FIND_PACKAGE_OpenCL=ON", *options)
    output_of("cmake", "-S", folder, "-B", build, *options, env=variables)
    jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", "2")
    output_of("cmake", "--build", build, "--parallel", jobs, env=variables)
    return build / "app"
