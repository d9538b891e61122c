import pickle
import re
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from semdsl import Cap, Move, Program, Repeat, SemdslError, Via, Wire, parse
from semdsl.dsl import limits
from semdsl.dsl.diagnostics import ParseError
from semdsl.dsl.nodes import Comments
from semdsl.dsl.parser import read_program, salvage
from semdsl.dsl.size import LONG_TEXT, is_plainly_too_large
from semdsl.dsl.source import Source
from semdsl.grammar import GRAMMAR
from semdsl.runtime.errors import LimitError

TEXT = """\
CANVAS 64 32
SCALE 0.82712
WIRE 0 28 7.5 1 9 20 12 H 80 V -16
REPEAT 8 20 0
  VIA 35 40 6
END
"""
WIRE = Wire(0, 28, Decimal("7.5"), (Move("H", 80), Move("V", -16)), Cap(1, 9), Cap(20, 12))
PROGRAM = Program(64, 32, (WIRE, Repeat(8, 20, 0, (Via(35, 40, 6),))), Decimal("0.82712"))


def test_tree_spans_and_text():
    program = parse(TEXT)
    wire, repeat = program.statements
    assert program == PROGRAM
    assert str(PROGRAM) == TEXT
    assert TEXT[slice(*wire.span)] == TEXT.splitlines()[2]
    assert TEXT[slice(*repeat.span)] == "REPEAT 8 20 0\n  VIA 35 40 6\nEND"
    assert type(parse("CANVAS 1 1 VIA 2.000 1 1").statements[0].x) is int


@pytest.mark.parametrize(
    "saved",
    [
        TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n", " # c\r"),
        "\ufeff" + TEXT,
        TEXT.replace(" ", "\t"),
        TEXT.replace(" ", "\xa0"),
        TEXT.lower(),
        " ".join(TEXT.split()),
        "\n".join(TEXT.split()),
    ],
)
def test_files_as_people_save_them(saved, tmp_path):
    (tmp_path / "a.txt").write_bytes(saved.encode())
    assert read_program(tmp_path / "a.txt") == PROGRAM


def test_other_encodings_are_named(tmp_path):
    (tmp_path / "a").write_text(TEXT, encoding="utf-16")
    with pytest.raises(SemdslError, match="a:1: not UTF-8"):
        read_program(tmp_path / "a")
    with pytest.raises(SemdslError, match="not UTF-16"):
        parse(TEXT.encode("utf-16-le").decode())


def test_the_message_has_place_line_caret_and_hint():
    with pytest.raises(ParseError) as raised:
        parse("CANVAS 9 9\r\n\tVIA 1 2,5 3\r\n", "a.semdsl")
    assert str(raised.value) == (
        "a.semdsl:2:8: error E103: `2,5` has a decimal comma\n"
        "    2 |  VIA 1 2,5 3\n"
        "      |        ^^^\n"
        "  hint: write `2.5`; numbers have no thousands separators either"
    )
    assert str(pickle.loads(pickle.dumps(raised.value))) == str(raised.value)
    as_json = raised.value.diagnostics[0].as_json()
    assert [as_json[key] for key in ("line", "column", "end_column")] == [2, 8, 11]


def test_the_message_is_short_and_harmless_on_a_long_line():
    (fault,) = salvage("CANVAS 9 9" + " " * 10**6 + "\x1b[2J" + "x" * 10**6).faults
    assert len(str(fault)) < 500
    assert "\x1b" not in str(fault)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "the program is empty"),
        ("# nothing", "the program is empty"),
        ("VIA 1 1 1", "CANVAS must come first"),
        ("CANVS 9 9\nVIA 1 1 1", "`CANVS` is not a statement"),
        ("CANVAS(9, 9)\nVIA 1 1 1", "statements take no parentheses or commas"),
        ("CANVAS 9\nVIA 1 1 1", "CANVAS takes 2 numbers, but has 1"),
    ],
)
def test_one_fault_for_a_missing_canvas(text, message):
    _, faults, has_canvas = salvage(text)
    assert [fault.message for fault in faults] == [message]
    assert not has_canvas


def test_salvage_keeps_whole_statements_only():
    program, faults, has_canvas = salvage(
        "Here it is:\nCANVAS 9 9\nVIA 1 1 1\nand then\nVIA 2 2 0\n"
        "WIRE 0 0 1 0 0 0 0 H 4\n  D 1 1\n  V 2\nREPEAT 2 1 0\nVIA 3 3 3\nWIRE 0 0 1 0 0 0 0 H 4 V"
    )
    assert program == Program(9, 9, (Via(1, 1, 1), Repeat(2, 1, 0, (Via(3, 3, 3),))))
    assert [fault.code for fault in faults] == ["E101", "E101", "E104", "E105", "E107", "E105"]
    assert has_canvas


@pytest.mark.parametrize(
    ("make", "limit"),
    [
        (lambda n: f"CANVAS 1 {n}", limits.CANVAS_SIDE),
        (lambda n: f"CANVAS 1 1 VIA -{n} 0 1", limits.MAGNITUDE),
        (lambda n: f"CANVAS 1 1 VIA 0 0 {n}", limits.VIA_RADIUS),
        (lambda n: f"CANVAS 1 1 VIA 0 0 {1:0{n}}", limits.NUMBER_CHARACTERS),
        (lambda n: "CANVAS 1 1" + " REPEAT 1 0 0" * n + " VIA 0 0 1" + " END" * n, 16),
        (
            lambda n: f"CANVAS 1 1 WIRE 0 0 1 0 0 0 0 H 1 V 1 REPEAT {n - 2} 1 0 VIA 0 0 1 END",
            limits.MOVES_AND_VIAS,
        ),
    ],
)
def test_each_limit_is_allowed_and_one_more_is_not(make, limit):
    parse(make(limit))
    with pytest.raises(LimitError, match=f"limit of {limit:,}"):
        parse(make(limit + 1))


def test_huge_input_is_refused(tmp_path):
    with pytest.raises(LimitError, match="beyond the limit"):
        parse("CANVAS 1 " + "9" * 10**6)
    with (tmp_path / "a").open("wb") as file:
        file.truncate(limits.FILE_BYTES + 1)
    with pytest.raises(LimitError, match="64 MB"):
        read_program(tmp_path / "a")
    faults = salvage("x\n" * 10**6).faults
    assert len(faults) == limits.FAULTS + 1
    assert "reading stopped" in faults[-1].message


@pytest.mark.parametrize(("extra", "too_large"), [("", False), ("via 1 1 1", True)])
def test_the_quick_count_is_exact(extra, too_large):
    text = "canvas 9 9 repeat # 7 H V end\n 500 1 0 REPEAT +05000 0 1 "
    text += "WIRE 0 0 1 0 0 0 0 h 1 V 1 END end "
    assert is_plainly_too_large(text + extra + " " * LONG_TEXT) == too_large


@given(st.text("a\r\n", max_size=8), st.integers(1018, 1026))
def test_locate_across_index_blocks(middle, padding):
    source = Source("a" * padding + middle + "a")
    for offset in range(padding, len(source.text) + 1):
        ends = [0] + [m.end() for m in re.finditer(r"\r\n?|\n", source.text) if m.end() <= offset]
        assert source.locate(offset) == (len(ends), offset - ends[-1] + 1)


def test_a_comment_given_in_python_cannot_become_code():
    program = Program(9, 9, comments=Comments(("from a\nVIA 1 1 1",), "b\rVIA 2 2 2"))
    assert parse(str(program)) == Program(9, 9)


def test_the_grammar_is_in_the_subset_that_decoders_take():
    rules = re.sub(r"(?m)^//.*", "", GRAMMAR.read_text())
    assert not re.search(r"(?m)^\w+(\.-?\d|\{)|\(\?[=!<]", rules)
