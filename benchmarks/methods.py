"""The fitter and the models side by side, through the round-trip harness.

python -m benchmarks.methods [--count N] [--model LABEL=FOLDER ...] [--model-count N] [PART ...]
"""

import argparse
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from benchmarks.common import DATA, have_data
from semdsl.augment.cases import generated_cases
from semdsl.augment.dataset import Recipe
from semdsl.cli.evaluate import COUNT, DATA_SEED
from semdsl.compiler.raster import Pixels
from semdsl.eval.datasets import Case, cases_in
from semdsl.eval.roundtrip import evaluate
from semdsl.model.loading import load_proposer
from semdsl.model.proposer import Proposal, Proposer
from semdsl.model.reconstruction import Method


@dataclass
class Blindfolded:
    """A control: the model answers for some other image, so any gain is the loop's alone."""

    model: Proposer
    name: str = "blindfolded"
    asked: int = 0

    def __post_init__(self) -> None:
        self.tile, self.line_widths = self.model.tile, self.model.line_widths

    def propose(self, images: Sequence[Pixels], **settings: Any) -> list[Proposal]:
        others = []
        for image in images:
            self.asked += 1
            other = Recipe(family="paper", seed=DATA_SEED + 1)[self.asked].image
            others.append(np.pad(other, (0, self.tile), "wrap")[: len(image), : image.shape[1]])
        return self.model.propose([np.ascontiguousarray(each) for each in others], **settings)


def _methods(arguments: argparse.Namespace) -> list[tuple[str, Method, int]]:
    compact = Method("vlm", model=load_proposer())
    methods = [
        ("Fitter", Method(), arguments.count),
        ("Compact, alone", replace(compact, rounds=0), arguments.count),
        ("Compact, in the loop", compact, arguments.count),
        ("Control, in the loop", replace(compact, model=Blindfolded(load_proposer())), 30),
    ]
    if arguments.only_models:
        methods = []
    for label, _, folder in (each.partition("=") for each in arguments.model):
        other = Method("vlm", model=load_proposer(folder), rounds=0)
        methods.append((f"{label}, alone", other, arguments.model_count))
    return methods


def _line(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def _row(label: str, method: Method, cases: list[Case]) -> None:
    report = evaluate(method.answer, cases)
    executable = report["notes"].get("executable_alone", report["executable_rate"])
    groups = ", ".join(f"{name} {each['dice']:.4f}" for name, each in report["groups"].items())
    _line(
        label,
        len(cases),
        f"{executable:.0%}",
        *(f"{report[key]:.4f}" for key in ("iou", "dice", "bf1", "skf1")),
        f"{report['assd']:.2f}",
        f"{report['error_rate']:.1%}",
        f"{report.get('moves_per_net', 0):.2f}",
        f"{report['length_ratio']:.2f}" if "length_ratio" in report else "-",
        f"{report['notes']['as_written']:.0%}" if "as_written" in report["notes"] else "-",
        f"{report['seconds']:.3f}",
        f"{report['all_white_dice']:.2f}",
        groups,
    )


def _header() -> None:
    scores = "IoU", "Dice", "BF1", "SkF1", "ASSD", "Errors", "Moves a net", "Length"
    counts = "Images", "Executable"
    _line("Method", *counts, *scores, "As written", "Seconds", "All white", "Dice of")


def _generated(arguments: argparse.Namespace, family: str, share: int) -> None:
    cases = generated_cases(Recipe(family=family, seed=DATA_SEED), arguments.count)
    _header()
    for label, method, count in _methods(arguments):
        _row(label, method, cases[: min(count, arguments.count // share)])


def synthetic(arguments: argparse.Namespace) -> None:
    """Rendered programs of the paper's three families, 256 px, against those programs."""
    _generated(arguments, "paper", 1)


def routed(arguments: argparse.Namespace) -> None:
    """Rendered programs of the routed family, 256 px, against those programs."""
    _generated(arguments, "routed", 3)


def real(arguments: argparse.Namespace) -> None:
    """The real ic-metal images, against their own binarization."""
    if not have_data():
        return
    cases = cases_in(DATA / "ic-metal" / "images")
    _header()
    for label, method, _ in _methods(arguments):
        is_slow = not label.startswith(("Fitter", "Compact", "Control"))
        # The three square images are one tile each; the others would be 32 more.
        chosen = [case for case in cases if case.name.startswith("tile") or not is_slow]
        _row(label, method, chosen)
        if label.startswith("Compact"):
            _row(f"{label}, raw input", replace(method, raw=True), chosen)


def batches(arguments: argparse.Namespace) -> None:
    """Seconds for each of 60 images of 256 px that are given together: the best of three runs."""
    images = [sample.image for sample in Recipe(family="paper", seed=DATA_SEED).stream(0, 60)]
    for label, method, _ in _methods(arguments)[1:3]:
        times = []
        for _ in range(3):
            start = time.perf_counter()
            list(method.each(images))
            times.append(time.perf_counter() - start)
        _line(label, f"{min(times) / len(images):.3f}")


PARTS = {part.__name__: part for part in (synthetic, routed, real, batches)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--count", type=int, default=COUNT)
    parser.add_argument("--model", action="append", default=[], metavar="LABEL=FOLDER")
    parser.add_argument("--model-count", type=int, default=6, help="images for each --model")
    parser.add_argument("--only-models", action="store_true", help="leave out the other rows")
    given = parser.parse_args()
    for name in given.parts or PARTS:
        print(f"\n{PARTS[name].__doc__}")
        PARTS[name](given)
