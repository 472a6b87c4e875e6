"""Pipelines, written as chains of operators."""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias, Unpack

from . import _attributes as attrs
from . import _proto
from ._errors import InvalidArgumentError
from ._operations import encode_attributes
from ._quantized import Quantization
from ._tensors import Input, StoredTensor, Tensor


@dataclass(frozen=True, eq=False, repr=False)
class Expr:
    """A tensor that is given, or that the server will compute. One used twice is computed once.

    edges = opserve.placeholder("x").convert(y_dtype="f32").depthwise_conv(weights, pad=1)
    y = client.run(edges, {"x": picture}).output
    """

    _name: str = ""
    _given: Tensor | StoredTensor | None = None
    _operator: str = ""
    _operands: Mapping[str, Expr] = field(default_factory=dict)
    _fields: Mapping[str, Any] = field(default_factory=dict)

    def __repr__(self) -> str:
        kind = self._operator or ("placeholder" if self._given is None else "constant")
        return f"<Expr {kind} {self._name!r}>" if self._name else f"<Expr {kind}>"

    def named(self, name: str) -> Expr:
        """The same under a name, for errors and responses. Use the result in place of this.

        Otherwise a lone output is "y", and other steps are named like "pad_1".
        """
        return replace(self, _name=name)

    def pad(self, **attributes: Unpack[attrs.Pad]) -> Expr:
        return apply("pad", attributes, x=self)

    def reduce_mean(self, **attributes: Unpack[attrs.Reduce]) -> Expr:
        return apply("reduce_mean", attributes, x=self)

    def reduce_sum(self, **attributes: Unpack[attrs.Reduce]) -> Expr:
        return apply("reduce_sum", attributes, x=self)

    def reduce_sum_square(self, **attributes: Unpack[attrs.Reduce]) -> Expr:
        return apply("reduce_sum_square", attributes, x=self)

    def depthwise_conv(
        self,
        weights: Operand,
        bias: Operand | None = None,
        **attributes: Unpack[attrs.DepthwiseConv],
    ) -> Expr:
        return apply("depthwise_conv", attributes, x=self, weights=weights, bias=bias)

    def pointwise_conv(
        self,
        weights: Operand,
        bias: Operand | None = None,
        **attributes: Unpack[attrs.PointwiseConv],
    ) -> Expr:
        return apply("pointwise_conv", attributes, x=self, weights=weights, bias=bias)

    def separable_conv(
        self,
        weights: Operand,
        bias: Operand | None = None,
        pointwise_weights: Operand | None = None,
        pointwise_bias: Operand | None = None,
        **attributes: Unpack[attrs.SeparableConv],
    ) -> Expr:
        pointwise = {"pointwise_weights": pointwise_weights, "pointwise_bias": pointwise_bias}
        return apply("separable_conv", attributes, x=self, weights=weights, bias=bias, **pointwise)

    def convert(self, **attributes: Unpack[attrs.Convert]) -> Expr:
        return apply("convert", attributes, x=self)

    def transpose(self, **attributes: Unpack[attrs.Transpose]) -> Expr:
        return apply("transpose", attributes, x=self)

    def reshape(self, **attributes: Unpack[attrs.Reshape]) -> Expr:
        return apply("reshape", attributes, x=self)

    def resize(self, **attributes: Unpack[attrs.Resize]) -> Expr:
        return apply("resize", attributes, x=self)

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


def as_given(tensor: Input, name: str) -> Tensor | StoredTensor:
    return tensor if isinstance(tensor, StoredTensor) else Tensor.of(tensor, name)


def _copied(tensor: Input, name: str) -> Tensor | StoredTensor:
    return tensor if isinstance(tensor, StoredTensor) else Tensor.of(tensor, name).copy()


def _operand(name: str, operand: Operand, attributes: dict[str, Any], copy: bool) -> Expr:
    """Takes the operand's quantization, if any, out of `attributes`."""
    hold = _copied if copy else as_given
    expr = operand if isinstance(operand, Expr) else Expr(_given=hold(operand, name))
    parts = [attributes.pop(f"{name}_{part}", None) for part in ("scale", "zero_point", "axis")]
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


def apply(operator: str, attributes: Mapping[str, object], **operands: Operand | None) -> Expr:
    rest = dict(attributes)
    # A chain outlives this call, whereas a client's lone operator is run at once.
    copy = isinstance(operands.get("x"), Expr)
    exprs = {name: _operand(name, o, rest, copy) for name, o in operands.items() if o is not None}
    return Expr(_operator=operator, _operands=exprs, _fields=encode_attributes(operator, rest))


@dataclass(frozen=True)
class Pipeline:
    """Expressions as the server wants them."""

    steps: bytes  # A RunRequest that holds nothing else.
    outputs: tuple[str, ...]
    constants: Mapping[str, Tensor | StoredTensor]
    placeholders: frozenset[str]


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
            pending += [(operand, name, False) for name, operand in expr._operands.items()][::-1]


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


def _compile(outputs: Sequence[Expr]) -> Pipeline:
    names = _name_all(outputs)
    steps, constants, placeholders = [], {}, set()
    for expr, name in names.items():
        if expr._operator:
            operands = {role: {"ref": names[operand]} for role, operand in expr._operands.items()}
            steps.append({"output": name, expr._operator: {**operands, **expr._fields}})
        elif expr._given is None:
            placeholders.add(name)
        elif name in constants:
            raise InvalidArgumentError(f"two constants are named {name}")
        else:
            constants[name] = expr._given
    request = _proto.new("RunRequest", steps=steps).SerializeToString()
    return Pipeline(request, tuple(names[o] for o in outputs), constants, frozenset(placeholders))


def pipeline_of(outputs: Expr | Sequence[Expr]) -> Pipeline:
    if isinstance(outputs, Expr):
        return outputs._pipeline
    if not isinstance(outputs, Sequence) or not all(isinstance(o, Expr) for o in outputs):
        raise InvalidArgumentError("what is run is an Expr, a list of them, or a model's name")
    return _compile(outputs)
