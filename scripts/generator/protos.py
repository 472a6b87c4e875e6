"""Each operator's messages, its alternative in Step, and its RPC."""

from .schema import Attribute, Operand, Operator
from .text import Output, comment


def _operand(operand: Operand) -> list[str]:
    text = operand.help if operand.required else f"Optional. {operand.help}".strip()
    label = "repeated " if operand.repeated else ""
    return [*comment(text, "  // "), f"  {label}Tensor {operand.name} = {operand.field};"]


def _attribute(a: Attribute) -> list[str]:
    text = a.text
    if a.values and not a.optional:
        text += f". By default {(a.default or a.values[0]).upper()}"
    elif isinstance(a.default, list):
        text += f". By default {', '.join(map(str, a.default))}"
    elif a.default:
        text += f". By default {str(a.default).lower()}"
    # Without presence, 0 and false could not be told from a default that is something else.
    label = "optional " if a.type in ("int", "bool") and (a.optional or a.default) else ""
    return [*comment(text, "  // "), f"  {label}{a.spelling.proto} {a.name} = {a.field};"]


def _messages(operator: Operator) -> list[str]:
    fields = {o.field: _operand(o) for o in operator.operands}
    fields |= {a.field: _attribute(a) for a in operator.attributes}
    return [
        "",
        *comment(operator.description, "// "),
        f"message {operator.title}Request {{",
        *(line for number in sorted(fields) for line in fields[number]),
        "}",
        "",
        f"message {operator.title}Response {{",
        "  Tensor y = 1;",
        "  Execution execution = 2;",
        "}",
    ]


def outputs(operators: list[Operator]) -> list[Output]:
    messages, steps, rpcs = [], [], [""]
    for o in operators:
        messages += _messages(o)
        steps.append(f"    {o.title}Request {o.name} = {o.step};")
        rpcs += comment(o.summary, "  // ")
        rpcs.append(f"  rpc {o.title}({o.title}Request) returns ({o.title}Response);")
    return [
        Output("proto/opserve/v1/operators.proto", [*messages, ""], region=True),
        Output("proto/opserve/v1/pipeline.proto", steps, region=True),
        Output("proto/opserve/v1/service.proto", [*rpcs, ""], region=True),
    ]
