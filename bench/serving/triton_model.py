"""What Triton's Python backend runs: the model.onnx beside this file, in ONNX Runtime."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import triton_python_backend_utils as backend  # type: ignore[import-not-found]

# Beyond this size of a request, joining a batch costs more than running its parts in turn.
LARGEST_JOINED_BYTES = 64 << 10


class TritonPythonModel:
    def initialize(self, arguments: dict[str, str]) -> None:
        options = onnxruntime.SessionOptions()
        instances = json.loads(arguments["model_config"])["instance_group"][0]["count"]
        options.intra_op_num_threads = max(1, len(os.sched_getaffinity(0)) // instances)
        # Threads that spin would take the cores from the server around them.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        path = Path(__file__).with_name("model.onnx")
        self.session = onnxruntime.InferenceSession(str(path), options, ["CPUExecutionProvider"])

    def execute(self, requests: list[Any]) -> list[Any]:
        xs = [backend.get_input_tensor_by_name(request, "x").as_numpy() for request in requests]
        if len(xs) > 1 and xs[0].nbytes <= LARGEST_JOINED_BYTES:
            ys = np.split(self.session.run(None, {"x": np.concatenate(xs)})[0], len(xs))
        else:
            ys = [self.session.run(None, {"x": x})[0] for x in xs]
        return [backend.InferenceResponse([backend.Tensor("y", y)]) for y in ys]
