import pytest

from tests.onnx import support


def pytest_collectstart(collector):
    support.restart_draws()


def pytest_generate_tests(metafunc):
    if "case" in metafunc.fixturenames:
        metafunc.parametrize("case", support.cases_of(metafunc.module), ids=lambda case: case.name)


@pytest.fixture(scope="module", params=["cpu", "gpu"])
def served(request, environment, tmp_path_factory):
    """A server with this kernel shape and the module's selected cases. "-unfused" may follow."""
    calls = [
        item.callspec.params
        for item in request.session.items
        if item.path == request.path and hasattr(item, "callspec")
    ]
    selected = [call.get("case") for call in calls if call.get("served") == request.param]
    cases = [case for case in support.cases_of(request.module) if case.always or case in selected]
    folder = tmp_path_factory.mktemp("models")
    kernel_shape, _, unfused = request.param.partition("-")
    flags = ["--fuse=false"] if unfused else []
    with support.Served.of(environment, folder, cases, kernel_shape, flags) as started:
        yield started
