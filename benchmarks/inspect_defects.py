"""How many implanted defects `inspect` finds, how many good images it flags, and how fast.

`python -m benchmarks.inspect_defects [IMAGES [SEED]]`: IMAGES of each kind in each row.
"""

import sys
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from skimage.metrics import structural_similarity
from skimage.registration import phase_cross_correlation

from benchmarks.common import DATA, best_seconds, have_data
from semdsl import reconstruct
from semdsl.augment.defects import Defect, NoRoomError, draw
from semdsl.augment.families import FAMILIES, generate_program
from semdsl.augment.implant import Host
from semdsl.augment.look import PRESETS
from semdsl.compiler.edits import Bias, Crop
from semdsl.compiler.rules import Rules
from semdsl.eval.inspection import Inspection, inspect
from semdsl.eval.scene import Reference
from semdsl.imaging.micrograph import Grey, Reading
from semdsl.runtime.errors import SemdslError

SIDE, BORDER = 256, 12
GOOD = "clean", "near_bridge", "near_break"
KINDS = "bridge", "break", *GOOD
OTHER_KINDS = "particle", "scum", "missing_via", "spur", "necking"
WAFER_DEFECTS = {"case1": [(149, 334), (82, 245), (97, 82)], "case3": []}


class Case(NamedTuple):
    image: Grey
    reference: Reference
    reading: Reading
    defects: tuple[Defect, ...]


def simulated(look: str | None, by_image: bool, kind: str, seed: int) -> Case:
    """A shifted part of a layout. A reference image has its own roughness, noise, gain and tilt."""
    rng = np.random.default_rng(seed)
    family = list(FAMILIES)[seed % len(FAMILIES)]
    # Spaces that the softest look still resolves, even with the bias.
    rules = Rules(min_space=7, min_width=8)
    layout = generate_program(family, seed, 0, (SIDE + 2 * BORDER,) * 2, rules)
    made = Bias("width", int(rng.integers(-1, 2)))(layout)
    part = Crop(*rng.integers(0, 2 * BORDER, 2).tolist(), SIDE, SIDE)(made)
    drawing = draw(part, [] if kind == "clean" else [kind], look=look, seed=seed)
    reference: Reference = layout
    if by_image:
        good = draw(layout, look=look, seed=[seed, 1]).image
        turned = ndimage.rotate(good / 1.0, rng.uniform(-1, 1), reshape=False, mode="nearest")
        dimmed = (rng.uniform(0.7, 1) * turned + 5).clip(0, 255).round().astype(np.uint8)
        reference = dimmed if look else good
    return Case(drawing.image, reference, Reading(invert=look == "trenches"), drawing.defects)


def real(host: Host, reference: Reference, reading: Reading, kind: str, seed: int) -> Case:
    """A real image with an implant, and with fresh noise so that no pixel is the reference's."""
    made = host.implant([] if kind == "clean" else [kind], seed=seed)
    noise = np.random.default_rng(seed).normal(0, 3, made.image.shape)
    image = (made.image + noise).clip(0, 255).round().astype(np.uint8)
    return Case(image, reference, reading, made.defects)


def real_rows() -> Iterator[tuple[str, Callable[[str, int], Case]]]:
    metal = [(path, Reading()) for path in sorted((DATA / "ic-metal" / "images").glob("*.png"))]
    resist = [(DATA / "resist" / "Test01.tif", Reading(crop=(400, 200, 384, 384)))]
    for name, sources in ("ic-metal", metal), ("resist", resist):
        hosts = [(Host(path, reading), reading) for path, reading in sources]
        for against in "image", "program":
            makers = [
                partial(real, host, _reference(host, against), reading) for host, reading in hosts
            ]
            yield f"real {name}, own {against}", partial(_in_turn, makers)
    reading, wafer = Reading(invert=True), DATA / "wafer"
    host = Host(wafer / "case3_inspected.tif", reading)
    yield "real wafer, other die", partial(real, host, wafer / "case3_reference.tif", reading)


def _reference(host: Host, against: str) -> Reference:
    return host.micrograph if against == "image" else reconstruct(host.micrograph).program


def _in_turn(makers: list[Callable[[str, int], Case]], kind: str, seed: int) -> Case:
    return makers[seed % len(makers)](kind, seed)


def cases(make: Callable[[str, int], Case], kind: str, first: int) -> Iterator[tuple[int, Case]]:
    for seed in range(first, first + 1000):
        try:
            yield seed, make(kind, seed)
        except NoRoomError:
            continue


def is_hit(inspection: Inspection, defect: Defect) -> bool:
    """A bridge or a break must be reported as such. Any finding on another defect will do."""
    x, y, width, height = defect.box
    return any(
        (found.kind == defect.kind or defect.kind in OTHER_KINDS)
        and found.box.x < x + width
        and x < found.box.x + found.box.width
        and found.box.y < y + height
        and y < found.box.y + found.box.height
        for found in inspection.findings
    )


def counts_against(kind: str, case: Case) -> bool:
    """Whether a good image is flagged or a defect is missed. A refusal counts as either."""
    try:
        inspection = inspect(case.image, case.reference, case.reading)
    except SemdslError:
        return True
    return bool(inspection.defects) if kind in GOOD else not is_hit(inspection, case.defects[0])


def table(images: int, seed: int) -> None:
    rows = [
        (f"{look or 'binary'}, {against}", partial(simulated, look, against == "image"))
        for look in (None, *PRESETS)
        for against in ("program", "image")
    ]
    rows += real_rows() if have_data() else []
    print(f"Of {images} each: bridges and breaks missed, and good images flagged")
    print(f"{'image, reference':<28}" + "".join(f"{kind:>13}" for kind in KINDS))
    totals: Counter[str] = Counter()
    for number, (name, make) in enumerate(rows):
        wrong = {
            kind: sum(
                counts_against(kind, case)
                for _, case in islice(cases(make, kind, seed + 1000 * (10 * number + k)), images)
            )
            for k, kind in enumerate(KINDS)
        }
        totals.update(wrong)
        print(f"{name:<28}" + "".join(f"{wrong[kind]:>13}" for kind in KINDS), flush=True)
    each = images * len(rows)
    found = 1 - (totals["bridge"] + totals["break"]) / (2 * each)
    flagged = sum(totals[kind] for kind in GOOD) / (len(GOOD) * each)
    print(f"found {found:.1%} of {2 * each}; flagged {flagged:.1%} of {len(GOOD) * each}")
    print(f"\nOther kinds missed, of {images}, in the metal look")
    for against in "program", "image":
        make = partial(simulated, "metal", against == "image")
        missed = {
            kind: sum(counts_against(kind, c) for _, c in islice(cases(make, kind, seed), images))
            for kind in OTHER_KINDS
        }
        print(f"  against its {against}:", ", ".join(f"{k} {n}" for k, n in missed.items()))


def wafers() -> None:
    print("\nReal wafer pairs")
    for case, places in WAFER_DEFECTS.items():
        files = [DATA / "wafer" / f"{case}_{side}.tif" for side in ("inspected", "reference")]
        for invert in True, False:
            boxes = [found.box for found in inspect(*files, Reading(invert=invert)).findings]
            hit = [
                p
                for p in places
                if any(x <= p[0] < x + w and y <= p[1] < y + h for x, y, w, h in boxes)
            ]
            print(
                f"  {case}, invert {invert}: {len(hit)} of {len(places)} listed defects, ", end=""
            )
            print(f"{len(boxes) - len(hit)} other findings")


def speed() -> None:
    print("\nSeconds; scikit-image registers the pair and maps its SSIM, and lists nothing")

    def difference(image: Grey, good: Grey) -> object:
        shift, _, _ = phase_cross_correlation(image, good, upsample_factor=10)
        return structural_similarity(image, ndimage.shift(good, shift), full=True)

    for side in 512, 2048:
        layout = generate_program("routed", 1, 0, (side, side), Rules(min_space=7, min_width=8))
        image, good = (draw(layout, look="metal", seed=seed).image for seed in (1, 2))
        ours, theirs = (best_seconds(partial(f, image, good), 3) for f in (inspect, difference))
        print(f"  {side} px: inspect {ours:.3f}, scikit-image {theirs:.3f}: {theirs / ours:.1f}x")


def main(images: int = 25, seed: int = 3_000_000) -> None:
    table(images, seed)
    if have_data():
        wafers()
    speed()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
