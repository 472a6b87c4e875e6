"""The options structs, and the tables of attributes and operators."""

import json

from .schema import Attribute, Operand, Operator, camel, families
from .text import Output, comment, packed


def _enumerator(enum: str, value: str) -> str:
    return f"{enum}::k{'BF16' if value == 'bf16' else camel(value)}"


def _member(a: Attribute) -> list[str]:
    kind, default = a.spelling.cpp, "{}"
    if a.optional:
        kind = f"std::optional<{kind}>"
    elif a.values:
        default = _enumerator(kind, a.default or a.values[0])
    elif a.type == "bool":
        default = "true" if a.default else "false"
    elif a.type == "int":
        default = str(a.default or 0)
    elif a.default:
        default = f"{{{', '.join(map(str, a.default))}}}"
    return [*comment(a.text, "  // "), f"  {kind} {a.name} = {default};"]


def _options(operators: list[Operator]) -> list[str]:
    lines = [
        "// The attributes of each operator. docs/operators.md says what they compute.",
        "#pragma once",
        "",
        *(f"#include <{name}>" for name in ("cstdint", "optional", "variant", "vector")),
        "",
        '#include "opserve/enums.h"',
        '#include "opserve/scalar.h"',
        "",
        "namespace opserve {",
    ]
    for head in families(operators):
        lines += ["", f"struct {head.family}Options {{"]
        lines += [line for attribute in head.attributes for line in _member(attribute)]
        lines.append("};")
        lines += [
            f"struct {o.title}Options : {o.family}Options {{}};"
            for o in operators
            if o.family == head.family != o.title
        ]
    return [
        *lines,
        "",
        "// One operator with its attributes.",
        "using Operation =",
        *packed("    std::variant<", [f"{o.title}Options" for o in operators], ">;"),
        "",
        "}  // namespace opserve",
    ]


def _attribute_lists(operators: list[Operator]) -> list[str]:
    lines = [
        "// ListAttributes(options, visit) calls visit(name, field, help) for each attribute.",
        "#pragma once",
        "",
        '#include "opserve/options.h"',
        "",
        "namespace opserve {",
    ]
    for head in families(operators):
        options, visit = (" o", " visit") if head.attributes else (" /*o*/", " /*visit*/")
        lines += ["", "template <class Visit>"]
        lines.append(f"void ListAttributes({head.family}Options&{options}, Visit&{visit}) {{")
        for a in head.attributes:
            lines += packed("  visit(", [f'"{a.name}"', f"o.{a.name}", json.dumps(a.text)], ");")
        lines.append("}")
    return [*lines, "", "}  // namespace opserve"]


def _operand(o: Operand) -> list[str]:
    members = [
        f'.name = "{o.name}"',
        f".required = {json.dumps(o.required)}",
        f".role = {_enumerator('OperandRole', o.role)}",
        f".repeated = {json.dumps(o.repeated)}",
        f".usual_dtype = {_enumerator('DType', o.dtype)}",
        f".usual_rank = {o.usual_rank}",
    ]
    return packed("    {", members, "},")


def _array(kind: str, name: str, size: int, items: list[str]) -> list[str]:
    head = f"constexpr std::array<{kind}, {size}> {name}"
    return [f"{head}{{{{", *items, "}};"] if size else [f"{head}{{}};"]


def _operator_table(operators: list[Operator]) -> list[str]:
    arrays, rows = [], []
    for o in operators:
        operands, examples = f"k{o.title}Operands", f"k{o.title}Examples"
        described = [line for operand in o.operands for line in _operand(operand)]
        commands = [f"    {json.dumps(example)}," for example in o.examples]
        arrays += ["", *_array("OperandInfo", operands, len(o.operands), described)]
        arrays += _array("absl::string_view", examples, len(commands), commands)
        row = [f'"{o.name}"', json.dumps(o.summary), operands, f"{o.title}Options{{}}", examples]
        rows += packed("      {", row, "},")
    return [
        "#include <array>",
        "",
        '#include "opserve/operation.h"',
        "",
        "namespace opserve {",
        "namespace {",
        *arrays,
        "",
        "}  // namespace",
        "",
        "std::span<const OperatorInfo> Operators() {",
        "  // Never destroyed, since threads may still use it while the process exits.",
        f"  static const auto& operators = *new std::array<OperatorInfo, {len(operators)}>{{{{",
        *rows,
        "  }};",
        "  return operators;",
        "}",
        "",
        "}  // namespace opserve",
    ]


def outputs(operators: list[Operator]) -> list[Output]:
    return [
        Output("core/include/opserve/options.h", _options(operators)),
        Output("core/attribute_lists.h", _attribute_lists(operators)),
        Output("core/operator_table.cc", _operator_table(operators)),
    ]
