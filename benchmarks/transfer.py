"""A small U-Net trained only on generated images, scored on real ones. Needs torch.

The look is calibrated on two tiles, without their labels. The other three images are the test:
one more tile, and two at 2.4 times lower magnification. Networks differ in their training images
alone: programs, first weights and schedule are the same.

Our labels end at half height, and this data set's tracks are drawn further in. So each network is
trained twice: on our labels, and on those labels inset as the two calibration tiles' are.
"""

import argparse
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import nn

from benchmarks.common import have_data
from benchmarks.ic_metal import Labelled, labelled
from semdsl import Program, reconstruct, render, score
from semdsl.augment.calibrate import calibrate
from semdsl.augment.families import generate_program
from semdsl.augment.look import Look
from semdsl.augment.sem import expose, layers
from semdsl.augment.sem_filters import blur
from semdsl.runtime.progress import track

CALIBRATION = ("tile_a", "tile_b")
SIDE, BATCH = 128, 8
#: Training images show the calibrated sample at these magnifications.
ZOOMS = (0.3, 1.1)

#: A program and its zoom to an image and its label.
Imaging = Callable[[Program, float, np.random.Generator], tuple[NDArray, NDArray]]


def plain(program: Program, zoom: float, rng: np.random.Generator) -> tuple[NDArray, NDArray]:
    mask = render(program)
    return mask, mask


def simulated(
    look: Look, program: Program, zoom: float, rng: np.random.Generator
) -> tuple[NDArray, NDArray]:
    dose = rng.uniform(0.2, 1.2)  # Slower scans and reduced images have less noise.
    look = replace(
        look.zoomed(zoom),
        detector_noise=look.detector_noise * dose,
        shot_noise=look.shot_noise * dose**2,
    )
    exposure = expose(*layers(program), look=look, seed=rng)
    return exposure.image, exposure.mask


def degraded(program: Program, zoom: float, rng: np.random.Generator) -> tuple[NDArray, NDArray]:
    """The usual augmentation, which knows nothing of the microscope."""
    ground = rng.uniform(0, 100)
    wire = rng.uniform(ground + 30, 255)
    look = Look(ground, wire, wire, blur=rng.uniform(0, 4), detector_noise=rng.uniform(0, 15))
    exposure = expose(*layers(program), look=look, seed=rng)
    return exposure.image, exposure.mask


def inset(mask: NDArray, program: Program, pixels: float) -> NDArray:
    """A program's mask with its edges moved in, except around vias."""
    vias = render(program, layer="vias").astype(np.float32)
    # One sigma inside a blurred edge, 84% is covered.
    inner = blur(mask.astype(np.float32), pixels) > 0.84 * 255
    return (mask > 0) & (inner | (blur(vias, 2 * pixels) > 0.05 * 255))


def best_inset(tiles: list[Labelled]) -> float:
    """How far inside the edges of their reconstructions the tiles' labels lie."""
    pairs = [(reconstruct(tile.image, subpixel=True).program, tile.truth) for tile in tiles]
    return max(
        np.arange(0, 5, 0.25),
        key=lambda px: sum(score(inset(render(p), p, px), truth).dice for p, truth in pairs),
    )


def _block(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False, padding_mode="replicate")
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU())


class UNet(nn.Module):
    """Three levels, from half the image's resolution down."""

    def __init__(self) -> None:
        super().__init__()
        self.down = nn.ModuleList(
            nn.Sequential(_block(inputs, outputs, 2), _block(outputs, outputs))
            for inputs, outputs in ((1, 8), (8, 16), (16, 32))
        )
        self.up = nn.ModuleList([_block(32 + 16, 16), _block(16 + 8, 8)])
        self.head = nn.Conv2d(8, 1, 1)

    def forward(self, grey: torch.Tensor) -> torch.Tensor:
        levels = [grey / 255]
        for down in self.down:
            levels.append(down(levels[-1]))
        features = levels.pop()
        for up in self.up:
            skip = levels.pop()
            features = up(torch.cat([nn.functional.interpolate(features, skip.shape[2:]), skip], 1))
        return nn.functional.interpolate(self.head(features), grey.shape[2:], mode="bilinear")


def train(imaging: Imaging, line_width: float, margin: float, steps: int, seed: int) -> UNet:
    torch.manual_seed(seed)
    network = UNet().to(memory_format=torch.channels_last)
    optimizer = torch.optim.AdamW(network.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.01, total_steps=steps)
    for step in track(range(steps), steps, "training"):
        pairs = []
        for index in range(step * BATCH, (step + 1) * BATCH):
            rng = np.random.default_rng((seed, index))
            zoom = np.exp(rng.uniform(*np.log(ZOOMS)))
            widths = round(0.9 * zoom * line_width), round(1.1 * zoom * line_width)
            program = generate_program("routed", seed, index, (SIDE, SIDE), line_widths=widths)
            image, mask = imaging(program, zoom, rng)
            image = image * rng.uniform(0.85, 1.15) + rng.uniform(-10, 10)
            pairs.append((image, inset(mask, program, margin * zoom)))
        images, masks = torch.tensor(np.array(pairs), dtype=torch.float32).split(1, dim=1)
        loss = nn.functional.binary_cross_entropy_with_logits(network(images), masks)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
    return network.eval()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=600)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if not have_data():
        return
    torch.set_num_threads(1)
    tests = [each for each in labelled() if each.name not in CALIBRATION]
    tiles = [each for each in labelled() if each.name in CALIBRATION]
    look = calibrate([tile.image for tile in tiles])
    print(f"{sum(weights.numel() for weights in UNet().parameters()):,} weights")
    ways = {"calibrated": partial(simulated, look), "plain": plain, "degraded": degraded}
    for margin, (label, imaging) in product((0, best_inset(tiles)), ways.items()):
        start = time.process_time()
        network = train(imaging, look.line_width, margin, arguments.steps, arguments.seed)
        print(f"{label}, labels inset {margin:g} px: {time.process_time() - start:.0f} CPU seconds")
        for test in tests:
            grey = torch.tensor(np.array(Image.open(test.image)), dtype=torch.float32)
            with torch.no_grad():
                scores = score(network(grey[None, None])[0, 0].numpy() > 0, test.truth)
            print(
                f"  {test.name:7} Dice {scores.dice:.3f} (all white {scores.all_white_dice:.3f}), "
                f"{scores.errors} electrical errors in {scores.true_nets} nets"
            )


if __name__ == "__main__":
    main()
