"""Warnings that need no geometry: statements that are legal, but probably not what was meant."""

import re
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from semdsl.dsl import limits
from semdsl.dsl.diagnostics import Diagnostic, Fix, in_source_order
from semdsl.dsl.nodes import NO_CAP, Cap, Number, Program, Repeat, Statement, Wire, magnitude
from semdsl.dsl.printer import number_text
from semdsl.dsl.source import Source, Span
from semdsl.dsl.words import words_in

ZERO_MOVE = "W201"
DOUBLES_BACK = "W202"
IDLE_CAP = "W203"
CAPS_OVERLAP = "W204"
CAP_TOO_LONG = "W205"
DUPLICATE = "W206"
IDLE_REPEAT = "W207"

#: Which word of a WIRE each part starts at, the keyword being word 0.
_START_CAP, _END_CAP, _MOVES = 4, 6, 8

_REST_OF_LINE = re.compile(r"[^\S\r\n]*+(?:\r\n?|\n|\Z)")


def check(program: Program) -> list[Diagnostic]:
    """The warnings of a program in source order, up to `limits.FAULTS` of each kind."""
    counts: Counter[str] = Counter()
    found = []
    for warning in warnings(program):
        counts[warning.code] += 1
        if counts[warning.code] < limits.FAULTS:
            found.append(warning)
        elif counts[warning.code] == limits.FAULTS:
            message = f"{warning.message} (further {warning.code} warnings are not listed)"
            found.append(replace(warning, message=message))
    return in_source_order(found)


def warnings(program: Program) -> Iterator[Diagnostic]:
    """Every warning of a program, one at a time."""
    return _check_block(program.statements, program.source)


@dataclass
class _Written:
    """A statement and its text, if it has any."""

    statement: Statement
    source: Source | None

    @cached_property
    def _words(self) -> list[Span]:
        span = self.statement.span
        return list(words_in(self.source.text, span)) if self.source and span else []

    def words(self, first: int, count: int = 2) -> Span | None:
        """Where some of its words are. A statement edited since it was parsed may lack them."""
        if first + count > len(self._words):
            return self.statement.span
        return Span(self._words[first].start, self._words[first + count - 1].end)

    def warn(
        self, code: str, message: str, hint: str, span: Span | None, fixed: str | None = None
    ) -> Diagnostic:
        """A warning, whose fix puts `fixed` in the place of `span` unless a comment is there."""
        fix = None
        if self.source and span and fixed is not None and self.source.text.find("#", *span) < 0:
            fix = Fix(span, fixed) if fixed else _deletion(self.source.text, span)
        return Diagnostic(code, message, hint, span, self.source, fix=fix)


def _deletion(text: str, span: Span) -> Fix:
    """Delete words with the space before them, and their line if nothing else is on it."""
    start = span.start
    while text[start - 1] in " \t":
        start -= 1
    if text[start - 1] not in "\r\n":
        return Fix(Span(start, span.end), "")
    rest = _REST_OF_LINE.match(text, span.end)
    return Fix(Span(start, rest.end()) if rest else span, "")


def _check_block(statements: Sequence[Statement], source: Source | None) -> Iterator[Diagnostic]:
    seen: dict[Hashable, int] = {}
    for index, statement in enumerate(statements):
        written = _Written(statement, source)
        first = seen.setdefault(_drawing(statement), index)
        if first != index:
            message = f"this {type(statement).__name__.upper()} repeats an earlier one exactly"
            warning = written.warn(DUPLICATE, message, "delete it", statement.span, "")
            earlier = statements[first].span
            yield replace(warning, related=(earlier,) if earlier else ())
        if isinstance(statement, Wire):
            yield from _check_moves(statement, written)
            yield from _check_caps(statement, written)
        elif isinstance(statement, Repeat):
            if statement.count > 1 and not (statement.dx or statement.dy):
                message = f"all {statement.count} copies lie on top of each other"
                hint = "give the step from one copy to the next as dx and dy"
                yield written.warn(IDLE_REPEAT, message, hint, written.words(2))
            yield from _check_block(statement.body, source)


def _drawing(statement: Statement) -> Hashable:
    """Equal for statements that are the same, or the same wire drawn from its other end."""
    if not isinstance(statement, Wire):
        return statement
    x, y = statement.x, statement.y
    corners = [(x, y)]
    for axis, length in statement.moves:
        if length:
            x, y = (x + length, y) if axis == "H" else (x, y + length)
            corners.append((x, y))
    start, end = _visible(statement.start_cap, statement), _visible(statement.end_cap, statement)
    return statement.width, min((*corners, start, end), (*reversed(corners), end, start))


def _visible(cap: Cap, wire: Wire) -> Cap:
    return cap if cap.length and cap.width > wire.width else NO_CAP


def _check_moves(wire: Wire, written: _Written) -> Iterator[Diagnostic]:
    if not any(length for _, length in wire.moves):
        span = written.words(_MOVES, 2 * len(wire.moves))
        message = "the wire has length 0, so it draws nothing"
        yield written.warn(ZERO_MOVE, message, "give it a length, or delete it", span)
        return
    last_axis = ""
    last_length: Number = 0
    for index, (axis, length) in enumerate(wire.moves):
        if not length:
            span = written.words(_MOVES + 2 * index)
            yield written.warn(ZERO_MOVE, "a move of length 0 draws nothing", "delete it", span, "")
            continue
        if axis == last_axis and length * last_length < 0:
            message = f"`{axis} {number_text(length)}` doubles back over the move before it"
            hint = f"did you mean `{'V' if axis == 'H' else 'H'} {number_text(length)}`?"
            yield written.warn(DOUBLES_BACK, message, hint, written.words(_MOVES + 2 * index))
        last_axis, last_length = axis, length


def _check_caps(wire: Wire, written: _Written) -> Iterator[Diagnostic]:
    if wire.start_cap == wire.end_cap == NO_CAP:
        return
    total = sum(magnitude(length) for _, length in wire.moves)
    whole, width = number_text(total), number_text(wire.width)
    for name, cap, word in ("start", wire.start_cap, _START_CAP), ("end", wire.end_cap, _END_CAP):
        if bool(cap.length) != (cap.width > wire.width):
            cause = f"it is no wider than the wire ({width})" if cap.length else "its length is 0"
            message = f"the {name} cap changes nothing: {cause}"
            hint = "a cap is a length and then a width; write `0 0` for none"
            yield written.warn(IDLE_CAP, message, hint, written.words(word), "0 0")
        elif cap.length > total > 0:
            message = f"the {name} cap is {number_text(cap.length)} long, but the wire only {whole}"
            hint = f"it stops at the far end: write {whole}, or lengthen the wire"
            yield written.warn(CAP_TOO_LONG, message, hint, written.words(word, 1), whole)
    start, end = _visible(wire.start_cap, wire).length, _visible(wire.end_cap, wire).length
    if (overlap := min(start, total) + min(end, total) - total) > 0:
        message = f"the caps overlap by {number_text(overlap)} on a wire {whole} long"
        hint = "shorten them, or write one wider wire"
        yield written.warn(CAPS_OVERLAP, message, hint, written.words(_START_CAP, 4))
