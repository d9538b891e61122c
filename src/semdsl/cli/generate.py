"""`semdsl generate`: a labelled data set, from random programs or variations of given ones."""

import math
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from semdsl.augment.look import DEFAULT, PRESETS
from semdsl.cli import dataset_options as shared
from semdsl.cli import rule_options as rule
from semdsl.cli.dataset_options import defect_option
from semdsl.runtime.errors import UsageError
from semdsl.runtime.files import collect, display_name

PAPER_COUNT, PAPER_TEST, PAPER_SALT = 19_200, 300, 0.01


def command(
    out: Annotated[
        Path, Option("--out", "-o", help="A new or empty folder, or that of a run to resume.")
    ],
    count: Annotated[
        int | None, Option("--count", "-n", min=1, help="The number of samples.")
    ] = None,
    preset: Annotated[
        Literal["paper"] | None,
        Option(help="The paper's set: its three families, 18,900 + 300 samples, 1% salt."),
    ] = None,
    family: Annotated[
        list[str] | None,
        Option(
            metavar="NAMES",
            help="Any of vertical, horizontal, manhattan, routed; paper is the first three.",
            show_default="all",
        ),
    ] = None,
    sources: Annotated[
        list[Path] | None,
        Option("--from", help="Vary this program, or a folder of them, instead. May be repeated."),
    ] = None,
    size: Annotated[str, Option(metavar="N|WxH", help="The canvas, in pixels.")] = "256",
    line_width: Annotated[
        str | None, Option(metavar="LOW:HIGH", help="Line widths, in place of the family's.")
    ] = None,
    pixel_size: Annotated[
        float | None, Option(metavar="NM", help="The programs' SCALE, for rules in nm.")
    ] = None,
    seed: shared.Seed = 0,
    salt: Annotated[
        float | None, Option(metavar="SHARE", help="The chance of each pixel being set to white.")
    ] = None,
    sem: Annotated[bool, Option("--sem", help="Simulate SEM images.")] = False,
    look: Annotated[
        str | None,
        Option(
            metavar="NAME|FILE",
            help=f"Simulate with this look: {', '.join(PRESETS)}, or a file from calibrate.",
            show_default=DEFAULT,
        ),
    ] = None,
    clean: Annotated[bool, Option("--clean", help="Also write noise-free twins.")] = False,
    test: Annotated[
        int | None, Option(min=0, help="Put this many of the samples in test/, the rest in train/.")
    ] = None,
    jobs: shared.Workers = None,
    defects: Annotated[
        list[str] | None, defect_option(metavar="KINDS", help=shared.KINDS_HELP)
    ] = None,
    defect_rate: Annotated[
        float, defect_option(metavar="SHARE", help="The share of images that have defects.")
    ] = 0.5,
    hard_negatives: Annotated[
        float, defect_option(metavar="SHARE", help="The share of the others that get a near miss.")
    ] = 0,
    per_image: shared.PerImage = 1,
    defect_size: shared.DefectSize = None,
    critical: shared.Critical = False,
    rule_file: rule.RuleFile = None,
    units: rule.Units = "px",
    min_width: rule.MinWidth = None,
    min_space: rule.MinSpace = None,
    min_area: rule.MinArea = None,
    min_via_radius: rule.MinViaRadius = None,
    min_via_space: rule.MinViaSpace = None,
    min_via_enclosure: rule.MinViaEnclosure = None,
    grid: rule.Grid = None,
    min_density: rule.MinDensity = None,
    max_density: rule.MaxDensity = None,
    density_window: rule.DensityWindow = None,
) -> None:
    """Write labelled training images, with their programs, masks and metadata."""
    if preset:
        count = count or PAPER_COUNT
        salt = PAPER_SALT if salt is None else salt
        test = min(math.ceil(count * PAPER_TEST / PAPER_COUNT), count - 1) if test is None else test
    if count is None:
        raise UsageError("say how many samples to make: give -n COUNT, or --preset paper")
    if sources and family:
        raise UsageError("--from takes the place of --family: give one of them")
    if not defects and (
        defect_rate != 0.5 or hard_negatives or per_image > 1 or defect_size or critical
    ):
        raise UsageError("say which defects the set is about: add --defects, as in bridge,break")
    if pixel_size is not None and not 1e-6 <= pixel_size <= 1e7:
        raise UsageError(f"--pixel-size takes a positive number of nanometres, not {pixel_size:g}")
    rules = rule.gather_rules(
        rule_file,
        units,
        min_width=min_width,
        min_space=min_space,
        min_area=min_area,
        min_via_radius=min_via_radius,
        min_via_space=min_via_space,
        min_via_enclosure=min_via_enclosure,
        grid=grid,
        min_density=min_density,
        max_density=max_density,
        density_window=density_window,
    )

    from semdsl.augment.dataset import Flaws, Recipe, write_dataset
    from semdsl.dsl.parser import SUFFIXES, read_program
    from semdsl.report.sheet import contact_sheet

    flaws = None
    if defects:
        where = shared.placing(defect_size, critical)
        flaws = Flaws(",".join(defects), defect_rate, per_image, hard_negatives, where)
    recipe = Recipe(
        family=",".join(family or [preset or "all"]),
        sources={display_name(p): read_program(p) for p in collect(sources or [], SUFFIXES)},
        size=shared.whole_pair(size, "--size", "256 or 512x384"),
        seed=seed,
        salt=salt or 0,
        look=look or (DEFAULT if sem else None),
        rules=rules,
        line_widths=shared.whole_pair(line_width, "--line-width", "8:14") if line_width else None,
        scale=Decimal(str(pixel_size)) if pixel_size else None,
        flaws=flaws,
    )
    written = write_dataset(
        recipe,
        out,
        count,
        test=test or 0,
        clean=clean,
        jobs=shared.workers(jobs),
        sheet=contact_sheet,
    )
    shared.report(written, out)
