"""Runs clang-tidy in parallel, and skips each translation unit that has passed before.

In a unity build a source is checked with the rest of its target, so that headers are read once.

A pass is remembered by a hash of all that decides it: the linter's version, its configuration, the
compiler's flags and the source with everything it includes. The checkout's own path is left out,
so a second clone reuses the first one's results.
"""

import argparse
import hashlib
import json
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def sources_in(unit: Path) -> list[Path]:
    if unit.parent.name != "Unity":
        return [unit]
    return [Path(name) for name in re.findall(r'#include "(.*)"', unit.read_text())]


def read_compile_commands(build: Path) -> dict[Path, list[str]]:
    """The compiler and its flags for each translation unit, without the input and output."""
    commands: dict[Path, list[str]] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        command = [word for word in words[: words.index("-o")] if word != "-Werror"]
        commands[Path(entry["file"])] = command
    return commands


class Linter:
    def __init__(self, program: str, build: Path, cache: Path) -> None:
        self._program = program
        self._build = build
        self._cache = cache
        self._commands = read_compile_commands(build)
        version = subprocess.check_output([program, "--version"]).splitlines()[0]
        self._setup = version + (ROOT / ".clang-tidy").read_bytes()
        cache.mkdir(parents=True, exist_ok=True)

    def units(self) -> dict[Path, Path]:
        """The translation unit of each source."""
        return {source: unit for unit in self._commands for source in sources_in(unit)}

    def findings(self, unit: Path) -> str:
        """What is wrong with `unit`. Empty if it passes."""
        command = self._commands[unit]
        # Expanding only directives is faster, and keeps the comments that silence a check.
        expanded = self._run([*command, "-E", "-fdirectives-only", str(unit)])
        inputs = b"\0".join([self._setup, shlex.join(command).encode(), expanded.stdout])
        passed = self._cache / hashlib.sha256(inputs.replace(bytes(ROOT), b"")).hexdigest()
        if passed.exists():
            return ""

        result = self._run([self._program, "--quiet", str(unit), "--", *command[1:], "-w"])
        if result.returncode != 0:
            return f"{unit} fails:\n{result.stdout.decode(errors='replace')}"
        if expanded.returncode == 0:
            passed.touch()
        return ""

    def _run(self, command: list[str]) -> subprocess.CompletedProcess[bytes]:
        return subprocess.run(
            command, cwd=self._build, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False
        )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", default="clang-tidy")
    parser.add_argument("--build", type=Path, required=True, help="holds compile_commands.json")
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("sources", type=Path, nargs="+")
    args = parser.parse_args()

    linter = Linter(args.program, args.build, args.cache)
    unit_of = linter.units()
    sources = [path.resolve() for path in args.sources]
    if strays := [str(source) for source in sources if source not in unit_of]:
        print("No CMake target compiles", ", ".join(strays))
        return 1

    units = {unit_of[source] for source in sources}
    failures = 0
    with ThreadPoolExecutor(args.jobs) as pool:
        for findings in pool.map(linter.findings, sorted(units)):
            print(findings, end="", flush=True)
            failures += bool(findings)
    print(f"{len(units) - failures} of {len(units)} translation units pass")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
