import contextlib

import pytest

from tests.reliability.front_ends import KINDS
from tests.reliability.subject import Subject


@pytest.fixture(params=KINDS)
def kind(request):
    """Each front end in turn."""
    return request.param


@pytest.fixture
def subject(environment, tmp_path_factory):
    """subject(*flags, **options) gives a Subject that lasts to the end of the test."""
    with contextlib.ExitStack() as subjects:

        def start(*flags, **options):
            started = Subject(environment, tmp_path_factory.mktemp("subject"), *flags, **options)
            return subjects.enter_context(contextlib.closing(started))

        yield start
