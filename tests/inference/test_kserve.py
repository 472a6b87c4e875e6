"""Runs the checks of kserve_caller.py."""

import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.skipif(sys.version_info >= (3, 14), reason="KServe has no release for this Python")
def test_kserves_own_client(address):
    command = [sys.executable, Path(__file__).with_name("kserve_caller.py"), address]
    result = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stderr
