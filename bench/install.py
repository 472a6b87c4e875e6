"""Packages that only one suite needs, which it takes from their wheels on first use."""

import os
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Callable
from pathlib import Path


def cache_folder() -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "opserve-dev")
    cache.mkdir(parents=True, exist_ok=True)
    return cache


def install(requirement: str, finish: Callable[[Path], None] = lambda _: None) -> Path:
    """The folder of a package, without its dependencies. `finish` completes a new one."""
    cache = cache_folder()
    folder = cache / f"{requirement.replace('==', '-')}-py{sysconfig.get_python_version()}"
    if not folder.exists():
        print(f"Installing {requirement} into {folder}", file=sys.stderr, flush=True)
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            staged = Path(scratch, "package")
            pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps"]
            if subprocess.run([*pip, f"--target={staged}", requirement], check=False).returncode:
                raise SystemExit(f"cannot install {requirement}")
            finish(staged)
            staged.rename(folder)
    return folder
