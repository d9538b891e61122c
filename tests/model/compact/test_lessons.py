"""The labels must describe the image: a network that learned them exactly would be right."""

import numpy as np
import pytest

from semdsl import parse, render, score
from semdsl.augment.families.sketch import Dice
from semdsl.dsl.nodes import Program, Via

pytest.importorskip("torch")

from semdsl.model.compact import teacher
from semdsl.model.compact.layouts import layout
from semdsl.model.compact.lessons import make_batch
from semdsl.model.compact.pen import EAST, NORTH, SOUTH, WEST, Pen, Slot
from semdsl.model.compact.scans import example
from semdsl.model.compact.sight import CLOSE, Sight
from semdsl.model.compact.targets import shuffled, visible
from semdsl.model.training.examples import Example


def replay(rows):
    """The statement that a pen writes from a teacher's labels."""
    pen = Pen(*rows[0][1:3])
    for _, x, y, *_, token in rows:
        if pen.slot == Slot.STOP:
            pen.advance(pen.ahead((x, y)))
        assert pen.allowed(circling=True)[token]
        pen.take(token)
    return pen.shape


def test_the_labels_redraw_the_image(monkeypatch):
    monkeypatch.setattr(teacher, "SLIP_SHARE", 0)
    dices = []
    for index in range(150):
        dice = Dice(str(index))
        program, leader = layout(dice, 128, 0), teacher.Teacher(dice)
        given, asked = shuffled(dice, visible(program))
        for shape in asked:
            leader.write(shape, 0, 0)
        written = Program(128, 128, (*given, *map(replay, leader.statements)))
        dices.append(score(written, program).dice)
    # Only vias that barely show are left out.
    assert np.mean(dices) > 0.997
    assert np.median(dices) == 1


def test_what_cannot_be_seen_is_not_asked_for():
    program = parse(
        "CANVAS 64 64 WIRE 0 20 10 0 0 0 0 H 64 WIRE 10 20 4 0 0 0 0 H 20 VIA 40 20 4 VIA 50 20 9"
    )
    assert visible(program) == [program.statements[0], Via(50, 20, 9)]


def test_a_view_turns_with_the_pen():
    image = np.random.default_rng(0).integers(0, 2, (90, 90), np.uint8) * np.uint8(255)
    sight = Sight([image, image[:, ::-1], image.T, image.T[::-1]])
    pens = [
        (0, 30, 41, EAST, 0),
        (1, 60, 41, WEST, 0),
        (2, 41, 30, SOUTH, 0),
        (3, 41, 60, NORTH, 0),
    ]
    views = sight.views(CLOSE, np.array(pens))
    assert (views == views[0]).all()
    assert views.std() > 50


def test_a_batch_depends_on_its_examples_alone():
    first, again, other = (
        make_batch([example(Dice(f"{key} {index}"), 128) for index in range(4)]) for key in "aab"
    )
    assert all(map(np.array_equal, first, again))
    assert not np.array_equal(first.pixels, other.pixels)


@pytest.mark.parametrize(
    "text",
    [
        "CANVAS 40 24",
        "CANVAS 140 200 REPEAT 20 0 10 WIRE -5 2.5 3.3 4 6.1 0 0 H 100 H 50.2 V 0.1 H -20 V 0 END",
        "CANVAS 128 128 REPEAT 32 4 0 REPEAT 32 0 4 VIA 2 2 1.5 END END",
        "CANVAS 128 128 WIRE 0 64 500 0 0 0 0 H 128",
    ],
)
def test_any_program_can_be_learned_from(text):
    program = parse(text)
    labels = make_batch([Example(render(program), program)]).labels
    assert (labels != teacher.IGNORED).any() == bool(program.statements)
