"""Random wiring on a grid of tracks, with spaces that are right by construction.

Each crossing of a track and a column is a cell that one net may take. Whatever is drawn in a cell
stays half a space inside it, except where it runs on into the same net's next cell.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from semdsl.augment.families.sketch import Sketch
from semdsl.dsl.nodes import NO_CAP, Cap

Point = tuple[int, int]

FREE, TAKEN, OUTSIDE = range(3)


@dataclass(frozen=True)
class Style:
    """The habits of one layout. Sizes are in steps; the other numbers are chances unless noted."""

    width: int
    pitch: int  #: the least distance between tracks, and between columns
    bend: float  #: of changing track after each run
    run: float  #: mean cells in a run along a track
    rise: float  #: mean tracks crossed in a bend, beyond the first
    vacancy: float  #: mean cells left empty before a wire, as a share of `run`
    through: float  #: of running straight on until something is in the way
    pad: int
    pad_length: int
    pads: float  #: of a dogbone on a wire's end
    wide: float = 0  #: of a net having a width of its own
    hooks: float = 0  #: of starting or ending across the tracks, or of doubling back
    branches: float = 0  #: of a side branch, for each long run
    vias: float = 0  #: of a via on a wire's end
    via_radius: int = 0
    via_row: int = 1  #: the most vias in a row on one end
    islands: float = 0  #: of a lone via or pad in place of a wire


class Router:
    """Fills a sketch with nets, track by track. Cells are indices into a row-major grid."""

    def __init__(
        self, sketch: Sketch, style: Style, columns: Sequence[int], tracks: Sequence[int]
    ) -> None:
        self.sketch, self.style, self.dice = sketch, style, sketch.dice
        # The ring of cells round the grid stands for the frame.
        self.xs = [0, *columns, sketch.length]
        self.ys = [0, *tracks, sketch.breadth]
        self.stride = len(self.xs)
        ring = bytes([OUTSIDE]) * self.stride
        inner = bytes([OUTSIDE, *[FREE] * len(columns), OUTSIDE])
        self.cells = bytearray(ring + inner * len(tracks) + ring)
        self.room = style.pitch - sketch.floors.space

    def rail(self, track: int, count: int) -> None:
        """Draw one wide line over `count` tracks, the first being number `track` from 1."""
        top, bottom = self.ys[track], self.ys[track + count - 1]
        middle = (top + bottom) // 2
        width = 2 * (middle - top) + self.style.width
        self.sketch.wire([(0, middle), (self.sketch.length, middle)], width)
        for row in range(track * self.stride, (track + count) * self.stride, self.stride):
            self.cells[row + 1 : row + self.stride - 1] = bytes([TAKEN]) * (self.stride - 2)

    def fill(self) -> None:
        """Start a net in each free cell that is not left vacant."""
        vacancy = self.style.vacancy * self.style.run
        for row in range(self.stride, len(self.cells) - self.stride, self.stride):
            # Starting before the frame makes the canvas look like a window on a larger layout.
            entering = self.dice.random() * (1 + self.style.vacancy) < 1
            cell = row if entering else row + 1 + self._cells(vacancy)
            while (cell := self.cells.find(FREE, cell, row + self.stride)) >= 0:
                self._net(cell, entering and cell == row + 1)
                cell += 1
                while self.cells[cell] == TAKEN:
                    cell += 1
                cell += self._cells(vacancy)

    def _cells(self, mean: float) -> int:
        return int(-mean * math.log(1 - self.dice.random()))

    def _point(self, cell: int) -> Point:
        return self.xs[cell % self.stride], self.ys[cell // self.stride]

    def _advance(self, cell: int, step: int, count: int) -> int:
        """Take up to `count` free cells in a line. The frame is the last that can be reached."""
        cells = self.cells
        for _ in range(count):
            state = cells[cell + step]
            if state == TAKEN:
                break
            cell += step
            if state == OUTSIDE:
                break
            cells[cell] = TAKEN
        return cell

    def _walk(self, cell: int, step: int) -> list[int]:
        """The corner cells of a random path that sets out in the direction `step`."""
        style, dice, cells = self.style, self.dice, self.cells
        path, onward = [cell], 1
        while True:
            along = abs(step) == 1
            if not along:
                count = 1 + self._cells(style.rise + 0.5)
            elif dice.chance(style.through):
                count = self.stride
            else:
                count = 2 + self._cells(style.run)
            end = self._advance(cell, step, count)
            if end == cell:
                return path
            path.append(cell := end)
            if cells[cell] == OUTSIDE or not dice.chance(style.bend if along else 1 - style.hooks):
                return path
            if along:
                step = self.stride if dice.chance(0.5) else -self.stride
                step = -step if cells[cell + step] == TAKEN else step
            else:
                step = onward = -onward if dice.chance(style.hooks / 2) else onward

    def _net(self, cell: int, entering: bool) -> None:
        style, dice, cells = self.style, self.dice, self.cells
        cells[cell] = TAKEN
        if not entering and dice.chance(style.islands):
            self._island(self._point(cell))
            return
        hooked = not entering and dice.chance(style.hooks)
        path = self._walk(cell, self.stride if hooked else 1)
        if len(path) == 1:
            return
        if entering:
            path[0] -= 1
        elif hooked and cells[cell - self.stride] == OUTSIDE:
            path[0] -= self.stride
        width = style.width
        if dice.chance(style.wide):
            width = dice.whole(width, min(self.room, 2 * width))
        stops, branches = [path[0]], []
        for start, end in pairwise(path):
            if abs(end - start) in range(4, self.stride) and dice.chance(style.branches):
                root = dice.whole(min(start, end) + 2, max(start, end) - 2)
                branch = self._walk(root, self.stride if dice.chance(0.6) else -self.stride)
                if len(branch) > 1:
                    stops.append(root)
                    branches.append(branch)
            stops.append(end)
        if self._draw(path, stops, width, rooted=False):
            for branch in branches:
                self._draw(branch, branch, dice.whole(style.width, width), rooted=True)

    def _draw(self, path: list[int], stops: list[int], width: int, rooted: bool) -> bool:
        """Draw a path, if it is large enough. `stops` are its corners and its branches' roots."""
        points = [self._point(cell) for cell in path]
        vias: list[Point] = []
        shared = len(stops) == 2 and not rooted
        caps = [NO_CAP, NO_CAP]
        for end, inner in ((0, 1), (-1, -2))[rooted:]:
            if self.cells[path[end]] != OUTSIDE:
                points[end], caps[end] = self._end(
                    points[end], self._point(stops[inner]), width, shared, vias
                )
        length = sum(abs(x1 - x0) + abs(y1 - y0) for (x0, y0), (x1, y1) in pairwise(points))
        if not rooted and length * width < self.sketch.floors.area:
            return False
        self.sketch.wire(points, width, *caps)
        for x, y in vias:
            self.sketch.via(x, y, self.style.via_radius)
        return True

    def _end(
        self, node: Point, stop: Point, width: int, shared: bool, vias: list[Point]
    ) -> tuple[Point, Cap]:
        """Finish a wire that comes from `stop` to `node`: its tip and cap. Adds to `vias`."""
        style, dice, floors = self.style, self.dice, self.sketch.floors
        (x, y), distance = node, abs(node[0] - stop[0]) + abs(node[1] - stop[1])
        dx, dy = (x - stop[0]) // distance, (y - stop[1]) // distance
        # How far back the end may reach beyond its own cell and still keep clear of the stop.
        spare = (distance - style.pitch) // (1 + shared)
        pad = style.pad if style.pad > width and dice.chance(style.pads) else width
        reach = min((pad + 1) // 2, self.room // 2)
        pad_length = min(max(style.pad_length, pad), 2 * reach + spare)
        capped = pad > width and pad_length >= max(floors.width, 1)
        spare -= max(pad_length - 2 * reach, 0) * capped
        back = dice.whole(0, min(spare, style.pitch - 1))
        x, y = x - dx * back, y - dy * back
        radius, enclosure = style.via_radius, floors.enclosure
        held = min(reach, (pad if capped else width) // 2) - radius
        if dice.chance(style.vias) and (enclosure is None or held >= enclosure):
            vias.append((x, y))
            # A row of vias that bulge would leave notches between them.
            if width // 2 - radius >= (enclosure or 0):
                apart = 2 * radius + max(floors.via_space, radius // 2, 1)
                more = min(dice.whole(0, style.via_row - 1), (spare - back) // apart)
                vias += [(x - dx * apart * k, y - dy * apart * k) for k in range(1, more + 1)]
        return (x + dx * reach, y + dy * reach), Cap(pad_length, pad) if capped else NO_CAP

    def _island(self, node: Point) -> None:
        (x, y), floors, radius = node, self.sketch.floors, self.style.via_radius
        half = min((self.style.pad + 1) // 2, self.room // 2)
        if floors.enclosure is None and radius and self.dice.chance(0.6):
            if math.pi * radius**2 > floors.area and 2 * radius >= floors.width:
                self.sketch.via(x, y, radius)
        elif 4 * half**2 >= floors.area and 2 * half >= floors.width:
            self.sketch.wire([(x - half, y), (x + half, y)], 2 * half)
            if radius and half - radius >= (floors.enclosure or 0):
                self.sketch.via(x, y, radius)
