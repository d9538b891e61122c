"""`semdsl edit`: change sizes, move, turn, scale and crop, once or as a series."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

from semdsl.cli.batch import batch
from semdsl.cli.options import Jobs, Out, Programs
from semdsl.runtime.errors import SemdslError, UsageError
from semdsl.runtime.files import STREAM, collect, display_name, guard_outputs, name_outputs
from semdsl.runtime.progress import track

if TYPE_CHECKING:
    from semdsl.cli.edit_options import Recipe

_SIZES = "width, length, cap-length, cap-width or radius"


def _edit(flag: str, metavar: str | None, text: str) -> Any:
    return Option(flag, metavar=metavar, help=text, rich_help_panel="Edits, made in this order")


def _select(flag: str, metavar: str | None, text: str) -> Any:
    return Option(flag, metavar=metavar, help=text, rich_help_panel="Edit only what meets all of")


def command(
    programs: Programs,
    out: Out = STREAM,
    caps: Annotated[
        str | None, _edit("--caps", "LENGTH,WIDTH", "Cap both ends of wires; 0,0 takes caps off.")
    ] = None,
    start_cap: Annotated[str | None, _edit("--start-cap", "LENGTH,WIDTH", "Cap the start.")] = None,
    end_cap: Annotated[str | None, _edit("--end-cap", "LENGTH,WIDTH", "Cap the end.")] = None,
    sets: Annotated[list[str] | None, _edit("--set", "SIZE=N", f"Set the {_SIZES}.")] = None,
    biases: Annotated[
        list[str] | None, _edit("--bias", "SIZE=N", "Add to one of those sizes, as in width=-1.5.")
    ] = None,
    extend: Annotated[
        str | None, _edit("--extend", "N", "Push both ends of wires out, or pull them back.")
    ] = None,
    shift: Annotated[str | None, _edit("--shift", "DX,DY", "Move right and down.")] = None,
    flip: Annotated[
        Literal["horizontal", "vertical"] | None,
        _edit("--flip", None, "Swap left and right, or top and bottom."),
    ] = None,
    turn: Annotated[
        int | None, _edit("--turn", "DEGREES", "Turn clockwise: 90, 180 or 270.")
    ] = None,
    scale: Annotated[
        str | None, _edit("--scale", "FACTOR", "Magnify, as in 2, 0.5 or 1/3.")
    ] = None,
    crop: Annotated[str | None, _edit("--crop", "X,Y,W,H", "Keep this window.")] = None,
    lines: Annotated[
        list[str] | None, _select("--line", "N", "Statements on these lines, as in 4 or 2,7-9.")
    ] = None,
    region: Annotated[
        str | None, _select("--region", "X,Y,W,H", "Shapes that reach into this rectangle.")
    ] = None,
    with_width: Annotated[
        str | None, _select("--with-width", "N", "Wires of this width, or a range as in 7:9.")
    ] = None,
    net: Annotated[
        str | None, _select("--net", "X,Y", "Shapes connected to the one at this point.")
    ] = None,
    only: Annotated[Literal["wires", "vias"] | None, _select("--only", None, "One kind.")] = None,
    sweeps: Annotated[
        list[str] | None,
        Option(
            "--sweep",
            metavar="NAME=FROM:TO:STEP",
            help="Write a series to the folder -o, as in width=8:14:0.5. NAME is a size, "
            "bias-SIZE, extend, shift-x, shift-y or scale. Several give every combination.",
        ),
    ] = None,
    keep_nets: Annotated[
        bool, Option("--keep-nets", help="Refuse an edit that makes or breaks a connection.")
    ] = False,
    jobs: Jobs = 1,
) -> None:
    """Edit programs exactly, and say when that makes or breaks a connection.

    Lengths are in pixels, or as in 140nm where the program has a SCALE.
    """
    from semdsl.cli.edit_options import Recipe, series
    from semdsl.dsl.parser import SUFFIXES

    recipe = Recipe(
        caps={"both": caps, "start": start_cap, "end": end_cap},
        sets=sets or [],
        biases=biases or [],
        extend=extend,
        shift=shift,
        flip=flip,
        turn=turn,
        scale=scale,
        crop=crop,
        lines=lines or [],
        region=region,
        with_width=with_width,
        net=net,
        only=only,
    )
    steps = series(recipe, sweeps or [])
    inputs = collect(programs, SUFFIXES)
    if not sweeps:
        outputs = [[path] for path in name_outputs(programs, inputs, out, ".semdsl")]
    elif out == STREAM or out.is_file() or (out.suffix.lower() in SUFFIXES and not out.is_dir()):
        raise UsageError("a sweep writes a series of programs: give -o FOLDER")
    else:
        stems = ["stdin" if path == STREAM else path.stem for path in inputs]
        outputs = [[out / f"{stem}{tag}.semdsl" for tag in steps] for stem in stems]
    items = list(zip(inputs, outputs, strict=True))
    guard_outputs(inputs, ((path, target) for path, targets in items for target in targets))
    with batch(_Editing(steps, keep_nets), items, label="Editing", jobs=jobs) as results:
        for _, notes in results:
            for note in notes:
                print(note, file=sys.stderr)


@dataclass(frozen=True)
class _Editing:
    steps: dict[str, "Recipe"]
    keep_nets: bool

    def __call__(self, item: tuple[Path, list[Path]]) -> list[str]:
        from semdsl.compiler.connections import Wiring
        from semdsl.compiler.formats.convert import FORMATS, save
        from semdsl.dsl.parser import read_program

        source, targets = item
        program = read_program(source)
        wiring = Wiring(program)
        notes, failed = [], False
        work = zip(self.steps.items(), targets, strict=True)
        for (tag, recipe), target in track(work, len(targets), "Sweeping"):
            name = f"{display_name(source)} ({tag[1:]})" if tag else display_name(source)
            try:
                edits, where = recipe.steps(program.scale), recipe.selection(program.scale)
                edited, changes = wiring.edit(edits, where)
                if self.keep_nets and (changes.made or changes.broken):
                    raise SemdslError(f"not written, as {changes}")
                save(edited, target, FORMATS.get(target.suffix.lower(), "semdsl"))
            except SemdslError as error:
                # One step of a series may fail, or a crop miss one of several canvases.
                failed = True
                notes.append(f"{name}: {error}")
                continue
            if changes:
                notes.append(f"{name}: {changes}")
            elif edited == program and not tag:
                notes.append(f"{name}: the edit changes nothing")
        if failed:
            raise SemdslError("\n".join(notes))
        return notes
