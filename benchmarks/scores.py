"""The paper's five scores, labelling, and image files, against scipy, scikit-image and Pillow."""

import io
import math
import time
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage
from skimage.morphology import skeletonize

from benchmarks.common import best_seconds
from semdsl import render, score
from semdsl.augment.families import generate_program
from semdsl.augment.sem import simulate
from semdsl.eval.summary import PAPER_KEYS
from semdsl.imaging.components import label
from semdsl.imaging.load import load
from semdsl.imaging.save import encode_png

Mask = NDArray[np.bool_]


def reference_scores(predicted: Mask, truth: Mask) -> list[float]:
    """The five scores as they are usually worked out. The tests hold ours to these values."""

    def distances(a: Mask, b: Mask) -> list[NDArray[np.float64]]:
        return [ndimage.distance_transform_edt(~to)[start] for start, to in ((a, b), (b, a))]

    def f1(both: list[NDArray[np.float64]], tolerance: int) -> float:
        if not all(map(len, both)):
            return float(not any(map(len, both)))
        precision, recall = ((way <= tolerance).mean() for way in both)
        return 2 * precision * recall / (precision + recall) if precision + recall else 0.0

    shared, total = (predicted & truth).sum(), predicted.sum() + truth.sum()
    edges = distances(*(m & ~ndimage.binary_erosion(m, border_value=1) for m in (predicted, truth)))
    worst = 0.0 if np.array_equal(predicted, truth) else math.hypot(*truth.shape)
    return [
        shared / (total - shared) if total else 1.0,
        2 * shared / total if total else 1.0,
        f1(edges, 2),
        f1(distances(skeletonize(predicted), skeletonize(truth)), 1),
        np.concatenate(edges).mean() if all(map(len, edges)) else worst,
    ]


def our_scores(predicted: Mask, truth: Mask) -> list[float]:
    scores = score(predicted, truth)
    return [getattr(scores, key) for key in PAPER_KEYS]


def time_scores(name: str, predicted: Mask, truth: Mask) -> None:
    # Both run on one thread, and processor time holds steady when the machine is busy.
    def timed(work: Callable[[Mask, Mask], list[float]], repeats: int) -> tuple[float, list[float]]:
        runs = []
        for _ in range(repeats):
            start = time.process_time()
            values = work(predicted, truth)
            runs.append((time.process_time() - start, values))
        return min(runs)

    repeats = 20 if truth.size < 10**6 else 1
    ours, values = timed(our_scores, max(repeats, 3))
    theirs, expected = timed(reference_scores, repeats)
    same = np.allclose(values, expected)
    print(
        f"{name:<26}{ours * 1e3:9.2f} ms {ours / truth.size * 1e9:5.1f} ns/px   "
        f"reference {theirs * 1e3:9.2f} ms {theirs / ours:5.1f}x   same values: {same}"
    )


def time_images(name: str, pixels: NDArray[np.uint8]) -> None:
    ours = best_seconds(lambda: encode_png(pixels), 50)
    theirs = best_seconds(lambda: Image.fromarray(pixels).save(io.BytesIO(), "PNG"), 50)
    print(f"PNG of {name}: {ours * 1e6:.0f} us, {theirs / ours:.1f}x Pillow")
    print(f"load of {name} in memory: {best_seconds(lambda: load(pixels), 50) * 1e6:.0f} us")


def main() -> None:
    print("Generated wiring against a simulated scan of it, thresholded")
    for size in (256, 256), (1024, 1024), (4096, 3536):
        program = generate_program("manhattan", 0, 0, size)
        truth, grey = render(program) > 0, simulate(program, "metal", 0)
        level = (np.median(grey[truth]) + np.median(grey[~truth])) / 2
        time_scores(f"{size[0]} x {size[1]}", ndimage.uniform_filter(grey, 3) > level, truth)
    mask = render(program := generate_program("manhattan", 0, 0))
    time_scores("256 x 256, unrelated", mask.T > 0, mask > 0)
    ours = best_seconds(lambda: label(mask), 200)
    theirs = best_seconds(lambda: ndimage.label(mask, np.ones((3, 3))), 200)
    print(f"label of a 256 px mask: {ours * 1e6:.0f} us, {theirs / ours:.1f}x scipy")
    time_images("a 256 px mask", mask)
    time_images("a 256 px scan", simulate(program, "metal", 0))


if __name__ == "__main__":
    main()
