"""Each file in faults/ is a program with the expected diagnostic after `#>` on its line."""

import re
from pathlib import Path

import pytest

from semdsl import Move, Program, Wire, parse
from semdsl.dsl import limits
from semdsl.dsl.checks import check
from semdsl.dsl.fixes import fix_text
from semdsl.dsl.parser import salvage
from semdsl.dsl.selection import CODES, keep, prefixes
from semdsl.runtime.errors import UsageError

CASES = sorted(Path(__file__).with_name("faults").iterdir())
HEAD = "CANVAS 64 64\n"


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_every_fault_in_one_run(path):
    text = path.read_text(encoding="utf-8")
    program, faults, _ = salvage(text)
    found = [
        (program.source.locate(each.span.start)[0], f"{each.code} {each.message}")
        for each in faults or check(program)
    ]
    lines = enumerate(text.split("\n"), 1)
    assert found == [(number, line.split("#> ")[1]) for number, line in lines if "#>" in line]


def test_every_code_has_a_case():
    texts = "".join(path.read_text(encoding="utf-8") for path in CASES)
    assert set(re.findall(r"#> (\w+)", texts)) == set(CODES)


def test_a_program_built_in_python_is_checked_too():
    (found,) = check(Program(9, 9, (Wire(0, 0, 1, (Move("H", 0), Move("V", 1))),)))
    assert str(found).startswith("<program>: warning W201")
    assert found.as_json()["line"] is None


def test_a_flood_of_one_warning_hides_no_other(monkeypatch):
    monkeypatch.setattr(limits, "FAULTS", 3)
    text = HEAD + "VIA 1 1 1\n" * 9 + "REPEAT 2 0 0 VIA 1 1 1 END"
    found = check(parse(text))
    assert [each.code for each in found] == ["W206"] * 3 + ["W207"]
    assert "not listed" in found[2].message
    assert fix_text(text)[1] == 8


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("wire 0 0 4  3 3 50 8 h 0 h10 V2.5000 # c", "wire 0 0 4  0 0 12.5 8 h 10 V 2.5 # c"),
        ("VIA 1 1 1\r\n  VIA 1 1 1\r\nVIA \u22122 2 2", "VIA 1 1 1\r\nVIA -2 2 2"),
        ("VIA 1 1 1 VIA 1 1 1 VIA 2 2 2", "VIA 1 1 1 VIA 2 2 2"),
        ("VIA 1 1 1\nVIA 1 1 1 # why", "VIA 1 1 1\n # why"),
        ("VIA 1 1 1\nVIA 1 # why\n1 1", None),
        ("VIA 1 1 1\nVIA 1 1 1 # noqa", None),
        ("VIA 1,500 1 1.2345", None),
        ("REPEAT 2 1 0 VIA 1 1 1 EDN VIA 1 1 1", None),
    ],
)
def test_fixes(before, after):
    assert fix_text(HEAD + before)[0] == HEAD + (after or before)


FAULTY = "WIRE 0 0 4 0 0 0 0 H 0 H 9 H -1"


@pytest.mark.parametrize(
    ("text", "options", "codes"),
    [
        (FAULTY, {}, "W201 W202"),
        (FAULTY, {"select": ["w202"]}, "W202"),
        (FAULTY, {"ignore": ["W201, D"]}, "W202"),
        (FAULTY, {"select": ["W201"], "ignore": ["W"]}, "W201"),
        (FAULTY + " # noqa", {}, ""),
        (FAULTY + " # a stub # NOQA: w201, D3 on purpose", {}, "W202"),
        (FAULTY + " # noqa: typo", {}, "W201 W202"),
        ("# noqa: W202\n# more\n" + FAULTY, {}, "W201"),
        ("VIA 1 1 1 # noqa\n" + FAULTY + "\n# noqa", {}, "W201 W202"),
        ("VIA 1 1 1 # noqa\nVIA 1 1 1", {}, ""),
        ("VIA 1 1 # noqa", {"ignore": ["E"]}, "E102"),
    ],
)
def test_selecting_and_silencing(text, options, codes):
    program, faults, _ = salvage(HEAD + text)
    assert [each.code for each in keep(faults + check(program), **options)] == codes.split()


def test_a_mistyped_prefix_is_refused():
    assert prefixes(["w2,E", "W201"]) == ("W2", "E", "W201")
    with pytest.raises(UsageError, match="no rule code starts with W9"):
        prefixes(["W9"])
