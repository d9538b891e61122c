"""`semdsl fmt`: programs in canonical form."""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from semdsl.cli.batch import batch
from semdsl.cli.options import Jobs, Programs
from semdsl.runtime.files import STREAM, collect, display_name, write


def command(
    programs: Programs,
    check: Annotated[
        bool, Option("--check", help="Write nothing; exit with 1 if a file would change.")
    ] = False,
    diff: Annotated[bool, Option("--diff", help="Write nothing; print what would change.")] = False,
    expand: Annotated[bool, Option("--expand", help="Write out every REPEAT.")] = False,
    fold: Annotated[bool, Option("--fold", help="Turn evenly spaced copies into REPEATs.")] = False,
    jobs: Jobs = 1,
) -> None:
    """Format programs in place, keeping their comments and every pixel."""
    from semdsl.dsl.parser import SUFFIXES

    paths = collect(programs, SUFFIXES)
    work = partial(_format, expand=expand, fold=fold, in_place=not (check or diff))
    changed = False
    with batch(work, paths, label="fmt", jobs=1 if STREAM in paths else jobs) as results:
        for path, (text, result) in results:
            if result == text:
                continue
            changed, name = True, display_name(path)
            if diff:
                from semdsl.dsl.diff import unified_diff

                write(STREAM, unified_diff(text, result, name).encode(errors="surrogateescape"))
            elif check or path != STREAM:
                print(f"{'would reformat' if check else 'reformatted'} {name}", file=sys.stderr)
    if check and changed:
        raise Exit(1)


def _format(path: Path, *, expand: bool, fold: bool, in_place: bool) -> tuple[str, str]:
    from semdsl.dsl.formatter import format_text
    from semdsl.dsl.parser import read_text

    text = read_text(path)
    result = format_text(text, display_name(path), expand=expand, fold=fold)
    if in_place and (result != text or path == STREAM):
        write(path, result)
    return text, result
