import re
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import semdsl
from semdsl.compiler import lint as lint_module
from semdsl.compiler import offcanvas
from semdsl.compiler.lint import lint
from semdsl.compiler.rules import NAMES as RULE_NAMES
from semdsl.compiler.rules import Rules, power
from semdsl.dsl.nodes import Move, Program, Wire
from semdsl.strategies import programs

RULES = Rules(min_width=8, min_space=5)
FAULTY = """CANVAS 64 64
WIRE 8 20 8 0 0 0 0 H 40 V 0
VIA 3 3
WIRE 8 30 6 0 0 0 0 H 40
VIA 99 5 2
"""


def codes(text, rules=RULES, **options):
    return [found.code for found in lint(text, rules, **options)]


def test_all_kinds_of_fault_come_from_one_run_in_source_order():
    assert codes(FAULTY) == ["D302", "W201", "E102", "D301", "W210"]
    assert codes(FAULTY, None) == ["W201", "E102", "W210"]


def test_select_ignore_and_noqa():
    assert codes(FAULTY, select=["D3"], ignore="D301") == ["D302", "E102"]
    silenced = FAULTY.replace("6 0 0 0 0 H 40", "6 0 0 0 0 H 40  # noqa: D302")
    assert codes(silenced, ignore=["W"]) == ["E102", "D301"]


@pytest.mark.parametrize(
    ("statements", "message"),
    [
        ("WIRE 64 5 2 0 0 0 0 H 9", "this wire lies wholly off the 64 x 32 canvas"),
        ("WIRE 63.999 5 2 0 0 0 0 H 9", None),
        ("WIRE -5 -5 2 0 0 0 0 H 90 V 90", "this wire lies"),
        ("WIRE -5 -5 2 0 0 0 0 H 20 V 90", None),
        ("VIA -3 -4 5", "this via lies"),
        ("VIA -3 -4 5.001", None),
        ("REPEAT 2 0 9 REPEAT 5 20 0 WIRE 5 5 2 0 0 0 0 H 4 V 4 END END", "4 of the 10 copies"),
    ],
)
def test_off_canvas(statements, message):
    found = lint(f"CANVAS 64 32 VIA 9 9 1 {statements}")
    assert [fault.message[: len(message or "")] for fault in found] == [message] * bool(message)


@given(programs())
def test_the_shortcut_for_off_canvas_misses_nothing(program):
    assert offcanvas.off_canvas(program) == list(offcanvas._hidden(program))


def test_linting_without_rules_loads_no_numba():
    script = "import semdsl, sys; semdsl.lint('CANVAS 9 9 VIA 1 1 1'); exit('numba' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_program_built_in_python_has_its_statements_counted():
    wires = tuple(Wire(8, y, 8, (Move("H", 40),)) for y in (20, 31))
    [found] = semdsl.lint(Program(64, 64, wires), RULES)
    assert found.message.endswith("the minimum is 5 px (statements: 1, 2)")


def test_values_that_nearly_meet_a_rule_are_not_rounded_onto_it():
    text = "CANVAS 999 999 WIRE 1 5 2 0 0 0 0 H 9 WIRE 109.999 7.447 2 0 0 0 0 H 9"
    [found] = lint(text, Rules(min_space=100))
    assert "space is 99.999999 px" in found.message


def test_rules_that_cannot_be_checked_are_an_error_that_cannot_be_ignored():
    [found] = lint("CANVAS 9 9", Rules(min_width="3nm"), select=["D301"])
    assert (found.code, found.severity) == ("D300", "error")
    assert "has no SCALE" in found.message


def test_too_many_places_are_said_to_be(monkeypatch):
    monkeypatch.setattr(lint_module, "MOST_PLACES", 3)
    text = "CANVAS 99 99 REPEAT {} 0 10 WIRE 5 5 2 0 0 0 0 H 40 END"
    assert codes(text.format(3)) == ["D301"] * 3
    assert codes(text.format(4)) == ["D301"] * 3 + ["D300"]


@pytest.mark.parametrize("text", ["", "VIA 5 5 1", "CANVAS 9 9 REPEAT 6000000 1 0 VIA 1 1 1 END"])
def test_no_geometry_is_checked_without_a_canvas_or_past_a_limit(text):
    assert [code[0] for code in codes(text)] == ["E"]


@given(programs(), st.integers(0, 12))
def test_any_program_can_be_checked_against_every_rule(program, length):
    lengths = {rule: length or 0.001 for rule in RULE_NAMES if power(rule) and "window" not in rule}
    rules = Rules(**lengths, min_density=0.2, max_density=0.3, density_window=length + 4)
    for found in lint(str(program), rules):
        assert found.code != "D300"
        assert found.span or found.code == "D308"
        assert "nan" not in str(found)


def test_the_manual_s_example_runs():
    page = Path(__file__).parents[2] / "docs" / "rules.md"
    [example] = re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)
    exec(example)
