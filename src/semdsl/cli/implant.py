"""`semdsl implant`: defects with exact labels in real images."""

import io
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from semdsl.cli import dataset_options as shared
from semdsl.cli import options
from semdsl.cli.dataset_options import defect_option
from semdsl.runtime.errors import UsageError
from semdsl.runtime.files import STREAM, collect, guard_outputs, write

if TYPE_CHECKING:
    from semdsl.augment.dataset.implants import Implants


def command(
    images: options.Images,
    out: Annotated[
        Path,
        Option("--out", "-o", help="A folder for a data set; or one image: .png, .tif or -."),
    ],
    count: Annotated[int, Option("--count", "-n", min=1, help="Results from each image.")] = 1,
    seed: shared.Seed = 0,
    jobs: shared.Workers = None,
    as_json: Annotated[
        bool, Option("--json", help="Print the defects of one image as JSON.")
    ] = False,
    defects: Annotated[
        list[str] | None,
        defect_option(metavar="KINDS", help=shared.KINDS_HELP, show_default="bridge,break"),
    ] = None,
    hard_negatives: Annotated[
        float, defect_option(metavar="SHARE", help="The share that get a near miss instead.")
    ] = 0,
    per_image: shared.PerImage = 1,
    defect_size: shared.DefectSize = None,
    critical: shared.Critical = False,
    invert: options.Invert = False,
    crop: options.Crop = None,
    pixel_size: options.PixelSize = None,
    threshold: options.Threshold = None,
    page: options.Page = 1,
) -> None:
    """Put defects in real images, with each image's own grey levels and noise."""
    from semdsl.augment.dataset import Flaws, write_dataset
    from semdsl.augment.dataset.flaws import check_share
    from semdsl.augment.dataset.implants import Implants
    from semdsl.imaging.load import SUFFIXES
    from semdsl.report.sheet import contact_sheet

    check_share("the share of hard negatives", hard_negatives)
    kinds, where = ",".join(defects or ["bridge,break"]), shared.placing(defect_size, critical)
    implants = Implants(
        collect(images, SUFFIXES),
        Flaws(kinds, 1 - hard_negatives, per_image, 1, where),
        count,
        seed,
        options.reading(invert, crop, pixel_size, threshold, page),
    )
    if out == STREAM or (out.suffix.lower() in SUFFIXES and not out.is_dir()):
        _one_image(implants, out, as_json)
        return
    if STREAM in implants.images:
        raise UsageError("standard input gives one image: name it, as in -o defect.png")
    if as_json:
        raise UsageError("--json is for one image: a data set lists its defects in metadata.jsonl")
    jobs = shared.workers(jobs)
    shared.report(write_dataset(implants, out, len(implants), jobs=jobs, sheet=contact_sheet), out)


def _one_image(implants: "Implants", out: Path, as_json: bool) -> None:
    from PIL import Image

    from semdsl.augment.implant import Host

    if len(implants) > 1:
        raise UsageError("several results need a folder: give -o FOLDER")
    suffix = out.suffix.lower() or ".png"
    if suffix not in (".png", ".tif", ".tiff"):
        raise UsageError(f"{out}: name a .png or .tif file, which keep every pixel as it is")
    guard_outputs(implants.images, [(implants.images[0], out)])
    sample = implants.sample(Host(implants.images[0], implants.reading), 0, "")
    encoded = io.BytesIO()
    Image.fromarray(sample.image).save(encoded, "PNG" if suffix == ".png" else "TIFF")
    write(out, encoded.getvalue())
    lines = ["{} at {},{}, {} x {} px".format(found.kind, *found.box) for found in sample.defects]
    if as_json:
        lines = [json.dumps([found.record() for found in sample.defects])]
    print(*lines, sep="\n", file=sys.stderr if out == STREAM else sys.stdout)
