"""`semdsl train`: one subcommand for each kind of model."""

import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

from semdsl.cli.dataset_options import whole_pair
from semdsl.cli.generate import PAPER_COUNT, PAPER_SALT, PAPER_TEST
from semdsl.cli.model_options import ModelForm, TrustRemoteCode
from semdsl.model.training.settings import PAPER, PAPER_BASE, TUNING, TUNING_LORA
from semdsl.runtime.errors import UsageError, needs_extra

command = typer.Typer(help="Train a model.", no_args_is_help=True)

#: Validation images, unless told otherwise: decoding them is slow beside a training step.
VALIDATION = 32

#: As --base: the compact model with random weights, and with those that come with semdsl.
NEW, SHIPPED = "compact", "shipped"


def _panel(name: str) -> Any:
    return lambda *flags, **settings: Option(*flags, rich_help_panel=name, **settings)


_model, _stream = _panel("The model"), _panel("Generated examples, in place of a data set")
_course, _running = _panel("The course of the run"), _panel("Running")


@command.command()
def vlm(
    out: Annotated[
        Path, Option("--out", "-o", help="A new or empty folder, or that of a run to resume.")
    ],
    data: Annotated[
        Path | None, Argument(help="A data set from semdsl generate.", show_default="a stream")
    ] = None,
    preset: Annotated[
        Literal["paper"] | None,
        Option(help="The paper's model, data and settings. Other options override it."),
    ] = None,
    base: Annotated[
        str | None,
        _model(
            metavar="FOLDER|NAME",
            help="A Hugging Face image-text model or an earlier run; compact for a new compact "
            "model; shipped to go on from ours.",
        ),
    ] = None,
    lora: Annotated[
        int, _model(metavar="RANK", min=0, help="Train adapters of this rank; 0 for all weights.")
    ] = 0,
    freeze_vision: Annotated[
        bool, _model("--freeze-vision", help="Leave the vision encoder as it is.")
    ] = False,
    form: ModelForm = None,
    trust_remote_code: TrustRemoteCode = False,
    family: Annotated[str | None, _stream(metavar="NAMES", show_default="all")] = None,
    size: Annotated[str | None, _stream(metavar="N|WxH", show_default="256")] = None,
    salt: Annotated[float | None, _stream(metavar="SHARE", help="Of pixels set to white.")] = None,
    look: Annotated[str | None, _stream(metavar="NAME|FILE", help="Simulate SEM images.")] = None,
    count: Annotated[
        int | None, _stream("--count", "-n", min=1, help="An epoch.", show_default="endless")
    ] = None,
    steps: Annotated[int | None, _course(min=1, help="Optimizer steps.")] = None,
    epochs: Annotated[float | None, _course(help="Passes over the examples, instead.")] = None,
    batch: Annotated[int | None, _course(min=1, help="Examples in one pass of one GPU.")] = None,
    accumulation: Annotated[int | None, _course(min=1, help="Passes in one step.")] = None,
    rate: Annotated[float | None, _course(help="The peak learning rate.")] = None,
    schedule: Annotated[Literal["cosine", "linear", "flat"] | None, _course()] = None,
    warmup: Annotated[float | None, _course(metavar="SHARE", help="Of the steps.")] = None,
    decay: Annotated[float | None, _course(help="Weight decay.")] = None,
    clip: Annotated[float | None, _course(help="The greatest gradient norm; 0 for none.")] = None,
    precision: Annotated[Literal["auto", "bf16", "fp32"] | None, _course()] = None,
    seed: Annotated[int, _course(min=0)] = 0,
    validation: Annotated[
        int, _course(min=0, help="Held-out images, decoded freely to choose the model.")
    ] = VALIDATION,
    check_every: Annotated[
        int | None,
        _running(
            metavar="STEPS", min=1, help="Validate and checkpoint.", show_default="10 times a run"
        ),
    ] = None,
    stop_after: Annotated[
        int | None, _running(metavar="STEP", min=1, help="Pause here, to be resumed.")
    ] = None,
    workers: Annotated[int, _running(min=0, help="Processes that prepare batches.")] = 0,
    recompute: Annotated[
        bool, _running("--recompute", help="Save memory by gradient checkpointing.")
    ] = False,
    shard: Annotated[
        bool, _running("--shard", help="Divide the model among the GPUs (FSDP).")
    ] = False,
) -> None:
    """Train a model that reads an image and writes its program. Run it again to resume.

    For several GPUs: accelerate launch --multi_gpu -m semdsl train vlm ...
    """
    described = any(each is not None for each in (family, size, salt, look, count))
    if data and described:
        raise UsageError("--family, --size, --salt, --look and --count are not for a data set")
    if preset:
        base, family, described = base or PAPER_BASE, family or "paper", True
        count, salt = count or PAPER_COUNT - PAPER_TEST, PAPER_SALT if salt is None else salt
    if base is None:
        raise UsageError("say what to train: give --base MODEL, --base compact or --preset paper")
    course: dict[str, Any] = {
        "batch": batch,
        "accumulation": accumulation,
        "rate": rate,
        "schedule": schedule,
        "warmup": warmup,
        "decay": decay,
        "clip": clip,
        "precision": precision,
        "seed": seed,
    }
    course = {name: value for name, value in course.items() if value is not None}
    if steps is not None or epochs is not None:
        course |= {"steps": steps, "epochs": epochs}

    from semdsl.augment.dataset import Recipe
    from semdsl.model.training.examples import Example, Examples, Folder, Stream

    with needs_extra("vlm"):
        from semdsl.model.compact import model as compact
        from semdsl.model.compact import training as compact_training
        from semdsl.model.training.learner import Learner
        from semdsl.model.training.trainer import best_of, train

    ours = base in (NEW, SHIPPED) or compact.is_compact(base)
    if ours and (lora or freeze_vision or recompute or shard or form not in (None, "compact")):
        raise UsageError(
            "--lora, --freeze-vision, --form, --recompute and --shard are for other models"
        )
    usual = compact_training.DEFAULTS if ours else TUNING_LORA if lora else TUNING
    settings = replace(PAPER if preset else usual, **course)
    examples: Examples[Example]
    held_out: Examples[Example]
    if data:
        examples, held_out = Folder.open(data).split(validation)
    elif ours and not described:
        examples, held_out = compact_training.stream(seed), compact_training.validation(validation)
    else:
        canvas = whole_pair(size or "256", "--size", "512x256")
        recipe = Recipe(family=family or "all", size=canvas, seed=seed, salt=salt or 0, look=look)
        examples, held_out = Stream(recipe, count).split(validation)
    settings.length(examples.count)  # A wrong call is refused before a model is fetched.
    learner: Learner[Example]
    if ours:
        start = None if base == NEW else compact.SHIPPED if base == SHIPPED else Path(base)
        learner = compact_training.learner(start, seed)
    else:
        with needs_extra("vlm"):
            from semdsl.model.hub.tuning import HubLearner

            learner = HubLearner(
                base,
                examples,
                settings,
                form=form,
                lora=lora,
                freeze_vision=freeze_vision,
                recompute=recompute or preset is not None,
                trust_remote_code=trust_remote_code,
            )
    history = train(
        learner,
        examples,
        out,
        settings,
        validation=held_out,
        check_every=check_every,
        stop_after=stop_after,
        workers=workers,
        shard=shard,
    )
    if os.environ.get("RANK", "0") == "0":
        best = best_of(history)
        chosen = f"; its model is that of step {best['step']}" if "dice" in best else ""
        print(f"{out}: done to step {len(history)}{chosen}", file=sys.stderr)
