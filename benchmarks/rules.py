"""Width and space checks against KLayout's: agreement, speed and scaling; and `lint` as a process.

Run as `python -m benchmarks.rules`. Coordinates go to KLayout in our own units, so both sides
see the same exact geometry.
"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import klayout.db as kdb
import numpy as np
import shapely

from benchmarks.common import DATA, best_seconds, have_data
from semdsl.compiler.drc import Violation, check
from semdsl.compiler.formats.importer import import_layout
from semdsl.compiler.geometry import UNIT, Geometry, lower
from semdsl.compiler.rules import Rules
from semdsl.dsl.nodes import Cap, Move, Program, Wire
from semdsl.dsl.parser import parse

#: Wider than any random wire wanders: KLayout knows no frame, so nothing may come near ours.
MARGIN = 200


def random_case(seed: int) -> tuple[Geometry, Rules]:
    """Wires on a coarse grid, where kissing corners, shared edges and near misses are common."""
    rng = np.random.default_rng(seed)
    step, spread = int(rng.choice([1, 2, 4])), int(rng.choice([16, 40, 120]))

    def number(low: int, high: int) -> int:
        return int(rng.integers(low, high) // step * step)

    def cap() -> Cap:
        return Cap(number(4, 12), number(4, 20)) if rng.random() < 0.3 else Cap()

    def wire() -> Wire:
        axes = rng.choice(["H", "V"], rng.integers(1, 5)).tolist()
        moves = tuple(Move(axis, number(4, 40) * int(rng.choice([-1, 1]))) for axis in axes)
        x, y = (MARGIN + number(0, spread) for _ in range(2))
        return Wire(x, y, number(4, 13), moves, cap(), cap())

    side = 2 * MARGIN + spread
    program = Program(side, side, tuple(wire() for _ in range(rng.integers(1, 12))))
    return lower(program), Rules(
        min_width=rng.integers(1, 20) / 2, min_space=rng.integers(1, 20) / 2
    )


def region(geometry: Geometry) -> kdb.Region:
    shapes = kdb.Region()
    for box in geometry.boxes.tolist():
        shapes.insert(kdb.Box(*box))
    return shapes


def klayout_checks(shapes: kdb.Region, width: int, space: int) -> dict[str, kdb.EdgePairs]:
    """KLayout's defaults: Euclidean, shielded, notches included."""
    merged = shapes.merged()
    return {"min_width": merged.width_check(width), "min_space": merged.space_check(space)}


def unmatched(geometry: Geometry, rules: Rules) -> tuple[int, int, int]:
    """The number of our violations, of ours that touch none of KLayout's, and the other way."""
    ours = check(geometry, rules)
    limits = (round(rules.pixels(rule, geometry.scale) * UNIT) for rule in rules.given)
    only_ours = only_theirs = 0
    for rule, pairs in klayout_checks(region(geometry), *limits).items():
        mine, theirs = _markers(ours, rule), _hulls(pairs)
        rows, columns = shapely.STRtree(theirs).query(mine, "dwithin", 1e-3)
        only_ours += len(mine) - len(set(rows))
        only_theirs += len(theirs) - len(set(columns))
    return len(ours), only_ours, only_theirs


def _markers(found: list[Violation], rule: str) -> np.ndarray:
    boxes = np.rint(np.reshape([v.place for v in found if v.rule == rule], (-1, 4)) * UNIT)
    return _convex(boxes[:, [0, 1, 2, 1, 2, 3, 0, 3]])


def _hulls(pairs: kdb.EdgePairs) -> np.ndarray:
    edges = [edge for pair in pairs.each() for edge in (pair.first, pair.second)]
    return _convex(np.array([(e.x1, e.y1, e.x2, e.y2) for e in edges], float))


def _convex(corners: np.ndarray) -> np.ndarray:
    return shapely.convex_hull(shapely.linestrings(corners.reshape(-1, 4, 2)))


def real_layer(layer: str) -> Geometry:
    """A layer of a routed sky130 design, at 1 nm a pixel."""
    return lower(import_layout(DATA / "layouts" / "s4ga.gds", layer).program)


def as_drawn(layer: str) -> kdb.Region:
    """The same layer as KLayout reads it, flattened and not yet merged."""
    layout = kdb.Layout()
    layout.read(str(DATA / "layouts" / "s4ga.gds"))
    shapes = kdb.Region()
    shapes.insert(layout.top_cell().begin_shapes_rec(layout.layer(*map(int, layer.split("/")))))
    return shapes.flatten()


def race(name: str, geometry: Geometry, shapes: kdb.Region, rules: Rules, unit: int) -> None:
    limits = (round(rules.pixels(rule) * unit) for rule in rules.given)
    ours = best_seconds(partial(check, geometry, rules))
    theirs = best_seconds(partial(klayout_checks, shapes, *limits), 3)
    print(f"{name}: {ours * 1e3:.0f} ms, KLayout {theirs * 1e3:.0f} ms, {theirs / ours:.1f} times")


def agreement() -> None:
    counts = np.array([unmatched(*random_case(seed)) for seed in range(1000)])
    print(
        f"1,000 random programs, {np.count_nonzero(counts[:, 0])} with violations:",
        "{:,} violations; {} only ours, {} only KLayout's".format(*counts.sum(axis=0)),
    )


def real_layers() -> None:
    for name, layer in ("met1", "68/20"), ("met2", "69/20"):
        geometry, shapes = real_layer(layer), as_drawn(layer)
        for width, space in (140, 140), (150, 200):
            rules = Rules(min_width=width, min_space=space)
            case = f"s4ga {name} at {width}/{space} nm"
            counts = unmatched(geometry, rules)
            print(case + ": {:,} violations; {} only ours, {} only KLayout's".format(*counts))
            race(case, geometry, shapes, rules, 1)


def scaling() -> None:
    """Ten times the shapes, for patterns that defeat a sweep or a grid in one direction."""
    rules = Rules(min_width=2, min_space=2)
    rng = np.random.default_rng(0)
    patterns = {
        "horizontal lines": lambda k: f"WIRE 1 {4 * k + 4} 2 0 0 0 0 H 900000",
        "vertical lines": lambda k: f"WIRE {4 * k + 4} 1 2 0 0 0 0 V 900000",
        "lines of random extent": lambda k: (
            f"WIRE {rng.integers(400000)} {4 * k + 4} 2 0 0 0 0 H {rng.integers(2, 500000)}"
        ),
        "nested bends": lambda k: f"WIRE 1 {4 * k + 8} 2 0 0 0 0 H {4 * k + 7} V -{4 * k + 7}",
        "short dashes": lambda k: f"WIRE {k % 300 * 12} {k // 300 * 4 + 4} 2 0 0 0 0 H 10",
    }
    for name, wire in patterns.items():
        texts = (" ".join(map(wire, range(count))) for count in (10_000, 100_000))
        jobs = [partial(check, lower(parse(f"CANVAS 1000000 1000000 {t}")), rules) for t in texts]
        # In turns, so that a busy spell on the machine slows both sizes alike.
        few, many = np.min([[best_seconds(job, 1) for job in jobs] for _ in range(4)], axis=0)
        print(
            f"10,000 to 100,000 {name}: {few * 1e3:.1f} to {many * 1e3:.0f} ms, x{many / few:.1f}"
        )


def whole_process() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "small.semdsl")
        path.write_text("CANVAS 256 256\nREPEAT 8 20 0 WIRE 12 9 10 0 0 0 0 V 80 VIA 12 30 3 END")
        every_rule = (
            "--min-width 8 --min-space 8 --min-area 700 --min-via-radius 3 --min-via-space 3 "
            "--min-via-enclosure 1 --grid 1 --max-density 0.5"
        )
        for name, flags in ("no rules", ""), ("every rule", every_rule):
            call = [sys.executable, "-m", "semdsl", "lint", str(path), *flags.split()]
            seconds = best_seconds(partial(subprocess.run, call, capture_output=True, check=True))
            print(f"`semdsl lint` on a small file, {name}: {seconds:.2f} s")


if __name__ == "__main__":
    agreement()
    if have_data():
        real_layers()
    scaling()
    whole_process()
