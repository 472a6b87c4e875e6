"""The Python client's typed keywords, and its table of operators."""

import json

from .load import Enums
from .schema import Attribute, Operand, Operator, families
from .text import Output, exploded

PACKAGE = "client/python/opserve"


def keywords_name(operator: Operator, operators: list[Operator]) -> str:
    """A family shares one TypedDict, unless its operands differ."""
    head = next(o for o in families(operators) if o.family == operator.family)
    return operator.family if operator.operands == head.operands else operator.title


def _keyword(a: Attribute) -> list[str]:
    if a.choices:
        opening, closing = ("Required[Literal[", "]]") if a.required else ("Literal[", "]")
        return exploded(f"    {a.name}: {opening}", [json.dumps(c) for c in a.choices], closing)
    hint = a.spelling.python
    if a.required:
        hint = f"Required[{hint}]"
    elif a.type == "ints" and not a.default:
        hint += " | None"
    return [f"    {a.name}: {hint}"]


def _quantization(o: Operand) -> list[str]:
    parts = {"scale": "ArrayLike", "zero_point": "ArrayLike", "axis": "int"}
    return [f"    {o.name}_{part}: {hint}" for part, hint in parts.items() if o.role != "bias"]


def _keywords(operators: list[Operator], enums: Enums) -> list[str]:
    lines = [
        '"""The keywords of each operator. docs/operators.md gives their meanings and defaults.',
        "",
        "x_scale, x_zero_point and x_axis are the same as passing x as a QuantizedArray.",
        '"""',
        "",
        "from collections.abc import Sequence",
        "from typing import Any, Literal, Required, TypeAlias, TypedDict",
        "",
        "from numpy.typing import ArrayLike, DTypeLike, NDArray",
        "",
        "Ints: TypeAlias = int | Sequence[int] | NDArray[Any]",
    ]
    for name, values in enums.items():
        if name != "Dtype":
            lines += exploded(f"{name}: TypeAlias = Literal[", [json.dumps(v) for v in values], "]")
    for name, operator in {keywords_name(o, operators): o for o in operators}.items():
        lines += ["", "", f"class {name}(TypedDict, total=False):"]
        lines += [line for attribute in operator.attributes for line in _keyword(attribute)]
        lines += [line for operand in operator.operands for line in _quantization(operand)]
    return lines


def _table(operators: list[Operator]) -> list[str]:
    lines = [
        '"""What the descriptors do not say about each operator."""',
        "",
        "# The length of each list that has a default. One number stands for all its entries.",
        "LENGTHS: dict[tuple[str, str], int] = {",
    ]
    for o in operators:
        lists = (a for a in o.attributes if a.type == "ints" and a.default)
        lines += [f'    ("{o.name}", "{a.name}"): {len(a.default)},' for a in lists]
    lines += ["}", "", "# The operand that is a list of tensors, if there is one."]
    lines.append("REPEATED: dict[str, str | None] = {")
    for o in operators:
        last = o.operands[-1]
        lines.append(f'    "{o.name}": {json.dumps(last.name) if last.repeated else None},')
    return [*lines, "}"]


def outputs(operators: list[Operator], enums: Enums) -> list[Output]:
    return [
        Output(f"{PACKAGE}/_attributes.py", _keywords(operators, enums)),
        Output(f"{PACKAGE}/_operator_table.py", _table(operators)),
    ]
