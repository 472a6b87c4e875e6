"""Writes a seeded pipeline as a model folder of format 1, with its weights as files."""

import numpy as np

DTYPES = {"float32": "F32", "float16": "F16", "uint8": "U8"}
ENUM_PREFIXES = {"mode": "pad_mode", "y_dtype": "dtype", "pointwise_activation": "activation"}


def write(pipeline, folder):
    folder.mkdir(parents=True, exist_ok=True)
    x = pipeline.inputs[0]
    lines = [
        "format_version: 1",
        f'inputs {{ name: "x" dtype: DTYPE_{DTYPES[x.dtype.name]} shape: {[-1, *x.shape[1:]]}'
        f"{_quantization(x)} }}",
    ]
    for step in pipeline.steps:
        fields = []
        for role, operand in step.operands.items():
            if isinstance(operand, str):
                fields.append(f'{role} {{ ref: "{operand}" }}')
            else:
                file = f"{step.output}.{role}.npy"
                np.save(folder / file, np.ascontiguousarray(operand))
                fields.append(f'{role} {{ file: "{file}"{_quantization(operand)} }}')
        fields += [_attribute(name, value) for name, value in step.attributes.items()]
        lines.append(
            f'steps {{ output: "{step.output}" {step.operator} {{ {" ".join(fields)} }} }}'
        )
    lines += [f'outputs: "{name}"' for name in pipeline.outputs]
    (folder / "model.txtpb").write_text("\n".join(lines) + "\n")


def _quantization(array):
    if (q := getattr(array, "quantization", None)) is None:
        return ""
    axis = "" if q.axis is None else f" axis: {q.axis}"
    return f" quantization {{ scale: {list(q.scale)} zero_point: {list(q.zero_point)}{axis} }}"


def _attribute(name, value):
    if name == "axes":
        return f"axes {{ values: {value} }}"
    if name == "value":
        return f"value {{ integer: {value} }}"
    if isinstance(value, str):
        value = f"{ENUM_PREFIXES.get(name, name)}_{value}".upper()
    return f"{name}: {value}"
