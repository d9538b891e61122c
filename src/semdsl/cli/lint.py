"""`semdsl lint`: the faults and design-rule violations of programs."""

import json
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple

from typer import Exit, Option

from semdsl.cli import rule_options as flags
from semdsl.cli.batch import batch
from semdsl.cli.options import Jobs, Programs
from semdsl.runtime.errors import UsageError
from semdsl.runtime.files import STREAM, collect, display_name, guard_outputs, name_outputs, write

if TYPE_CHECKING:
    from semdsl.compiler.rules import Rules
    from semdsl.dsl.diagnostics import Diagnostic


class _Report(NamedTuple):
    """What one input gave: its output, and its count of errors, warnings, fixable and fixed."""

    text: str
    records: list[dict[str, Any]]
    counts: Counter[str]


def command(
    programs: Programs,
    select: Annotated[
        list[str] | None, Option(metavar="CODES", help="Report only these, as in D3,W201.")
    ] = None,
    ignore: Annotated[list[str] | None, Option(metavar="CODES", help="Leave these out.")] = None,
    fix: Annotated[
        bool, Option("--fix", help="Apply the fixes that change no geometry, in place.")
    ] = False,
    form: Annotated[Literal["text", "json"], Option("--format", help="How to report.")] = "text",
    as_json: Annotated[bool, Option("--json", help="The same as --format json.")] = False,
    overlay: Annotated[
        Path | None,
        Option(metavar="OUT", help="Draw the violations: a file for one input, else a folder."),
    ] = None,
    jobs: Jobs = 1,
    rule_file: flags.RuleFile = None,
    units: flags.Units = "px",
    min_width: flags.MinWidth = None,
    min_space: flags.MinSpace = None,
    min_area: flags.MinArea = None,
    min_via_radius: flags.MinViaRadius = None,
    min_via_space: flags.MinViaSpace = None,
    min_via_enclosure: flags.MinViaEnclosure = None,
    grid: flags.Grid = None,
    min_density: flags.MinDensity = None,
    max_density: flags.MaxDensity = None,
    density_window: flags.DensityWindow = None,
) -> None:
    """Report every fault in programs, and check them against design rules."""
    from semdsl.dsl.parser import SUFFIXES

    inputs = collect(programs, SUFFIXES)
    if rule_file == STREAM and STREAM in inputs:
        raise UsageError("standard input cannot hold both the rules and a program")
    rules = flags.gather_rules(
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
    pictures = _pictures(programs, inputs, overlay, rule_file)
    as_json = as_json or form == "json"
    out = sys.stderr if fix and STREAM in inputs else sys.stdout
    work = partial(
        _lint, rules=rules, select=select or (), ignore=ignore or (), fix=fix, as_json=as_json
    )
    records: list[dict[str, Any]] = []
    counts: Counter[str] = Counter()
    items = list(zip(inputs, pictures, strict=True))
    # Workers have no standard input.
    with batch(work, items, label="lint", jobs=1 if STREAM in inputs else jobs) as done:
        for _, report in done:
            out.write(report.text)
            records += report.records
            counts += report.counts + Counter(file=1)
        if as_json:
            print("[" + ",\n ".join(map(json.dumps, records)) + "]", file=out)
        elif counts:
            out.flush()
            print(_tally(counts), file=sys.stderr)
    if counts["error"]:
        raise Exit(1)


def _pictures(
    named: list[Path], inputs: list[Path], overlay: Path | None, rule_file: Path | None
) -> Sequence[Path | None]:
    if overlay is None:
        return [None] * len(inputs)
    from semdsl.imaging.save import image_suffix

    if overlay == STREAM:
        raise UsageError("--overlay needs a file or a folder: the report goes to standard output")
    pictures = name_outputs(named, inputs, overlay, ".png")
    guard_outputs([rule_file] if rule_file else [], zip(inputs, pictures, strict=True))
    image_suffix(pictures[0])
    return pictures


def _lint(
    paths: tuple[Path, Path | None],
    rules: "Rules",
    select: Sequence[str],
    ignore: Sequence[str],
    fix: bool,
    as_json: bool,
) -> _Report:
    from semdsl.compiler.lint import CODES, lint_salvage
    from semdsl.dsl.fixes import fix_text
    from semdsl.dsl.parser import read_text, salvage
    from semdsl.dsl.selection import prefixes

    source, picture = paths
    select, ignore = prefixes(select, CODES), prefixes(ignore, CODES)
    text, name, fixed = read_text(source), display_name(source), 0
    if fix:
        text, fixed = fix_text(text, name, select, ignore)
        if fixed or source == STREAM:
            write(source, text)
    read = salvage(text, name)
    found = lint_salvage(read, rules, select=select, ignore=ignore)
    if picture and not read.faults:
        from semdsl.imaging.save import save_image
        from semdsl.report.violations import overlay

        save_image(picture, overlay(read.program, found))
    elif picture:
        print(f"{picture}: not drawn, since {name} has syntax errors", file=sys.stderr)
    counts: Counter[str] = Counter(fault.severity for fault in found)
    counts.update(fixed=fixed, fixable=sum(fault.fix is not None for fault in found))
    if as_json:
        return _Report("", [fault.as_json() for fault in found], counts)
    return _Report("".join(f"{fault}\n\n" for fault in _worst_places(found)), [], counts)


def _worst_places(found: list["Diagnostic"]) -> Iterator["Diagnostic"]:
    """One violation for each rule and set of statements, which REPEAT can break many times."""
    groups: dict[object, list[Diagnostic]] = {}
    for k, fault in enumerate(found):
        key = (fault.code, fault.required, fault.span, fault.related) if fault.place else k
        groups.setdefault(key, []).append(fault)
    for group in groups.values():
        if len(group) == 1:
            yield group[0]
            continue
        worst = max(group, key=_excess)
        yield replace(worst, message=f"{worst.message} (the worst of {len(group):,} places)")


def _excess(fault: "Diagnostic") -> float:
    """How far a value is from its rule. For the grid, that is what was measured."""
    from semdsl.compiler.lint import RULES

    target = 0 if fault.code == RULES["grid"].code else fault.required
    return abs((fault.measured or 0) - (target or 0))


def _tally(counts: Counter[str]) -> str:
    def counted(noun: str) -> str:
        return f"{counts[noun]:,} {noun}{'s' * (counts[noun] != 1)}"

    faults = " and ".join(counted(noun) for noun in ("error", "warning") if counts[noun])
    parts = [f"{faults or 'no faults'} in {counted('file')}"]
    if counts["fixed"]:
        parts.append(f"{counts['fixed']:,} fixed")
    if counts["fixable"]:
        parts.append(f"--fix mends {counts['fixable']:,}")
    return "; ".join(parts)
