"""hashes.py notices a changed result. scripts/compare-release makes the long comparison."""

import json
import subprocess
import sys
from pathlib import Path


def test_a_changed_result_is_reported(environment, tmp_path):
    file = tmp_path / "hashes.json"
    server = environment.get("OPSERVED") or Path(environment["OPSERVE_BIN"], "opserved")

    def run(command):
        words = [command, file, f"--opserved={server}", "--cases=", "--pipelines=1", "--models=1"]
        script = Path(__file__).with_name("hashes.py")
        return subprocess.run(
            [sys.executable, script, *words], env=environment, capture_output=True, text=True
        )

    assert run("record").stdout == "Recorded 3 results, of which 0 are errors\n"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"pipeline 0": "INTERNAL"}))
    compared = run("compare")
    assert compared.returncode == 1
    assert compared.stdout.startswith("pipeline 0\n  was INTERNAL\n")
    assert compared.stdout.endswith("1 of 3 results differ\n")
