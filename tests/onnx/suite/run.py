"""Sends cases of the backend suite through real servers."""

import concurrent.futures
import re
import tempfile
from pathlib import Path
from typing import NamedTuple

import opserve

from tests.onnx.suite.cases import SuiteCase
from tests.onnx.support import Served

PASSED, REFUSED_AT_LOAD, REFUSED_AT_CALL, WRONG = VERDICTS = (
    "passed",
    "refused at load",
    "refused at call",
    "wrong",
)
CASES_FOR_A_SERVER = 64
SERVERS = 2


class Result(NamedTuple):
    case: SuiteCase
    verdict: str
    cause: str = ""


class ServerEndedError(Exception):
    pass


def _call(served, case):
    for inputs, expected in case.calls:
        try:
            outputs = served.client.run(case.name, inputs)
        except opserve.UnavailableError as error:
            raise ServerEndedError(error) from None
        except (opserve.InternalError, opserve.DeadlineExceededError) as error:
            return Result(case, WRONG, str(error))
        except opserve.Error as error:
            return Result(case, REFUSED_AT_CALL, str(error))
        if cause := case.difference(list(outputs.values()), expected):
            return Result(case, WRONG, cause)
    return Result(case, PASSED)


def _run_on_one_server(cases, environment, kernel_shape, flags):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "models")
        folder.mkdir()
        (folder / "none.onnx").touch()  # A folder without a model would stop the server.
        for case in cases:
            (folder / f"{case.name}.onnx").write_bytes(case.model)
        try:
            served = Served(environment, folder, kernel_shape, flags, delay_us=0)
        except AssertionError as error:
            raise ServerEndedError(str(error).strip()[-300:]) from None
        with served:
            skipped = dict(re.findall(r"skipping the model (\S+): (.*)", served.server.log()))
            return [
                Result(case, REFUSED_AT_LOAD, skipped[case.name])
                if case.name in skipped
                else _call(served, case)
                for case in cases
            ]


def _run_apart(cases, *settings):
    """Halves the cases until it finds those that end a server."""
    try:
        return _run_on_one_server(cases, *settings)
    except ServerEndedError as error:
        if len(cases) == 1:
            return [Result(cases[0], WRONG, f"the server ended: {error}")]
    half = len(cases) // 2
    return _run_apart(cases[:half], *settings) + _run_apart(cases[half:], *settings)


def run(cases, environment, kernel_shape="auto", flags=()):
    """The result of each case, in order. `flags` are the server's."""
    _run_on_one_server([], environment, kernel_shape, flags)  # No case is to blame if this fails.
    parts = [cases[i : i + CASES_FOR_A_SERVER] for i in range(0, len(cases), CASES_FOR_A_SERVER)]
    pool = concurrent.futures.ThreadPoolExecutor(SERVERS)
    try:
        for results in pool.map(
            lambda part: _run_apart(part, environment, kernel_shape, flags), parts
        ):
            yield from results
    finally:
        pool.shutdown(cancel_futures=True)
