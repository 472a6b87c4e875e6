"""The Python methods of Client, AsyncClient and Expr, and the functions of lists of tensors."""

import textwrap

from .python_tables import PACKAGE, keywords_name
from .schema import Operand, Operator
from .text import WIDTH, Output, exploded

_CLIENT = '''"""One method for each operator, for a client whose calls give an R."""

import abc
from collections.abc import Mapping, Sequence
from typing import Generic, TypeVar, Unpack

from . import _attributes as attrs
from ._shared_memory import SharedMemory
from ._tensors import Input

R = TypeVar("R")


class Operators(abc.ABC, Generic[R]):
    """`out` is shared memory for the result, and `timeout` replaces the client's."""

    @abc.abstractmethod
    def _apply(
        self,
        operator: str,
        attributes: Mapping[str, object],
        out: SharedMemory | None,
        timeout: float | None,
        **operands: Input | Sequence[Input] | None,
    ) -> R: ...'''

_EXPR = '''"""One method for each operator that extends an expression."""

import abc
from collections.abc import Mapping, Sequence
from typing import Self, Unpack

from . import _attributes as attrs
from ._tensors import Input


class ExprOperators(abc.ABC):
    @abc.abstractmethod
    def _apply(
        self,
        operator: str,
        attributes: Mapping[str, object],
        **operands: Input | Self | Sequence[Input | Self] | None,
    ) -> Self: ...'''

_FUNCTIONS = '"""One function for each operator that makes an expression of a list of tensors."""'

_FUNCTION_IMPORTS = """
from collections.abc import Sequence
from typing import Unpack

from . import _attributes as attrs
from ._expr import Expr, Operand, apply"""


def _parameters(operands: list[Operand], tensor: str) -> list[str]:
    """Those after an optional operand have a default too, and the server reports their absence."""
    parameters, optional = [], False
    for o in operands:
        optional |= not o.required
        hint = f"Sequence[{tensor}]" if o.repeated else tensor
        parameters.append(f"{o.name}: {hint}{' | None = None' * optional}")
    return parameters


def _docstring(operator: Operator, indent: str) -> list[str]:
    if len(line := f'{indent}"""{operator.description}"""') <= WIDTH:
        return [line]
    details = textwrap.indent(textwrap.fill(operator.details, WIDTH - len(indent)), indent)
    return [f'{indent}"""{operator.summary}.', "", details, f'{indent}"""']


def _function(
    o: Operator, indent: str, parameters: list[str], result: str, callee: str, arguments: list[str]
) -> list[str]:
    return [
        *exploded(f"{indent}def {o.name}(", parameters, f") -> {result}:"),
        *_docstring(o, f"{indent}    "),
        *exploded(f"{indent}    return {callee}(", [f'"{o.name}"', "attributes", *arguments], ")"),
    ]


def outputs(operators: list[Operator]) -> list[Output]:
    client, expr, functions = [_CLIENT], [_EXPR], []
    for o in operators:
        keywords = f"**attributes: Unpack[attrs.{keywords_name(o, operators)}]"
        passed = [f"{x.name}={x.name}" for x in o.operands]

        call = ["*", "out: SharedMemory | None = None", "timeout: float | None = None"]
        taken = ["self", *_parameters(o.operands, "Input"), *call, keywords]
        client += [
            "",
            *_function(o, "    ", taken, "R", "self._apply", ["out", "timeout", *passed]),
        ]

        if o.chains:
            taken = ["self", *_parameters(o.operands[1:], "Input | Self"), keywords]
            passed[0] = f"{o.operands[0].name}=self"
            expr += ["", *_function(o, "    ", taken, "Self", "self._apply", passed)]
        else:
            taken = [*_parameters(o.operands, "Operand"), keywords]
            passed = [f'{{"{o.operands[0].name}": {o.operands[0].name}}}', "copy=True"]
            functions += ["", "", *_function(o, "", taken, "Expr", "apply", passed)]

    exports = []
    if names := sorted(o.name for o in operators if not o.chains):
        functions.insert(0, _FUNCTION_IMPORTS)
        exports += [*exploded("from ._functions import (", names, ")"), ""]
        if len(exports) == 2:  # One line needs no parentheses.
            exports[0] = exports[0].replace("(", "").replace(")", "")
        exports += exploded("__all__ += [", [f'"{name}"' for name in names], "]")
    return [
        Output(f"{PACKAGE}/_operators.py", client),
        Output(f"{PACKAGE}/_expr_operators.py", expr),
        Output(f"{PACKAGE}/_functions.py", [_FUNCTIONS, *functions]),
        Output(f"{PACKAGE}/__init__.py", exports, region=True),
    ]
