"""Reads and checks every operators.toml."""

import re
import tomllib
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeAlias

from .schema import TYPES, Attribute, Operand, Operator, families

Tables: TypeAlias = dict[str, dict[str, Any]]
Enums: TypeAlias = dict[str, tuple[str, ...]]

_TYPE_OF_DEFAULT = {"bool": bool, "int": int, "ints": list, "floats": list, "zero_points": list}


class DeclarationError(Exception):
    pass


def _require(condition: object, message: str) -> None:
    if not condition:
        raise DeclarationError(message)


def _require_distinct(what: str, values: Iterable[object]) -> None:
    for value, count in Counter(values).items():
        _require(count == 1, f"the {what} {value} is used {count} times")


def read_enums(root: Path) -> Enums:
    """The values of each enum by their usual names: PAD_MODE_EDGE is "edge"."""
    enums = {}
    for file in ("operators.proto", "tensor.proto"):
        text = (root / "proto/opserve/v1" / file).read_text()
        for name, body in re.findall(r"^enum (\w+) \{(.*?)^\}", text, re.MULTILINE | re.DOTALL):
            unspecified, *values = re.findall(r"^ *(\w+) = \d+;", body, re.MULTILINE)
            prefix = unspecified.removesuffix("UNSPECIFIED")
            enums[name] = tuple(value.removeprefix(prefix).lower() for value in values)
    return enums


def _members(tables: Tables, operator: str, kind: str) -> Tables:
    """The operator's operands or attributes, with each `like` resolved."""
    _require(operator in tables, f"there is no operator {operator}")
    table = tables[operator]
    if kind not in table:
        return _members(tables, table["like"], kind) if "like" in table else {}
    members = {}
    for name, given in table[kind].items():
        keys = dict(given)
        if (other := keys.pop("like", None)) is not None:
            theirs = _members(tables, other, kind)
            _require(name in theirs, f"{other} has no {name} among its {kind}")
            keys = theirs[name] | keys
        members[name] = keys
    return members


def _attribute(name: str, keys: dict[str, Any], enums: Enums) -> Attribute:
    a = Attribute(name, values=enums.get(keys.get("type", ""), ()), **keys)
    _require(a.type in TYPES or a.values, f"{name} has the unknown type {a.type}")
    _require(set(a.choices) <= set(a.values), f"{name} has choices that {a.type} lacks")
    _require(not a.optional or a.values or a.type == "int", f"{name} cannot be optional")
    if a.default is not None:
        fits = a.default in a.values or type(a.default) is _TYPE_OF_DEFAULT.get(a.type)
        _require(fits and not a.optional, f"{name} cannot have the default {a.default!r}")
    return a


def _operator(name: str, tables: Tables, enums: Enums) -> Operator:
    operands = [Operand(n, **keys) for n, keys in _members(tables, name, "operands").items()]
    attributes = [_attribute(*item, enums) for item in _members(tables, name, "attributes").items()]
    _require(operands, "it has no operand")
    _require(operands[0].role == "data" and operands[0].required, "it must start with data")
    _require(not any(o.repeated for o in operands[:-1]), "only the last operand can repeat")
    for o in operands:
        _require(o.role in ("data", "weights", "bias"), f"{o.name} has the unknown role {o.role}")
        _require(o.dtype in enums["Dtype"], f"{o.name} has the unknown dtype {o.dtype}")
    members: list[Operand | Attribute] = [*operands, *attributes]
    _require_distinct("name", (member.name for member in members))
    _require_distinct("field", (member.field for member in members))
    keys: dict[str, Any] = tables[name] | {"operands": operands, "attributes": attributes}
    keys.pop("like", None)
    return Operator(name, **keys)


def read_operators(root: Path, enums: Enums) -> list[Operator]:
    """In the order of their fields in Step."""
    tables: Tables = {}
    sources: dict[str, Path] = {}
    for path in sorted(root.glob("kernels/ops/*/operators.toml")):
        try:
            declared = tomllib.loads(path.read_text())
        except tomllib.TOMLDecodeError as error:
            raise DeclarationError(f"{path}: {error}") from None
        _require_distinct("operator", [*tables, *declared])
        tables |= declared
        sources |= dict.fromkeys(declared, path)
    operators = []
    for name, path in sources.items():
        try:
            operators.append(_operator(name, tables, enums))
        except (DeclarationError, TypeError) as error:  # The latter: a key is missing or unknown.
            raise DeclarationError(f"{path}: {name}: {error}") from None
        except RecursionError:
            raise DeclarationError(f"{path}: {name}: `like` leads in a circle") from None
    _require_distinct("Step field", [1, *(operator.step for operator in operators)])
    operators.sort(key=lambda operator: operator.step)
    first = {operator.family: operator for operator in families(operators)}
    for operator in operators:
        head = first[operator.family]
        _require(
            operator.attributes == head.attributes,
            f"{operator.name} shares the options of {head.name}, but has other attributes",
        )
    return operators
