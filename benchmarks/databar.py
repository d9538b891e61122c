"""How often the data bar search is right, on made-up bars and on images that have none."""

import io
from collections import Counter

import numpy as np
from matplotlib import get_data_path
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from benchmarks.common import DATA, have_data
from semdsl import render
from semdsl.augment.families import FAMILIES, generate_program
from semdsl.augment.look import PRESETS
from semdsl.augment.sem import simulate
from semdsl.imaging.databar import scan_rows
from semdsl.imaging.load import load

Pixels = NDArray[np.uint8]

SCANS = 500
CAPTIONS = (
    "EHT = 3.00 kV  WD = 4.2 mm  Mag = 25.00 K X",
    "0.8kV 2.5mm x150k SE(U)   300nm",
    "HV 2.00 kV | HFW 4.14 um | TLD",
    "15kV x5,000 5um",
    "200 nm",
)
FONTS = ("DejaVuSans", "DejaVuSans-Bold", "DejaVuSansMono", "DejaVuSerif")


def compressed(pixels: Pixels, quality: int) -> Pixels:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=quality)
    return np.array(Image.open(file))


def made_scan(kind: str, index: int, rng: np.random.Generator) -> Pixels:
    size = int(rng.choice([256, 512])), int(rng.choice([200, 384]))
    program = generate_program(str(rng.choice(list(FAMILIES))), 7, index, size)
    if kind == "rendered":
        salt = rng.random(size[::-1]) < rng.choice([0, 0.01])
        return render(program) | salt * np.uint8(255)
    grey = simulate(program, str(rng.choice(list(PRESETS))), index)
    if kind == "clipped":
        steep = (grey - np.quantile(grey, rng.uniform(0.1, 0.9))) * rng.choice([2, 5, 20])
        return np.clip(steep + rng.choice([0, 255]), 0, 255).astype(np.uint8)
    return grey


def real_scan(images: list[Pixels], rng: np.random.Generator) -> Pixels:
    image = np.rot90(images[rng.integers(len(images))], rng.integers(4))
    top, left = (rng.integers(max(side - 384, 1)) for side in image.shape)
    return image[top : top + 384, left : left + 384].copy()


def with_bar(scan: Pixels, rng: np.random.Generator) -> tuple[Pixels, int]:
    """The scan with a bar below it, and the row where the bar's text starts."""
    width, height = scan.shape[1], int(rng.choice([16, 30, 64, 160]))
    paper, ink = [(0, 255), (255, 0), (30, 220), (128, 255)][rng.integers(4)]
    size = int(min(rng.choice([10, 12, 16, 24]), height - 4, width // 12))
    font = ImageFont.truetype(f"{get_data_path()}/fonts/ttf/{rng.choice(FONTS)}.ttf", size)
    bar = Image.new("L", (width, height), paper)
    draw = ImageDraw.Draw(bar)
    text = "\n".join(rng.choice(CAPTIONS, 2 if height > 4 * size else 1))
    draw.multiline_text((6, height / 2), text, ink, font, anchor="lm")
    first = len(scan) + int((np.array(bar) != paper).any(axis=1).argmax())
    if rng.random() < 0.25:
        draw.rectangle((0, 0, width - 1, height - 1), outline=ink)
    frame = np.vstack([scan, bar, scan[: rng.choice([0, 0, 0, 6])]])
    return compressed(frame, 70) if rng.random() < 0.5 else frame, first


def report(name: str, scans: list[Pixels], rng: np.random.Generator) -> None:
    counts: Counter[str] = Counter()
    for scan in scans:
        banded = scan.copy()
        banded[-rng.integers(5, 60) :] = rng.choice([0, 255])
        for image in scan, 255 - scan, compressed(scan, 70), banded:
            counts["cut"] += scan_rows(image) < len(image)
        frame, text = with_bar(scan, rng)
        found = scan_rows(frame)
        counts["right"] += abs(found - len(scan)) <= 2
        counts["gone"] += found <= text
    print(
        f"{name:<14}no bar: {counts['cut']} of {4 * len(scans)} cut   "
        f"bar: text left out {counts['gone'] / len(scans):.1%}, "
        f"edge within 2 rows {counts['right'] / len(scans):.1%} of {len(scans)}"
    )


def main() -> None:
    rng = np.random.default_rng(4)
    for kind in "simulated", "clipped", "rendered":
        report(kind, [made_scan(kind, index, rng) for index in range(SCANS)], rng)
    if have_data():
        for name, patterns in {
            "real scans": ("ic-metal/images/*", "resist/*", "wafer/*.tif", "bars/*"),
            "real masks": ("ic-metal/tracks/*", "ic-metal/vias/*", "pcb/boards/*0.png"),
        }.items():
            images = [load(path).grey for part in patterns for path in sorted(DATA.glob(part))]
            report(name, [real_scan(images, rng) for _ in range(SCANS)], rng)


if __name__ == "__main__":
    main()
