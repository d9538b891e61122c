"""Turning the boxes and discs that cover a net into the statements a person would write."""

from collections import deque
from dataclasses import dataclass, field
from math import inf
from typing import NamedTuple

import numpy as np

from semdsl.compiler.geometry import UNIT, Integers
from semdsl.fit import proposals
from semdsl.fit.board import UNSEEN, Board, swap
from semdsl.fit.contacts import INDEX, LINK, anchors_of
from semdsl.fit.drafts import (
    HEAD_LENGTH,
    KIND,
    PATH,
    RADIUS,
    SIZE,
    TAIL_LENGTH,
    TAIL_WIDTH,
    VIA,
    Draft,
    last_axis,
    length,
    move_count,
    reverse,
    whole,
)
from semdsl.fit.tuning import attempt

#: What a cap costs, in moves. Little, as its numbers are written either way.
CAP = 0.35
#: What it is worth to write a bend as one wire rather than two: this many moves, and evening
#: out widths that differ by this many times the roughness. Much more, and a T would lose an arm.
BEND, EVEN = 2.5, 1.5
#: A wider stretch is a dogbone up to this many times as long as wide; beyond, it is a wire.
DOGBONE = 4
#: A proposal that loses up to this many times what it may is tuned before it is judged.
HOPE = 3
#: Tuning is the slow step, so of many ways to join two wires only this many get it.
FINALISTS = 2

NOTHING = np.empty((0, RADIUS + 1), np.int64)


class Terms(NamedTuple):
    """The trade between residual and program length, for one net."""

    price: float  #: the pixels that one move must explain
    slack: float  #: the roughness, in pixels, along an edge that nothing is spent on following
    cap_slack: float  #: the same for a cap, which follows a wire's width at no cost in moves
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
        #: Pairs of drafts that could not be joined, and at what boldness.
        self._refused: dict[frozenset[tuple[int, ...]], float] = {}

    def finish(self) -> list[Part]:
        """Join, cap, simplify and tidy the wires. Vias stay as they are."""
        if self.terms.exact:
            self._join(1)
        else:
            for part in self._wires():
                if not self._replace([part], whole(part.draft), hopeful=0):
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
        """The pixels that a wire must explain. Following mere roughness is charged in full."""
        path, rough = draft[PATH:], 0
        for k in range(1, len(path) - 3):
            if abs(path[k + 2] - path[k]) < draft[SIZE]:
                rough += min(abs(path[k + 1] - path[k - 1]), abs(path[k + 3] - path[k + 1]))
        jogs = 2 * self.terms.slack * rough / UNIT  # A jog moves both edges.
        return self.terms.price * move_count(draft) + jogs + self._cap_cost(draft)

    def _cap_cost(self, draft: Draft) -> float:
        caps = (draft[HEAD_LENGTH] > 0) + (draft[TAIL_LENGTH] > 0)
        capped = (draft[HEAD_LENGTH] + draft[TAIL_LENGTH]) / UNIT
        return self.terms.price * CAP * caps + self.terms.cap_slack * capped

    def _setting(self, old: list[Part]) -> tuple[Integers, Integers]:
        """The pieces of some parts, and what they hold on to."""
        pieces = old[0].pieces if len(old) == 1 else np.concatenate([part.pieces for part in old])
        near = {other: other.pieces for part in old for other in part.near if other not in old}
        if not near:
            return pieces, NOTHING
        anchors = anchors_of(pieces, np.concatenate(list(near.values())))
        if len(near) > 1:
            # Neighbours that have grown together are now relied on to stay so.
            owners = [other for other in near for _ in range(len(other.pieces))]
            for index, link in anchors[:, INDEX : LINK + 1].tolist():
                if owners[index] is not owners[link]:
                    owners[index].near[owners[link]] = owners[link].near[owners[index]] = None
        return pieces, anchors

    def _replace(
        self, old: list[Part], draft: Draft, needed: float = 0, hopeful: float = inf
    ) -> bool:
        """Put `draft` in place of the `old` parts, as the first of them, if it gains enough."""
        pieces, anchors = self._setting(old)
        row = np.array(draft)
        gain, drawn = attempt(
            self.board, pieces, row, anchors, float(needed), float(hopeful), self.terms.cap_slack
        )
        if gain >= needed:
            old[0].draft, old[0].pieces = row.tolist(), drawn
            for other in old[1:]:
                self._retire(other, old[0])
        return gain >= needed

    def _ranked(self, old: list[Part], drafts: list[Draft]) -> list[Draft]:
        """The few most promising replacements, by what they gain untuned less what they cost."""
        if len(drafts) < 2:
            return drafts
        pieces, anchors = self._setting(old)

        def loss(draft: Draft) -> float:
            gain, _ = attempt(self.board, pieces, np.array(draft), anchors, inf, inf, 0.0)
            return self._cost(draft) - gain

        return sorted(drafts, key=loss)[:FINALISTS]

    def _retire(self, part: Part, heir: Part | None = None) -> None:
        del self.parts[part]
        for other in part.near:
            del other.near[part]
            if heir is not None and other is not heir:
                other.near[heir] = heir.near[other] = None

    def _join(self, boldness: float) -> None:
        """Replace pairs of wires by one, giving up that share of what the shorter text is worth."""
        waiting = deque(self._wires())
        while waiting:
            part = waiting.popleft()
            if part not in self.parts:
                continue
            for other in list(part.near):
                if other.draft[KIND] == VIA:
                    continue
                pair = frozenset([tuple(part.draft), tuple(other.draft)])
                if self._refused.get(pair, 0) >= boldness:
                    continue
                drafts = proposals.joins(part.draft, other.draft)
                if drafts and self._join_pair(part, other, drafts, boldness):
                    waiting.append(part)
                    break
                self._refused[pair] = boldness if drafts else inf

    def _join_pair(self, part: Part, other: Part, drafts: list[Draft], boldness: float) -> bool:
        first, second = part.draft, other.draft
        if self.terms.exact:
            return any(self._replace([part, other], draft) for draft in drafts)
        shorter = min(length(first[PATH:]), length(second[PATH:])) / UNIT
        caps = self._cap_cost(first) + self._cap_cost(second)
        evened = min(abs(second[SIZE] - first[SIZE]) / UNIT, EVEN * self.terms.slack)
        joined = False
        drafts = [draft for draft in drafts if draft[TAIL_LENGTH] <= DOGBONE * draft[TAIL_WIDTH]]
        for draft in self._ranked([part, other], drafts):
            if joined:
                self._improve(part, draft, HOPE * self.terms.price)
                continue
            saved = self.terms.price + self.terms.slack * shorter
            if move_count(draft) >= move_count(first) + move_count(second):
                saved = BEND * self.terms.price + evened * shorter
            needed = self._cap_cost(draft) - caps - boldness * saved
            joined = self._replace([part, other], draft, needed, needed - HOPE * saved)
        return joined

    def _improve(self, part: Part, draft: Draft, margin: float) -> bool:
        """Rewrite a wire if that is the better trade, after tuning if it is within `margin`."""
        needed = self._cost(draft) - self._cost(part.draft)
        return self._replace([part], draft, needed, needed - margin)

    def _shape(self, part: Part) -> None:
        """Drop a wire that earns too little; else add or remove caps and small moves."""
        _, anchors = self._setting([part])
        if len(anchors) and anchors[0, -1] == anchors[-1, -1]:
            loss = -swap(self.board, part.pieces, NOTHING)
            if loss < min(self.terms.price, (part.draft[SIZE] / UNIT) ** 2):
                self._retire(part)
                return
            swap(self.board, NOTHING, part.pieces)
        settled = 0
        # A cap on one end may narrow the line, and so bring out the other.
        for _ in range(4):
            if settled == 2:
                break
            settled += 1
            for draft in () if self._runs_out(part.draft) else proposals.dogbones(part.draft):
                needed = self._cap_cost(draft) - self._cap_cost(part.draft)
                if self._replace([part], draft, needed, hopeful=-self.terms.price):
                    settled = 1
                    break
            while any(
                self._improve(part, draft, HOPE * self.terms.price)
                for draft in proposals.simplifications(part.draft)
            ):
                pass
            part.draft = reverse(part.draft)

    def _runs_out(self, draft: Draft) -> bool:
        """Whether the wire's last end is only where the scan stops."""
        owner, (before, lane, tip) = self.board.owner, draft[-3:]
        beyond = tip // UNIT + (1 if tip > before else -2)
        x, y = (beyond, lane // UNIT)[:: -1 if last_axis(draft) else 1]
        return not (0 <= x < owner.shape[1] and 0 <= y < owner.shape[0]) or owner[y, x] == UNSEEN

    def _tidy(self, part: Part) -> None:
        """At next to no cost in pixels: whole numbers, and ends that stop where a person's do."""
        spare = 0 if self.terms.exact else self.terms.price / 2
        rounded = whole(part.draft)
        if rounded != part.draft:
            self._replace([part], rounded, -spare)
        neighbours = [other.draft for other in part.near]
        for _ in ("one end", "the other") if neighbours else ():
            any(
                self._replace([part], each, -spare / 2)
                for each in proposals.retractions(part.draft, neighbours)
            )
            part.draft = reverse(part.draft)
