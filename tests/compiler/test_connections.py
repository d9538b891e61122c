import pytest

from semdsl import parse
from semdsl.compiler.connections import EXAMPLES, Wiring
from semdsl.compiler.edits import Bias, Crop, Extend, Set, Shift, Turn
from semdsl.compiler.nets import find_nets
from semdsl.compiler.selection import Selection
from semdsl.runtime.errors import UsageError
from tests.compiler.samples import random_program


def changes(text, *edits, **selection):
    where = Selection(**selection) if selection else None
    return Wiring(parse(f"CANVAS 100 100\n{text}")).edit(edits, where)[1]


PAIR = "WIRE 0 10 4 0 0 0 0 H 20\nWIRE 0 20 4 0 0 0 0 H 20"


def test_touching_is_a_connection_and_a_thousandth_less_is_not():
    assert not changes(PAIR, Set("width", 9.999))
    assert str(changes(PAIR, Set("width", 10))) == (
        "the edit makes 1 connection\n  line 2 now touches line 3 at 10,15"
    )


def test_a_break_is_placed_where_the_contact_was():
    found = changes("WIRE 0 10 4 0 0 0 0 H 20\nVIA 22 10 2", Bias("radius", -0.5))
    assert str(found).endswith("breaks 1 connection\n  line 2 no longer touches line 3 at 20,10")


def test_a_swap_is_reported_though_the_count_of_nets_stays():
    found = changes(f"{PAIR}\nVIA 5 12 1", Shift(0, 6), kind="vias")
    assert (found.made, found.broken) == (1, 1)


def test_copies_are_told_apart_and_long_lists_cut_short():
    found = changes("REPEAT 9 0 10 WIRE 0 5 4 0 0 0 0 H 20 END", Set("width", 10))
    assert (found.made, len(found.examples)) == (8, EXAMPLES)
    assert str(found).splitlines()[1] == "  line 2 now touches another copy of itself at 10,10"
    assert str(found).endswith("and 3 more")


def test_a_crop_cuts_what_was_joined_outside_it():
    loop = "WIRE 0 10 4 0 0 0 0 H 60 V 20 H -60"
    assert changes(loop, Crop(0, 0, 30, 50)).cut == 1
    assert not changes(loop, Crop(10, 5, 70, 50))
    with pytest.raises(UsageError, match="last"):
        changes(loop, Crop(0, 0, 30, 50), Turn())


@pytest.mark.parametrize("text", ["", "WIRE 0 0 1 0 0 0 0 H 0"])
def test_programs_that_draw_nothing(text):
    assert not changes(text, Bias("width", 1), Crop(0, 0, 5, 5))


def test_the_counts_add_up_on_random_programs():
    for seed in range(60):
        program = random_program(seed)
        wiring = Wiring(program)
        assert not wiring.edit([Turn(90), Shift(3, 4)])[1]
        after, found = wiring.edit([Bias("width", -0.5), Extend(2), Bias("radius", 1)])
        assert find_nets(after).count == find_nets(program).count - found.made + found.broken
        assert len(found.examples) == min(found.made, EXAMPLES) + min(found.broken, EXAMPLES)
