"""How fast simulation is, and how well a look calibrated on two real tiles matches the third.

The match is measured in regions taken from the data set's own labels, with code that shares
nothing with the calibration. `python -m benchmarks.look PICTURE.png` also draws the pairs.
"""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

from benchmarks.common import DATA, best_seconds, have_data
from benchmarks.ic_metal import Labelled, labelled
from semdsl import reconstruct
from semdsl.augment.calibrate import calibrate
from semdsl.augment.families import generate_program
from semdsl.augment.look import PRESETS
from semdsl.augment.sem import simulate
from semdsl.compiler.geometry import lower

#: Pixels that a region keeps from the labelled edges, for tracks some 26 px wide.
MARGIN = 8
SEEDS = 20  #: Vias vary from seed to seed, as real ones do from tile to tile.


class Appearance(NamedTuple):
    ground: float
    wire: float
    via: float
    via_median: float
    ground_noise: float
    wire_noise: float
    edge_slope: float  #: grey levels per pixel


def appearance(image: NDArray[np.uint8], tile: Labelled) -> Appearance:
    """Mean levels and noise well inside each labelled region, and the slope of level edges."""
    grey = image.astype(float)
    depth = ndimage.distance_transform_edt
    clear = depth(~tile.vias) > 2 * MARGIN
    ground = clear & (depth(~tile.truth) > MARGIN)
    wire = clear & (depth(tile.truth) > MARGIN)
    inward = depth(tile.vias)
    via = inward > ndimage.maximum_filter(inward, 4 * MARGIN) / 2  # The inner half of each radius.
    noise = grey - ndimage.gaussian_filter(grey, 2)
    # The steepest rise across each straight stretch of edge, averaged over 31 px of its length.
    rise = ndimage.gaussian_filter1d(ndimage.uniform_filter1d(grey, 31), 1, axis=0, order=1)
    steepest = ndimage.maximum_filter1d(np.abs(rise), MARGIN + 1, axis=0)
    edge = ndimage.maximum_filter1d(np.diff(tile.truth, axis=0, prepend=tile.truth[:1]), 3, axis=0)
    straight = ndimage.minimum_filter1d(edge & clear, 45)
    return Appearance(
        *(grey[region].mean() for region in (ground, wire, via)),
        np.median(grey[via]),
        *(noise[region].std() for region in (ground, wire)),
        np.median(steepest[straight]),
    )


def rotations(data: Path = DATA) -> Iterator[tuple[Labelled, NDArray, list[NDArray]]]:
    """Each tile, its image, and simulations of its program in the look of the other two."""
    tiles = [tile for tile in labelled(data) if tile.name.startswith("tile")]
    for tile in tiles:
        look = calibrate([other.image for other in tiles if other is not tile])
        found = reconstruct(tile.image, subpixel=True)
        images = [simulate(found.program, look, seed) for seed in range(SEEDS)]
        yield tile, found.micrograph.grey, images


def main() -> None:
    for side in (256, 1024, 4096):
        geometry = lower(generate_program("routed", 0, 2, (side, side), line_widths=(8, 14)))
        times = {
            name: best_seconds(partial(simulate, geometry, name), 2 + 4096 // side)
            for name in PRESETS
        }
        print(f"{side} px:", ", ".join(f"{name} {1e3 * t:.1f} ms" for name, t in times.items()))
    if not have_data():
        return
    print(f"\n{'':18}" + "".join(f"{name:>14}" for name in Appearance._fields))
    pairs = []
    for tile, real, images in rotations():
        measured = np.array(appearance(real, tile))
        simulated = np.array([appearance(image, tile) for image in images])
        worst = np.abs(simulated - measured).max(axis=0)
        print(f"{tile.name} real       " + "".join(f"{value:14.2f}" for value in measured))
        print(f"{tile.name} simulated  " + "".join(f"{v:14.2f}" for v in simulated.mean(axis=0)))
        print(
            f"  worst of {SEEDS} seeds"
            + "".join(f"{value:14.2f}" for value in worst[:4])
            + "".join(f"{value:14.0%}" for value in worst[4:] / measured[4:])
        )
        pairs.append(np.vstack([real, images[0]]))
    if sys.argv[1:]:
        Image.fromarray(np.hstack(pairs).astype(np.uint8)).save(sys.argv[1])


if __name__ == "__main__":
    main()
