"""Writes each generated file that is stale, or only reports it."""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from . import cpp_client, cpp_core, protos, python_methods, python_tables
from .load import DeclarationError, read_enums, read_operators

ROOT = Path(__file__).resolve().parents[2]


def _descriptors() -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        compiled = Path(folder) / "descriptors.binpb"
        options = ["--proto_path=proto", "--include_imports", f"--descriptor_set_out={compiled}"]
        subprocess.run(["protoc", *options, "opserve/v1/service.proto"], cwd=ROOT, check=True)
        return compiled.read_bytes()


def _fresh_files() -> Iterator[tuple[Path, bytes]]:
    enums = read_enums(ROOT)
    operators = read_operators(ROOT, enums)
    for output in (
        *protos.outputs(operators),
        *cpp_core.outputs(operators),
        *cpp_client.outputs(operators),
        *python_tables.outputs(operators, enums),
        *python_methods.outputs(operators),
    ):
        path = ROOT / output.path
        yield path, output.render(path.read_text() if output.region else "").encode()
    # Last, since it is compiled from the protos that the caller has written by now.
    yield ROOT / python_tables.PACKAGE / "descriptors.binpb", _descriptors()


def main(description: str) -> int:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--check", action="store_true", help="only fail if a file is stale")
    check = parser.parse_args().check
    stale = False
    try:
        for path, fresh in _fresh_files():
            if path.exists() and path.read_bytes() == fresh:
                continue
            stale = True
            if not check:
                path.write_bytes(fresh)
            print(path.relative_to(ROOT), "is stale; run scripts/generate" if check else "written")
    except (DeclarationError, OSError, subprocess.CalledProcessError) as error:
        print(f"generate: {error}", file=sys.stderr)
        return 1
    return int(check and stale)
