"""Text to a `Program`, carrying on after a fault so that one run finds them all."""

import re
from pathlib import Path
from typing import Any, NamedTuple

from semdsl.dsl import limits, mistakes
from semdsl.dsl.comments import CommentReader
from semdsl.dsl.diagnostics import Diagnostic, ParseError, ProgramLimitError, in_source_order
from semdsl.dsl.mistakes import BAD_BLOCK, BAD_HEADER, PAST_LIMIT, Context
from semdsl.dsl.nodes import NO_COMMENTS, Program
from semdsl.dsl.size import is_plainly_too_large
from semdsl.dsl.source import Source, Span
from semdsl.dsl.syntax import Line, Word, expected, new_parser, token
from semdsl.dsl.words import FIELDS, KEYWORDS, WORD
from semdsl.runtime.errors import LimitError, SemdslError
from semdsl.runtime.files import display_name, read_bytes

SUFFIXES = {".semdsl"}

#: `parse` shows the first fault only, so it does not search a long file for all of them.
FAULTS_RAISED = 20

#: Where reading goes on after a fault: at a keyword, or at a line that continues no statement.
_RESUME = re.compile(
    rf"#[^\r\n]*|\s(?=(?:{'|'.join(KEYWORDS)})\b)|[\r\n][^\S\r\n]*+(?![HV]\b|[-+.\d#])(?=\S)",
    re.IGNORECASE,
)
_LINE_BREAK = re.compile(r"[\r\n]")
#: A number, or something like a move: at the start of a line, more of the statement before.
_CONTINUES = re.compile(r"[-+.]?\d|[A-Za-z]{1,2}(?![A-Za-z])")

_TOO_LONG = f"the program is over the limit of {limits.FILE_BYTES // 2**20} MB"
_TOO_MANY = f"the program expands beyond the limit of {limits.MOVES_AND_VIAS:,} moves and vias"
_SMALLER = "split the layout into several programs"
_START_WITH_CANVAS = "start with the size in pixels, as in `CANVAS 256 256`"


class Salvage(NamedTuple):
    """The sound statements of a text, and what is wrong with the rest.

    Without a sound CANVAS, `has_canvas` is false and the program has the largest canvas.
    """

    program: Program
    faults: list[Diagnostic]
    has_canvas: bool = True


def parse(text: str, name: str = "<text>") -> Program:
    """The program in `text`. Raises `ParseError`, whose messages call the text `name`."""
    program, faults, _ = _Reader(Source(text, name), FAULTS_RAISED).read()
    if faults:
        raise (ProgramLimitError if faults[0].code == PAST_LIMIT else ParseError)(faults)
    return program


def salvage(text: str, name: str = "<text>") -> Salvage:
    """Read any text, whatever is wrong with it."""
    return _Reader(Source(text, name), limits.FAULTS).read()


def read_text(path: Path) -> str:
    """The text of a program file, or of standard input for `-`."""
    data = read_bytes(path, limits.FILE_BYTES + 1)
    if len(data) > limits.FILE_BYTES:
        raise LimitError(f"{display_name(path)}: {_TOO_LONG}")
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise SemdslError(
            f"{display_name(path)}:{line}: not UTF-8 text: if this is a program, save it as UTF-8"
        ) from None


def read_program(path: Path | str) -> Program:
    """The program in a file, or on standard input for `-`."""
    return parse(read_text(Path(path)), display_name(Path(path)))


class _Stop(Exception):
    """Reading on would be pointless, or would take the memory that a limit guards."""


class _Block(NamedTuple):
    """An open REPEAT, and the copies made of a statement inside it."""

    line: Line
    copies: int


class _Reader:
    """Feeds words to the LALR parser. After a fault it feeds stand-ins until the grammar is met."""

    def __init__(self, source: Source, most_faults: int) -> None:
        self.source = source
        self.most_faults = most_faults
        self.faults: list[Diagnostic] = []
        self.comments = CommentReader(source.text)
        parser = new_parser()
        self.feed: Any = parser.feed_token
        self.states, self.values = parser.state_stack, parser.value_stack
        self.line: Line | None = None  # The statement being read.
        self.given = 0  # Its words so far.
        self.previous: re.Match[str] | None = None  # The last of them.
        self.blocks: list[_Block] = []
        self.size = 0

    def read(self) -> Salvage:
        try:
            self._refuse_oversize()
            position: int | None = self.source.start
            while position is not None:
                position = self._read_from(position)
            self._finish_line()
            for block in self.blocks:
                span = Span(block.line.start, block.line.end)
                self._report(BAD_BLOCK, "this REPEAT has no END", "close it with END", span)
            if "CANVAS" in self._expected() and not self.faults:
                self._report(BAD_HEADER, "the program is empty", _START_WITH_CANVAS, Span(0, 0))
        except _Stop:
            self._abandon_line()
        while "$END" not in self._expected() or self.blocks:
            self._stand_in("END" if self.blocks else "CANVAS")
        return self._assemble(*self.feed(Word("$END"), True))

    def _read_from(self, position: int) -> int | None:
        """Feed words up to the end of the text, or return where to go on after a fault."""
        feed, states = self.feed, self.states
        for match in WORD.finditer(self.source.text, position):
            try:
                word = token(states[-1], match[0])
            except LookupError:
                if match[0][0] != "#" and not self._replace_number(match):
                    return self._skip_misfit(match)
                continue
            if word.value is not None:
                feed(word)
                self.given += 1
                self.previous = match
            elif not self._start_line(word.type, match):
                return self._resume(match.end())
        return None

    def _start_line(self, keyword: str, match: re.Match[str]) -> bool:
        """Begin a statement, unless it cannot stand here."""
        self._finish_line()
        plain = keyword in ("WIRE", "VIA") and keyword in self._expected()
        if not plain and not self._admit(keyword, Span(*match.span())):
            return False
        self.line, self.given, self.previous = Line(keyword, match.start()), 0, match
        self.feed(self.line)
        if keyword == "END":
            self.blocks.pop()
        return True

    def _admit(self, keyword: str, span: Span) -> bool:
        """Check the order and nesting of statements."""
        if keyword != "CANVAS" and "CANVAS" in self._expected():
            if not any(self._is_canvas(fault.span) for fault in self.faults):
                self._report(BAD_HEADER, "CANVAS must come first", _START_WITH_CANVAS, span)
            self._stand_in("CANVAS")
        if keyword == "REPEAT" and len(self.blocks) == limits.REPEAT_DEPTH:
            message = f"REPEAT is nested beyond the limit of {limits.REPEAT_DEPTH} deep"
            self._refuse(message, "is an END missing?", span)
        if keyword == "END" and not self.blocks:
            self._report(BAD_BLOCK, "this END closes no REPEAT", "delete it", span)
            return False
        if keyword in self._expected():
            return True
        if keyword == "END":
            self._report(BAD_BLOCK, "the REPEAT is empty", "put a statement before its END", span)
            self._stand_in("VIA")
            return True
        place = "first" if keyword == "CANVAS" else "straight after CANVAS"
        self._report(
            BAD_HEADER, f"{keyword} may stand only once, {place}", "move or delete it", span
        )
        return False

    def _is_canvas(self, span: Span | None) -> bool:
        """Whether a faulty word was meant to be CANVAS, whose absence is then no further fault."""
        return span is not None and self.source.text[span.start : span.start + 3].upper() == "CAN"

    def _finish_line(self) -> None:
        line = self.line
        if line is None or self.previous is None:
            return
        if "WIRE" not in expected(self.states[-1]):
            self._add(mistakes.cut_short(self._context()))
            self._abandon_line()
            return
        line.end = self.previous.end()
        line.comments = self.comments.around(line.start, line.end)
        if line.type == "REPEAT":
            self._open_block(line)
        elif line.type == "VIA" or line.type == "WIRE":
            drawn = 1 if line.type == "VIA" else (self.given - len(FIELDS["WIRE"])) // 2
            self.size += drawn * self.blocks[-1].copies if self.blocks else drawn
            if self.size > limits.MOVES_AND_VIAS:
                self._refuse(_TOO_MANY, _SMALLER, Span(line.start, line.end))
        self.line = None

    def _open_block(self, line: Line) -> None:
        count = self.values[-3].value if line.sound else 1
        self.blocks.append(_Block(line, count * (self.blocks[-1].copies if self.blocks else 1)))

    def _abandon_line(self) -> None:
        """Complete the current statement with stand-ins, and leave it out of the program."""
        line, self.line = self.line, None
        if line is None:
            return
        line.sound = False
        line.end = self.previous.end() if self.previous else line.start
        while "WIRE" not in (terminals := self._expected()):
            self.feed(Word(min(terminals), 1))
        if line.type == "REPEAT":
            self._open_block(line)

    def _stand_in(self, keyword: str) -> None:
        """Feed a statement that the grammar needs and the text lacks."""
        if keyword not in self._expected():
            self._stand_in("VIA")
        self.line = Line(keyword, len(self.source.text))
        self.feed(self.line)
        self._abandon_line()
        if keyword == "END":
            self.blocks.pop()

    def _replace_number(self, match: re.Match[str]) -> bool:
        """If the word is a faulty number, report it and go on with the rest of its statement."""
        if not (self.line and (fault := mistakes.bad_number(self._context(), Span(*match.span())))):
            return False
        self._add(fault)
        self.line.sound = False
        self.feed(Word(min(self._expected()), 1))
        self.given += 1
        self.previous = match
        return True

    def _skip_misfit(self, match: re.Match[str]) -> int | None:
        text = self.source.text
        # A complete statement is kept if what follows is on a new line and is not more of it.
        on_new_line = self.previous and _LINE_BREAK.search(text, self.previous.end(), match.start())
        if on_new_line and "WIRE" in self._expected() and not _CONTINUES.match(match[0]):
            self._finish_line()
        self._add(mistakes.misfit(self._context(), Span(*match.span())))
        self._abandon_line()
        if match[0][:6].upper() == "REPEAT" and "REPEAT" in self._expected():
            self._start_line("REPEAT", match)  # So that its END is not a fault too.
            self._abandon_line()
        return self._resume(match.end())

    def _resume(self, position: int) -> int | None:
        for found in _RESUME.finditer(self.source.text, position):
            if found[0][0] != "#":
                return found.end()
        return None

    def _refuse_oversize(self) -> None:
        if len(self.source.text) > limits.FILE_BYTES:
            self._refuse(_TOO_LONG, _SMALLER, Span(0, 0))
        if is_plainly_too_large(self.source.text):
            self._refuse(_TOO_MANY, _SMALLER, Span(0, 0))

    def _assemble(self, canvas: list[Any], *rest: Any) -> Salvage:
        line, width, height = canvas
        scale, scale_comments = None, NO_COMMENTS
        if rest and isinstance(rest[0], list):
            (scale_line, value), rest = rest[0], rest[1:]
            scale, scale_comments = value.value if scale_line.sound else None, scale_line.comments
        program = Program(
            width.value if line.sound else limits.CANVAS_SIDE,
            height.value if line.sound else limits.CANVAS_SIDE,
            tuple(filter(None, rest)),
            scale,
            self.source,
            line.comments,
            scale_comments,
            () if self.faults else self.comments.remaining(),
        )
        return Salvage(program, in_source_order(self.faults), line.sound)

    def _expected(self) -> frozenset[str]:
        return expected(self.states[-1])

    def _context(self) -> Context:
        previous = Span(*self.previous.span()) if self.previous else Span(0, 0)
        keyword = self.line.type if self.line else ""
        return Context(self.source, keyword, self.given, self._expected(), previous)

    def _report(self, code: str, message: str, hint: str, span: Span) -> None:
        self._add(Diagnostic(code, message, hint, span, self.source))

    def _add(self, fault: Diagnostic) -> None:
        if len(self.faults) == self.most_faults:
            message = f"reading stopped here, at the limit of {self.most_faults:,} errors"
            self._refuse(message, "is this file a program?", fault.span)
        self.faults.append(fault)

    def _refuse(self, message: str, hint: str, span: Span | None) -> None:
        self.faults.append(Diagnostic(PAST_LIMIT, message, hint, span, self.source))
        raise _Stop
