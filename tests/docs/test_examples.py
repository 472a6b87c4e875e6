"""Runs the examples of the manual. Words after a code fence's language mark them:

    sh run        must succeed. After a line `opserved ... &`, the page talks to that server
    console run   the same, and the `$ ` lines must print the others; `...` stands for any text
    python run    one program for the page, which must print what `print(...)  # comments` say
    cpp run       a whole program, or statements that see `client`, the pictures `x` and `picture`,
                  and the earlier statements. Each absl::StatusOr that they declare must be OK, and
                  they must print what `std::cout ...;  // comments` say
    promql run    each line must parse, and use only metrics that the page's own server has
    ANY file=NAME saved under that name first

Each page has a folder of sample files, and a server that stands in for the default address.
"""

import contextlib
import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from PIL import Image

from tests.support.consumer import FIND_PACKAGE, build_app, install
from tests.support.servers import Server, write_models
from tests.support.small_models import put
from tests.support.tools import output_of, tool

ROOT = Path(__file__).resolve().parents[2]
PYTHON_FOLDER = Path(sys.executable).parent
DEFAULT_ADDRESS = re.compile(r"(?:127\.0\.0\.1|localhost):50051")
METRICS_ADDRESS = "127.0.0.1:9090"
HTTP_ADDRESS = "127.0.0.1:8000"
ANY_PORT = "127.0.0.1:0"

# The real network's name and types, without its cost. tests/examples runs the real one.
SMALL_MOBILENET = """
format_version: 1
labels_file: "labels.txt"
inputs { name: "x" dtype: DTYPE_U8 shape: [-1, 224, 224, 3] layout: LAYOUT_NHWC }
steps { output: "real" convert { x { ref: "x" } y_dtype: DTYPE_F32 } }
steps { output: "logits" reduce_mean { x { ref: "real" } axes { values: [1, 2] } } }
"""

SHELL = """
set -euo pipefail
opserve() {
  case $1 in
    show | compare | -*) command opserve "$@" ;;
    bench) command opserve "$@" --server="$SERVER" --count=64 --warm-up=0 ;;
    *) if [[ $* == *--server* ]]; then command opserve "$@"
       else command opserve "$@" --server="$SERVER"; fi ;;
  esac
}
"""

STATEMENTS = """
#include <algorithm>
#include <iostream>

#include "opserve/client.h"

opserve::Tensor Grey(int64_t side) {{
  const std::vector<uint8_t> pixels(side * side * 3, 1);
  return opserve::Tensor::Of<uint8_t>({{1, side, side, 3}}, pixels);
}}

int main() {{
  absl::StatusOr<opserve::Client> client = opserve::Client::Connect();
  const opserve::Tensor x = Grey(64), picture = Grey(224);
{}
}}
"""


class Block(NamedTuple):
    language: str
    mark: str
    text: str


def marked_blocks(page):
    fence = re.compile(r"^```(\w+) +(\S.*?)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
    return [Block(*found) for found in fence.findall(page.read_text())]


PAGES = [page for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")] if marked_blocks(page)]


def write_samples(folder):
    random = np.random.default_rng(0)
    shapes = {"x": (1, 3, 8, 8), "w": (3, 1, 3, 3), "b": (3,)}
    for name, shape in shapes.items():
        np.save(folder / name, random.random(shape, np.float32))
    np.save(folder / "batch", np.zeros((2, 224, 224, 3), np.uint8))
    Image.fromarray(random.integers(0, 256, (48, 64, 3), np.uint8)).save(folder / "photo.jpg")


@pytest.fixture(scope="module")
def address(environment, tmp_path_factory):
    models = write_models(tmp_path_factory.mktemp("models"))
    (models / "mobilenet").mkdir()
    (models / "mobilenet/model.txtpb").write_text(SMALL_MOBILENET)
    (models / "mobilenet/labels.txt").write_text("red\ngreen\nblue\n")
    server = Server(environment, "--shared_memory", f"--models={models}")
    yield server.address
    server.stop()


def check_printed(output, lines):
    printed = iter(output.splitlines())
    for line in lines:
        assert line in printed  # Which consumes the lines up to it, and so checks the order.


class Page(contextlib.ExitStack):
    def __init__(self, folder, address, environment):
        super().__init__()
        self._folder = folder
        self._address = address
        self._metrics = self._http = ANY_PORT
        self._environment = environment | {
            "PATH": f"{environment['OPSERVE_BIN']}:{PYTHON_FOLDER}:{os.environ['PATH']}",
            "PYTHONPATH": str(ROOT / "client/python"),
        }

    def aimed(self, text):
        """`text`, with the test's server in place of the default one."""
        text = re.sub(r"\b(Client|Connect)\(\)", rf'\1("{self._address}")', text)
        text = text.replace(HTTP_ADDRESS, self._http)
        return DEFAULT_ADDRESS.sub(self._address, text).replace(METRICS_ADDRESS, self._metrics)

    def start_server(self, flags):
        command = ["opserved", f"--listen={ANY_PORT}", *shlex.split(self.aimed(flags))]
        options = {"cwd": self._folder, "env": self._environment, "stdout": subprocess.PIPE}
        process = self.enter_context(subprocess.Popen(command, text=True, **options))
        self.callback(process.terminate)

        def announced(what):
            found = re.match(rf"opserved {what} on (\S+)", process.stdout.readline())
            assert found, f"opserved {flags} did not start"
            return found[1]

        self._address = announced("listening")
        if "--metrics" in flags:
            self._metrics = announced("metrics")
        if "--http" in flags:
            self._http = announced("http")

    def output(self, *command):
        return output_of(*command, cwd=self._folder, env=self._environment)

    def sh(self, texts):
        script = "".join(texts)
        if "grpcurl" in script:
            tool("grpcurl")
        if own := re.search(r"^opserved (.*) &$", script, re.MULTILINE):
            before = self.sh([script[: own.start()]])
            self.start_server(own[1])
            return before + self.sh([script[own.end() :]])
        return self.output("bash", "-c", f"SERVER={self._address}{SHELL}{self.aimed(script)}")

    def console(self, texts):
        command = re.compile(r"^\$ ((?:.*\\\n)*.*\n)", re.MULTILINE)
        for text in texts:
            output = self.sh(command.findall(text))
            expected = re.escape(self.aimed(command.sub("", text))).replace(r"\.\.\.", ".*")
            assert re.fullmatch(expected, output, re.DOTALL), f"{text}\nprinted:\n{output}"

    def python(self, texts):
        program = self.aimed("".join(texts))
        output = self.output(sys.executable, "-c", program)
        check_printed(output, re.findall(r"print\(.*\)  # (.*)", program))

    def cpp(self, texts):
        programs = [text for text in texts if "int main(" in text]
        body = ""
        for text in reversed([text for text in texts if text not in programs]):
            names = re.findall(r"^absl::StatusOr<.*?> (\w+) =", text, re.MULTILINE)
            checks = "".join(f"(void){name}.value();\n" for name in names)
            body = f"{{\n{text}{checks}{body}}}\n"
        if body:
            programs.append(STATEMENTS.format(body))
        prefix = f"-DCMAKE_PREFIX_PATH={install(self._environment, self._folder / 'prefix')}"
        for number, program in enumerate(programs):
            folder = self._folder / f"app{number}"
            output = self.output(build_app(folder, self.aimed(program), FIND_PACKAGE, prefix))
            check_printed(output, re.findall(r"std::cout .*;  // (.*)", program))

    def promql(self, texts):
        queries = "".join(texts)
        metrics = self.output("curl", "--silent", "--fail", f"{self._metrics}/metrics")
        for name in re.findall(r"opserve_\w+", queries):
            assert re.search(rf"^(# TYPE )?{name}\b", metrics, re.MULTILINE), f"{name} is unknown"
        rules = [{"record": f"q{i}", "expr": line} for i, line in enumerate(queries.splitlines())]
        (self._folder / "rules").write_text(json.dumps({"groups": [{"name": "a", "rules": rules}]}))
        self.output(tool("promtool"), "check", "rules", "rules")


@pytest.mark.parametrize("path", sorted(PAGES), ids=lambda path: path.name)
def test_page(path, address, environment, tmp_path):
    write_samples(tmp_path)
    examples = {}
    for language, mark, text in marked_blocks(path):
        if mark.startswith("file="):
            put(tmp_path / mark.removeprefix("file="), text)
        else:
            assert mark == "run"
            examples.setdefault(language, []).append(text)
    with Page(tmp_path, address, environment) as page:
        for language, texts in examples.items():
            getattr(page, language)(texts)


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("sh", "opserve pad missing.npy\ntrue\n"),
        ("sh", "opserved --models=missing &\n"),
        ("console", "$ echo one\ntwo\n"),
        ("python", "print(1)  # 2\n"),
        ("cpp", 'absl::StatusOr<opserve::ModelInfo> model = client->GetModel("missing");\n'),
    ],
)
def test_a_wrong_example_fails(language, text, address, environment, tmp_path):
    page = Page(tmp_path, address, environment)
    with page, pytest.raises(AssertionError, match=r"missing|two|'2'"):
        getattr(page, language)([text])
