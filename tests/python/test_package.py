"""The package agrees with proto/, installs, and lives beside other users of protobuf."""

import os
import shutil
import subprocess
import sys
import typing
from pathlib import Path

import opserve
import pytest
from opserve import _operations, _proto

ROOT = Path(__file__).resolve().parents[2]
PACKAGE = ROOT / "client/python"
STEP = _proto.message_class("Step").DESCRIPTOR
OPERATORS = [field.name for field in STEP.oneofs[0].fields]

USE = """
import importlib.resources, sys, opserve
assert importlib.resources.files(opserve).joinpath("py.typed").is_file()
print(opserve.__file__)
print(opserve.Client(sys.argv[1]).pad([1, 2, 3], before=2, after=0, mode="reflect"))
"""


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def test_generated_files_are_fresh():
    done = subprocess.run([sys.executable, ROOT / "scripts/generate", "--check"], check=False)
    assert done.returncode == 0, "run scripts/generate"


@pytest.mark.parametrize("name", OPERATORS)
@pytest.mark.parametrize("owner", [opserve.Client, opserve.Expr])
def test_keywords_are_the_fields_of_the_request(owner, name):
    hints = typing.get_type_hints(getattr(owner, name, None) or getattr(opserve, name))
    keywords = typing.get_type_hints(typing.get_args(hints.pop("attributes"))[0])
    fields = dict(STEP.fields_by_name[name].message_type.fields_by_name)
    operands = fields.keys() - _operations.attribute_encoders(name).keys()
    assert operands == {"x", *hints} - {"out", "timeout", "return"}
    of_operands = {f"{o}_{part}" for o in operands for part in ("scale", "zero_point", "axis")}
    assert keywords.keys() - of_operands == fields.keys() - operands
    for keyword, hint in keywords.items():
        if typing.get_origin(hint) is typing.Literal:
            names = set(_proto.enum_numbers(fields[keyword].enum_type.name))
            narrowed = keyword in ("pad_mode", "weights_layout")
            assert set(typing.get_args(hint)) <= names
            assert narrowed or set(typing.get_args(hint)) == names


def test_version_is_the_servers(client):
    assert client.get_info().version == opserve.__version__


@pytest.mark.parametrize("implementation", ["upb", "python"])
def test_beside_tritonclient_and_onnx(server, implementation):
    variables = {
        "PYTHONPATH": str(PACKAGE),
        "PROTOCOL_BUFFERS_PYTHON_IMPLEMENTATION": implementation,
    }
    program = f"import tritonclient.grpc, opserve, onnx\n{USE}"
    output = run(sys.executable, "-c", program, server, env=os.environ | variables)
    assert output.endswith("[3 2 1 2 3]\n")


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installs(server, tmp_path, source):
    # What it needs to build and run is installed already, so this needs no network.
    pip = (sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check")
    offline = ("--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir")
    if source == "wheel":
        run(*pip, "wheel", *offline, f"--wheel-dir={tmp_path}", PACKAGE)
        (requirement,) = tmp_path.glob("opserve-*-py3-none-any.whl")
    else:
        repository = tmp_path / "repository"
        shutil.copytree(PACKAGE, repository / "client/python")
        shutil.copy(ROOT / ".gitignore", repository)
        git = ("git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@invalid")
        for command in (("init", "-q"), ("add", "."), ("commit", "-qm", "Add the package")):
            run(*git, *command)
        requirement = f"git+file://{repository}#subdirectory=client/python"
    target = tmp_path / "installed"
    run(*pip, "install", *offline, f"--target={target}", requirement)
    variables = os.environ | {"PYTHONPATH": str(target)}
    output = run(sys.executable, "-c", USE, server, cwd=tmp_path, env=variables)
    assert output == f"{target}/opserve/__init__.py\n[3 2 1 2 3]\n"
