"""The methods of the C++ Client and Expr."""

from dataclasses import dataclass

from .schema import Operator
from .text import Output, comment, packed


@dataclass(frozen=True)
class _Method:
    """One operator as a method of Client, or else of Expr."""

    operator: Operator
    of_client: bool

    @property
    def _tensor(self) -> str:
        return "Input" if self.of_client else "Expr"

    @property
    def _takes_this(self) -> bool:
        return not self.of_client and self.operator.chains

    def _signature(self, head: str, tail: str, with_defaults: bool) -> list[str]:
        o = self.operator
        parameters = [  # Each with whether a caller can do without it.
            (f"std::vector<{self._tensor}> {x.name}", not x.required)
            if x.repeated
            else (f"{self._tensor} {x.name}", not x.required)
            for x in o.operands[self._takes_this :]
        ]
        parameters.append((f"{o.family}Options options", not any(a.required for a in o.attributes)))
        if self.of_client:
            parameters.append(("const CallOptions& call", True))
        texts = [
            f"{text} = {{}}"
            if with_defaults and all(spare for _, spare in parameters[i:])
            else text
            for i, (text, _) in enumerate(parameters)
        ]
        const = " const" if self.of_client or self._takes_this else ""
        return packed(f"{head}{o.title}(", texts, f"){const}{tail}")

    def declaration(self) -> list[str]:
        if self.of_client:
            summary = comment(self.operator.summary, "  // ")
            return summary + self._signature("  absl::StatusOr<Tensor> ", ";", True)
        return self._signature("  Expr " if self._takes_this else "  static Expr ", ";", True)

    def definition(self) -> list[str]:
        o = self.operator
        head = "absl::StatusOr<Tensor> Client::" if self.of_client else "Expr Expr::"
        lines = ["", *self._signature(head, " {", False)]
        # Moving options that hold no list would only copy them.
        holds_list = any("vector" in a.spelling.cpp for a in o.attributes)
        options = "std::move(options)" if holds_list else "options"
        if o.family != o.title:
            options = f"{o.title}Options{{{options}}}"
        single = [f"std::move({x.name})" for x in o.operands if not x.repeated]
        if self._takes_this:
            single[0] = "*this"
        if single:
            single[0] = "{" + single[0]
            single[-1] += "}"
        operands = single
        if (last := o.operands[-1]).repeated:
            if single:
                lines += packed(f"  {last.name}.insert(", [f"{last.name}.begin()", *single], ");")
            operands = [f"std::move({last.name})"]
        arguments = [options, *operands, *["call"] * self.of_client]
        return [*lines, *packed("  return Apply(", arguments, ");"), "}"]


def outputs(operators: list[Operator]) -> list[Output]:
    client = [_Method(operator, of_client=True) for operator in operators]
    expr = [_Method(operator, of_client=False) for operator in operators]
    definitions = [
        "#include <utility>",
        "",
        '#include "opserve/client.h"',
        '#include "opserve/expr.h"',
        "",
        "namespace opserve {",
        *(line for method in client + expr for line in method.definition()),
        "",
        "}  // namespace opserve",
    ]
    headers = [
        Output(
            f"client/include/opserve/{name}.h",
            [line for method in methods for line in method.declaration()],
            region=True,
        )
        for name, methods in (("client", client), ("expr", expr))
    ]
    return [*headers, Output("client/lib/operator_methods.cc", definitions)]
