"""`semdsl evaluate`: how well a method turns images into programs."""

import json
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from semdsl.cli import method_options as how
from semdsl.cli import model_options, options
from semdsl.cli.batch import batch
from semdsl.cli.dataset_options import whole_pair
from semdsl.runtime.errors import UsageError
from semdsl.runtime.files import STREAM, guard_outputs, write
from semdsl.runtime.tables import csv_text

if TYPE_CHECKING:
    from semdsl.eval.datasets import Case
    from semdsl.eval.roundtrip import Trip
    from semdsl.imaging.micrograph import Reading
    from semdsl.model.reconstruction import Method

#: The size of the synthetic test set in arXiv 2606.02434.
COUNT = 300
#: Not that of `generate`, so that a model trained on its defaults is not tested on the same.
DATA_SEED = 2606
PLOTS = (".png", ".svg", ".pdf")


def _generated(*flags: str, **settings: Any) -> Any:
    return Option(*flags, rich_help_panel="Generated images", **settings)


def command(
    images: Annotated[
        Path | None,
        Argument(
            help="A folder of images, a labelled set, or MIIC as it unpacks.",
            show_default="generated images",
        ),
    ] = None,
    labels: Annotated[
        Path | None, Option(help="A folder of masks or programs, named as the images are.")
    ] = None,
    vias: Annotated[Path | None, Option(help="A folder of masks of the labels' vias.")] = None,
    against_input: Annotated[
        bool, Option("--against-input", help="Score against the binarized image, despite labels.")
    ] = False,
    programs: Annotated[
        Path | None, Option(help="Score this folder of programs instead of running a method.")
    ] = None,
    count: Annotated[
        int | None,
        Option("--count", "-n", min=1, help="Images to take.", show_default="all, or 300"),
    ] = None,
    as_json: options.Json = False,
    csv: Annotated[
        Path | None, Option(metavar="FILE", help="Write a row for each image; - for stdout.")
    ] = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Write the complexity plot: .png, .svg or .pdf.")
    ] = None,
    family: Annotated[
        str | None, _generated(help="Families, as for generate.", show_default="paper")
    ] = None,
    size: Annotated[str | None, _generated(metavar="W,H", show_default="256")] = None,
    look: Annotated[str | None, _generated(help="Simulate SEM images with this look.")] = None,
    salt: Annotated[float | None, _generated(help="The share of pixels set to white.")] = None,
    data_seed: Annotated[int | None, _generated(min=0, show_default=str(DATA_SEED))] = None,
    method: how.Method = "fit",
    detail: how.Detail = 1.0,
    model: model_options.Model = None,
    endpoint: model_options.Endpoint = None,
    rounds: how.Rounds = None,
    samples: how.Samples = 1,
    seed: how.Seed = 0,
    unconstrained: how.Unconstrained = False,
    raw: Annotated[
        bool | None,
        Option(
            help="Also run the model on the grey images, beside the binarized ones.",
            show_default="for files, and with --look",
            rich_help_panel="The loop",
        ),
    ] = None,
    form: model_options.ModelForm = None,
    max_tokens: model_options.MaxTokens = None,
    timeout: model_options.Timeout = how.TIMEOUT,
    trust_remote_code: model_options.TrustRemoteCode = False,
    invert: options.Invert = False,
    crop: options.Crop = None,
    pixel_size: options.PixelSize = None,
    threshold: options.Threshold = None,
    page: options.Page = 1,
    jobs: options.Jobs = 1,
) -> None:
    """Run a method on many images, render its programs, and score them."""
    from semdsl.eval.roundtrip import report, written_trip
    from semdsl.model.reconstruction import Method

    reading = options.reading(invert, crop, pixel_size, threshold, page)
    asking = model, endpoint, rounds, samples, seed, unconstrained, bool(raw)
    chosen = Method(
        method, detail, False, True, *asking, form, max_tokens, timeout, trust_remote_code
    )
    if programs and chosen != Method():
        raise UsageError("--programs are scored as they are: drop the options of a method")
    if as_json and csv == STREAM:
        raise UsageError("--json and --csv - would both write to standard output: choose one")
    if plot and plot.suffix.lower() not in PLOTS:
        raise UsageError(f"{plot}: a plot's name ends in {', '.join(PLOTS)}")
    recipe = {"family": family, "size": size, "look": look, "salt": salt, "seed": data_seed}
    cases = _cases(images, labels, vias, count, {k: v for k, v in recipe.items() if v is not None})
    written = _written(programs, cases) if programs else {}
    given = [part for case in cases for part in (case.image, case.truth, case.truth_vias)]
    inputs = [*written.values(), *(part for part in given if isinstance(part, Path))]
    targets = [(Path("--csv"), csv), (Path("--plot"), plot)]
    guard_outputs(inputs, [(flag, path) for flag, path in targets if path])
    if against_input:
        cases = [replace(case, truth=None, truth_vias=None) for case in cases]

    runs: dict[str, Callable[[Case], Trip]]
    if programs:
        runs = {programs.resolve().name: partial(written_trip, written, reading=reading)}
    else:
        runs = _runs(chosen, reading, bool(images or look) if raw is None else raw)
    jobs = 1 if method == "vlm" else jobs
    trips: dict[str, list[Trip]] = {name: [] for name in runs}
    with batch(partial(_all_runs, runs), cases, label="evaluate", jobs=jobs) as done:
        for case, found in done:
            for name, trip in found.items():
                trips[name].append(trip)
                if trip.row.fault:
                    print(f"{trip.row.fault}\n  {case.name} counts as empty", file=sys.stderr)
        if all(trips.values()):
            reports = {name: report(each) for name, each in trips.items()}
            _present(trips, reports, as_json, csv, plot)


def _cases(
    images: Path | None,
    labels: Path | None,
    vias: Path | None,
    count: int | None,
    recipe: dict[str, Any],
) -> list["Case"]:
    if images is not None:
        from semdsl.eval.datasets import cases_in

        if recipe:
            raise UsageError(f"the options for generated images do not apply to {images}")
        return cases_in(images, labels, vias)[:count]
    from semdsl.augment.cases import generated_cases
    from semdsl.augment.dataset import Recipe

    if labels or vias:
        raise UsageError("--labels and --vias go with a folder of images")
    if "size" in recipe:
        recipe["size"] = whole_pair(recipe["size"], "--size", "512,256")
    return generated_cases(
        Recipe(**{"family": "paper", "seed": DATA_SEED, **recipe}), count or COUNT
    )


def _written(folder: Path, cases: list["Case"]) -> dict[str, Path]:
    from semdsl.eval.datasets import programs_in
    from semdsl.runtime.errors import SemdslError

    found = programs_in(folder)
    if not any(case.name in found for case in cases):
        raise SemdslError(f"{folder}: no program is named like an image, such as {cases[0].name}")
    return found


def _runs(
    chosen: "Method", reading: "Reading", both: bool
) -> dict[str, Callable[["Case"], "Trip"]]:
    """A column of the report for each kind of input."""
    from semdsl.eval.roundtrip import round_trip

    methods = {"fit": chosen}
    if chosen.method == "vlm":
        loaded = replace(chosen, model=chosen.loop.proposer)
        kinds = ("raw", "binarized") if both else ("binarized",)
        methods = {kind: replace(loaded, raw=kind == "raw") for kind in kinds}
    # The harness has picked the page and cut the crop already.
    return {
        name: partial(
            round_trip,
            partial(method.answer, reading=replace(reading, page=1, crop=None)),
            reading=reading,
        )
        for name, method in methods.items()
    }


def _all_runs(runs: dict[str, Callable[["Case"], "Trip"]], case: "Case") -> dict[str, "Trip"]:
    return {name: run(case) for name, run in runs.items()}


def _present(
    trips: dict[str, list["Trip"]],
    reports: dict[str, dict[str, Any]],
    as_json: bool,
    csv: Path | None,
    plot: Path | None,
) -> None:
    from semdsl.report.evaluation import table

    flat = [{"run": name, **trip.as_dict()} for name, each in trips.items() for trip in each]
    if csv:
        write(csv, csv_text(flat))
    if plot:
        from semdsl.report import complexity

        rows = {name: [trip.row for trip in each] for name, each in trips.items()}
        write(plot, complexity.plot(rows, plot.suffix.lower()))
    if as_json:
        print(json.dumps({"runs": reports, "images": flat}, indent=2))
    elif csv != STREAM:
        print(table(reports))
