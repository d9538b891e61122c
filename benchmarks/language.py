"""Parsing, formatting and refusing: `python -m benchmarks.language`. All programs are made up."""

import random
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from lark import Lark
from PIL import Image, ImageDraw

from benchmarks.common import best_seconds
from semdsl import Move, Program, Via, Wire, parse, render
from semdsl.dsl import limits
from semdsl.dsl.folding import fold
from semdsl.grammar import GRAMMAR

MEMORY_CAP = 2 * 10**9
HEAD = "CANVAS 256 256\n"

PAST_A_LIMIT = {
    "a file over 64 MB": lambda: HEAD + " " * limits.FILE_BYTES,
    "a canvas side": lambda: "CANVAS 1000001 1",
    "a number of 60 million digits": lambda: HEAD + "VIA 1 1 " + "9" * 60_000_000,
    "a via radius": lambda: HEAD + "VIA 1 1 100001",
    "REPEAT a million deep": lambda: HEAD + "REPEAT 1 0 0\n" * 10**6,
    "10^14 vias by REPEAT": lambda: HEAD + "REPEAT 9999999 1 0 " * 2 + "VIA 1 1 1 END END",
    "5,000,001 vias written out": lambda: HEAD + "VIA 1 1 1\n" * 5_000_001,
    "2,600,000 vias in REPEAT 2": lambda: (
        f"{HEAD}REPEAT 2 0 1\n" + "VIA 1 1 1\n" * 2_600_000 + "END"
    ),
    "30 million faulty lines": lambda: HEAD + "x\n" * 30_000_000,
}


def random_program(wires: int, seed: int) -> str:
    """Wires of one to three moves."""
    pick = random.Random(seed).randint

    def wire() -> Wire:
        moves = tuple(Move(axis, pick(10, 90)) for axis in "HVH"[: pick(1, 3)])
        return Wire(pick(0, 255), pick(0, 255), pick(4, 15), moves)

    return str(Program(256, 256, tuple(wire() for _ in range(wires))))


def lark_and_pillow(parser: Lark, text: str) -> Image.Image:
    """The plain way: a Lark tree, and a rectangle per move. It has no spans, checks or caps."""
    canvas, *wires = parser.parse(text).children
    image = Image.new("L", (int(canvas.children[1]), int(canvas.children[2])))
    draw = ImageDraw.Draw(image)
    for wire in wires:
        x, y, width = map(int, wire.children[1:4])
        for move in wire.children[8:]:
            axis, length = move.children
            x1, y1 = (x + int(length), y) if axis == "H" else (x, y + int(length))
            draw.rectangle((x - width / 2, y - width / 2, x1 + width / 2, y1 + width / 2), 255)
            x, y = x1, y1
    return image


def seconds_each(work: Callable[[str], object], texts: list[str]) -> float:
    """Processor time, which other load on the machine changes far less than the clock's."""
    start = time.process_time()
    for text in texts:
        work(text)
    return (time.process_time() - start) / len(texts)


def text_to_pixels() -> None:
    plain = partial(lark_and_pillow, Lark(GRAMMAR.read_text(), parser="lalr"))
    for wires, count in (20, 100), (20_000, 1):
        texts = [random_program(wires, seed) for seed in range(count)]
        ways = (lambda text: render(parse(text))), plain
        rounds = [[seconds_each(way, texts) for way in ways] for _ in range(7)]
        ours, theirs = map(min, zip(*rounds, strict=True))
        print(
            f"text to pixels, {wires:,} wires: {ours * 1e3:.2f} ms; "
            f"Lark tree and Pillow {theirs * 1e3:.2f} ms; {theirs / ours:.2f} times as fast"
        )


def folding() -> None:
    for side in 100, 316:
        vias = [Via(7 * i, 9 * j, 2) for i in range(side) for j in range(side)]
        random.Random(0).shuffle(vias)
        program = Program(4096, 4096, tuple(vias))
        seconds, lines = best_seconds(partial(fold, program), 2), str(fold(program)).count("\n")
        print(f"fold a shuffled array of {len(vias):,} vias: {seconds:.2f} s, {lines} lines")


def fmt_check(path: Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [sys.executable, "-m", "semdsl", "fmt", "--check", path],
        capture_output=True,
        text=True,
        preexec_fn=partial(resource.setrlimit, resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP)),
    )


def processor_seconds(path: Path) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    fmt_check(path)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def whole_process(path: Path) -> None:
    path.write_text(random_program(20, 0))
    fmt_check(path).check_returncode()
    wall = best_seconds(partial(fmt_check, path), 10)
    processor = min(processor_seconds(path) for _ in range(10))
    print(f"fmt --check, whole process: {wall:.2f} s; processor time {processor:.2f} s")
    for name, make in PAST_A_LIMIT.items():
        path.write_text(make())
        start = time.perf_counter()
        done = fmt_check(path)
        seconds, message = time.perf_counter() - start, done.stderr.split("\n")[0]
        print(
            f"{name}, under a 2 GB cap: {seconds:.1f} s, {message.removeprefix(str(path.parent))}"
        )


if __name__ == "__main__":
    text_to_pixels()
    folding()
    with tempfile.TemporaryDirectory() as folder:
        whole_process(Path(folder, "a.semdsl"))
