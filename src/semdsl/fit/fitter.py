"""The geometric fitter: a mask in, a short program with the same nets out.

Each net is fitted by itself. Candidate boxes and discs are grown inside it, the few that are
worth their price are kept, any gap between them is bridged, and they are joined into wires.
"""

import math
from collections import defaultdict
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from semdsl.compiler.geometry import UNIT, Integers
from semdsl.dsl.nodes import Program, Shape, Via
from semdsl.fit.assembly import NOTHING, Assembly, Part, Terms
from semdsl.fit.board import SHORT, UNSEEN, Board, claim, swap
from semdsl.fit.bridges import bridges
from semdsl.fit.candidates import candidates
from semdsl.fit.contacts import contacts
from semdsl.fit.cover import SPECK, choose
from semdsl.fit.discs import round_off, with_discs
from semdsl.fit.drafts import RADIUS, Draft, bar_draft, pieces_of, statement, via_draft, whole
from semdsl.fit.survey import Net, mark_holes, survey, typical_width
from semdsl.runtime.errors import UsageError

#: On a rough net a move must explain this much of a square one line width on a side: less is
#: a rounded corner or a bump, more is a stub or a bend.
PRICE = 0.06
#: On a narrow one, at least this many rows of pixels across it, which noise alone can add.
MIN_PRICE = 1.0
#: Edges that wander by less than this share of the line width, in all, are taken as straight.
#: A step of one pixel always is: a level edge makes one wherever it lies on pixel centres.
SLACK, MIN_SLACK = 0.06, 1.2
#: A cap must be wider than its wire by this share of the line width, on average.
CAP_SLACK = 0.04
#: A net of this length that stays within this breadth, in line widths, is a plain line. Resist
#: lines are the roughest there are, and what varies along them is for `measure` to report.
LINE_LENGTH, LINE_BREADTH, LINE_SLACK = 10, 2.5, 0.25
#: A wider net with holes or slits is a plane, and is followed as closely as a wire this wide.
MAX_WIDTH = 40
#: A bulge of up to this share of the line width starts no box of its own.
TOLERANCE = 0.125

#: A net may be a disc if its area is at most `BLOB` times its width squared (a disc's is once),
#: and boxes gain less than `BOXY` of it. It is one if that gains more, and at least `ROUND`.
BLOB, BOXY, ROUND = 1.5, 0.98, 0.75

#: On a crisp net any pixel is worth a move, and no ground may be drawn on.
EXACT_PRICE, EXACT_SPILL = 0.5, 16
#: An exact fit may leave this many pixels per cross-section, which salt on the edges accounts for.
EXACT_RESIDUAL = 0.06
#: Candidates for a crisp net overlap little. Past this many times its area, it is not one.
EXACT_EFFORT = 24

#: A rough net is dirt, left unexplained, below this share of the typical line width squared...
DIRT = 0.25
#: ...unless it has this many pixels, which matters where planes set the typical width.
MAX_DIRT = 64

#: Beyond this `detail`, or its reciprocal, nothing changes but the size of the numbers.
MAX_DETAIL = 1000.0


def fit_mask(
    mask: NDArray[np.bool_],
    vias: ArrayLike | None = None,
    *,
    detail: float = 1.0,
    origin: tuple[int, int] = (0, 0),
    unseen: NDArray[np.bool_] | None = None,
) -> Program:
    """The program that explains `mask`, with positions counted from the pixel `origin`.

    `vias` are rows of x, y, radius, where something other than shape has shown them. Without
    them, vias are found by shape, and crisp nets are matched to the pixel.
    A higher `detail` leaves less residual and a longer program.
    Shapes may reach over `unseen` pixels at no cost, as they may over the frame.
    """
    if not 0 < detail < math.inf:
        raise UsageError(f"the detail must be a positive number, not {detail}")
    detail = min(max(float(detail), 1 / MAX_DETAIL), MAX_DETAIL)
    # A mask that came from grey levels, or was resampled, is not worth matching to the pixel.
    fitter = _Fitter(np.asarray(mask, bool), detail, vias is None and unseen is None)
    if unseen is not None:
        fitter.owner[unseen] = UNSEEN
    shapes: list[Shape] = []
    for parts in fitter.fit(np.reshape([] if vias is None else vias, (-1, 3))):
        found = [statement(part.draft, *origin) for part in parts]
        shapes += sorted(found, key=lambda shape: (isinstance(shape, Via), shape.y, shape.x))
    return Program(mask.shape[1], mask.shape[0], tuple(shapes))


def rough_terms(net: Net, detail: float, has_vias: bool) -> Terms:
    """The trade between residual and length on a net that was imaged rather than drawn."""
    width, slack, cap_slack = net.width, SLACK, CAP_SLACK
    if not has_vias and net.area >= LINE_LENGTH * width**2:
        x0, y0, x1, y1 = net.bounds()
        if min(x1 - x0, y1 - y0) <= LINE_BREADTH * width:
            slack, cap_slack = LINE_SLACK, LINE_SLACK / 2
    price = max(PRICE * width, MIN_PRICE) * width
    slack, cap_slack = max(slack * width, MIN_SLACK), cap_slack * width
    return Terms(price / detail, slack / detail, cap_slack / detail, exact=False)


class _Fitter:
    """The state that the nets of one mask share."""

    def __init__(self, mask: NDArray[np.bool_], detail: float, may_be_drawn: bool) -> None:
        self.detail, self.may_be_drawn = detail, may_be_drawn
        self.owner, self.nets = survey(mask)
        self.cover = np.zeros(mask.shape, np.uint8)
        self.seen = np.zeros(mask.shape, np.uint8)
        self.visits = np.zeros(mask.shape, np.int32)

    def fit(self, vias: NDArray[np.float64]) -> Iterable[list[Part]]:
        """The parts of each net, in reading order."""
        height, width = self.owner.shape
        vias_of = defaultdict(list)
        for x, y, radius in vias.tolist():
            net = self.owner[min(max(int(y), 0), height - 1), min(max(int(x), 0), width - 1)]
            vias_of[int(net)].append((round(x), round(y), max(round(radius), 1)))
        typical = typical_width(self.nets)
        dirt = min(DIRT * typical**2, MAX_DIRT) / max(self.detail, 1)
        # What the frame leaves of a wire is narrow, but no less rough than the others.
        narrowest = min(typical, MAX_WIDTH) // 3
        for net in self.nets:
            known = vias_of.get(net.number, [])
            net = net._replace(width=max(net.width, narrowest))
            yield self._fit_net(net, known, is_dirt=net.area < dirt and not known)

    def _fit_net(self, net: Net, vias: list[tuple[int, int, int]], is_dirt: bool) -> list[Part]:
        board = Board(self.owner, self.cover, net.number, EXACT_SPILL)
        terms = Terms(EXACT_PRICE / self.detail**3, 0.0, 0.0, exact=True)
        chosen, placed = None, []
        if self.may_be_drawn and net.area > SPECK:
            spare = 0 if is_dirt else SPECK + EXACT_RESIDUAL * len(net.sections)
            chosen = self._cover_exactly(board, net, terms, spare)
        if chosen is None:
            if is_dirt:
                return []
            if mark_holes(self.owner, net.sections, net.width) > net.width:
                net = net._replace(width=min(net.width, MAX_WIDTH))
            board, terms = board._replace(spill=1), rough_terms(net, self.detail, bool(vias))
            placed = [part for via in vias for part in _place_via(board, *via)]
            chosen = self._cover_roughly(board, net, terms, bool(placed))
        parts = placed + [_part(_draft(piece)) for piece in chosen.tolist()]
        if len(parts) > 1:
            parts = self._connect(board, net, parts)
        if len(parts) > 1 or not terms.exact:
            parts = Assembly(board, terms, parts).finish()
            for part in parts:
                claim(self.owner, part.pieces)
        return parts

    def _cover_exactly(self, board: Board, net: Net, terms: Terms, spare: float) -> Integers | None:
        """The pieces of a net that was drawn rather than imaged, or None if it was not.

        It was if boxes and discs inside it leave at most `spare`, and its sharp corners and
        wide discs account for the boxes. Slopes and rough edges take many boxes and have neither.
        """
        effort = EXACT_EFFORT * net.area
        boxes = candidates(self.owner, net.number, net.sections, 0, effort, self.seen, 1)
        pieces = with_discs(self.owner, net.number, boxes, True)
        chosen, gain = choose(board, pieces, terms.price, 0.0, True)
        radii = chosen[:, RADIUS].tolist()
        ends = net.sharp_corners + sum(2 * radius >= net.width * UNIT for radius in radii)
        few = radii.count(0) <= 2 * ends + 1
        if gain and few and net.area - gain <= spare:
            return chosen
        swap(board, chosen, NOTHING)
        return None

    def _cover_roughly(self, board: Board, net: Net, terms: Terms, has_vias: bool) -> Integers:
        tolerance = max(round(TOLERANCE * net.width / self.detail), 1)
        effort = np.iinfo(np.int64).max
        boxes = candidates(self.owner, net.number, net.sections, tolerance, effort, self.seen, 2)
        pieces = with_discs(self.owner, net.number, boxes, False)
        chosen, gain = choose(board, pieces, terms.price, terms.slack, not has_vias)
        # On a rough wire a bulge is as likely a dogbone, so only a whole net may be a disc.
        if not has_vias and gain < BOXY * net.area and net.area <= BLOB * net.width**2:
            disc = round_off(board, net, chosen, float(max(ROUND * net.area - gain, 1)))
            return chosen if disc is None else disc
        return chosen

    def _connect(self, board: Board, net: Net, parts: list[Part]) -> list[Part]:
        """Add bridges where the one-piece `parts` need them, and note which parts touch."""
        pairs, pieces, groups, count = _contacts(parts)
        if count > 1:
            reach = min(net.width, MAX_WIDTH) // 2
            for box in bridges(
                self.owner, net.number, net.area, pieces, groups, self.visits, reach
            ):
                parts.append(_part(bar_draft(*(box * UNIT).tolist())))
                swap(board, NOTHING, parts[-1].pieces)
            pairs = _contacts(parts)[0]
        for a, b in pairs:
            parts[a].near[parts[b]] = parts[b].near[parts[a]] = None
        return parts


def _contacts(parts: list[Part]) -> tuple[list[tuple[int, int]], Integers, Integers, int]:
    """Sort the parts by their top. Returns the pairs that touch, the pieces and their groups."""
    parts.sort(key=lambda part: part.pieces[0, 1])
    pieces = np.concatenate([part.pieces for part in parts])
    pairs, groups, count = contacts(pieces)
    return pairs, pieces, groups, count


def _part(draft: Draft) -> Part:
    return Part(draft, pieces_of(np.array(draft)))


def _draft(piece: list[int]) -> Draft:
    x0, y0, x1, y1, radius = piece
    if radius:
        return via_draft(x0 + radius, y0 + radius, radius)
    return whole(bar_draft(x0, y0, x1, y1))


def _place_via(board: Board, x: int, y: int, radius: int) -> list[Part]:
    """Draw a via, as much smaller as it takes to keep clear of other nets."""
    for size in range(radius, 0, -1):
        part = _part(via_draft(x * UNIT, y * UNIT, size * UNIT))
        if swap(board, NOTHING, part.pieces) > SHORT // 2:
            return [part]
        swap(board, part.pieces, NOTHING)
    return []
