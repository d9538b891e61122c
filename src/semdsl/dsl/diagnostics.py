"""What is wrong with a program, where, and what to write instead."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from semdsl.dsl.source import Source, Span
from semdsl.runtime.errors import LimitError, SemdslError

#: How much of a long source line is shown, before the fault and from the fault on.
SHOWN_BEFORE, SHOWN_AFTER = 60, 80


class Fix(NamedTuple):
    """Text to put in the place of `span`. A fix never changes what a program draws."""

    span: Span
    text: str


@dataclass(frozen=True, slots=True)
class Diagnostic:
    """One fault. Codes that start with W are warnings, and all others errors.

    `span` and `related` are places in `source`; a program built in Python has none.
    `place` is a rectangle x0, y0, x1, y1 on the canvas, in pixels.
    """

    code: str
    message: str
    hint: str = ""
    span: Span | None = None
    source: Source | None = field(default=None, repr=False, compare=False)
    related: tuple[Span, ...] = ()
    place: tuple[float, float, float, float] | None = None
    measured: float | None = None
    required: float | None = None
    unit: str = "px"
    fix: Fix | None = None

    @property
    def severity(self) -> Literal["error", "warning"]:
        return "warning" if self.code.startswith("W") else "error"

    def __str__(self) -> str:
        """The message under its file, line and column, then the source line, carets and hint."""
        where = self.source.name if self.source else "<program>"
        excerpts: list[str] = []
        if self.source and self.span:
            where += ":{}:{}".format(*self.source.locate(self.span.start))
            excerpts += _excerpt(self.source, self.span, "^")
            for span in self.related:
                excerpts += _excerpt(self.source, span, "-")
        hint = [f"  hint: {self.hint}"] if self.hint else []
        return "\n".join(
            [f"{where}: {self.severity} {self.code}: {self.message}", *excerpts, *hint]
        )

    def as_json(self) -> dict[str, Any]:
        """Plain data for `json.dumps`. Lines and columns count from 1, and ends are exclusive."""
        return {
            "file": self.source.name if self.source else None,
            **self._range(self.span),
            "code": self.code,
            "severity": self.severity,
            "message": self.message,
            "hint": self.hint,
            "related": [self._range(span) for span in self.related],
            "place": self.place and list(self.place),
            "measured": self.measured,
            "required": self.required,
            "unit": None if self.measured is None else self.unit,
            "fix": self.fix and {**self._range(self.fix.span), "text": self.fix.text},
        }

    def _range(self, span: Span | None) -> dict[str, int | None]:
        keys = "line", "column", "end_line", "end_column"
        if not (self.source and span):
            return dict.fromkeys(keys)
        values = self.source.locate(span.start) + self.source.locate(span.end)
        return dict(zip(keys, values, strict=True))


class ParseError(SemdslError):
    """Text that is not a program. The message is the first of the `diagnostics`."""

    def __init__(self, diagnostics: Sequence[Diagnostic]) -> None:
        super().__init__(diagnostics)
        self.diagnostics = tuple(diagnostics)

    def __str__(self) -> str:
        first, *others = self.diagnostics
        return f"{first}\n  more errors follow: `semdsl lint` lists them" if others else str(first)


class ProgramLimitError(ParseError, LimitError):
    """A program past one of the language's limits."""


def in_source_order(diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    """Sorted by place in the text, with those that have none last."""
    return sorted(diagnostics, key=lambda found: (0, found.span.start) if found.span else (1, 0))


def printable(text: str) -> str:
    """`text`, of the same length, without characters that a terminal would hide or act on."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else " " if c.isspace() else "\ufffd" for c in text)


def _excerpt(source: Source, span: Span, mark: str) -> tuple[str, str]:
    line, column = source.locate(span.start)
    before = source.text[span.start - min(column - 1, SHOWN_BEFORE) : span.start]
    before = ("..." if column - 1 > SHOWN_BEFORE else "") + printable(before.lstrip("\ufeff"))
    rest = source.text[span.start : span.start + SHOWN_AFTER + 1].split("\n")[0].split("\r")[0]
    shown = printable(rest[:SHOWN_AFTER])
    marks = mark * max(_columns(shown[: span.end - span.start]), 1)
    gutter = f"{line:>5}"
    return (
        f"{gutter} | {before}{shown}{'...' if len(rest) > SHOWN_AFTER else ''}".rstrip(),
        f"{' ' * len(gutter)} | {' ' * _columns(before)}{marks}",
    )


def _columns(text: str) -> int:
    """The width of `text` on a terminal."""
    if text.isascii():
        return len(text)
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text)
