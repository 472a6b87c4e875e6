"""scripts/generate refuses a declaration that would give a broken API."""

from pathlib import Path

import pytest

from scripts.generator.load import DeclarationError, read_enums, read_operators

ROOT = Path(__file__).resolve().parents[2]
START = "[first]\nsummary = 'Do it'\nstep = 2\noperands.x.field = 1\n"
AXIS = "attributes.axis = { field = 2, help = 'Which', "


@pytest.mark.parametrize(
    ("rest", "cause"),
    [
        ("operands.other.field = 1", "first: the field 1 is used 2 times"),
        ("[second]\nsummary = ''\nstep = 2\nlike = 'first'", "Step field 2 is used 2 times"),
        ("operands.x.repeated = true\noperands.other.field = 2", "only the last operand"),
        ("operands.x.role = 'weights'", "must start with data"),
        ("operands.x.requird = false", "requird"),
        ("attributes.axis.like = 'second'", "there is no operator second"),
        ("attributes.axis.like = 'first'", "circle"),
        (AXIS + "type = 'integer' }", "unknown type integer"),
        (AXIS + "type = 'Layout', default = 'chw' }", "cannot have the default 'chw'"),
    ],
)
def test_a_bad_declaration_names_its_cause(tmp_path, rest, cause):
    (tmp_path / "kernels/ops/first").mkdir(parents=True)
    (tmp_path / "kernels/ops/first/operators.toml").write_text(START + rest)
    with pytest.raises(DeclarationError, match=cause):
        read_operators(tmp_path, read_enums(ROOT))
