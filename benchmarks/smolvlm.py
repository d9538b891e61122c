"""SmolVLM-256M before and after a short fine-tuning, and the tokens of the two forms.

python -m benchmarks.smolvlm [tokens] [train] [before] [after]

It downloads the model (0.5 GB), runs on one thread, and keeps its run in build/smolvlm.
"""

import argparse
import os
import resource
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path
from statistics import fmean, stdev

import torch
from transformers import AutoTokenizer

from semdsl.augment.dataset import Recipe
from semdsl.cli.generate import PAPER_COUNT, PAPER_SALT, PAPER_TEST
from semdsl.eval.scores import score
from semdsl.model.loading import load_proposer, locate
from semdsl.model.tokens import FORMS

BASE = "HuggingFaceTB/SmolVLM-256M-Instruct"

#: What a quarter of an hour on one core allows.
TRAINING = (
    f"train vlm --base {BASE} --family paper --salt {PAPER_SALT} --form compact --lora 32 "
    "--freeze-vision --steps 250 --stop-after 200 --batch 1 --rate 5e-4 --validation 0"
)

#: More than the longest of the test programs, so that only a model that rambles is cut off.
MAX_TOKENS = 1200

SCORES = ("iou", "dice", "bf1", "skf1", "assd", "error_rate", "all_white_dice")


def test_samples(count: int) -> list:
    """The first of the test split of `semdsl generate --preset paper`."""
    start = PAPER_COUNT - PAPER_TEST
    return list(Recipe(family="paper", salt=PAPER_SALT).stream(start, start + count))


def count_tokens() -> None:
    tokenizer = AutoTokenizer.from_pretrained(locate(BASE))
    programs = [replace(sample.program, scale=None) for sample in test_samples(PAPER_TEST)]
    for name, form in FORMS.items():
        counts = [len(tokenizer.encode(form.write(each))) + 1 for each in programs]
        print(f"{name} form: {fmean(counts):.0f} tokens a program, {max(counts)} at most")


def evaluate(label: str, name: str, images: int) -> None:
    model = load_proposer(name, form="compact", max_tokens=MAX_TOKENS)
    samples = test_samples(images)
    for constrained in False, True:
        start = time.process_time()
        proposals = model.propose([sample.image for sample in samples], constrained=constrained)
        seconds = (time.process_time() - start) / images
        pairs = list(zip(proposals, samples, strict=True))
        salvaged = [score(proposal.program, sample.program) for proposal, sample in pairs]
        # As in every report, an output that does not run counts as an empty one.
        strict = [
            scores if each.executable else score(replace(each.program, statements=()), true.program)
            for scores, (each, true) in zip(salvaged, pairs, strict=True)
        ]
        print(f"{label}, {'constrained' if constrained else 'unconstrained'}:")
        print(
            f"  executable {sum(each.executable for each in proposals)}/{images}, "
            f"cut off {sum(each.truncated for each in proposals)}, "
            f"{fmean(each.tokens for each in proposals):.0f} tokens, {seconds:.1f} CPU s an image"
        )
        for key in SCORES:
            values = [getattr(scores, key) for scores in strict]
            print(f"  {key} {fmean(values):.3f} +- {stdev(values):.3f}")
        print(f"  dice with sound statements salvaged {fmean(each.dice for each in salvaged):.3f}")
        print(f"  first answer: {proposals[0].text[:120]!r}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["tokens", "train", "before", "after"])
    parser.add_argument("--images", type=int, default=6)
    parser.add_argument("--run", type=Path, default=Path("build/smolvlm"))
    options = parser.parse_args()
    torch.set_num_threads(1)
    if "tokens" in options.parts:
        count_tokens()
    if "train" in options.parts:
        call = [sys.executable, "-m", "semdsl", *TRAINING.split(), "-o", options.run]
        subprocess.run(call, check=True, env=os.environ | {"OMP_NUM_THREADS": "1"})
        used = resource.getrusage(resource.RUSAGE_CHILDREN)
        minutes = (used.ru_utime + used.ru_stime) / 60
        print(f"training: {minutes:.1f} CPU minutes, {used.ru_maxrss / 2**20:.1f} GB", flush=True)
    if "before" in options.parts:
        evaluate("before", BASE, options.images)
    if "after" in options.parts:
        evaluate("after", str(options.run), options.images)


if __name__ == "__main__":
    main()
