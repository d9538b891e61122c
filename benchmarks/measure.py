"""How true and how fast `measure` and `reconstruct --subpixel` are."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr
from skimage.filters import gaussian, threshold_otsu
from skimage.measure import find_contours

from benchmarks.common import DATA, best_seconds, have_data
from semdsl.augment.look import PRESETS, Look
from semdsl.augment.sem import simulate
from semdsl.dsl.nodes import Move, Program, Via, Wire, exact
from semdsl.eval.metrology import measure
from semdsl.fit.pipeline import fit_image
from semdsl.imaging.micrograph import Reading

Pixels = NDArray[np.uint8]

SIDE, PITCH = 512, 24
WIDTHS = np.arange(80, 141) / 10


def grating(width: float, side: int = SIDE) -> Program:
    """Upright lines that run off the canvas."""
    lines = [
        Wire(x, -20, exact(width), (Move("V", side + 40),)) for x in range(16, side - 8, PITCH)
    ]
    return Program(side, side, tuple(lines))


def simulated(width: float, seed: int, look: str) -> Pixels:
    return simulate(grating(width), look, seed)


def analytic(width: float, seed: int, blur: float, noise: float, tilt: float = 0) -> Pixels:
    """Lines 110 grey levels high, from the error function: no code of ours draws them."""
    rng = np.random.default_rng(seed)
    y, x = np.indices((SIDE, SIDE)) + 0.5
    turn = math.radians(tilt)
    away = (x * math.cos(turn) + y * math.sin(turn) + rng.uniform(0, PITCH)) % PITCH - PITCH / 2
    lines = ndtr((width / 2 - away) / blur) - ndtr((-width / 2 - away) / blur)
    return np.rint(60 + 110 * lines + rng.normal(0, noise, x.shape)).clip(0, 255).astype(np.uint8)


def subpixel_width(image: Pixels, reading: Reading) -> float:
    """The mean width, by length, of the wires that the frame does not cut lengthwise."""
    program = fit_image(image, reading, subpixel=True).program
    wires = [s for s in program.statements if isinstance(s, Wire) and 16 <= s.x <= SIDE - 16]
    lengths = [float(sum(abs(move.length) for move in wire.moves)) for wire in wires]
    return float(np.average([float(wire.width) for wire in wires], weights=lengths))


def sweep(name: str, make: Callable[[float, int], Pixels], invert: bool = False) -> None:
    reading, errors = Reading(invert=invert), []
    for seed, width in enumerate(WIDTHS):
        image = make(width, seed)
        found = measure(image, reading).summary["width"].mean, subpixel_width(image, reading)
        errors.append(np.subtract(found, width))
    means, worst = np.mean(errors, axis=0), np.abs(errors).max(axis=0)
    print(f"{name:<34}" + "".join(f"{m:+10.3f}{w:8.3f}" for m, w in zip(means, worst, strict=True)))


def widths() -> None:
    print("Error of the mean width in px, 8 to 14 px in 61 steps: measure, then --subpixel")
    print(f"{'':<34}" + f"{'mean':>10}{'worst':>8}" * 2)
    for look in PRESETS:
        sweep(f"simulated, {look}", partial(simulated, look=look), look == "trenches")
    for blur, noise, tilt in (0.6, 3, 0), (1.2, 10, 0), (2, 20, 0), (1.2, 10, 2):
        name = f"erf, blur {blur}, noise {noise}, tilt {tilt}"
        sweep(name, partial(analytic, blur=blur, noise=noise, tilt=tilt))


def others() -> None:
    print("\nOther quantities in px, simulated: measured (true)")
    for sigma in 0, 0.3, 0.8:
        look = Look(ground=50, wire=150, blur=1, detector_noise=5, roughness=sigma, correlation=15)
        summary = measure(simulate(grating(11), look, 1)).summary
        print(f"  edge roughness {summary['ler'].mean:.2f} ({3 * sigma:.2f})")
    for name, wired in ("metal", False), ("metal", True), ("rims", True):
        places = [(x, y) for x in range(30, SIDE, 56) for y in range(30, SIDE, 56)]
        wires = [Wire(x, -9, 24, (Move("V", 999),)) for x in range(30, SIDE, 56) if wired]
        program = Program(SIDE, SIDE, (*wires, *(Via(x, y, exact(7.3)) for x, y in places)))
        found = measure(simulate(program, name, 1)).summary.get("via_diameter")
        where = "on wires" if wired else "alone"
        print(f"  via diameter, {name}, {where}: {found.mean if found else math.nan:.2f} (14.60)")


def speed() -> None:
    print("\nSeconds; scikit-image smooths, thresholds and traces sub-pixel contours, and no more")

    def contours(image: Pixels) -> object:
        smooth = gaussian(image, 1)
        return find_contours(smooth, threshold_otsu(smooth))

    for side in 512, 2048:
        image = simulate(grating(11, side), "metal", 0)
        ours, theirs = (best_seconds(partial(work, image), 3) for work in (measure, contours))
        print(f"  {side} px: measure {ours:.3f}, scikit-image {theirs:.3f}: {theirs / ours:.1f}x")


def main() -> None:
    widths()
    others()
    if have_data():
        pitch = measure(DATA / "resist" / "Test01.tif")
        assert pitch.pixel_size
        nm = pitch.summary["pitch"].mean * pitch.pixel_size
        print(f"\nReal resist lines: pitch {nm:.2f} nm, {nm / 25.5 - 1:+.2%} from 25.5 nm by FFT")
    speed()


if __name__ == "__main__":
    main()
