import numpy as np
import pytest

from semdsl.augment.families import FAMILIES, PAPER_FAMILIES, generate_program
from semdsl.compiler.drc import check
from semdsl.compiler.nets import find_nets
from semdsl.compiler.raster import render
from semdsl.compiler.rules import Rules
from semdsl.dsl.nodes import Via, Wire
from semdsl.dsl.parser import parse
from semdsl.imaging.components import label
from semdsl.runtime.errors import LimitError, UsageError


def many(family, count=200, **options):
    return [generate_program(family, 5, index, **options) for index in range(count)]


def wires(program):
    return [shape for shape in program.statements if isinstance(shape, Wire)]


@pytest.mark.parametrize("family", FAMILIES)
def test_a_program_depends_on_seed_and_index_alone(family):
    programs = many(family, 50)
    assert generate_program(family, 5, 37) == programs[37] != generate_program(family, 6, 37)
    assert len(set(programs)) == 50


@pytest.mark.parametrize("family", FAMILIES)
def test_programs_are_whole_numbers_with_spaces_that_show(family):
    for program in many(family):
        assert "." not in str(program)
        assert parse(str(program)) == program
        assert not check(program, Rules(min_space=3, min_width=4))
        assert label(render(program))[1] == find_nets(program).count


@pytest.mark.parametrize("family", PAPER_FAMILIES)
def test_line_widths_span_the_papers_range(family):
    widths = {wire.width for program in many(family, 600) for wire in wires(program)}
    assert widths == set(range(7, 16))


def test_vertical_stripes_have_dogbones_and_lone_vias():
    programs = many("vertical")
    assert {move.axis for p in programs for wire in wires(p) for move in wire.moves} == {"V"}
    assert sum(any(w.end_cap.width > w.width for w in wires(p)) for p in programs) > 100
    assert sum(p.vias > 0 for p in programs) > 100
    # 12 columns on average, of which 70% are wired.
    assert np.mean([len({w.x for w in wires(p)}) for p in programs]) == pytest.approx(8.4, abs=0.5)


def test_horizontal_lines_have_the_papers_bands_and_gap_rate():
    lanes = [[wire.y for wire in wires(program)] for program in many("horizontal")]
    assert {len(set(ys)) for ys in lanes} == set(range(8, 17))
    cut = [ys.count(y) > 1 for ys in lanes for y in set(ys)]
    assert np.mean(cut) == pytest.approx(0.2, abs=0.03)


def test_manhattan_wires_bend():
    bent = [len(wire.moves) > 1 for program in many("manhattan") for wire in wires(program)]
    assert 0.2 < np.mean(bent) < 0.6


def test_routed_programs_are_varied():
    programs = many("routed")
    widths = [min(wire.width for wire in wires(p)) for p in programs if wires(p)]
    assert (min(widths), max(widths) >= 26) == (4, True)
    density = [render(p).mean() / 255 for p in programs]
    assert min(density) < 0.12
    assert max(density) > 0.55
    assert 60 < sum(wires(p)[0].moves[0].axis == "H" for p in programs if wires(p)) < 140
    branched = sum(find_nets(p).count < len(wires(p)) for p in programs)
    mixed = sum(len({wire.width for wire in wires(p)}) > 1 for p in programs)
    on_wires = sum(
        any(
            isinstance(via, Via) and render(p, layer="wires")[via.y - 1, via.x - 1]
            for via in p.statements
        )
        for p in programs
    )
    assert min(branched, mixed, on_wires) > 40


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(
    "rules",
    [
        Rules(min_width=18, min_space=11, min_area=1500),
        Rules(min_via_enclosure=2, min_via_radius=4, min_via_space=9),
        Rules(grid=2.5, min_space=4),
        Rules(min_density=0.3, max_density=0.4),
        Rules(min_width="140nm", min_space="0.1um"),
    ],
)
def test_programs_pass_the_rules(family, rules):
    for program in many(family, 25, size=(300, 200), rules=rules, scale=10):
        assert (program.width, program.height, program.scale) == (300, 200, 10)
        assert program.statements
        assert not check(program, rules)


@pytest.mark.parametrize("family", FAMILIES)
def test_line_widths_spaces_and_odd_canvases(family):
    for program in many(family, 20, line_widths=(20, 24), space=12):
        assert not check(program, Rules(min_space=12))
        assert all(wire.width >= 20 for wire in wires(program))
    for size in (16, 16), (17, 900), (900, 17):
        assert all(render(program).any() for program in many(family, 20, size=size))


def test_what_cannot_be_made_is_refused():
    with pytest.raises(UsageError, match="choose from vertical"):
        generate_program("diagonal", 0, 0)
    with pytest.raises(UsageError, match="they break min_density"):
        generate_program("horizontal", 0, 0, (64, 64), Rules(min_density=0.99))
    with pytest.raises(UsageError, match="no line that fits"):
        generate_program("routed", 0, 0, rules=Rules(min_width=300))
    with pytest.raises(LimitError, match="8,192"):
        generate_program("routed", 0, 0, (100_000, 256))
