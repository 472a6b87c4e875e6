"""What an operators.toml declares."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Type:
    """How each language spells the type of an attribute."""

    cpp: str
    proto: str
    python: str


TYPES = {
    "bool": Type("bool", "bool", "bool"),
    "int": Type("int64_t", "int64", "int"),
    "ints": Type("std::vector<int64_t>", "repeated int64", "Ints"),
    "floats": Type("std::vector<float>", "repeated float", "ArrayLike"),
    "zero_points": Type("std::vector<int64_t>", "repeated int64", "ArrayLike"),
    "scalar": Type("std::optional<Scalar>", "Scalar", "float"),
    "axes": Type("std::optional<std::vector<int64_t>>", "Axes", "Ints | None"),
    "Dtype": Type("DType", "Dtype", "DTypeLike"),
}


def camel(name: str) -> str:
    return "".join(word[0].upper() + word[1:] for word in name.split("_"))


@dataclass(frozen=True)
class Operand:
    name: str
    field: int
    help: str = ""
    role: str = "data"
    required: bool = True
    repeated: bool = False
    rank: int | None = None
    dtype: str = "f32"

    @property
    def usual_rank(self) -> int:
        return self.rank if self.rank is not None else 1 if self.role == "bias" else 4


@dataclass(frozen=True)
class Attribute:
    name: str
    field: int
    type: str
    help: str
    default: Any = None
    optional: bool = False
    required: bool = False
    choices: tuple[str, ...] = ()
    values: tuple[str, ...] = ()  # All those of its enum, if it is one.

    @property
    def spelling(self) -> Type:
        return TYPES.get(self.type, Type(self.type, self.type, self.type))

    @property
    def text(self) -> str:
        return f"{self.help} (required)" if self.required else self.help


@dataclass(frozen=True)
class Operator:
    name: str
    summary: str
    step: int
    operands: list[Operand]
    attributes: list[Attribute]
    details: str = ""
    options: str = ""
    examples: list[str] = field(default_factory=list)

    @property
    def title(self) -> str:
        return camel(self.name)

    @property
    def family(self) -> str:
        """The stem of the options that its methods take."""
        return self.options or self.title

    @property
    def description(self) -> str:
        return f"{self.summary}. {self.details}".strip()

    @property
    def chains(self) -> bool:
        """Whether it is a method of its first operand's expression."""
        return not self.operands[0].repeated


def families(operators: list[Operator]) -> list[Operator]:
    """The first operator of each family."""
    first: dict[str, Operator] = {}
    for operator in operators:
        first.setdefault(operator.family, operator)
    return list(first.values())
