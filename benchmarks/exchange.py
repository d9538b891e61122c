"""Layout import, export and clipping on real layouts, checked and timed against KLayout."""

import resource
import tempfile
import time
import timeit
from collections.abc import Callable
from pathlib import Path

import klayout.db as kdb
import numpy as np

from benchmarks.common import DATA, have_data
from semdsl.compiler.connections import Wiring
from semdsl.compiler.crop import Clips
from semdsl.compiler.edits import Bias
from semdsl.compiler.formats.convert import save
from semdsl.compiler.formats.importer import import_layout, list_layers
from semdsl.compiler.formats.options import Layer
from semdsl.compiler.nets import find_nets
from semdsl.dsl.parser import parse

LAYERS = [
    ("s4ga.gds", Layer(68, 20)),
    ("s4ga.gds", Layer(69, 20)),
    ("s4ga.gds", Layer(67, 20)),
    ("gcd_45nm.gds", Layer(11, 0)),
]
PIXEL_NM, CLIP_PIXELS, CLIPS = 10, 256, 200


def cpu_seconds(work: Callable[[], object], repeats: int = 5) -> float:
    """The least processor time of several calls, with that of the process that reads a layout."""

    def clock() -> float:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime

    return min(timeit.repeat(work, "import gc; gc.enable()", clock, repeats + 1, 1))


def load(path: Path) -> kdb.Layout:
    layout = kdb.Layout()
    layout.read(str(path))
    return layout


def merged(path: Path, layer: Layer) -> tuple[kdb.Region, float]:
    """A layer as KLayout reads, flattens and merges it, and its database unit."""
    layout = load(path)
    region = kdb.Region(layout.top_cell().begin_shapes_rec(layout.layer(*layer)))
    return region.merged(), layout.dbu


def round_trip(source: Path, layer: Layer, back: Path) -> None:
    def ours() -> object:
        return import_layout(source, layer, pixel_size=PIXEL_NM)

    def theirs() -> kdb.Region:
        return merged(source, layer)[0].decompose_trapezoids_to_region()

    program = parse(str(import_layout(source, layer, pixel_size=PIXEL_NM).program))
    writing = cpu_seconds(lambda: save(program, back), 3)
    (before, unit), (after, new_unit) = merged(source, layer), merged(back, Layer(1))
    difference = before ^ after.transformed(kdb.ICplxTrans(new_unit / unit))
    print(
        f"| {source.name} {layer} | {list_layers(source)[layer]:,} | {len(program.statements):,} "
        f"| {find_nets(program).count:,} ({before.count():,}) | {difference.count()} "
        f"| {cpu_seconds(ours, 3):.2f} s | {writing:.2f} s "
        f"| {cpu_seconds(theirs, 3):.2f} s, {theirs().count():,} pieces |"
    )


def clips_and_edits(source: Path, layer: Layer) -> None:
    program = import_layout(source, layer, pixel_size=PIXEL_NM).program
    room = np.array([program.width, program.height]) - CLIP_PIXELS
    corners = np.random.default_rng(0).integers(0, room, (CLIPS, 2)).tolist()
    clips, layout = Clips(program), load(source)
    cell, index, side = layout.top_cell(), layout.layer(*layer), CLIP_PIXELS * PIXEL_NM

    def theirs() -> None:
        for x, y in corners:
            top = (program.height - y) * PIXEL_NM
            box = kdb.Box(x * PIXEL_NM, top - side, x * PIXEL_NM + side, top)
            (kdb.Region(cell.begin_shapes_rec_overlapping(index, box)) & kdb.Region(box)).count()

    ours = cpu_seconds(lambda: [clips.crop(*at, CLIP_PIXELS, CLIP_PIXELS) for at in corners])
    peer = cpu_seconds(theirs)
    print(
        f"\n{CLIP_PIXELS} px clip: {ours / CLIPS * 1e3:.2f} ms; "
        f"KLayout {peer / CLIPS * 1e3:.2f} ms ({peer / ours:.1f} times ours)"
    )
    seconds = cpu_seconds(lambda: Wiring(program).edit([Bias("width", 15)]))
    print(f"width bias with its connection report: {seconds:.2f} s")


def main() -> None:
    if not have_data():
        return
    print("| Layer | Shapes | Wires | Nets (KLayout) | XOR | Import | Export | KLayout |")
    print("|---|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for name, layer in LAYERS:
            round_trip(DATA / "layouts" / name, layer, Path(folder) / "back.gds")
    clips_and_edits(DATA / "layouts" / LAYERS[0][0], LAYERS[0][1])


if __name__ == "__main__":
    main()
