"""Programs that CI must have, and that a developer's machine may lack."""

import os
import shutil
import subprocess

import pytest


def give_up(reason):
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def tool(name):
    """The program's path. Without it the test fails in CI, and is skipped elsewhere."""
    if path := shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin"):
        return path
    give_up(f"{name} is not on PATH; docs/install.md says where the tests' tools come from")


def unshare(*namespaces):
    """The start of a command that runs as root in new namespaces, such as "--net"."""
    words = [tool("unshare"), "--map-root-user", *namespaces]
    if subprocess.run([*words, "true"], capture_output=True).returncode != 0:
        give_up("this user may not make namespaces")
    return words


def output_of(*command, **options):
    """What a command prints, which must succeed."""
    result = subprocess.run(command, capture_output=True, text=True, timeout=1200, **options)
    assert result.returncode == 0, f"{command} failed:\n{result.stdout}{result.stderr}"
    return result.stdout
