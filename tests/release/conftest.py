import subprocess
from pathlib import Path

import pytest

from tests.support.tools import give_up, tool

ROOT = Path(__file__).resolve().parents[2]
COMMIT = (Path(__file__).parent / "commit.txt").read_text().strip()


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    """A folder with the release's manual and Python client, from git's history."""
    command = [tool("git"), "-C", ROOT, "archive", COMMIT, "docs", "client/python"]
    archive = subprocess.run(command, capture_output=True)
    if archive.returncode != 0:
        give_up(f"git's history lacks the release, {COMMIT}: {archive.stderr.decode().strip()}")
    folder = tmp_path_factory.mktemp("release")
    subprocess.run(["tar", "--extract", "-C", folder], input=archive.stdout, check=True)
    return folder
