"""The node cases of ONNX's backend suite, generated once and kept in a cache."""

import dataclasses
import fcntl
import pickle
import re
import warnings
from importlib import metadata

import numpy as np
import onnx
from onnx import numpy_helper

from tests.onnx.support import cache_folder, onnxruntime_session


@dataclasses.dataclass
class SuiteCase:
    name: str
    operator: str
    model: bytes
    calls: list  # Pairs of the inputs by name and the expected outputs.
    rtol: float
    atol: float
    onnxruntime_passes: bool = False

    def difference(self, outputs, expected):
        """Why the outputs are wrong, by the rules of ONNX's own runner, or None."""
        if not isinstance(outputs, list) or len(outputs) != len(expected):
            return f"it does not give {len(expected)} outputs"
        for place, (got, wanted) in enumerate(zip(outputs, expected, strict=True)):
            if isinstance(wanted, list):
                cause = self.difference(got, wanted)
            else:
                cause = self._tensor_difference(np.asarray(got), np.asarray(wanted))
            if cause:
                return f"output {place}: {cause}"
        return None

    def _tensor_difference(self, got, wanted):
        if (got.dtype, got.shape) != (wanted.dtype, wanted.shape):
            return f"{got.dtype} {list(got.shape)}, not {wanted.dtype} {list(wanted.shape)}"
        if "float" in wanted.dtype.name:
            rtol = max(self.rtol, 2**-6) if wanted.dtype.name == "bfloat16" else self.rtol
            got, wanted = got.astype(np.float64), wanted.astype(np.float64)
            good = np.isclose(got, wanted, rtol, self.atol, equal_nan=True)
        else:
            good = np.asarray(got == wanted)
        if good.all():
            return None
        at = tuple(np.argwhere(~good)[0].tolist())
        return f"{(~good).sum()} of {good.size} differ; {list(at)} is {got[at]}, not {wanted[at]}"


def _plain(value):
    if isinstance(value, onnx.TensorProto):
        return numpy_helper.to_array(value)
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    return value if value is None else np.asarray(value)


def _operator(case, by_name):
    """A case that spells an operator out in simpler ones counts for that operator."""
    nodes = by_name.get(re.sub(r"_expanded.*", "", case.name), case).model.graph.node
    return nodes[-1].op_type


def _onnxruntime_passes(case):
    try:
        session = onnxruntime_session(onnx.load_from_string(case.model))
        return not any(case.difference(session.run(None, x), y) for x, y in case.calls)
    except Exception:  # Its exceptions have no other common base.
        return False


def _generate():
    from onnx.backend.test.case.node import collect_testcases

    with warnings.catch_warnings(action="ignore"):
        by_name = {case.name: case for case in collect_testcases(None)}
    for name, given in sorted(by_name.items()):
        names = [value.name for value in given.model.graph.input]
        calls = [(dict(zip(names, _plain(x), strict=False)), _plain(y)) for x, y in given.data_sets]
        model = given.model.SerializeToString()
        case = SuiteCase(name, _operator(given, by_name), model, calls, given.rtol, given.atol)
        case.onnxruntime_passes = _onnxruntime_passes(case)
        yield case


def load():
    versions = "-".join(metadata.version(package) for package in ("onnx", "onnxruntime", "numpy"))
    path = cache_folder() / f"onnx-suite-{versions}.pickle"
    with path.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            path.with_suffix(".new").write_bytes(pickle.dumps(list(_generate())))
            path.with_suffix(".new").rename(path)
    return pickle.loads(path.read_bytes())
