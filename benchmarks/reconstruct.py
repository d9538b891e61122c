"""Accuracy and speed of `reconstruct` with default settings.

python -m benchmarks.reconstruct [real] [synthetic] [traced] [resist] [speed] [--seed N]
"""

import argparse
import io
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import vtracer
from numpy.typing import NDArray
from PIL import Image, ImageDraw

import semdsl
from benchmarks.common import DATA, best_seconds, have_data
from benchmarks.ic_metal import labelled
from semdsl.augment.families import PAPER_FAMILIES, generate_program
from semdsl.augment.sem import simulate
from semdsl.imaging.components import label

SAMPLES = 100
SALT = 0.01


def real(seed: int) -> None:
    """Real SEM images against people's labels, and against our own binarization."""
    print("ic-metal  Dice   own Dice  errors/nets  via F1  moves/net")
    dices, own, errors, nets, moves, drawn, pairs = [], [], 0, 0, 0, 0, np.zeros(3)
    for name, image, truth, vias in labelled():
        result = semdsl.reconstruct(image)
        s = semdsl.score(result.program, truth, truth_vias=vias)
        f1 = "  -  " if vias is None else f"{s.via_f1:.3f}"
        print(
            f"{name:9} {s.dice:.3f}  {result.scores.dice:.3f}     {s.errors:3}/{s.true_nets:<5}"
            f"    {f1}   {s.moves_per_net:.2f}"
        )
        dices.append(s.dice)
        own.append(result.scores.dice)
        errors, nets = errors + s.errors, nets + s.true_nets
        moves, drawn = moves + s.moves, drawn + s.predicted_nets
        pairs += s.via_pairs or 0
    print(
        f"all       {np.mean(dices):.3f}  {np.mean(own):.3f}     {errors / nets:<9.1%}"
        f"    {2 * pairs[0] / pairs[1:].sum():.3f}   {moves / drawn:.2f}"
    )


def synthetic(seed: int) -> None:
    """Rendered programs of the paper's families."""
    print("family      salt  Dice    length/source  pixel-exact")
    random = np.random.default_rng(seed)
    for family in PAPER_FAMILIES:
        programs = [generate_program(family, seed, index) for index in range(SAMPLES)]
        for salt in (0, SALT):
            dices, length = [], 0
            for program in programs:
                clean = semdsl.render(program)
                image = np.where(random.random(clean.shape) < salt, np.uint8(255), clean)
                found = semdsl.reconstruct(image).program
                dices.append(semdsl.score(found, program).dice)
                length += found.moves + found.vias
            ratio = length / sum(program.moves + program.vias for program in programs)
            exact = np.mean(np.equal(dices, 1))
            print(f"{family:11} {salt:<4.0%}  {np.mean(dices):.4f}  {ratio:<13.3f}  {exact:.0%}")


def rasterize(path: Path) -> NDArray[np.uint8]:
    """A frame of traced labels: polygons for tracks, circles for vias."""
    svg = ElementTree.parse(path).getroot()
    image = Image.new("L", (int(svg.attrib["width"]), int(svg.attrib["height"])))
    pen = ImageDraw.Draw(image)
    for polygon in svg.iterfind("{*}path"):
        pen.polygon([float(n) for n in re.findall(r"-?[\d.]+", polygon.attrib["d"])], fill=255)
    for circle in svg.iterfind("{*}circle"):
        x, y, radius = (float(circle.attrib[key]) for key in ("cx", "cy", "r"))
        pen.circle((x, y), radius, fill=255)
    return np.array(image)


def traced(seed: int) -> None:
    """Whole frames of labels, and how time grows with their area."""
    print("frame      Dice   errors/nets  moves and vias/net  angle")
    for path in sorted((DATA / "ic-metal" / "traced").glob("*.svg")):
        frame = rasterize(path)
        result = semdsl.reconstruct(frame)
        s = semdsl.score(result.program, frame > 0)
        print(
            f"{path.stem}  {s.dice:.3f}  {s.errors:3}/{s.true_nets:<7}  "
            f"{s.moves_per_net + s.vias_per_net:<18.2f}  {result.angle}"
        )
    quarter = frame[: len(frame) // 2, : frame.shape[1] // 2].copy()
    for image in (quarter, frame, np.tile(frame, (2, 2))):
        seconds = best_seconds(partial(semdsl.reconstruct, image), 1)
        print(
            f"{image.size / 1e6:5.1f} Mpx  {seconds:5.2f} s  {seconds / image.size * 1e9:.0f} ns/px"
        )


def resist(seed: int) -> None:
    """Lines and contacts: the statements against the count of separate bright shapes."""
    for name, invert in (("Test01", False), ("Ctest1", True), ("Ctest2", False)):
        result = semdsl.reconstruct(DATA / "resist" / f"{name}.tif", invert=invert)
        program = result.program
        print(
            f"{name}: {label(result.segmentation.mask)[1]} shapes, "
            f"{len(program.statements) - program.vias} wires of {program.moves} moves, "
            f"{program.vias} vias, canvas {program.width} x {program.height}, SCALE {program.scale}"
        )


def _png(image: NDArray[np.uint8]) -> bytes:
    encoded = io.BytesIO()
    Image.fromarray(255 - image).save(encoded, "PNG")  # VTracer outlines what is dark.
    return encoded.getvalue()


def _grey_images(seed: int) -> Iterator[tuple[str, list[NDArray[np.uint8]]]]:
    programs = [generate_program("routed", seed, index, (512, 512)) for index in range(10)]
    yield "512 px grey, simulated", [simulate(program, "metal", seed) for program in programs]
    if DATA.is_dir():
        tiles = [each.image for each in labelled() if each.name.startswith("tile")]
        yield "512 px grey, real", [np.array(Image.open(path)) for path in tiles]


def speed(seed: int) -> None:
    """Warm time per image, from pixels in memory to program text, beside VTracer's polygons."""

    def ours(images: list[NDArray[np.uint8]]) -> float:
        work = lambda: [str(semdsl.reconstruct(image).program) for image in images]  # noqa: E731
        return best_seconds(work) / len(images)

    binary = [
        semdsl.render(generate_program(family, seed, index))
        for family in PAPER_FAMILIES
        for index in range(30)
    ]
    files = [_png(image) for image in binary]
    trace = partial(
        vtracer.convert_raw_image_to_svg, img_format="png", colormode="binary", mode="polygon"
    )
    peer = best_seconds(lambda: [trace(file) for file in files]) / len(files)
    print(f"{'VTracer, 256 px binary':24} {peer * 1e3:6.2f} ms")
    for name, images in (("256 px binary", binary), *_grey_images(seed)):
        seconds = ours(images)
        print(f"{name:24} {seconds * 1e3:6.2f} ms  {seconds / peer:5.1f} x VTracer")


PARTS = {part.__name__: part for part in (real, synthetic, traced, resist, speed)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--seed", type=int, default=2027)
    arguments = parser.parse_args()
    for name in arguments.parts or PARTS:
        if name in ("synthetic", "speed") or have_data():
            print(f"\n{PARTS[name].__doc__}")
            PARTS[name](arguments.seed)
