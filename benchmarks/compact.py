"""The compact model alone: its own output, with no refinement.

python -m benchmarks.compact [synthetic] [widths] [real] [tokens] [speed] [--model FOLDER]
"""

import argparse
import time
from collections.abc import Iterator
from statistics import fmean, median

import torch

import semdsl
from benchmarks.common import have_data
from benchmarks.ic_metal import labelled
from benchmarks.unseen import GENERATORS, unseen_program
from semdsl.augment.dataset import Recipe
from semdsl.augment.families import FAMILIES, PAPER_FAMILIES, generate_program
from semdsl.cli.generate import PAPER_SALT
from semdsl.compiler.raster import Pixels
from semdsl.compiler.transform import Orientation
from semdsl.dsl.nodes import Program
from semdsl.model.compact.model import CompactModel
from semdsl.model.reconstruction import reconstruct
from semdsl.model.tokens import FORMS

#: Of each family, so that the paper's three make its 300.
SAMPLES = 100
#: Images in a timed batch.
BATCH = 32

Pair = tuple[Pixels, Program]


def _generated(family: str, seed: int, **options: object) -> list[Pair]:
    recipe = Recipe(family=family, seed=seed, **options)
    return [(sample.image, sample.program) for sample in recipe.stream(0, SAMPLES)]


def _rendered(programs: Iterator[Program]) -> list[Pair]:
    return [(semdsl.render(program), program) for program in programs]


def _transposed(program: Program) -> Program:
    turned = map(Orientation(True, 1, 1), program.statements)
    return Program(program.height, program.width, tuple(turned))


def _paper(seed: int) -> list[Pair]:
    return [pair for family in PAPER_FAMILIES for pair in _generated(family, seed, salt=PAPER_SALT)]


def _sets(seed: int) -> Iterator[tuple[str, list[Pair]]]:
    for family in FAMILIES:
        yield family, _generated(family, seed, salt=PAPER_SALT)
    yield "paper's 300", _paper(seed)
    yield "transposed", _rendered(_transposed(program) for _, program in _paper(seed))
    for name in GENERATORS:
        yield f"unseen {name}", _rendered(unseen_program(name, seed, k) for k in range(SAMPLES))
    yield "routed, grey", _generated("routed", seed, look="metal")


def synthetic(model: CompactModel, seed: int) -> None:
    """Against the programs that drew the images. No image is binarized or scaled first."""
    print("set                Dice    least  white  BF1    errors/nets  length  executable  free")
    for name, pairs in _sets(seed):
        images, programs = zip(*pairs, strict=True)
        proposals = model.propose(images)
        free = model.propose(images, constrained=False)
        scores = [semdsl.score(p.program, t) for p, t in zip(proposals, programs, strict=True)]
        dices = [each.dice for each in scores]
        written, source = (
            sum(program.moves + program.vias for program in side)
            for side in ([proposal.program for proposal in proposals], programs)
        )
        print(
            f"{name:18} {fmean(dices):.4f}  {min(dices):.3f}  "
            f"{fmean(s.all_white_dice for s in scores):.3f}  {fmean(s.bf1 for s in scores):.3f}  "
            f"{sum(s.errors for s in scores):4}/{sum(s.true_nets for s in scores):<6}  "
            f"{written / source:<6.2f}  {fmean(p.executable for p in proposals):<10.1%}  "
            f"{fmean(p.executable for p in free):.1%}"
        )


def widths(model: CompactModel, seed: int) -> None:
    """Routed programs of one line width each, read as they are."""
    print("line width  Dice")
    for width in 2, 3, 8, 16, 30, 60:
        pairs = _generated("routed", seed, line_widths=(width, width))[: SAMPLES // 5]
        proposals = zip(model.propose([image for image, _ in pairs]), pairs, strict=True)
        dice = fmean(semdsl.score(p.program, truth).dice for p, (_, truth) in proposals)
        print(f"{width:<11} {dice:.3f}")


def real(model: CompactModel, seed: int) -> None:
    """Real SEM images, scaled and tiled as `reconstruct --method vlm --rounds 0` does."""
    if not have_data():
        return
    print("ic-metal  input      Dice to binarized  Dice to labels  errors/nets  moves/net")
    for raw in False, True:
        rows = []
        for name, image, truth, _ in labelled():
            result = reconstruct(image, method="vlm", model=model, rounds=0, raw=raw)
            s = semdsl.score(result.program, truth)
            rows.append((name, result.scores.dice, s.dice, s.errors, s.true_nets, s.moves_per_net))
        _, own, dices, errors, nets, moves = zip(*rows, strict=True)
        rows.append(("all", fmean(own), fmean(dices), sum(errors), sum(nets), fmean(moves)))
        for row in rows:
            line = "{:9} {kind:10} {:<18.3f} {:<15.3f} {:3}/{:<8} {:.2f}"
            print(line.format(*row, kind="raw" if raw else "binarized"))


def tokens(model: CompactModel, seed: int) -> None:
    """The length of each form, with a token for each keyword, number and line break."""
    print("family      " + "".join(f"{name:9}" for name in FORMS) + "written by the model")
    for family in FAMILIES:
        programs = [generate_program(family, seed, index) for index in range(SAMPLES)]
        texts = ([form.write(program) for program in programs] for form in FORMS.values())
        counts = (fmean(len(text.split()) + text.count("\n") for text in each) for each in texts)
        written = fmean(p.tokens for p in model.propose([semdsl.render(p) for p in programs]))
        print(f"{family:12}" + "".join(f"{count:<9.0f}" for count in counts) + f"{written:.0f}")


def speed(model: CompactModel, seed: int) -> None:
    """Processor seconds for an image of 256 px, on one thread: the best of three runs."""
    torch.set_num_threads(1)

    def seconds(images: list[Pixels]) -> float:
        start = time.process_time()
        model.propose(images)
        return (time.process_time() - start) / len(images)

    print(f"family      alone: median  slowest  in batches of {BATCH}")
    for family in FAMILIES:
        images = [image for image, _ in _generated(family, seed, salt=PAPER_SALT)[:BATCH]]
        batched = min(seconds(images) for _ in range(3))
        alone = [min(seconds([image]) for _ in range(3)) for image in images]
        print(f"{family:18} {median(alone):<7.3f} {max(alone):<8.3f} {batched:.3f}")


PARTS = {part.__name__: part for part in (synthetic, widths, real, tokens, speed)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default all")
    parser.add_argument("--model", help="a training folder or weights file")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if unknown := set(options.parts) - PARTS.keys():
        parser.error(f"there is no part {unknown.pop()}")
    model = CompactModel.load(options.model)
    for name in options.parts or PARTS:
        PARTS[name](model, options.seed)
        print()


if __name__ == "__main__":
    main()
