"""Correcting statements from any source against a mask, net by net.

Numbers are tuned, what hurts or earns too little is dropped, and wires that continue each other
are joined. Nothing is invented: a net that no statement lies on stays unexplained.
"""

from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from math import inf
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import minimum_filter
from scipy.spatial import KDTree

from semdsl.compiler.geometry import UNIT, Integers
from semdsl.dsl.nodes import Shape, Via
from semdsl.fit.assembly import NOTHING, Assembly, Part, Terms
from semdsl.fit.board import SHORT, UNSEEN, Board, claim, swap
from semdsl.fit.contacts import anchors_of, contacts
from semdsl.fit.cover import SLIVER, SPECK
from semdsl.fit.drafts import (
    KIND,
    PATH,
    SIZE,
    VIA,
    Draft,
    is_sound,
    length,
    move_count,
    pieces_of,
    statement,
    via_draft,
)
from semdsl.fit.fitter import BLOB, DIRT, MAX_DIRT, MAX_WIDTH, TOLERANCE, rough_terms
from semdsl.fit.seating import draft_of, seat
from semdsl.fit.survey import Net, mark_holes, survey, typical_width
from semdsl.fit.tuning import attempt
from semdsl.imaging.filters import Mask

#: A net left in two parts counts as this many squares of its line width drawn wrongly.
OPEN = 4
#: A shape that is against another net is tried again at these shares of its width.
NARROWER = (1, 0.8, 0.5, 0.25)
#: What is left undrawn is roughness, unless it holds a square of this share of the line width.
PATCH, MIN_PATCH = 0.3, 2


class Polished(NamedTuple):
    """The corrected statements, and what they leave to do."""

    shapes: tuple[Shape, ...]
    bare: Mask  #: the nets that nothing draws
    flawed: Mask  #: those that are drawn in parts, or with something left out
    vias: NDArray[np.float64]  #: those of the known vias that no statement draws


def polish(
    offers: Sequence[Iterable[Shape]],
    mask: Mask,
    vias: NDArray[np.float64] | None = None,
    *,
    detail: float = 1.0,
    unseen: Mask | None = None,
) -> Polished:
    """The best that can be made of `offers`, which are rival attempts at `mask` or at parts of it.

    Each net gets what one offer has on it, or bars from them all, whichever trades residual for
    length better. The other arguments are those of `fit_mask`; of `vias`, only those that an
    offer has found are drawn.
    """
    owner, nets = survey(mask)
    if unseen is not None:
        owner[unseen] = UNSEEN
    known = _Vias(vias, owner)
    starts = _starts(offers, owner, known)
    cover = np.zeros(mask.shape, np.uint8)
    typical = typical_width(nets)
    dirt = min(DIRT * typical**2, MAX_DIRT) / detail
    bare, drawn, flawed = np.zeros((3, len(nets) + 1), np.bool_)
    shapes: list[Shape] = []
    for net in nets:
        is_crisp = vias is None and unseen is None and net.sharp_corners >= 2
        fixed = known.found[net.number]
        if not (fixed or is_crisp or net.area >= dirt):
            continue
        net = net._replace(width=max(net.width, min(typical // 2, int(TOLERANCE * MAX_WIDTH))))
        if is_crisp:  # Anything larger than a speck is worth a move, and edges have no roughness.
            terms = Terms(SPECK / detail, 0.0, 0.0, exact=False)
        else:
            if mark_holes(owner, net.sections, net.width) > net.width:
                net = net._replace(width=min(net.width, MAX_WIDTH))
            terms = rough_terms(net, detail, bool(fixed))
        # Where grey levels tell the vias, any other disc must be a whole net.
        discs = vias is None or (not fixed and net.area <= BLOB * net.width**2)
        bench = _Bench(Board(owner, cover, net.number, 1), net, terms, list(fixed.values()), discs)
        best = bench.best_of(starts[net.number])
        swap(bench.board, NOTHING, _pieces(best.parts))
        claim(owner, _pieces(best.parts))
        (drawn if best.parts else bare)[net.number] = True
        flawed[net.number] = best.groups > 1 or (is_crisp and best.wrong > 2 * SPECK)
        found = [statement(part.draft) for part in best.parts]
        shapes += sorted(found, key=lambda shape: (isinstance(shape, Via), shape.y, shape.x))
    side = max(round(PATCH * min(typical, MAX_WIDTH) / detail), MIN_PATCH)
    patches = minimum_filter(mask & (cover == 0), side, mode="constant")
    flawed[owner[patches].clip(0)] = True
    numbers = np.where(mask, owner, 0).clip(0)
    return Polished(tuple(shapes), bare[numbers], (drawn & flawed)[numbers], known.missed())


class _Vias:
    """The vias that grey levels show, and which of them have been offered."""

    def __init__(self, rows: NDArray[np.float64] | None, owner: NDArray[np.int32]) -> None:
        self.rows = np.empty((0, 3)) if rows is None else rows
        self.found: dict[int, dict[int, Draft]] = defaultdict(dict)  #: by net, then by row
        x, y = self.rows[:, :2].astype(np.int64).clip(0, np.array(owner.shape[::-1]) - 1).T
        self._nets, self._tree = owner[y, x], KDTree(self.rows[:, :2])

    def takes(self, shape: Shape) -> bool:
        """Whether the shape is a via with its centre in one of these, whose numbers it gets."""
        if not (isinstance(shape, Via) and len(self.rows)):
            return False
        distance, row = self._tree.query((float(shape.x), float(shape.y)))
        x, y, radius = self.rows[row].tolist()
        if distance > radius:
            return False
        numbers = round(x), round(y), max(round(radius), 1)
        self.found[int(self._nets[row])][row] = via_draft(*(number * UNIT for number in numbers))
        return True

    def missed(self) -> NDArray[np.float64]:
        """The rows that nothing was offered for."""
        return np.delete(self.rows, [row for rows in self.found.values() for row in rows], axis=0)


def _starts(
    offers: Sequence[Iterable[Shape]], owner: NDArray[np.int32], known: _Vias
) -> dict[int, list[list[Draft]]]:
    """For each net, the sets of drafts to start from: each offer's statements, then all bars."""
    starts: dict[int, list[list[Draft]]] = defaultdict(list)
    pooled: dict[int, list[Draft]] = defaultdict(list)
    for offer in offers:
        own: dict[int, list[Draft]] = defaultdict(list)
        for shape in offer:
            if not known.takes(shape):
                whole, bars = seat(shape, owner)
                for net, draft in [whole] if whole and is_sound(np.array(whole[1])) else bars:
                    own[net].append(draft)
                for net, draft in bars:
                    pooled[net].append(draft)
        for net, drafts in own.items():
            starts[net].append(drafts)
    for net, drafts in pooled.items():
        if drafts not in starts[net]:
            starts[net].append(drafts)
    return starts


class _Trial(NamedTuple):
    """One way to draw a net."""

    cost: float
    wrong: int  #: pixels missed or spilled
    groups: int  #: of parts that hold together
    parts: list[Part]


@dataclass(frozen=True)
class _Bench:
    """One net, and the terms on which statements are tried on it. It is left bare after each."""

    board: Board
    net: Net
    terms: Terms
    vias: list[Draft]  #: drawn whatever they gain, and not tuned
    allows_discs: bool

    def best_of(self, starts: list[list[Draft]]) -> _Trial:
        """The cheapest outcome of starting from each set of drafts."""
        trials = []
        for drafts in starts or [[]]:
            trials.append(self._try(drafts))
            if not trials[-1].wrong:
                break
        return min(trials, key=lambda trial: trial.cost)

    def _try(self, drafts: list[Draft]) -> _Trial:
        fixed = [part for via in self.vias for part in self._place(via, -inf)]
        drafts = [draft for draft in drafts if self.allows_discs or draft[KIND] != VIA]
        # What is large is likely to be right. All are drawn before any is tuned, or the first
        # would spread over the places of the others.
        drafts.sort(key=lambda draft: (draft[KIND] == VIA, -draft[SIZE] * length(draft[PATH:])))
        parts = [part for draft in drafts for part in self._place(draft, self.terms.price)]
        wires, vias = ([p for p in parts if (p.draft[KIND] == VIA) == is_via] for is_via in (0, 1))
        self._tune(parts)
        if vias and self._wrong(fixed + parts):
            # A via that stands in for a piece of wire keeps the wire from growing over it.
            swap(self.board, _pieces(vias), NOTHING)
            self._tune(wires)
            swap(self.board, NOTHING, _pieces(vias))
            self._tune(parts)
        parts = self._worthy(parts, fixed)
        _link(parts)
        parts = Assembly(self.board, self.terms, parts).finish()
        wrong = self._wrong(parts)
        swap(self.board, _pieces(parts), NOTHING)
        groups = _link(parts)
        size = sum(max(move_count(part.draft), 1) for part in parts)
        opens = OPEN * self.net.width**2 * abs(groups - 1)
        return _Trial(wrong + self.terms.price * size + opens, wrong, groups, parts)

    def _wrong(self, parts: list[Part]) -> int:
        """The pixels that the net's drawn parts miss or spill."""
        swap(self.board, _pieces(parts), NOTHING)
        return self.net.area - swap(self.board, NOTHING, _pieces(parts))

    def _tune(self, parts: list[Part]) -> None:
        for part in parts:
            row = np.array(part.draft)
            gain, pieces = self._attempt(part.pieces, row, 0)
            if gain >= 0:
                part.draft, part.pieces = row.tolist(), pieces

    def _attempt(self, old: Integers, row: Integers, needed: float) -> tuple[float, Integers]:
        """Tune a draft in place of drawn pieces, and keep it if it gains what is `needed`."""
        return attempt(
            self.board, old, row, NOTHING, float(needed), SHORT / 2, float(self.terms.cap_slack)
        )

    def _place(self, draft: Draft, needed: float) -> list[Part]:
        """Draw a draft, made smaller if it is against another net and tuned if it gains little."""
        for share in NARROWER:
            row = np.array(draft if share == 1 else _narrowed(draft, share))
            if not is_sound(row):
                break
            pieces = pieces_of(row)
            gain = swap(self.board, NOTHING, pieces)
            if gain > max(needed, SHORT / 2):
                return [Part(row.tolist(), pieces)]
            swap(self.board, pieces, NOTHING)
            if gain > SHORT / 2:
                tuned, pieces = self._attempt(NOTHING, row, 1)
                if tuned >= 1:
                    return [Part(row.tolist(), pieces)]
                if gain >= 0:  # It is idle, not too wide.
                    break
        return []

    def _worthy(self, parts: list[Part], fixed: list[Part]) -> list[Part]:
        """Erase the parts that earn too little, last first, unless the net needs them."""
        _link(fixed + parts)
        kept = dict.fromkeys(fixed + parts)
        for part in reversed(parts):
            loss = -swap(self.board, part.pieces, NOTHING)
            if loss < 0 or (len(kept) > 1 and self._is_idle(part, loss) and not _holds(part, kept)):
                del kept[part]
            else:
                swap(self.board, NOTHING, part.pieces)
        return list(kept)

    def _is_idle(self, part: Part, loss: int) -> bool:
        """Whether an erased part earned less than its price, beyond following a rough edge."""
        price = self.terms.price
        slack = min(self.terms.slack, 1 + SLIVER * part.draft[SIZE] / UNIT)
        x0, y0 = part.pieces[:, :2].min(axis=0).clip(0) // UNIT
        x1, y1 = part.pieces[:, 2:4].max(axis=0).clip(0) // UNIT
        if loss >= price + slack * max(x1 - x0, y1 - y0):
            return False
        owner, cover, net, _ = self.board
        bare = (owner[y0:y1, x0:x1] == net) & (cover[y0:y1, x0:x1] == 0)
        extent = max(np.count_nonzero(bare.any(axis=0)), np.count_nonzero(bare.any(axis=1)))
        return bool(loss < price + slack * extent)


def _holds(part: Part, kept: Container[Part]) -> bool:
    """Whether a part may be all that joins two of its neighbours."""
    anchors = anchors_of(part.pieces, _pieces([other for other in part.near if other in kept]))
    return bool(len(anchors) and anchors[0, -1] != anchors[-1, -1])


def _narrowed(draft: Draft, share: float) -> Draft:
    """A draft at a share of its size, without caps, and with its ends drawn in a little."""
    path = draft[PATH:]
    if draft[KIND] != VIA:
        for end, inner in ((0, 2), (-1, -3)):
            room = abs(path[inner] - path[end]) // 3
            step = int(min((1 - share) * draft[SIZE], room)) // UNIT * UNIT
            path[end] += step if path[inner] > path[end] else -step
    return [draft[KIND], max(int(share * draft[SIZE]) // UNIT, 1) * UNIT, 0, 0, 0, 0, *path]


def _pieces(parts: list[Part]) -> Integers:
    return np.concatenate([NOTHING, *(part.pieces for part in parts)])


def _link(parts: list[Part]) -> int:
    """Note which parts touch. Returns the number of groups that they make."""
    pieces = _pieces(parts)
    owners = [part for part in parts for _ in range(len(part.pieces))]
    order = np.argsort(pieces[:, 1], kind="stable")
    pairs, _, count = contacts(pieces[order])
    for part in parts:
        part.near.clear()
    for a, b in pairs:
        one, other = owners[order[a]], owners[order[b]]
        if one is not other:
            one.near[other] = other.near[one] = None
    return count


def normal(shape: Shape) -> Shape:
    """A statement as `polish` would write it, if it found nothing to change."""
    return statement(draft_of(shape))
