"""Turning the boxes and discs that cover a net into the statements a person would write."""

from collections import deque
from dataclasses import dataclass, field
from math import inf
from typing import NamedTuple

import numpy as np

from semdsl.compiler.geometry import UNIT, Integers
from semdsl.fit import proposals
from semdsl.fit.board import Board, swap
from semdsl.fit.contacts import anchors_of
from semdsl.fit.drafts import (
    HEAD_LENGTH,
    KIND,
    PATH,
    RADIUS,
    SIZE,
    TAIL_LENGTH,
    VIA,
    Draft,
    length,
    move_count,
    reverse,
    whole,
)
from semdsl.fit.tuning import attempt

#: Program length, in moves. A statement costs more than a move, so that a jog is preferred to
#: a second wire; a cap costs less, as its numbers are written either way.
STATEMENT, CAP = 1.5, 0.35
#: A proposal that loses up to this many times what it may is tuned before it is judged.
HOPE = 3

NOTHING = np.empty((0, RADIUS + 1), np.int64)


class Terms(NamedTuple):
    """The trade between residual and program length, for one net."""

    price: float  #: the pixels that one move must explain
    slack: float  #: the roughness, in pixels, along an edge that nothing is spent on following
    exact: bool  #: the shapes lie inside a crisp net, and no pixel is to be given up


@dataclass(eq=False, slots=True)
class Part:
    """A drawn draft, and the parts that it may touch (a dict, for its fixed order)."""

    draft: Draft
    pieces: Integers
    near: dict["Part", None] = field(default_factory=dict)


class Assembly:
    """The parts of one net. Every change keeps them connected."""

    def __init__(self, board: Board, terms: Terms, parts: list[Part]) -> None:
        self.board, self.terms = board, terms
        self.parts = dict.fromkeys(parts)

    def finish(self) -> list[Part]:
        """Join, cap, simplify and tidy the wires. Vias stay as they are."""
        if self.terms.exact:
            self._join(1)
        else:
            for part in self._wires():
                self._replace([part], part.draft, hopeful=0)
            # The joins that cost least come first, or a branch may take the trunk's place.
            self._join(0.25)
            self._join(1)
            for part in self._wires():
                self._shape(part)
            self._join(1)
        for part in self._wires():
            self._tidy(part)
        return list(self.parts)

    def _wires(self) -> list[Part]:
        return [part for part in self.parts if part.draft[KIND] != VIA]

    def _cost(self, draft: Draft) -> float:
        caps = (draft[HEAD_LENGTH] > 0) + (draft[TAIL_LENGTH] > 0)
        capped = (draft[HEAD_LENGTH] + draft[TAIL_LENGTH]) / UNIT
        size = STATEMENT + move_count(draft) + CAP * caps
        return self.terms.price * size + self.terms.slack * capped

    def _anchors(self, old: list[Part], pieces: Integers) -> Integers:
        near = {other: other.pieces for part in old for other in part.near if other not in old}
        return anchors_of(pieces, np.concatenate(list(near.values()))) if near else NOTHING

    def _replace(
        self, old: list[Part], draft: Draft, needed: float = 0, hopeful: float = inf
    ) -> bool:
        """Put `draft` in place of the `old` parts, as the first of them, if it gains enough."""
        part = old[0]
        pieces = part.pieces if len(old) == 1 else np.concatenate([each.pieces for each in old])
        row = np.array(draft)
        kept, drawn = attempt(
            self.board,
            pieces,
            row,
            self._anchors(old, pieces),
            float(needed),
            float(hopeful),
            self.terms.slack,
        )
        if kept:
            part.draft, part.pieces = row.tolist(), drawn
            for other in old[1:]:
                self._retire(other, part)
        return kept

    def _retire(self, part: Part, heir: Part | None = None) -> None:
        del self.parts[part]
        for other in part.near:
            del other.near[part]
            if heir is not None and other is not heir:
                other.near[heir] = heir.near[other] = None

    def _join(self, boldness: float) -> None:
        """Replace pairs of wires by one, giving up that share of what the shorter text is worth."""
        waiting = deque(self._wires())
        refused = set()
        while waiting:
            part = waiting.popleft()
            if part not in self.parts:
                continue
            for other in part.near:
                if other.draft[KIND] == VIA:
                    continue
                pair = frozenset([tuple(part.draft), tuple(other.draft)])
                if pair not in refused and self._join_pair(part, other, boldness):
                    waiting.append(part)
                    break
                refused.add(pair)

    def _join_pair(self, part: Part, other: Part, boldness: float) -> bool:
        narrow, wide = part.draft, other.draft
        if narrow[SIZE] > wide[SIZE]:
            narrow, wide = wide, narrow
        drafts = proposals.joins(proposals.readings(narrow), proposals.readings(wide))
        if self.terms.exact:
            return any(self._replace([part, other], draft) for draft in drafts)
        shorter = min(length(narrow[PATH:]), length(wide[PATH:])) / UNIT
        apart = self._cost(narrow) + self._cost(wide) + self.terms.slack * shorter
        joined = False
        for draft in drafts:
            if joined:
                self._improve(part, draft, HOPE * self.terms.price)
            else:
                needed = boldness * (self._cost(draft) - apart)
                hopeful = HOPE * min(needed, -self.terms.price)
                joined = self._replace([part, other], draft, needed, hopeful)
        return joined

    def _improve(self, part: Part, draft: Draft, margin: float) -> bool:
        """Rewrite a wire if that is the better trade, after tuning if it is within `margin`."""
        needed = self._cost(draft) - self._cost(part.draft)
        return self._replace([part], draft, needed, needed - margin)

    def _shape(self, part: Part) -> None:
        """Drop a wire that earns too little; else add or remove caps and small moves."""
        anchors = self._anchors([part], part.pieces)
        if len(anchors) and anchors[0, -1] == anchors[-1, -1]:
            loss = -swap(self.board, part.pieces, NOTHING)
            if loss < min(self.terms.price, (part.draft[SIZE] / UNIT) ** 2):
                self._retire(part)
                return
            swap(self.board, NOTHING, part.pieces)
        for _ in ("one end", "the other"):
            for draft in proposals.dogbones(part.draft):
                margin = self._cost(draft) - self._cost(part.draft)
                if self._improve(part, draft, margin):
                    break
            while any(
                self._improve(part, draft, self.terms.price)
                for draft in proposals.simplifications(part.draft)
            ):
                pass
            part.draft = reverse(part.draft)

    def _tidy(self, part: Part) -> None:
        """Changes that keep the pixels: whole numbers, and ends that stop where a person's do."""
        rounded = whole(part.draft)
        if rounded != part.draft:
            self._replace([part], rounded, 0 if self.terms.exact else -self.terms.price)
        neighbours = [other.draft for other in part.near]
        for _ in ("one end", "the other") if neighbours else ():
            any(
                self._replace([part], each)
                for each in proposals.retractions(part.draft, neighbours)
            )
            part.draft = reverse(part.draft)
