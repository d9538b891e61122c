"""The reports of several runs of the round-trip harness, side by side in one table."""

from collections.abc import Iterator, Mapping
from typing import Any

from semdsl.dsl.diagnostics import printable
from semdsl.eval.summary import PAPER_KEYS

Report = Mapping[str, Any]

_PLAIN = (
    *("all_white_dice", "error_rate", "shorts", "opens", "missing", "spurious", "true_nets"),
    *("via_f1", "moves_per_net", "vias_per_net", "length_ratio"),
    *("program_bytes", "residual_bytes", "seconds"),
)


def table(reports: Mapping[str, Report]) -> str:
    """A column for each run, and a line for each figure that any of them has."""
    some_failed = any(each["executable"] < each["images"] for each in reports.values())
    columns = [dict(_cells(each, some_failed)) for each in reports.values()]
    keys = dict.fromkeys(key for column in sorted(columns, key=len)[::-1] for key in column)
    cells = [["", *map(printable, reports)]]
    cells += [[key, *(column.get(key, "-") for column in columns)] for key in keys]
    first, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
    lines = ["  ".join([key.ljust(first), *map(str.rjust, rest, widths)]) for key, *rest in cells]
    report = next(iter(reports.values()))
    return "\n".join([*lines, f"{report['images']} images; reference: {report['reference']}"])


def _cells(report: Report, some_failed: bool) -> Iterator[tuple[str, str]]:
    yield "executable", f"{report['executable']} ({report['executable_rate']:.1%})"
    for key in PAPER_KEYS:
        yield key, f"{report[key]:.4f} +- {report['deviation'][key]:.4f}"
    for key, mean in report["executable_only"].items() if some_failed else ():
        yield f"{key}, executable only", f"{mean:.4f} +- {report['executable_deviation'][key]:.4f}"
    for name, group in report["groups"].items() if len(report["groups"]) > 1 else ():
        yield f"dice, {printable(name)}", f"{group['dice']:.4f}"
    for key, value in [*((key, report.get(key)) for key in _PLAIN), *report["notes"].items()]:
        if value is not None:
            yield key, f"{value:.0f}" if isinstance(value, int) or value >= 100 else f"{value:.4f}"
