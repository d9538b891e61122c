"""Each file in formatted/ is an input, a line of dashes, and the output."""

import random
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from semdsl import Program, Via, parse
from semdsl.dsl import folding, printer
from semdsl.dsl.diff import unified_diff
from semdsl.dsl.expansion import expand
from semdsl.dsl.folding import fold
from semdsl.dsl.formatter import format_text
from semdsl.runtime.errors import LimitError


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).with_name("formatted").iterdir()), ids=lambda path: path.stem
)
def test_golden(path):
    before, after = path.read_text().split("----\n")
    options = {"expand": path.stem == "expand", "fold": path.stem == "fold"}
    assert format_text(before, **options) == after
    assert format_text(before.replace("\n", "\r\n"), **options) == after
    assert format_text(after, **options) == after


@pytest.mark.parametrize(
    "body",
    [
        "REPEAT 9 0 7 REPEAT 3 5 0 VIA 1 1 1 END END",
        "REPEAT 3 0 7 REPEAT 9 5 0 VIA 1 1 1 END END",
        "REPEAT 4 -7 0 REPEAT 4 0 -0.5 VIA 90 90 1 END END",
        "REPEAT 5 3 -4 VIA 1 90 1 END",
        "REPEAT 6 20 0 VIA 0 0 1 VIA 3 0 1 END",
        "REPEAT 6 20 0 VIA 0 0 1 VIA 3 0 1 VIA 11 0 1 END",
        "REPEAT 3 0 30 REPEAT 4 9 0 WIRE 0 0 2 0 0 0 0 V 9 VIA 0 9 2 END END",
    ],
)
def test_fold_recovers_what_expand_wrote(body):
    program = parse("CANVAS 99 99 " + body)
    assert fold(expand(program)) == program


def test_fold_finds_a_shuffled_array():
    vias = [Via(7 * i, 9 * j, 2) for i in range(40) for j in range(30)]
    random.Random(0).shuffle(vias)
    expected = parse("CANVAS 300 300 REPEAT 30 0 9 REPEAT 40 7 0 VIA 0 0 2 END END")
    assert fold(Program(300, 300, tuple(vias))) == expected


def test_fold_and_expand_stay_within_the_limits():
    deep = "CANVAS 9 9" + " REPEAT 1 0 0" * 16 + " VIA 1 1 1 VIA 2 1 1 VIA 3 1 1" + " END" * 16
    far = "CANVAS 9 9 REPEAT 3 1 0 VIA -9000000 0 1 END VIA 0 5 2 REPEAT 3 1 0 VIA 9000000 0 1 END"
    for text in deep, far:
        assert format_text(text, fold=True) == format_text(text)
    with pytest.raises(LimitError, match="a: a copy would lie beyond"):
        format_text("CANVAS 9 9 REPEAT 3 9000000 0 VIA 0 0 1 END", "a", expand=True)


def test_the_self_check_catches_a_faulty_formatter(monkeypatch):
    text = "CANVAS 9 9 VIA 1 1 1 # c"
    monkeypatch.setattr(folding, "fold", lambda program: parse("CANVAS 9 9 VIA 1 2 1 # c"))
    with pytest.raises(AssertionError, match="change the drawing"):
        format_text(text, fold=True)
    monkeypatch.setattr(printer, "_comment_text", lambda comment: "")
    with pytest.raises(AssertionError, match="lose or reorder comments"):
        format_text(text)


@given(*[st.lists(st.sampled_from(["a\n", "b\n", "c\n", "d\n"]), min_size=1, max_size=30)] * 2)
def test_the_diff_turns_one_text_into_the_other(old, new):
    patched, done = [], 0
    for line in unified_diff("".join(old), "".join(new), "f").splitlines(keepends=True)[2:]:
        if hunk := re.match(r"@@ -(\d+),\d+ \+(\d+)", line):
            patched += old[done : (done := int(hunk[1]) - 1)]
            assert len(patched) == int(hunk[2]) - 1
            continue
        if line[0] != "+":
            assert old[done] == line[1:]
            done += 1
        if line[0] != "-":
            patched.append(line[1:])
    assert patched + old[done:] == new
