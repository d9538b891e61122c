"""The data factory: the paper's 19,200 pairs against a plain loop, the stream, and implanting."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from benchmarks.common import DATA, best_seconds, have_data
from semdsl.augment.dataset import Flaws, Recipe
from semdsl.augment.defects import NoRoomError
from semdsl.augment.families import PAPER_FAMILIES, generate_program
from semdsl.augment.implant import Host
from semdsl.dsl.nodes import Program, Via
from semdsl.eval.electrical import net_errors
from semdsl.imaging.micrograph import Reading

PAIRS = 19_200

#: Runs a command and prints its processor seconds and its largest process in kB. A process that
#: this large one started directly would inherit its peak.
USAGE = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
    "used = resource.getrusage(resource.RUSAGE_CHILDREN); "
    "print(used.ru_utime + used.ru_stime, used.ru_maxrss)"
)


def pillow_drawing(program: Program) -> Image.Image:
    """A program drawn the obvious way: a rectangle for each move and cap, an ellipse for a via."""
    image = Image.new("L", (program.width, program.height))
    pen = ImageDraw.Draw(image)
    for shape in program.statements:
        x, y = shape.x, shape.y
        if isinstance(shape, Via):
            pen.circle((x, y), shape.radius, 255)
            continue
        points = [(x, y)]
        for axis, length in shape.moves:
            x, y = (x + length, y) if axis == "H" else (x, y + length)
            points.append((x, y))
        pen.line(points, 255, shape.width)
        for (length, width), (x, y), (x1, y1) in (
            (shape.start_cap, *points[:2]),
            (shape.end_cap, *points[:-3:-1]),
        ):
            if length:
                end = x + length * ((x1 > x) - (x1 < x)), y + length * ((y1 > y) - (y1 < y))
                pen.line([(x, y), end], 255, width)
    return image


def plain_loop(folder: Path) -> None:
    """Image and program only: no masks, metadata or contact sheet, and no start-up to pay."""
    rng = np.random.default_rng(0)
    for index in range(PAIRS):
        program = generate_program(PAPER_FAMILIES[index % 3], 0, index)
        pixels = np.array(pillow_drawing(program))
        pixels[rng.random(pixels.shape) < 0.01] = 255
        Image.fromarray(pixels).save(folder / f"{index:06}.png")
        (folder / f"{index:06}.semdsl").write_text(str(program))


def command(*arguments: object) -> tuple[float, float, float]:
    """Seconds, processor seconds and peak megabytes of `generate --preset paper`, as a process."""
    with tempfile.TemporaryDirectory() as folder:
        call = [sys.executable, "-m", "semdsl", "generate", "--preset", "paper", "-o", folder]
        os.sync()  # Or this run would wait for the disk to take the last one's files.
        start = time.perf_counter()
        used, peak = subprocess.check_output(
            [sys.executable, "-c", USAGE, *call, *map(str, arguments)], stderr=subprocess.DEVNULL
        ).split()
        megabytes = int(peak) / (2**20 if sys.platform == "darwin" else 1024)
        return time.perf_counter() - start, float(used), megabytes


def paper_set() -> None:
    command("-n", 30)  # Compiles the kernels, if they are not yet.
    with tempfile.TemporaryDirectory() as folder:
        os.sync()
        start, used = time.perf_counter(), time.process_time()
        plain_loop(Path(folder))
        plain, used = time.perf_counter() - start, time.process_time() - used
    print(f"plain loop, {PAIRS:,} pairs: {plain:.1f} s ({used:.1f} s of processor)")
    for jobs in sorted({1, os.cpu_count() or 1}):
        seconds, used, peak = command("--jobs", jobs)
        print(
            f"generate --jobs {jobs}: {seconds:.1f} s ({used:.1f} s of processor), "
            f"{plain / seconds:.1f}x, {peak:.0f} MB"
        )
    print(f"a tenth of the set: {command('--jobs', 1, '-n', PAIRS // 10)[2]:.0f} MB")


def stream() -> None:
    for name, recipe in {
        "paper, salted": Recipe(family="paper", salt=0.01),
        "routed, simulated": Recipe(family="routed", look="metal"),
        "the same, a defect in each": Recipe(family="routed", look="metal", flaws=Flaws(rate=1)),
    }.items():
        seconds = best_seconds(lambda recipe=recipe: sum(1 for _ in recipe.stream(0, 300)), 3)
        print(f"stream, {name}: {300 / seconds:,.0f} samples/s")


def implanting() -> None:
    """Whether segmenting the result afresh finds just the change of nets that its label claims."""
    expected = {"bridge": (1, 0), "break": (0, 1), "near_bridge": (0, 0), "near_break": (0, 0)}
    for pattern, invert, copies in (
        ("ic-metal/images/*", False, 10),
        ("resist/Test01.tif", False, 25),
        ("wafer/*_reference.tif", True, 25),
        ("pcb/crops/normal/*", False, 1),
    ):
        reading, seconds = Reading(invert=invert), 0.0
        made, right = dict.fromkeys(expected, 0), dict.fromkeys(expected, 0)
        paths = sorted(DATA.glob(pattern))
        for path in paths:
            host = Host(path, reading)
            x, y, width, height = host.micrograph.crop
            for seed, kind in enumerate([*expected] * copies):
                start = time.perf_counter()
                try:
                    image = host.implant(kind, seed=seed).image[y : y + height, x : x + width]
                except NoRoomError:
                    continue
                finally:
                    seconds += time.perf_counter() - start
                again = Host(image, reading).pattern.mask
                made[kind] += 1
                right[kind] += net_errors(again, host.pattern.mask)[:2] == expected[kind]
        shares = ", ".join(f"{kind} {right[kind]}/{made[kind]}" for kind in expected)
        each = 1000 * seconds / sum(made.values())
        print(f"implant, {pattern} ({len(paths)} x {copies}): {shares}; {each:.1f} ms each")


if __name__ == "__main__":
    parts = sys.argv[1:] or ["paper", "stream", "implant"]
    if "paper" in parts:
        paper_set()
    if "stream" in parts:
        stream()
    if "implant" in parts and have_data():
        implanting()
