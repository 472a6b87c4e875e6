"""Programs that were written for the release work with today's library and server."""

import pytest

from tests.docs.test_examples import SMALL_MOBILENET, Page, marked_blocks
from tests.support.servers import write_models

# The manual's examples leave out most of the operators.
EVERY_OPERATOR = """
x = np.arange(4, dtype=np.float32).reshape(1, 1, 2, 2)
taps, mix = np.ones((1, 1, 2, 2), np.float32), np.full((1, 1), 2, np.float32)
print(client.pad(x, before=(0, 0, 0, 1), after=(0, 0, -1, 0)).ravel())  # [0. 0. 1.]
print(client.reduce_mean(x), client.reduce_sum(x), client.reduce_sum_square(x))  # 1.5 6.0 14.0
print(client.depthwise_conv(x, taps).ravel())  # [6.]
print(client.pointwise_conv(x, mix).ravel())  # [0. 2. 4. 6.]
print(client.separable_conv(x, taps, pointwise_weights=mix).ravel())  # [12.]
print(client.convert(x, y_dtype="u8").ravel())  # [0 1 2 3]
print(client.transpose(x).ravel())  # [0. 2. 1. 3.]
print(client.reshape(x, shape=(4,)))  # [0. 1. 2. 3.]
print(client.resize(x, size=(1, 1)).ravel())  # [1.5]
print(client.get_info().models)  # ['colours', 'mobilenet']
try:
    client.run("missing", x)
except opserve.NotFoundError as error:
    print(error.reason)  # model_not_found
"""


@pytest.fixture(scope="module")
def address(release, start_server, tmp_path_factory):
    models = write_models(tmp_path_factory.mktemp("models"))
    (models / "mobilenet").mkdir()
    (models / "mobilenet/model.txtpb").write_text(SMALL_MOBILENET)
    (models / "mobilenet/labels.txt").write_text("red\ngreen\nblue\n")
    return start_server("--shared_memory", f"--models={models}")


def examples(path, language):
    return [block.text for block in marked_blocks(path) if block[:2] == (language, "run")]


def test_cpp_examples_build_against_todays_library(release, address, environment, tmp_path):
    texts = examples(release / "docs/api.md", "cpp")
    assert ["int main(" in text for text in texts] == [True, False, False, False]
    with Page(tmp_path, address, environment) as page:
        page.cpp(texts)


def test_python_client(release, address, environment, tmp_path):
    texts = examples(release / "docs/python.md", "python")
    for feature in ("placeholder(", ".store(", "open_stream(", "shared_memory(", "get_model("):
        assert feature in "".join(texts)
    package = str(release / "client/python")
    choose_package = (
        f"import sys; sys.path.insert(0, {package!r})\n"
        f"import opserve; assert opserve.__file__.startswith({package!r})\n"
    )
    with Page(tmp_path, address, environment) as page:
        page.python([choose_package, *texts, EVERY_OPERATOR])
