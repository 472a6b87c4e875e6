"""Pipelines, written as chains of operators."""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias, cast, final

from . import _proto
from ._errors import InvalidArgumentError
from ._expr_operators import ExprOperators
from ._layout_warning import warn_if_channels_last
from ._numbers import is_plain_number, number_as
from ._operations import encode_attributes
from ._operator_table import REPEATED
from ._quantized import Quantization
from ._tensors import Input, StoredTensor, Tensor

# The operators behind + and *, whose operands have one type.
_ARITHMETIC = ("add", "mul")
# What stands for an operator in a step that calls a model.
_CALL = "call"


@final
@dataclass(frozen=True, eq=False, repr=False)
class Expr(ExprOperators):
    """A tensor that is given, or that the server will compute. One used twice is computed once.

    edges = opserve.placeholder("x").convert(y_dtype="f32").depthwise_conv(weights, pad=1)
    y = client.run(edges, {"x": picture}).output
    """

    _name: str = ""
    _given: Tensor | StoredTensor | None = None
    _operator: str = ""
    _operands: Mapping[str, Expr] = field(default_factory=dict)  # By the names of its tensors.
    _listed: tuple[str, ...] = ()  # Those of them that make up a repeated operand.
    _fields: Mapping[str, Any] = field(default_factory=dict)

    # Makes NumPy leave `array + expr` to __radd__, instead of adding `expr` to each element.
    __array_ufunc__ = None

    def __add__(self, other: Operand) -> Expr:
        return self._apply("add", {}, x=self, other=other)

    def __radd__(self, other: Input) -> Expr:
        return self._apply("add", {}, x=other, other=self)

    def __mul__(self, other: Operand) -> Expr:
        return self._apply("mul", {}, x=self, other=other)

    def __rmul__(self, other: Input) -> Expr:
        return self._apply("mul", {}, x=other, other=self)

    def __repr__(self) -> str:
        kind = self._operator or ("placeholder" if self._given is None else "constant")
        return f"<Expr {kind} {self._name!r}>" if self._name else f"<Expr {kind}>"

    def named(self, name: str) -> Expr:
        """The same under a name, for errors and responses. Use the result in place of this.

        Otherwise a lone output is "y", and other steps are named like "pad_1".
        """
        return replace(self, _name=name)

    def _apply(
        self,
        operator: str,
        attributes: Mapping[str, object],
        **operands: Operand | Sequence[Operand] | None,
    ) -> Expr:
        return apply(operator, attributes, operands, copy=True)

    @functools.cached_property
    def _pipeline(self) -> Pipeline:
        return _compile([self])


Operand: TypeAlias = Input | Expr


def placeholder(name: str = "x") -> Expr:
    """An input that each call gives."""
    return Expr(_name=name)


def constant(tensor: Input, name: str = "") -> Expr:
    """An input that the pipeline holds, as a copy."""
    return Expr(_name=name, _given=_copied(tensor, name or "the constant"))


def call(
    model: str,
    inputs: Operand | Mapping[str, Operand],
    *,
    output: str = "",
    version: int | str | None = None,
) -> Expr:
    """An output of a model that the server has loaded: by default the first, of the newest version.

    A lone input needs no name. Calls that differ only in `output` run the model once.
    """
    named = inputs if isinstance(inputs, Mapping) else {"": inputs}
    operands = {name: _operand(name or "x", x, (), copy=True) for name, x in named.items()}
    fields = {"model": model, "version": version_text(version), "output": output}
    return Expr(_operator=_CALL, _operands=operands, _fields=fields)


def version_text(version: int | str | None) -> str:
    return "" if version is None else str(version)


def as_given(tensor: Input, name: str) -> Tensor | StoredTensor:
    return tensor if isinstance(tensor, StoredTensor) else Tensor.of(tensor, name)


def _copied(tensor: Input, name: str) -> Tensor | StoredTensor:
    return tensor if isinstance(tensor, StoredTensor) else Tensor.of(tensor, name).copy()


def _operand(name: str, operand: Operand, parts: Sequence[Any], copy: bool) -> Expr:
    """`parts` are the scale, zero point and axis that keywords give the operand."""
    hold = _copied if copy else as_given
    expr = operand if isinstance(operand, Expr) else Expr(_given=hold(operand, name))
    if all(part is None for part in parts):
        return expr
    scale, zero_point, axis = parts
    if scale is None:
        raise InvalidArgumentError(f"{name}_zero_point and {name}_axis need {name}_scale")
    if not isinstance(tensor := expr._given, Tensor) or tensor.quantization is not None:
        raise InvalidArgumentError(
            f"{name}_scale applies to a plain array; other tensors bring their own quantization"
        )
    q = Quantization.of(scale, 0 if zero_point is None else zero_point, axis, tensor.array.ndim)
    return replace(expr, _given=replace(tensor, quantization=q))


def _plain_dtype(expr: Expr) -> str | None:
    """The type of the result, if it is known before the call and is not quantized."""
    pending, seen = [expr], {expr}
    while pending:
        expr = pending.pop()
        if (given := expr._given) is not None:
            tensor = given.tensor if isinstance(given, StoredTensor) else given
            return tensor.dtype if tensor.quantization is None else None
        if expr._fields.get("y_scale") or expr._operator == _CALL:
            return None
        if "y_dtype" in expr._fields:
            return _proto.enum_names("Dtype")[expr._fields["y_dtype"]]
        # Any other result has the type of the first operand, and of those that must match it.
        alike = expr._operator in _ARITHMETIC or expr._listed
        sources = list(expr._operands.values())[: None if alike else 1]
        pending += [source for source in sources if source not in seen]
        seen.update(sources)
    return None


def _with_typed_number(operator: str, operands: Mapping[str, Any]) -> Mapping[str, Any]:
    """If just one of two operands is a plain number, it gets the type of the other."""
    numbers = [name for name, operand in operands.items() if is_plain_number(operand)]
    others = [name for name in operands if name not in numbers and operands[name] is not None]
    if len(numbers) != 1 or len(others) != 1:
        return operands
    dtype = _plain_dtype(_operand(others[0], operands[others[0]], (), copy=False))
    return {**operands, numbers[0]: number_as(operator, operands[numbers[0]], dtype)}


def apply(
    operator: str,
    attributes: Mapping[str, object],
    operands: Mapping[str, Operand | Sequence[Operand] | None],
    *,
    copy: bool,
) -> Expr:
    """`copy` is for a chain, which outlives this call. A client's lone operator is run at once."""
    if operator in _ARITHMETIC:
        operands = _with_typed_number(operator, operands)
    rest = dict(attributes)
    exprs: dict[str, Expr] = {}
    listed: dict[str, Operand] = {}
    for name, given in operands.items():
        if given is None:
            continue
        parts = [rest.pop(f"{name}_{part}", None) for part in ("scale", "zero_point", "axis")]
        if name != REPEATED[operator]:
            exprs[name] = _operand(name, cast(Operand, given), parts, copy)
        elif isinstance(given, Sequence):
            listed = {f"{name}{i}": cast(Operand, tensor) for i, tensor in enumerate(given)}
            exprs |= {key: _operand(key, tensor, parts, copy) for key, tensor in listed.items()}
        else:
            raise InvalidArgumentError(
                f"{operator}: {name} is a list of tensors, not one {type(given).__name__}"
            )
    fields = encode_attributes(operator, rest)
    expr = Expr(_operator=operator, _operands=exprs, _listed=tuple(listed), _fields=fields)
    if (picture := _resized_without_layout(expr)) is not None and picture._given is not None:
        warn_if_channels_last(picture._given)
    return expr


def _first_operand(expr: Expr) -> Expr | None:
    return next(iter(expr._operands.values()), None)


def _resized_without_layout(expr: Expr) -> Expr | None:
    """If `expr` is a resize with no layout, the earliest tensor known to have its input's shape."""
    if expr._operator != "resize" or "layout" in expr._fields:
        return None
    source = _first_operand(expr)
    while source is not None and source._operator == "convert":
        source = _first_operand(source)
    return source


@dataclass(frozen=True)
class Pipeline:
    """Expressions as the server wants them."""

    steps: bytes  # A RunRequest that holds nothing else.
    outputs: tuple[str, ...]
    constants: Mapping[str, Tensor | StoredTensor]
    placeholders: frozenset[str]
    resized_without_layout: frozenset[str]  # Placeholders, whose shapes only a call can check.


def _in_order(outputs: Sequence[Expr]) -> Iterator[tuple[Expr, str]]:
    """Each expression once, after its operands, with the role in which it is first used."""
    seen = set()
    pending = [(output, "x", False) for output in reversed(outputs)]
    while pending:  # Not by recursion, since chains can be long.
        expr, role, ready = pending.pop()
        if ready:
            yield expr, role
        elif expr not in seen:
            seen.add(expr)
            pending.append((expr, role, True))
            pending += [(x, name or "x", False) for name, x in expr._operands.items()][::-1]


def _name_all(outputs: Sequence[Expr]) -> dict[Expr, str]:
    roles = dict(_in_order(outputs))
    taken = {expr._name for expr in roles}
    numbers: Counter[str] = Counter()
    names = {}
    for expr, role in roles.items():
        name = expr._name
        if not name:
            # A lone operator's tensors get the names that the manual uses.
            name = role if not expr._operator else "y" if list(outputs) == [expr] else ""
            stem = expr._operator or role
            while name in taken:
                numbers[stem] += 1
                name = f"{stem}_{numbers[stem]}"
            taken.add(name)
        names[expr] = name
    return names


def _request(expr: Expr, names: Mapping[Expr, str]) -> dict[str, Any]:
    """The fields of the operator's request."""
    refs: dict[str, Any] = {role: {"ref": names[x]} for role, x in expr._operands.items()}
    if expr._operator == _CALL:
        return {"inputs": [{"name": name, **ref} for name, ref in refs.items()], **expr._fields}
    if (repeated := REPEATED[expr._operator]) is not None:
        refs[repeated] = [refs.pop(role) for role in expr._listed]
    return {**refs, **expr._fields}


def _compile(outputs: Sequence[Expr]) -> Pipeline:
    names = _name_all(outputs)
    steps, constants, placeholders = [], {}, set()
    for expr, name in names.items():
        if expr._operator:
            steps.append({"output": name, expr._operator: _request(expr, names)})
        elif expr._given is None:
            placeholders.add(name)
        elif name in constants:
            raise InvalidArgumentError(f"two constants are named {name}")
        else:
            constants[name] = expr._given
    request = _proto.new("RunRequest", steps=steps).SerializeToString()
    resized = {names[x] for x in map(_resized_without_layout, names) if x is not None}
    results = tuple(names[output] for output in outputs)
    return Pipeline(
        request, results, constants, frozenset(placeholders), frozenset(resized & placeholders)
    )


def pipeline_of(outputs: Expr | Sequence[Expr]) -> Pipeline:
    if isinstance(outputs, Expr):
        return outputs._pipeline
    if not isinstance(outputs, Sequence) or not all(isinstance(o, Expr) for o in outputs):
        raise InvalidArgumentError("what is run is an Expr, a list of them, or a model's name")
    return _compile(outputs)
