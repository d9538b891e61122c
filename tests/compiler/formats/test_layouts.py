"""GDSII and OASIS, in and out, with KLayout as the independent reader and writer."""

import gzip
import random
from decimal import Decimal

import klayout.db as kdb
import pytest

from semdsl import parse
from semdsl.compiler.formats.convert import save
from semdsl.compiler.formats.exporter import export_layout
from semdsl.compiler.formats.importer import import_layout, list_layers
from semdsl.compiler.formats.options import Layer
from semdsl.compiler.geometry import UNIT
from semdsl.compiler.nets import find_nets
from semdsl.compiler.origin import origin_of
from semdsl.compiler.transform import moved
from semdsl.dsl.nodes import Program
from semdsl.runtime.errors import LimitError, SemdslError, UsageError
from tests.compiler.samples import discs_of, random_program, region_of

both_kinds = pytest.mark.parametrize("suffix", [".gds", ".oas"])


def read(path, layer=(1, 0), unit=1):
    """A layer as KLayout reads it, in steps of `unit` nm."""
    layout = kdb.Layout()
    layout.read(str(path))
    region = kdb.Region(layout.top_cell().begin_shapes_rec(layout.layer(*layer))).merged()
    return region.transformed(kdb.ICplxTrans(round(layout.dbu * 1000 / unit, 9)))


def in_layout(program, unit=1):
    """A program's wires where they lie in the layout, in steps of `unit` nm."""
    size = program.scale or 1
    left, bottom = origin_of(program) or (0, 0)
    place = kdb.ICplxTrans(
        float(size) / UNIT, 0, True, int(left), int(bottom + program.height * size)
    )
    return region_of(program).transformed(kdb.ICplxTrans(1 / unit) * place)


def text_of(program):
    return [
        line for line in str(program).splitlines() if not line.startswith(("CANVAS", "SC", "#"))
    ]


class Drawing:
    """A layout in nm, made with KLayout."""

    def __init__(self, folder):
        self.layout = kdb.Layout()
        self.top = self.layout.create_cell("TOP")
        self.folder = folder

    def add(self, *shapes, cell=None, layer=(1, 0)):
        for shape in shapes:
            (cell or self.top).shapes(self.layout.layer(*layer)).insert(shape)

    def cell(self, name, *shapes):
        cell = self.layout.create_cell(name)
        self.add(*shapes, cell=cell)
        return cell

    def place(self, cell, *how, into=None):
        (into or self.top).insert(kdb.CellInstArray(cell.cell_index(), *how))

    def save(self, suffix=".gds"):
        path = self.folder / f"drawing{suffix}"
        self.layout.write(str(path))
        return path


@pytest.fixture
def drawing(tmp_path):
    return Drawing(tmp_path)


def points(*values):
    return [kdb.Point(x, y) for x, y in zip(values[::2], values[1::2], strict=True)]


@both_kinds
@pytest.mark.parametrize(
    ("wire", "box"),
    [
        ("WIRE 0 10 7 0 0 0 0 H 20", (0, 185, 200, 255)),
        ("WIRE 5 5 8 0 0 0 0 H 1", (50, 230, 60, 310)),
    ],
)
def test_odd_widths_and_short_wires_keep_their_size(tmp_path, suffix, wire, box):
    program, path = parse(f"CANVAS 32 32 SCALE 1 {wire}"), tmp_path / f"a{suffix}"
    save(program, path)
    assert (read(path, unit=0.1) ^ kdb.Region(kdb.Box(*box))).is_empty()
    assert import_layout(path).program == program


@both_kinds
def test_the_top_left_stays_at_the_top_left(tmp_path, suffix):
    program, path = parse("CANVAS 64 32 VIA 8 4 2"), tmp_path / f"a{suffix}"
    save(program, path)
    assert read(path, (2, 0)).bbox() == kdb.Box(6, 26, 10, 30)
    assert import_layout(path).program == program


@both_kinds
def test_our_own_programs_come_back_as_written(tmp_path, suffix):
    program = parse("""CANVAS 256 200 SCALE 0.827009
        WIRE 10 60 7 0 0 0 0 H 60 V -16 H 30.125
        WIRE 0 28 8 5 10 20 12 H 80
        VIA 35 40 6
        REPEAT 8 20 0 REPEAT 3 0 -30 WIRE 12 190 10 0 0 0 0 V -20 END END""")
    save(program, tmp_path / f"a{suffix}", layer="68/20", via_layer=(68, 44))
    imported = import_layout(tmp_path / f"a{suffix}")
    assert (imported.program, imported.notes) == (program, ())
    assert "--via-layer 68/44" in import_layout(tmp_path / f"a{suffix}", "68/20").notes[0]


@both_kinds
@pytest.mark.parametrize("step", ["0.5", "0.002", "0.001"])
def test_random_programs_go_out_and_back_exactly(tmp_path, suffix, step):
    parts = (random_program(seed, step=step).statements for seed in range(80))
    statements = tuple(moved(s, 300 * k, 0) for k, part in enumerate(parts) for s in part)
    program, path = Program(24_000, 48, statements, scale=2), tmp_path / f"a{suffix}"
    save(program, path)
    expected = region_of(program).transformed(kdb.Trans(0, True, 0, 48 * UNIT))
    assert (read(path, unit=2 / UNIT) ^ expected).is_empty()
    back = (imported := import_layout(path)).program
    assert (region_of(program) - region_of(back)).is_empty()
    slack = 4 if imported.notes else 0  # Only with a width's last decimal odd.
    assert (region_of(back) - region_of(program).sized(slack)).is_empty()
    assert not imported.notes or step == "0.001"
    assert discs_of(back) == discs_of(program)


@both_kinds
def test_empty_programs_and_long_arrays(tmp_path, suffix):
    for text in "", "REPEAT 70000 3 0 WIRE 0 1 2 0 0 0 0 H 2 END":
        program, path = parse(f"CANVAS 9 9 {text}"), tmp_path / f"a{suffix}"
        save(program, path)
        back = import_layout(path).program
        assert (back.width, back.height, back.moves) == (9, 9, program.moves)
        assert read(path).area() == 4 * program.moves


def test_export_is_repeatable_and_refuses_what_it_cannot_hold():
    program = parse("CANVAS 9 9 WIRE 9000000 0.001 1 0 0 0 0 H 1")
    with pytest.raises(LimitError, match=r"round it with --grid 0\.01"):
        export_layout(program)
    assert export_layout(program, grid=0.01) == export_layout(program, grid=0.01)
    with pytest.raises(SemdslError, match="would vanish"):
        export_layout(program, grid=5)
    with pytest.raises(UsageError, match="32767"):
        export_layout(program, layer=40_000)


@pytest.mark.parametrize(
    ("shapes", "expected"),
    [
        ([kdb.Box(0, 0, 7, 30)], "WIRE 3.5 0 7 0 0 0 0 V 30"),
        ([kdb.Box(0, 0, 30, 4), kdb.Box(0, 0, 4, 20)], "WIRE 2 0 4 0 0 0 0 V 18 H 28"),
        ([kdb.Box(0, 0, 20, 4), kdb.Box(16, 2, 40, 6)], "WIRE 40 2 4 0 0 0 0 H -22 V 2 H -18"),
        (
            [kdb.Box(0, 0, 6, 8), kdb.Box(6, 2, 30, 6), kdb.Box(30, 1, 40, 7)],
            "WIRE 0 4 4 6 8 10 6 H 40",
        ),
        ([kdb.Path(points(2, 2, 20, 2, 20, 30), 4, 2, 1)], "WIRE 0 31 4 0 0 0 0 H 20 V -29"),
        (
            [kdb.Path(points(0, 2, 20, 2), 4), kdb.Path(points(45, 2, 20, 2), 4)],
            "WIRE 0 2 4 0 0 0 0 H 45",
        ),
    ],
)
def test_shapes_read_as_a_person_would_write_them(drawing, shapes, expected):
    drawing.add(*shapes)
    drawing.add(kdb.Box(0, 0, 1, 33 if "31" in expected else 1), layer=(9, 0))
    assert text_of(import_layout(drawing.save(), 1).program) == [expected]


@both_kinds
def test_random_polygons_and_paths_keep_their_area(drawing, suffix):
    rng = random.Random(1)
    for k in range(150):
        blob = kdb.Region()
        for _ in range(rng.randint(1, 25)):
            x, y = rng.randint(0, 30), rng.randint(0, 30)
            blob.insert(kdb.Box(x, y, x + rng.randint(1, 12), y + rng.randint(1, 12)))
        drawing.add(blob.merged().moved(200 * k, -200) if k % 2 else blob.moved(200 * k, -200))
        line = [kdb.Point(200 * k, 100)]
        for turn in range(k, k + rng.randint(1, 4)):
            length = rng.choice([-1, 1]) * rng.choice([1, 3, 4, 9, 20])
            line.append(line[-1] + kdb.Vector(length * (turn % 2), length * (1 - turn % 2)))
        drawing.add(kdb.Path(line, 8, *rng.choice([(0, 0), (4, 4), (1, 6)])))
    drawing.add(kdb.Path(points(0, 300, 100, 300, 50, 300, 50, 350), 10))
    drawing.add(*(kdb.Box(10 * k, 400, 10 * k + 4, 405) for k in range(100)))  # An OASIS array.
    path = drawing.save(suffix)
    for size in 4, 8:  # At 8, a centre line between two edges needs a fourth decimal.
        imported = import_layout(path, "1/0", pixel_size=size)
        assert not imported.notes
        assert (in_layout(imported.program, 0.001) ^ read(path, unit=0.001)).is_empty()


@both_kinds
def test_hierarchy_is_flattened_and_arrays_become_repeats(drawing, suffix):
    leaf = drawing.cell("LEAF", kdb.Box(0, 0, 30, 4), kdb.Path(points(2, 10, 2, 20, 9, 20), 2))
    middle = drawing.cell("MIDDLE", kdb.Box(-9, -9, -5, 0))
    drawing.place(leaf, kdb.Trans(5, 7), kdb.Vector(40, 0), kdb.Vector(0, 30), 3, 2, into=middle)
    for k in range(8):
        drawing.place(middle, kdb.Trans(k % 4, k > 3, 400 * k, -50))
    drawing.place(middle, kdb.ICplxTrans(3, 90, True, 0, 1000))
    path = drawing.save(suffix)
    program = import_layout(path, "1/0").program
    assert (in_layout(program) ^ read(path)).is_empty()
    assert str(program).count("REPEAT") == 18
    assert list_layers(path) == {Layer(1, 0): 9 * 13}
    assert len(import_layout(path, "1/0", cell="LEAF").program.statements) == 2
    for window in (380, -80, 90, 70), (10, 1010, 100, 200), (-3, -47, 2000, 11):
        part = import_layout(path, "1/0", window=window).program
        frame = kdb.Region(kdb.Box(*window[:2], window[0] + window[2], window[1] + window[3]))
        assert (part.width, part.height) == window[2:]
        assert ((in_layout(part) ^ read(path)) & frame).is_empty()


def test_huge_arrays_are_refused_whole_and_read_through_a_window(drawing):
    dot, tile = drawing.cell("DOT", kdb.Box(0, 0, 2, 2)), drawing.cell("TILE")
    drawing.place(dot, kdb.Trans(), kdb.Vector(4, 0), kdb.Vector(0, 4), 40_000, 30_000, into=tile)
    drawing.place(tile, kdb.Trans(), kdb.Vector(160_000, 0), kdb.Vector(0, 120_000), 5, 5)
    path = drawing.save(".oas")
    with pytest.raises(
        LimitError, match=r"30,000,000,000 shapes; the limit is 5,000,000.*--window"
    ):
        import_layout(path, 1)
    assert import_layout(path, 1, window=(159_980, 119_980, 40, 40)).program.moves == 100
    with pytest.raises(LimitError):
        import_layout(path, 1, window=(1, 1, 90_000, 90_000))


def test_a_tree_of_cells_that_doubles_is_refused(drawing):
    cell = drawing.cell("C0", kdb.Box(0, 0, 2, 2))
    for level in range(1, 50):
        cell, child = drawing.cell(f"C{level}"), cell
        drawing.place(child, kdb.Trans(), into=cell)
        drawing.place(child, kdb.Trans(3, 0), into=cell)
    drawing.place(cell, kdb.Trans())
    for window in None, (0, 0, 50, 50):
        with pytest.raises(LimitError):
            import_layout(drawing.save(), 1, window=window)


def test_vias_are_discs_or_squares_and_other_shapes_are_kept(drawing):
    drawing.add(kdb.Box(0, 0, 900, 200))
    disc = kdb.Polygon.ellipse(kdb.Box(300, 0, 500, 200), 32)
    drawing.add(kdb.Box(0, 0, 150, 150), disc, kdb.Box(600, 300, 900, 350), layer=(2, 0))
    imported = import_layout(drawing.save(), 1, via_layer=2, pixel_size=10)
    square, round_one = discs_of(imported.program)
    assert square[2] == 7.5 * UNIT
    assert round_one[0] == 40 * UNIT
    assert round_one[2] == pytest.approx(10 * UNIT, rel=0.011)
    assert imported.program.moves == 2
    assert [note.split()[0] for note in imported.notes] == ["square", "shapes"]


@pytest.mark.parametrize(
    ("shape", "name"),
    [
        (
            kdb.Polygon(points(100, 0, 300, 0, 100, 150)),
            "a polygon with slanted sides at 100, 0 nm",
        ),
        (kdb.Path(points(0, 0, 200, 130), 4), "a slanted path at 0, 0 nm"),
        (kdb.Path(points(0, 0, 200, 0), 40, 20, 20, True), "a path with round ends"),
    ],
)
def test_other_shapes_are_refused_by_name_or_covered_with_steps(drawing, shape, name):
    drawing.place(drawing.cell("PAD", shape), kdb.Trans())
    drawing.add(kdb.Box(1000, 0, 1100, 100))
    path = drawing.save()
    with pytest.raises(SemdslError, match=f"drawing.gds: cell 'PAD' has {name}.*--approximate"):
        import_layout(path, 1)
    assert import_layout(path, 1, window=(990, 0, 200, 200)).program.moves == 1
    imported = import_layout(path, 1, approximate=5)
    assert "covered with steps (1 distinct)" in imported.notes[0]
    assert find_nets(imported.program).count == 2
    assert (read(path).sized(-1) - in_layout(imported.program)).is_empty()
    assert (in_layout(imported.program) - read(path).sized(8)).is_empty()


def test_a_cell_at_an_angle_is_refused(drawing):
    drawing.place(drawing.cell("BAR", kdb.Box(0, 0, 90, 20)), kdb.ICplxTrans(1, 45, False, 0, 0))
    with pytest.raises(SemdslError, match="'BAR', as it is placed at an angle,"):
        import_layout(drawing.save(), 1)


def test_a_pixel_size_that_does_not_divide_keeps_contacts_and_says_so(drawing, tmp_path):
    drawing.add(*(kdb.Path(points(k, 10 * k, k + 50, 10 * k), 10) for k in range(40)))
    imported = import_layout(path := drawing.save(), 1, pixel_size=Decimal("0.827"))
    assert find_nets(imported.program).count == 1
    assert "moved outwards" in imported.notes[0]
    save(imported.program, tmp_path / "back.gds", grid=1)
    assert (read(tmp_path / "back.gds") ^ read(path)).is_empty()


def test_wrong_layers_cells_and_windows_are_named(drawing):
    drawing.add(kdb.Box(0, 0, 9, 9))
    drawing.cell("OTHER", kdb.Box(0, 0, 9, 9))
    path = drawing.save()
    for options, message in [
        ({}, "has 2 top cells, 'OTHER', 'TOP': choose one with --cell"),
        ({"cell": "top"}, "has no cell 'top'"),
        ({"cell": "TOP", "via_layer": "2/5"}, "has no layer 2/5; it has 1/0"),
        ({"cell": "TOP", "window": (9, 0, 5, 5)}, "spans x 0 to 9 and y 0 to 9 nm"),
    ]:
        with pytest.raises(SemdslError, match=message):
            import_layout(path, 1, **options)


def test_missing_and_circular_cells_are_named(drawing, tmp_path):
    inner = drawing.cell("AAAA", kdb.Box(0, 0, 9, 9))
    drawing.place(drawing.cell("BBBB", kdb.Box(0, 0, 9, 9)), kdb.Trans(), into=inner)
    drawing.place(inner, kdb.Trans())
    sound = drawing.save().read_bytes()
    for name, message in (b"AAAA", "'AAAA' is placed inside itself"), (b"GONE", "places 'GONE'"):
        (tmp_path / "bad.gds").write_bytes(sound.replace(b"\x12\x06BBBB", b"\x12\x06" + name))
        with pytest.raises(SemdslError, match=message):
            import_layout(tmp_path / "bad.gds", 1, cell="TOP")


def test_rare_gdsii_records(drawing):
    def record(code, *values, size=4):
        content = b"".join(value.to_bytes(size, "big") for value in values)
        return (4 + len(content)).to_bytes(2, "big") + code.to_bytes(2, "big") + content

    drawing.add(kdb.Box(0, 0, 9, 9))
    path, on_layer, end = drawing.save(), record(0x0D02, 1, size=2), record(0x1100)
    corners = record(0x1003, 20, 0, 50, 0, 50, 9, 20, 9, 20, 0)
    flags = record(0x2601, 0, size=2)
    box = record(0x2D00) + flags + on_layer + record(0x2E02, 0, size=2) + corners + end
    node = record(0x1500) + on_layer + record(0x2A02, 0, size=2) + record(0x1003, 70, 70) + end
    path.write_bytes(path.read_bytes().replace(end, end + box + node))
    assert read(path).area() == 81 + 270
    assert (in_layout(import_layout(path, 1).program) ^ read(path)).is_empty()


@both_kinds
def test_damaged_files_get_one_error_and_nothing_is_printed(drawing, tmp_path, suffix, capfd):
    drawing.add(*(kdb.Box(k * k, k, k * k + 3 * k + 1, 90) for k in range(200)))
    sound, path = drawing.save(suffix).read_bytes(), tmp_path / f"bad{suffix}"
    for content in b"", b"CANVAS 1 1", sound[:30], sound[: len(sound) // 2], sound[:-300]:
        path.write_bytes(content)
        with pytest.raises(SemdslError, match=r"^\S*bad\.\w+: [^\n]+$"):
            import_layout(path, 1)
    assert capfd.readouterr() == ("", "")
    path.write_bytes(gzip.compress(sound))
    assert list_layers(path) == {Layer(1, 0): 200}


def test_a_routed_layer_goes_there_and_back(data, tmp_path):
    source = data / "layouts" / "s4ga.gds"
    program = parse(str(import_layout(source, "68/20", pixel_size=10).program))
    assert find_nets(program).count == 4304
    save(program, tmp_path / "back.gds")
    assert (read(tmp_path / "back.gds") ^ read(source, (68, 20))).is_empty()
