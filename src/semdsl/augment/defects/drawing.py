"""A program's image, plain or simulated, with defects in it and exact labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from semdsl.augment.defects.kinds import Defect, Wanted, check_wanted, region
from semdsl.augment.defects.pattern import Pattern, least_gap
from semdsl.augment.defects.placement import Change, NoRoomError, Placer, Placing
from semdsl.augment.look import Look, LookSource, load_look
from semdsl.augment.sem import Exposure, Seed, layers, manufacture, scan
from semdsl.augment.sem_signal import Sample, signal
from semdsl.compiler.geometry import UNIT, Geometry, lower
from semdsl.compiler.raster import Pixels, render
from semdsl.dsl.nodes import Program
from semdsl.eval.electrical import net_errors

_ANYWHERE = Placing()


@dataclass(frozen=True, eq=False)
class Drawing:
    """An image and what it shows."""

    image: Pixels
    clean: Pixels  #: the same without noise
    mask: Pixels  #: the conductor, defects included, 255 on 0
    defects: tuple[Defect, ...] = ()


def draw(
    program: Program | Geometry,
    defects: Wanted = (),
    *,
    look: LookSource | None = None,
    seed: Seed = 0,
    placing: Placing = _ANYWHERE,
    faithful: bool = False,
) -> Drawing:
    """Draw a program with one defect for each entry of `defects`, plainly or with a `look`.

    An entry is a kind, or several to choose from, as in "bridge,break". With one seed, the image
    with defects and the one without differ at the defects only.

    Raises `NoRoomError` if a defect finds no place; and with `faithful`, if the look's roughness
    or rounding has by itself joined, split or removed a net, which would be an unlabelled defect.
    """
    geometry = lower(program)
    wanted = check_wanted(defects)
    if look is None:
        return _plain(geometry, wanted, placing, seed)
    return _simulated(geometry, wanted, placing, seed, load_look(look), faithful)


def _plain(
    geometry: Geometry, wanted: list[tuple[str, ...]], placing: Placing, seed: Seed
) -> Drawing:
    image = render(geometry)
    if not wanted:
        return Drawing(image, image, image)
    bare = render(geometry, layer="wires") > 0
    pattern = Pattern(image > 0, geometry.discs / UNIT, bare, binary=True)
    placer = Placer(pattern, placing, np.random.default_rng(seed))
    changes = [placer.place(kinds) for kinds in wanted]
    mask = placer.mask * np.uint8(255)
    image = mask.copy()
    for change in changes:
        if change.effect == "particle":
            image[region(change.defect.box)][change.defect.pixels] = 255
    return Drawing(image, image, mask, tuple(change.defect for change in changes))


def _simulated(
    geometry: Geometry,
    wanted: list[tuple[str, ...]],
    placing: Placing,
    seed: Seed,
    look: Look,
    faithful: bool,
) -> Drawing:
    shaping, lighting, scanning, flawing = np.random.default_rng(seed).spawn(4)
    wires, vias = layers(geometry)
    # Defects go in after rounding and roughness, which could otherwise undo what was verified.
    sample = manufacture(wires, vias, look=look, rng=shaping)
    mask = Exposure(wires, sample.conductor, sample).mask > 0
    if faithful and any(net_errors(mask, render(geometry) > 0)[:4]):
        raise NoRoomError("the look's roughness or rounding changes the nets")
    changes: list[Change] = []
    if wanted:
        least = least_gap(look.blur)
        pattern = Pattern(mask, geometry.discs / UNIT, wires > 127, least=least)
        placer = Placer(pattern, placing, flawing)
        changes = [placer.place(kinds) for kinds in wanted]
        sample, mask = _with_changes(sample, wires, changes), placer.mask
    grey = signal(sample, look, lighting)
    exposure = Exposure(scan(grey, look, scanning), grey, sample)
    defects = tuple(change.defect for change in changes)
    return Drawing(exposure.image, exposure.clean, mask * np.uint8(255), defects)


def _with_changes(sample: Sample, wires: Pixels, changes: Sequence[Change]) -> Sample:
    conductor, vias, _ = sample
    particles = np.zeros_like(conductor)
    for change in changes:
        here, cover = region(change.window), change.cover
        if change.effect == "particle":
            particles[here] = np.maximum(particles[here], cover)
        elif change.effect == "remove":
            conductor[here] = np.minimum(conductor[here], 1 - cover)
        elif change.effect == "via" and vias is not None:
            conductor[here] = np.minimum(conductor[here], np.maximum(1 - cover, wires[here] / 255))
            vias[here] *= 1 - cover
        else:
            conductor[here] = np.maximum(conductor[here], cover)
    return Sample(conductor, vias, particles if particles.any() else None)
