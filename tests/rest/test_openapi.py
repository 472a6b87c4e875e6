"""The server does what its OpenAPI description says."""

import re
from multiprocessing.shared_memory import SharedMemory

import jsonschema
import openapi_spec_validator
import pytest

from tests.conftest import ROOT
from tests.rest.calls import call, reshape
from tests.support.images import encoded, noise
from tests.support.servers import write_models


@pytest.fixture(scope="module")
def description(served):
    return call(served, "/openapi.json")[1]


def check(description, carrier, value):
    """`carrier` describes a request's body or a response."""
    if "$ref" in carrier:
        carrier = description["components"]["responses"][carrier["$ref"].split("/")[-1]]
    schema = carrier["content"]["application/json"]["schema"]
    jsonschema.validate(value, schema | {"components": description["components"]})


def test_it_is_valid_and_has_every_route(description):
    openapi_spec_validator.validate(description)
    routes = re.findall(r'{"(?:GET|POST)", "(.*?)"', (ROOT / "server/rest/routes.cc").read_text())
    assert set(routes) == set(description["paths"])


@pytest.mark.parametrize("model", ["colours", "missing"])
def test_every_answer_fits_it(serve, description, model, tmp_path):
    (tmp_path / "models").mkdir()
    models = f"--models={write_models(tmp_path / 'models')}"
    served = serve("--shared_memory", models, "--model_control=explicit", "--load_model=*")
    memory = SharedMemory(create=True, size=8)
    bodies = {
        "infer": reshape([1] * 48, "UINT8", [1, 4, 4, 3], parameters={}),
        "classify": encoded(noise(9, 7), "PNG"),
        "register": {"key": f"/{memory.name}", "byte_size": 8},
    }
    try:
        for path, methods in sorted(description["paths"].items()):
            operation = methods.get("get") or methods["post"]
            body = bodies.get(path.split("/")[-1], {}) if "post" in methods else None
            if "requestBody" in operation and isinstance(body, dict):
                check(description, operation["requestBody"], body)
            status, answer = call(served, path.format(model=model, version=1, region="r"), body)
            found = model != "missing" or "{model}" not in path
            assert status == (200 if found else 404), (path, answer)
            check(description, operation["responses"]["200" if found else "default"], answer)
    finally:
        memory.close()
        memory.unlink()
