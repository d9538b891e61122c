import json
import re
from xml.etree import ElementTree

import klayout.db as kdb
import pytest

from semdsl import parse
from semdsl.compiler.formats.svg import svg_text
from semdsl.compiler.formats.tree import from_json, json_text
from semdsl.compiler.geometry import UNIT
from semdsl.runtime.errors import SemdslError
from tests.compiler.samples import random_program, region_of

COMMENTED = """# <b>top</b> "é"
CANVAS 64 32  # size
SCALE 0.12345678901234567891  # nm

REPEAT 2 0 9  # two
  # inside
  WIRE 0 5.125 4 3 6 0 0 H 10 V -2  # </title>
  # last
END  # end
VIA 8 4 2
# bye
"""


def test_json_keeps_everything():
    assert str(from_json(json_text(parse(COMMENTED)))) == COMMENTED
    for seed in range(40):
        program = random_program(seed, step="0.001")
        assert from_json(json.dumps(json.loads(json_text(program)))) == program


def document(*statements, **more):
    return json.dumps({"canvas": {"width": 9, "height": 9}, "statements": statements} | more)


VIA = {"type": "via", "x": 1, "y": 2, "radius": 3}
WIRE = {"type": "wire", "x": 1, "y": 2, "width": 3, "moves": [{"axis": "H", "length": 4}]}


def test_json_from_other_tools():
    text = document(VIA | {"x": 0.1 + 0.2, "y": 2.0, "comments": {"beside": "a\nVIA 1 1 1"}})
    assert parse(str(from_json(text))) == parse("CANVAS 9 9 VIA 0.3 2 3")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{", "a.json:1:2: not JSON"),
        ("[1]", "not a program"),
        ("[" * 100_000, "nested too deeply"),
        (document(version=2), "version must be 1"),
        (document(scale=0), "scale must be a positive number"),
        (document(canvas={"width": 2.5, "height": 1}), "canvas.width must be a positive whole"),
        (document(canvas={"width": 2e6, "height": 1}), "the limit is 1,000,000"),
        (document(VIA, VIA | {"radius": 0}), r"statements\[1\].radius must be a positive number"),
        (document(VIA | {"x": True}), "x must be a number, not true"),
        (document(VIA | {"x": float("nan")}), "x must be a number, not NaN"),
        (document(VIA | {"x": 0.0001}), "at most three decimals"),
        (document(VIA | {"x": 1e300}), "past the limit"),
        (document(VIA | {"r": 1}), "unknown key 'r'; its keys are type, x, y, radius"),
        (document(VIA | {"type": []}), "type must be"),
        (document({"type": "via"}), "has no 'x'"),
        (document(7), "must be an object"),
        (document(WIRE | {"moves": []}), "moves must be a list of one or more"),
        (document(WIRE | {"moves": [{"axis": "D", "length": 1}]}), 'must be "H" or "V"'),
        (document(WIRE | {"end_cap": {"length": -1, "width": 1}}), "must be zero or more"),
        (document({"type": "repeat", "count": 6e6, "dx": 0, "dy": 0, "body": [VIA]}), "5,000,000"),
    ],
    ids=lambda value: value[-24:],
)
def test_bad_json_names_the_place(text, message):
    with pytest.raises(SemdslError, match=message):
        from_json(text, "a.json")


def test_svg_names_each_statement():
    svg = ElementTree.fromstring(svg_text(parse(COMMENTED)))
    assert svg.get("viewBox") == "0 0 64 32"
    _, wire, via = svg
    assert [wire.get(key) for key in ("class", "data-statement", "data-line")] == ["wire", "0", "7"]
    assert wire[0].text == "WIRE 0 5.125 4 3 6 0 0 H 10 V -2"
    assert via.get("d") == "M8 4m-2 0a2 2 0 0 1 2-2a2 2 0 1 1-2 2z"  # At the top left.


def test_svg_draws_exactly_the_wires():
    for seed in range(20):
        program, drawn = random_program(seed, step="0.001"), kdb.Region()
        for edges in re.findall(r"M(\S+) ([-\d.]+)H([-\d.]+)V([-\d.]+)H", svg_text(program)):
            drawn.insert(kdb.Box(*(round(float(edge) * UNIT) for edge in edges)))
        assert (drawn ^ region_of(program)).is_empty()
    assert len(ElementTree.fromstring(svg_text(parse("CANVAS 1 1")))) == 1
