"""Every way to send work to a server, behind one interface, with no retries and no checks."""

import re
from dataclasses import dataclass, field

import grpc
import numpy as np
from opserve import _proto
from tritonclient.grpc import service_pb2 as inference

STREAMS = ["stream", "infer_stream"]
KINDS = ["operator", "chunked", "infer", *STREAMS]


@dataclass
class Work:
    """One operator on f32 tensors, with attributes that are lists."""

    operator: str
    tensors: dict
    attributes: dict = field(default_factory=dict)


def pad(x, after=1):
    return Work("pad", {"x": np.asarray(x, np.float32)}, {"before": [0], "after": [after]})


def blur(side=256, window=31):
    """By default, about 400 million multiply-adds."""
    x = np.ones((1, 8, side, side), np.float32)
    return Work("depthwise_conv", {"x": x, "weights": np.ones((8, 1, window, window), np.float32)})


class CallError(Exception):
    """Reads like "RESOURCE_EXHAUSTED: the queue is full"."""


def _operands(work, chunked=False):
    return {
        name: {"dtype": "DTYPE_F32", "shape": array.shape}
        | ({"chunked": True} if chunked else {"data": array.tobytes()})
        for name, array in work.tensors.items()
    }


def _run(work, chunked=False):
    step = {name: {"ref": name} for name in work.tensors} | work.attributes
    inputs = [{"name": name} | tensor for name, tensor in _operands(work, chunked).items()]
    return {"steps": [{work.operator: step}], "inputs": inputs}


def _infer(work):
    return inference.ModelInferRequest(
        model_name=work.operator,
        inputs=[{"name": n, "datatype": "FP32", "shape": a.shape} for n, a in work.tensors.items()],
        raw_input_contents=[array.tobytes() for array in work.tensors.values()],
        parameters={
            name: {"string_param": ",".join(map(str, np.ravel(values))).lower()}
            for name, values in work.attributes.items()
        },
    )


def _parse(message, data):
    return _proto.message_class(message).FromString(data)


class FrontEnd:
    """A connection of its own, so to the server it is a caller of its own."""

    def __init__(self, kind, address):
        self.kind = kind
        options = {
            "grpc.use_local_subchannel_pool": 1,
            "grpc.enable_retries": 0,
            "grpc.enable_http_proxy": 0,
            "grpc.max_receive_message_length": -1,
            "grpc.http2.bdp_probe": 0,  # So that an answer which is not read stays in the server.
        }
        self.channel = grpc.insecure_channel(address, list(options.items()))

    def path(self, work):
        if self.kind.startswith("infer"):
            method = "ModelInfer" if self.kind == "infer" else "ModelStreamInfer"
            return f"/inference.GRPCInferenceService/{method}"
        name = work.operator if self.kind == "operator" else f"run_{self.kind}"
        return _proto.method_path(name.title().replace("_", ""))

    def messages(self, work):
        if self.kind == "operator":
            name = self.path(work).split("/")[-1] + "Request"
            parts = [_proto.new(name, **_operands(work), **work.attributes)]
        elif self.kind == "stream":
            parts = [_proto.new("RunStreamRequest", run=_run(work))]
        elif self.kind == "chunked":
            parts = [_proto.new("RunChunkedRequest", run=_run(work, chunked=True))]
            for array in work.tensors.values():
                parts.append(_proto.new("RunChunkedRequest", chunk=array.tobytes()))
        else:
            parts = [_infer(work)]
        return [part.SerializeToString() for part in parts]

    def open(self, work, messages, timeout=120):
        """A call of the method that `work` needs, which sends whatever `messages` yields."""
        return self.channel.stream_stream(self.path(work))(iter(messages), timeout=timeout)

    def start(self, work, timeout=120):
        return self.open(work, self.messages(work), timeout)

    def finish(self, call):
        """The elements of the result."""
        try:
            first, *rest = call
        except grpc.RpcError as error:
            raise CallError(f"{error.code().name}: {error.details()}") from None
        if self.kind == "operator":
            data = _parse("RunResponse", first).outputs[0].data
        elif self.kind == "chunked":
            data = b"".join(_parse("RunChunkedResponse", part).chunk for part in rest)
        elif self.kind == "infer":
            data = inference.ModelInferResponse.FromString(first).raw_output_contents[0]
        elif self.kind == "stream":
            answer = _parse("RunStreamResponse", first)
            if answer.HasField("error"):
                code = next(c for c in grpc.StatusCode if c.value[0] == answer.error.code)
                raise CallError(f"{code.name}: {answer.error.message}")
            data = answer.run.outputs[0].data
        else:
            answer = inference.ModelStreamInferResponse.FromString(first)
            if answer.error_message:
                raise CallError(answer.error_message)
            data = answer.infer_response.raw_output_contents[0]
        return np.frombuffer(data, np.float32)

    def run(self, work, timeout=120):
        return self.finish(self.start(work, timeout))

    def outcome(self, call):
        """ "OK", or the code of the failure."""
        try:
            self.finish(call)
        except CallError as error:
            return re.match(r"\w+", str(error))[0]
        return "OK"

    def check(self):
        assert list(self.run(pad([1, 2, 3]))) == [1, 2, 3, 0]
