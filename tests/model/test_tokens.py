import pytest
from hypothesis import given

from semdsl import parse, render
from semdsl.model.proposer import read_proposal
from semdsl.model.tokens import COMPACT, FORMS, TEXT, canonical, form_named
from semdsl.runtime.errors import UsageError
from semdsl.strategies import programs


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
@given(program=programs())
def test_a_form_converts_back_without_loss(form, program):
    back = parse(form.translate(form.write(program)))
    assert back == canonical(program)
    assert (render(back) == render(program)).all()


def test_the_compact_form_gives_the_lane_first_and_absolute_ends():
    program = parse(
        "CANVAS 256 128 VIA 35 40 6 WIRE 12 100 10 5 14 0 0 V -80 "
        "REPEAT 2 0 -30 WIRE 10 60 7 0 0 20 12 H 60 V -16 H 30.5 END"
    )
    assert COMPACT.write(program).splitlines() == [
        "CANVAS 256 128",
        "H 30 10 7 70 V 14 H 100.5 CAP 20 12",
        "H 60 10 7 70 V 44 H 100.5 CAP 20 12",
        "V 12 100 10 CAP 5 14 20",
        "VIA 35 40 6",
    ]


@pytest.mark.parametrize(
    "line", ["H 5", "V 1 2 3", "H 1 2 0 9", "H 1 2 3 CAP 4 9", "H 1 2 3 1e9", "Sure!"]
)
def test_a_malformed_line_is_reported_and_changes_no_other(line):
    proposal = read_proposal(
        f"CANVAS 9 9\nH 4 0 2 9\n{line}\nVIA 1 1 1\n", COMPACT, (9, 9), tokens=1
    )
    assert proposal.program == parse("CANVAS 9 9 WIRE 0 4 2 0 0 0 0 H 9 VIA 1 1 1")
    assert not proposal.executable
    assert proposal.faults[0].as_json()["line"] == 3


def test_a_repeated_line_is_kept_once_and_a_cut_off_one_dropped():
    text = "CANVAS 64 64\n" + "VIA 8 8 2\n" * 50 + "VIA 30 30 1"
    proposal = read_proposal(text, TEXT, (64, 64), tokens=200, truncated=True)
    assert proposal.program == parse("CANVAS 64 64 VIA 8 8 2")
    assert proposal.truncated
    assert not proposal.executable


def test_an_unknown_form_is_refused():
    with pytest.raises(UsageError, match="choose from text, compact"):
        form_named("json")
