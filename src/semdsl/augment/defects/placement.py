"""Choosing where defects go, and verifying what each does to the nets."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semdsl.augment.defects import outlines
from semdsl.augment.defects.kinds import KINDS, Defect, Effect, bounds, region
from semdsl.augment.defects.outlines import Field
from semdsl.augment.defects.pattern import Pattern, Site, survey
from semdsl.compiler.raster import Window
from semdsl.eval.electrical import MARGIN
from semdsl.imaging.components import label, runs
from semdsl.runtime.errors import SemdslError, UsageError

Mask = NDArray[np.bool_]

#: Sites tried for one defect before giving up.
ATTEMPTS = 60

#: In radii: how far other defects keep from a via's centre, in an image that shows its halo.
VIA_CLEARANCE = 1.6

#: In line widths: the widest space that a bridge crosses, and the widest conductor that breaks.
LONGEST_BRIDGE = 4.0
LONGEST_BREAK = 3.2

#: A bridge or a break has at least this much on either side, in squares of the line width. Less
#: would be a speck, or a shortened line end.
SMALLEST_PIECE = 0.5

#: Scum is a film too thin to conduct. Its thickest part has this share of a wire's contrast.
FILM = (0.3, 0.45)


class NoRoomError(SemdslError):
    """The pattern has no place for a defect of this kind."""


@dataclass(frozen=True)
class Placing:
    """How defects are sized and placed."""

    #: The least and greatest length along the wire, in line widths. None suits each kind.
    sizes: tuple[float, float] | None = None
    #: Favour the narrowest spaces and wires, where real defects most often do harm.
    critical: bool = False

    def __post_init__(self) -> None:
        if self.sizes and not 0 < self.sizes[0] <= self.sizes[1] <= 20:
            low, high = self.sizes
            raise UsageError(
                f"a defect's size is in line widths, above 0 and up to 20, least first; "
                f"got {low:g}:{high:g}"
            )


class Change(NamedTuple):
    """A placed defect, and what to draw for it."""

    defect: Defect
    effect: Effect
    window: Window  #: the box, with surroundings
    cover: Field  #: from 0 to 1 in the window: what is added, removed or laid on top
    line_width: float
    via: int = -1  #: the row of the via that is missing


def _joins(less: Mask, more: Mask) -> tuple[int, int]:
    """Going from a mask to a larger one: how many pieces are lost by joining, and how many new."""
    labels, count = label(more)
    kept = int(np.count_nonzero(np.bincount(labels[less])))
    return runs(less).count - kept, count - kept


def _grown(mask: Mask, pixels: int) -> Mask:
    """A mask widened by an octagon: a square and a diamond in turn, so diagonals fare alike."""
    for step in range(pixels):
        source, mask = mask, mask.copy()
        mask[1:] |= source[:-1]
        mask[:-1] |= source[1:]
        source = source if step % 2 else mask.copy()
        mask[:, 1:] |= source[:, :-1]
        mask[:, :-1] |= source[:, 1:]
    return mask


class Placer:
    """Places defects in a pattern one after another. `mask` is the conductor with all so far."""

    def __init__(self, pattern: Pattern, placing: Placing, rng: np.random.Generator) -> None:
        self.pattern, self.placing, self.rng = pattern, placing, rng
        self.survey = survey(pattern.mask, rng)
        self.mask = pattern.mask.copy()
        self.changes: list[Change] = []
        # Scores leave out what lies near the frame. Small crops cannot spare that much.
        self.margin = min(MARGIN, min(self.mask.shape) // 20)
        # Each defect keeps its own surroundings, so that no label depends on another.
        self.taken = np.zeros_like(self.mask) if pattern.avoid is None else pattern.avoid.copy()

    def place(self, kinds: Sequence[str]) -> Change:
        """Place one defect, of a random one of the kinds for which there is room."""
        for kind in self.rng.permutation(kinds).tolist():
            proposals: Iterator[Change | None]
            if kind == "missing_via":
                rows = self.rng.permutation(len(self.pattern.vias))[:ATTEMPTS].tolist()
                proposals = map(self._without_via, rows)
            else:
                proposals = (self._propose(kind, Site(*site)) for site in self._sites(kind))
            for change in proposals:
                if change and self._commit(change):
                    self.changes.append(change)
                    return change
        wanted = " or ".join(dict.fromkeys(kinds)).replace("_", " ")
        raise NoRoomError(f"the pattern has no room for a {wanted}")

    def _sites(self, kind: str) -> list[list[float]]:
        """The sites that suit a kind, in the order to try them."""
        sites, unit, least = self.survey.sites, self.survey.line_width, self.pattern.least
        x, y, _, _, width, space, net, facing = sites.T
        rows, columns = self.mask.shape
        effect, _, depths, _ = KINDS[kind]
        fits = np.minimum(np.minimum(x, columns - x), np.minimum(y, rows - y)) > self.margin
        if kind in ("bridge", "near_bridge"):
            fits &= (facing != net) & (space <= LONGEST_BRIDGE * unit)
        if kind == "near_bridge":
            fits &= space <= (depths[1] + 0.5) * unit
        if kind in ("break", "near_break", "necking"):
            fits &= width <= LONGEST_BREAK * unit
        if depths[0]:
            fits &= (space if effect == "add" else width) >= least + max(depths[0] * unit, 1)
        weights = np.ones(len(sites))
        if self.placing.critical:
            # Defects of size s occur as 1/s^3, so those that span a distance d occur as 1/d^2.
            weights = np.clip(width if effect == "remove" else space, 1, max(rows, columns)) ** -2
        order = np.argsort(self.rng.exponential(size=len(sites)) / weights, kind="stable")
        return list(sites[order[fits[order]][:ATTEMPTS]].tolist())

    def _surroundings(self, x: float, y: float, reach: float) -> tuple[Window, Field, Field]:
        """The window within `reach` of a point, and its pixels' offsets from the point."""
        rows, columns = self.mask.shape
        left, top = max(int(x - reach), 0), max(int(y - reach), 0)
        right, bottom = min(math.ceil(x + reach), columns), min(math.ceil(y + reach), rows)
        dy, dx = np.mgrid[top:bottom, left:right] + 0.5
        return Window(left, top, right - left, bottom - top), dx - x, dy - y

    def _propose(self, kind: str, site: Site) -> Change | None:
        rng, unit, least = self.rng, self.survey.line_width, self.pattern.least
        effect, sizes, depths, nets = KINDS[kind]
        size = max(rng.uniform(*(self.placing.sizes or sizes)) * unit, least)
        overlap = max(0.35 * unit, 1.5)
        # u runs into the space for what is added, and into the wire for what is removed.
        sign, room = (-1, site.width) if effect == "remove" else (1, site.space)
        if nets:
            depth = room
        elif kind.startswith("near_"):
            depth = room - max(least * rng.uniform(1.15, 1.6), 0.2 * min(unit, room))
        else:
            scale = site.width if kind == "necking" else unit
            depth = min(max(rng.uniform(*depths) * scale, 1), room - least) if depths[0] else 0
        if kind in ("necking", "near_break") and not self._runs_on(site, (size + unit) / 2):
            return None
        if effect in ("film", "particle"):
            depth = min(room, 2 * size) * (1 if effect == "film" else rng.uniform(-0.5, 1))
        window, dx, dy = self._surroundings(
            site.x + sign * site.dx * depth / 2,
            site.y + sign * site.dy * depth / 2,
            max(abs(depth) / 2 + overlap, size) + unit + least,
        )
        u, v = sign * (dx * site.dx + dy * site.dy), dy * site.dx - dx * site.dy
        if nets:
            shape = outlines.band(u + depth / 2, v, depth, size, overlap, least, rng)
        elif not depths[0]:
            shape = outlines.blob(u, v, size, rng)
        elif kind in ("necking", "near_break") and rng.random() < 0.5:
            near = depth * rng.uniform(0.3, 0.7)
            shape = np.maximum(
                outlines.mound(u + depth / 2, v, near, size, overlap, rng),
                outlines.mound(room - u - depth / 2, v, depth - near, size, overlap, rng),
            )
        else:
            shape = outlines.mound(u + depth / 2, v, depth, size, overlap, rng)
        cover, before = outlines.cover(shape), self.mask[region(window)]
        if effect == "remove":
            others = before & (self.survey.labels[region(window)] != site.net)
            cover[_grown(others, 1) & (others | ~before)] = 0
        if effect == "film":
            texture = outlines.ripples(u, v, max(0.6 * unit, 4), rng)
            if self.pattern.binary:  # Two levels cannot show a film, only its thickest spots.
                effect, cover = "add", cover * (texture > 0.3) * ~_grown(before, 1)
            else:
                thickness = np.clip(shape / (0.15 * size), 0, 1) * np.clip(0.8 + texture / 5, 0, 1)
                cover = rng.uniform(*FILM) * thickness
        # In 255ths no value is exactly a half, so cover and mask agree on every pixel.
        cover = np.rint(cover * 255) / 255
        pixels = cover > (FILM[0] / 3 if effect == "film" else 0.5)
        if effect != "particle" or self.pattern.binary:
            pixels &= before if effect == "remove" else ~before
        if pixels.sum() < (least if depths[0] else least**2 / 2):
            return None
        if effect == "particle" and 2 * pixels.sum() < cover.sum():  # White on white is not seen.
            return None
        if effect != "particle" and self._near_via(window, pixels):
            return None
        return self._change(kind, effect, window, cover, pixels, size)

    def _runs_on(self, site: Site, distance: float) -> bool:
        """Whether the wire goes this far both ways. A bite at its tip would make no neck."""
        x, y = site.x - site.dx * site.width / 2, site.y - site.dy * site.width / 2
        ends = np.array([y, x]) + np.outer((-distance, distance), (site.dx, -site.dy))
        rows, columns = ends.astype(np.int64).clip(0, np.array(self.mask.shape) - 1).T
        return bool(self.mask[rows, columns].all())

    def _near_via(self, window: Window, pixels: Mask) -> bool:
        x, y, width, height = bounds(pixels, window.x, window.y)
        centres, radii = self.pattern.vias[:, :2], self.pattern.vias[:, 2]
        clear = radii + 1 if self.pattern.binary else radii * VIA_CLEARANCE
        beyond = np.abs(centres - (x + width / 2, y + height / 2)) - (width / 2, height / 2)
        return bool((np.hypot(*np.maximum(beyond, 0).T) < clear).any())

    def _without_via(self, row: int) -> Change | None:
        vias = self.pattern.vias
        x, y, radius = vias[row]
        window, dx, dy = self._surroundings(x, y, 2.5 * radius + 2 * self.pattern.least)
        if self.pattern.bare is None or min(window.width, window.height) <= 0:
            return None
        outside = np.hypot(dx, dy) - radius
        # Rough edges and blur reach past the radius. Another via keeps what is nearer to it.
        own = outside < self.pattern.least
        near = np.hypot(*(vias[:, :2] - (x, y)).T) < vias[:, 2] + radius + 2 * self.pattern.least
        for other_x, other_y, other_radius in vias[near]:
            own &= outside <= np.hypot(dx + x - other_x, dy + y - other_y) - other_radius + 1e-6
        lost = own & self.mask[region(window)] & ~self.pattern.bare[region(window)]
        pixels = lost if self.pattern.binary else lost | (outside <= 0)
        if pixels.sum() < radius**2:  # A third of the disc: less is a slightly straighter edge.
            return None
        size = float(2 * radius)
        return self._change("missing_via", "via", window, own * 1.0, pixels, size)._replace(via=row)

    def _change(
        self, kind: str, effect: Effect, window: Window, cover: Field, pixels: Mask, size: float
    ) -> Change:
        tight, unit = bounds(pixels), self.survey.line_width
        box = tight._replace(x=tight.x + window.x, y=tight.y + window.y)
        defect = Defect(kind, box, pixels[region(tight)], size / unit)
        return Change(defect, effect, window, cover, unit)

    def _commit(self, change: Change) -> bool:
        """Apply a change to the mask, if it lies clear and does to the nets what its kind says."""
        x, y, width, height = box = change.defect.box
        rows, columns = self.mask.shape
        if min(x, y, columns - x - width, rows - y - height) < self.margin:
            return False
        if self.taken[region(box)].any():
            return False
        here = region(change.window)
        before = self.mask[here].copy()
        after = changed(before, change, self.pattern)
        if not self._verified(change, before, after):
            return False
        if nets := KINDS[change.defect.kind].nets:
            # Pieces that are apart in the window may still meet outside it.
            count = runs(self.mask).count
            self.mask[here] = after
            if runs(self.mask).count != count + nets:
                self.mask[here] = before
                return False
        self.mask[here] = after
        gap = math.ceil(self.survey.line_width + self.pattern.least)
        self.taken[max(y - gap, 0) : y + height + gap, max(x - gap, 0) : x + width + gap] = True
        return True

    def _verified(self, change: Change, before: Mask, after: Mask) -> bool:
        kind, effect = change.defect.kind, change.effect
        if effect == "particle" and self.pattern.binary:  # There it would look like a bridge.
            return _joins(before, before | (change.cover > 0.5))[0] == 0
        adds = effect == "add"
        less, more = (before, after) if adds else (after, before)
        joined, islands = _joins(less, more)
        if joined != abs(KINDS[kind].nets) or (islands and kind not in ("scum", "missing_via")):
            return False
        if KINDS[kind].nets:
            return self._has_two_sides(change, less, _grown(more & ~less, 1) & less)
        if not KINDS[kind].depths[0]:
            return True
        # What is left of the space or the wire must be wide enough to show.
        reach = int(self.pattern.least - 1) // 2
        if adds:
            return _joins(_grown(less, reach), _grown(more, reach))[0] == 0
        return _joins(~_grown(~less, reach), ~_grown(~more, reach))[0] == 0

    def _has_two_sides(self, change: Change, apart: Mask, touching: Mask) -> bool:
        """Whether what a bridge joins or a break parts is, on each side, enough to be a net."""
        labels, count = label(apart)
        sides = np.unique(labels[touching])
        rows, columns = self.mask.shape
        x, y = change.window[:2]
        inner = labels[
            max(MARGIN - y, 0) : max(rows - MARGIN - y, 0),
            max(MARGIN - x, 0) : max(columns - MARGIN - x, 0),
        ]
        return bool(
            np.bincount(labels.ravel())[sides].min() >= SMALLEST_PIECE * change.line_width**2
            and np.bincount(inner.ravel(), minlength=count + 1)[sides].all()
        )


def changed(mask: Mask, change: Change, pattern: Pattern) -> Mask:
    """The conductor in a change's window after the change."""
    inside = change.cover > 0.5
    if change.effect == "via" and pattern.bare is not None:
        return mask & (~inside | pattern.bare[region(change.window)])
    return {"add": mask | inside, "remove": mask & ~inside}.get(change.effect, mask)
