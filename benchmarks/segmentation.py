"""Accuracy and speed of segmentation with default settings: python -m benchmarks.segmentation"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from skimage.filters import threshold_multiotsu

from benchmarks.common import best_seconds, have_data
from benchmarks.ic_metal import labelled
from semdsl.augment.families import PAPER_FAMILIES, generate_program
from semdsl.augment.look import PRESETS
from semdsl.augment.sem import expose, layers, simulate
from semdsl.compiler.geometry import UNIT, lower
from semdsl.compiler.raster import render
from semdsl.eval.scores import score
from semdsl.eval.vias import ViaPairs, discs_in, pair_vias
from semdsl.imaging.load import load
from semdsl.imaging.micrograph import Reading
from semdsl.imaging.segment import segment

Image = NDArray[np.generic]
#: A predicted mask, the true one, and how their vias paired.
Outcome = tuple[Image, Image, ViaPairs | None]

SEED = 11
RANDOM = np.random.default_rng(SEED)

CHANGES: dict[str, Callable[[Image], Image]] = {
    "as scanned": lambda grey: grey,
    "noise of sigma 15 added": lambda grey: grey + RANDOM.normal(0, 15, grey.shape),
    "a third of the contrast": lambda grey: grey / 3 + 80,
    "a tilt of 3 times the contrast": lambda grey: 0.7 * grey + np.linspace(0, 100, grey.shape[1]),
    "1% salt": lambda grey: np.where(RANDOM.random(grey.shape) < 0.01, 255, grey),
}


def report(name: str, outcomes: Iterable[Outcome]) -> None:
    dices, errors, nets, pairs = [], 0, 0, np.zeros(3, int)
    for mask, truth, paired in outcomes:
        scores = score(mask, truth)
        dices.append(scores.dice)
        errors, nets = errors + scores.errors, nets + scores.true_nets
        pairs += paired or 0
    vias = f"{ViaPairs(*pairs).f1:.3f}" if pairs.any() else "-"
    print(f"{name:40} Dice {np.mean(dices):.4f}  errors {errors:3}/{nets:<5} via F1 {vias}")


def real(change: Callable[[Image], Image]) -> Iterator[Outcome]:
    for _, image, truth, vias in labelled():
        found = segment(load(np.rint(change(load(image).grey)).clip(0, 255).astype(np.uint8)))
        paired = None if vias is None else pair_vias(found.vias, discs_in(vias), truth.shape)
        yield found.mask, truth, paired


def multi_otsu(grey: Image) -> Image:
    """The usual recipe: smooth, then cut at the lower of two Otsu thresholds."""
    smooth = ndimage.gaussian_filter(grey, 1.5)
    return smooth > threshold_multiotsu(smooth)[0]


def simulated(look: str, widths: tuple[int, int]) -> Iterator[Outcome]:
    for family in (*PAPER_FAMILIES, "routed"):
        for index in range(5):
            program = generate_program(family, SEED, index, line_widths=widths)
            exposure = expose(*layers(program), look=look, seed=index)
            found = segment(load(exposure.image), Reading(invert=look == "trenches"))
            truth = exposure.mask > 0
            yield found.mask, truth, pair_vias(found.vias, lower(program).discs / UNIT, truth.shape)


def salted(clean: Image) -> Image:
    return np.where(RANDOM.random(clean.shape) < 0.01, np.uint8(255), clean)


def speed() -> None:
    binary = render(generate_program("manhattan", SEED, 0))
    grey = simulate(generate_program("routed", SEED, 0, (512, 512), line_widths=(16, 28)))
    images = {
        "256 px binary": binary,
        "256 px binary, 1% salt": salted(binary),
        "512 px grey": grey,
        "4096 x 3536 grey": np.tile(grey, (7, 8))[:3536],
    }
    for name, image in images.items():
        repeats = 3 if image.size > 1e6 else 50
        ours = best_seconds(partial(segment, load(image)), repeats)
        line = f"{name:40} {ours * 1e3:8.2f} ms"
        if "grey" in name:
            usual = best_seconds(partial(multi_otsu, image), repeats)
            line += f"  {ours / usual:.2f} times smoothing and multi-Otsu"
        print(line)


def main() -> None:
    if have_data():
        for name, change in CHANGES.items():
            report(f"ic-metal, {name}", real(change))
        recipes = {
            "at half height": lambda scan: segment(scan).relief > 0.5,
            "multi-Otsu": lambda scan: multi_otsu(scan.grey),
            "threshold 100": lambda scan: segment(scan, Reading(threshold=100)).mask,
        }
        for name, recipe in recipes.items():
            report(
                f"ic-metal, {name}", ((recipe(load(x.image)), x.truth, None) for x in labelled())
            )
    for look in PRESETS:
        for widths in ((4, 6), (7, 15), (16, 28)):
            report(f"simulated {look}, lines {widths[0]}-{widths[1]} px", simulated(look, widths))
    drawn = [render(generate_program(f, SEED, k)) for f in PAPER_FAMILIES for k in range(50)]
    report("rendered, 1% salt", ((segment(load(salted(x))).mask, x > 0, None) for x in drawn))
    speed()


if __name__ == "__main__":
    main()
