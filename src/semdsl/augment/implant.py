"""Implanting defects in a real image, with its own grey levels and noise."""

import math
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from semdsl.augment.defects import outlines
from semdsl.augment.defects.kinds import Defect, Wanted, bounds, check_wanted, region
from semdsl.augment.defects.outlines import Field
from semdsl.augment.defects.pattern import Pattern, least_gap
from semdsl.augment.defects.placement import Change, NoRoomError, Placer, Placing, changed
from semdsl.augment.implant_texture import Mask, depth, learn
from semdsl.augment.sem import Seed
from semdsl.compiler.raster import Window
from semdsl.imaging.components import label
from semdsl.imaging.load import load
from semdsl.imaging.micrograph import Grey, ImageSource, Micrograph, Reading
from semdsl.imaging.segment import segment

#: In line widths: how far from an edge its blur, rim and shadow are redrawn, and the sigma of the
#: neighbourhood that levels and noise are taken from.
EDGE_REACH = 0.5
NEIGHBOURHOOD = 1.5

#: A via's light reaches this many radii. It fades from the first to the second.
HALO = 1.4, 2.2

#: As shares of the contrast: a pixel that would change by less than the first is left alone, and
#: one that changes by the second is drawn afresh, since its old noise holds traces of the old edge.
REDRAW = 0.02, 0.2

_ANYWHERE, _DEFAULTS = Placing(), Reading()


@dataclass(frozen=True, eq=False)
class Implanted:
    """A real image with defects in it. Positions count from the corner of the whole frame."""

    image: Grey  #: data bar included; outside the defects' boxes, the very pixels that were read
    mask: Mask  #: the conductor, defects included
    defects: tuple[Defect, ...]


class Host:
    """An image that takes defects. It is read and segmented once, however many are made from it."""

    def __init__(self, image: ImageSource, reading: Reading = _DEFAULTS) -> None:
        self.micrograph: Micrograph = load(image, reading)
        found = segment(self.micrograph, reading)
        grey = self.micrograph.grey
        binary = not ((grey > grey.min()) & (grey < grey.max())).any()
        # In two levels, what is drawn must be exactly what is verified, specks included.
        mask = grey == (grey.min() if reading.invert else grey.max()) if binary else found.mask
        bare = _without_lone_vias(mask, found.vias)
        least = least_gap(0 if found.relief is None else _edge_blur(mask, found.relief))
        self.pattern = Pattern(mask, found.vias, bare, binary, least, found.foreign)

    def implant(
        self, defects: Wanted = "bridge,break", *, seed: Seed = 0, placing: Placing = _ANYWHERE
    ) -> Implanted:
        """A copy with one defect for each entry of `defects`. Raises `NoRoomError`."""
        rng = np.random.default_rng(seed)
        placer = Placer(self.pattern, placing, rng)
        try:
            changes = [placer.place(kinds) for kinds in check_wanted(defects)]
        except NoRoomError as error:
            raise NoRoomError(f"{self.micrograph.name}: {error}") from None
        frame, crop = self.micrograph.frame.copy(), self.micrograph.crop
        mask = np.zeros(frame.shape, bool)
        mask[region(crop)] = placer.mask
        made = []
        for change in changes:
            defect = self._paint(frame[region(crop)], change, rng)
            x, y, width, height = defect.box
            made.append(replace(defect, box=Window(x + crop.x, y + crop.y, width, height)))
        return Implanted(frame, mask, tuple(made))

    def _paint(self, scan: NDArray[Any], change: Change, rng: np.random.Generator) -> Defect:
        """Draw a change into the scan. The defect's box grows to hold every pixel altered."""
        defect, pattern = change.defect, self.pattern
        if pattern.binary:
            wire, ground = scan[pattern.mask].flat[0], scan[~pattern.mask].flat[0]
            scan[region(defect.box)][defect.pixels] = (
                ground if change.effect in ("remove", "via") else wire
            )
            return defect
        # Work in a wider window than the change's own, to learn from more of the image.
        x, y, width, height = change.window
        margin = math.ceil(NEIGHBOURHOOD * change.line_width) + 8
        left, top = max(x - margin, 0), max(y - margin, 0)
        around = np.s_[top : y + height + margin, left : x + width + margin]
        inner = region(Window(x - left, y - top, width, height))
        old = scan[around]
        cover, after = np.zeros(old.shape), pattern.mask[around].copy()
        cover[inner], after[inner] = change.cover, changed(after[inner], change, pattern)
        new = self._redraw(old.astype(np.float64), around, after, cover, change, rng).clip(0, 255)
        new = (np.rint(new) if scan.dtype == np.uint8 else new).astype(scan.dtype)
        pixels = np.zeros(old.shape, bool)
        tight = defect.box._replace(x=defect.box.x - left, y=defect.box.y - top)
        pixels[region(tight)] = defect.pixels
        altered = (new != old) | pixels
        scan[around] = new
        box = bounds(altered, left, top)
        return replace(defect, box=box, pixels=pixels[region(bounds(altered))])

    def _redraw(
        self,
        old: Field,
        around: tuple[slice, slice],
        after: Mask,
        cover: Field,
        change: Change,
        rng: np.random.Generator,
    ) -> Field:
        pattern, unit, box = self.pattern, change.line_width, change.defect.box
        ys, xs = np.indices(old.shape) + 0.5
        xs, ys = xs + around[1].start, ys + around[0].start
        away = np.hypot(xs - box.x - box.width / 2, ys - box.y - box.height / 2)
        vias, missing = self._via_distances(xs, ys, change.via)
        weights = np.exp(-0.5 * (away / (NEIGHBOURHOOD * unit + max(box[2:]) / 2)) ** 2)
        plain = np.minimum(vias, missing) > np.mean(HALO)
        if pattern.avoid is not None:
            plain &= ~pattern.avoid[around]
        weights *= plain if plain.any() else 1
        was, now = depth(pattern.mask[around], unit), depth(after, unit)
        texture = learn(old, was, weights, EDGE_REACH * unit + 1.5)
        before, level = texture.level(was), texture.level(now)
        ground, wire = texture.levels[0], texture.levels[-1]
        # A film or a particle is as soft at its edge as the wiring is at its own.
        softness = abs(wire - ground) / np.abs(np.diff(texture.level(np.arange(-3.0, 4)))).max()
        soft = ndimage.gaussian_filter(cover, np.clip(np.nan_to_num(softness) / 2.5, 0.5, unit / 4))
        shift = np.abs(level - before) / max(texture.contrast, 1e-6)
        opaque = (after != pattern.mask[around]) * 1.0
        if change.effect == "film":
            level += soft * (wire - ground) * np.clip((wire - level) / (wire - ground or 1), 0, 1)
            opaque = soft
        elif change.effect == "particle":  # It stands tall, so it is brighter than anything near.
            bright = max(texture.levels.max(), np.quantile(old, 0.99))
            bright += rng.uniform(0.5, 1.2) * texture.contrast
            lumps = outlines.ripples(xs, ys, max(0.7 * unit, 5), rng) * 0.1 * texture.contrast
            level, opaque = level + soft * (bright + lumps - level), soft
        elif change.effect == "via":
            # Beside another via, each keeps the light that is nearer to it.
            opaque = np.interp(missing, HALO, (1, 0)) * np.clip(0.5 + 1.5 * (vias - missing), 0, 1)
            opaque *= np.clip(2 * (vias - 0.8), 0, 1)
        fresh = np.maximum(opaque, np.interp(ndimage.maximum_filter(shift, 3), REDRAW, (0, 1)))
        fresh[fresh < REDRAW[0]] = 0
        kept = 1 - fresh
        # Old and new noise are independent, so these shares leave its strength as it was.
        new = level + kept * (old - before) + np.sqrt(1 - kept**2) * texture.noise(now, rng)
        return np.where(fresh > 0, new, old)

    def _via_distances(self, xs: Field, ys: Field, missing: int) -> tuple[Field, Field]:
        """In radii: each pixel's distance from the nearest via that stays, and from the other."""
        distances = np.full((2, *xs.shape), 1e3)
        x, y, radius = self.pattern.vias.T
        beyond = np.maximum(
            np.abs(x - xs.mean()) - xs.shape[1] / 2, np.abs(y - ys.mean()) - xs.shape[0] / 2
        )
        for row in np.flatnonzero(beyond < HALO[1] * radius):
            nearest = distances[int(row == missing)]
            np.minimum(nearest, np.hypot(xs - x[row], ys - y[row]) / radius[row], out=nearest)
        return distances[0], distances[1]


def _edge_blur(mask: Mask, relief: NDArray[np.float32]) -> float:
    """The sigma of a Gaussian edge as steep as the usual one, in pixels."""
    rises = []
    for inside, heights in (mask, relief), (mask.T, relief.T):
        rows, columns = np.nonzero(inside[1:-2] != inside[2:-1])
        # The next pixels out: the two at the edge were told apart partly by their noise.
        rise = heights[rows + 3, columns] - heights[rows, columns]
        rises.append(np.where(inside[rows + 2, columns], rise, -rise))
    every = np.concatenate(rises)
    share = float(np.clip(np.median(every), 0.1, 0.999)) if len(every) else 0.999
    return 1.5 / NormalDist().inv_cdf((1 + share) / 2)


def _without_lone_vias(mask: Mask, vias: NDArray[np.float64]) -> Mask | None:
    """The mask less the nets that are nothing but a via. Under any other via, wire is assumed."""
    if not len(vias):
        return None
    labels, count = label(mask)
    x, y = np.clip(vias[:, :2], 0, np.array(mask.shape[::-1]) - 1).astype(np.int64).T
    nets = labels[y, x]
    keep = np.arange(count + 1) > 0
    keep[nets[np.bincount(labels.ravel())[nets] < np.pi * (HALO[0] * vias[:, 2]) ** 2]] = False
    return keep[labels]


def implant(
    image: ImageSource,
    defects: Wanted = "bridge,break",
    *,
    seed: Seed = 0,
    placing: Placing = _ANYWHERE,
    reading: Reading = _DEFAULTS,
) -> Implanted:
    """A real image with one defect for each entry of `defects`: a kind, or several to choose from.

    For many results from one image, make a `Host` of it.
    """
    return Host(image, reading).implant(defects, seed=seed, placing=placing)
