"""A program in figures: what it holds, and the widths, pitch and density of what it draws."""

from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from semdsl.compiler.areas import Floats, density
from semdsl.compiler.drc.layout import Layout
from semdsl.compiler.drc.wires import closest
from semdsl.compiler.facing import in_view
from semdsl.compiler.geometry import UNIT, Integers, lower
from semdsl.compiler.rules import Rules
from semdsl.compiler.spatial import index
from semdsl.dsl.nodes import Number, Program, Wire, shapes, thousandths

#: Distances within this share of each other count as one pitch, since fitted lines scatter.
PITCH_TOLERANCE = 0.1


@dataclass(frozen=True)
class Summary:
    """Lengths are in pixels, and counts have REPEAT expanded. What does not exist is None."""

    width: int
    height: int
    scale: float | None  #: nanometres per pixel
    statements: int  #: WIREs and VIAs as written
    wires: int
    moves: int
    vias: int
    nets: int
    wire_length: float  #: of the centre lines
    widths: dict[float, int]  #: the number of wires of each width, commonest first
    via_radii: dict[float, int]
    min_width: float | None  #: of the merged wires, as the design rules measure it
    min_space: float | None
    pitch: float | None  #: the commonest distance between the middles of neighbouring lines
    pitch_x: float | None  #: the same for vertical lines alone
    pitch_y: float | None
    via_pitch: float | None  #: the commonest distance from a via to its nearest neighbour
    density: float  #: the share of the canvas that is metal
    bounds: tuple[float, ...] | None  #: x0, y0, x1, y1 around everything drawn

    def as_json(self) -> dict[str, Any]:
        """Plain data for `json.dumps`."""
        return asdict(self) | {
            "widths": [{"width": size, "wires": count} for size, count in self.widths.items()],
            "via_radii": [
                {"radius": size, "vias": count} for size, count in self.via_radii.items()
            ],
        }


def summarize(program: Program) -> Summary:
    """Count and measure a program."""
    layout = Layout(lower(program), Rules())
    widths: Counter[Number] = Counter()
    radii: Counter[Number] = Counter()
    length = 0
    for shape, copies in shapes(program.statements):
        if isinstance(shape, Wire):
            widths[shape.width] += copies
            length += copies * sum(abs(thousandths(move.length)) for move in shape.moves)
        else:
            radii[shape.radius] += copies
    across, down = (_line_pitches(layout, axis) for axis in range(2))
    low, high = layout.bounds[:, :2], layout.bounds[:, 2:]
    return Summary(
        width=program.width,
        height=program.height,
        scale=None if program.scale is None else float(program.scale),
        statements=len(layout.geometry.shapes),
        wires=widths.total(),
        moves=program.moves,
        vias=radii.total(),
        nets=layout.nets.count,
        wire_length=length / 1000,
        widths={float(size): count for size, count in widths.most_common()},
        via_radii={float(size): count for size, count in radii.most_common()},
        min_width=_pixels(closest(layout, inside=True)),
        min_space=_pixels(closest(layout, inside=False)),
        pitch=_commonest(np.concatenate([across, down])),
        pitch_x=_commonest(across),
        pitch_y=_commonest(down),
        via_pitch=_commonest(_via_pitches(layout.geometry.discs)),
        density=round(density(layout.geometry), 6),
        bounds=tuple((np.r_[low.min(0), high.max(0)] / UNIT).tolist()) if len(low) else None,
    )


def _line_pitches(layout: Layout, axis: int) -> Floats:
    """Rows of the distance between two neighbouring lines, and how far they run side by side."""
    reach, along = int(layout.size[axis]), 1 - axis
    lines = in_view(layout.outline[axis], layout.sides[axis + 2], axis, reach)
    is_line = lines[:, along + 2] - lines[:, along] >= lines[:, axis + 4] - lines[:, axis]
    # Where the frame cuts a line along its length, its middle is not known.
    lines = lines[is_line & layout.shows(lines[:, :4]) & layout.shows(lines[:, 4:])]
    middles = (lines[:, :4] + lines[:, 4:]) // 2
    pairs = in_view(middles, index(middles), axis, reach)
    return np.column_stack(
        [pairs[:, axis + 4] - pairs[:, axis], pairs[:, along + 2] - pairs[:, along]]
    ).astype(float)


def _via_pitches(discs: Integers) -> Floats:
    centres = np.unique(discs[:, 0] + 1j * discs[:, 1]).view(float).reshape(-1, 2)
    if len(centres) < 2:
        return np.empty((0, 2))
    from scipy.spatial import KDTree

    distances = KDTree(centres).query(centres, [2])[0]
    return np.hstack([distances, np.ones_like(distances)])


def _commonest(samples: Floats) -> float | None:
    """From rows of a distance and its weight: the median of the heaviest cluster, in pixels."""
    if not len(samples):
        return None
    distances, weights = samples[samples[:, 0].argsort()].T
    before = np.r_[0, weights.cumsum()]
    ends = distances.searchsorted(distances * (1 + PITCH_TOLERANCE), "right")
    start = (before[ends] - before[:-1]).argmax()
    return _pixels(distances[before.searchsorted((before[start] + before[ends[start]]) / 2) - 1])


def _pixels(length: float | None) -> float | None:
    return None if length is None else round(float(length) / UNIT, 4)
