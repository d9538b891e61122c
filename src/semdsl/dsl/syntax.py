"""The grammar as a Lark LALR parser that is fed word by word and builds the syntax tree."""

import re
from functools import cache, lru_cache
from typing import Any, NamedTuple

from lark import Lark
from lark.parsers.lalr_parser_state import ParserState

from semdsl.dsl import limits
from semdsl.dsl.nodes import NO_CAP, NO_COMMENTS, Cap, Move, Repeat, Via, Wire, magnitude
from semdsl.dsl.source import Span
from semdsl.dsl.words import KEYWORDS, limit_of, value_of
from semdsl.grammar import GRAMMAR

#: Layouts use the same few numbers over and over, so a word is read once and then remembered.
REMEMBERED_WORDS = 2**15


class Word(NamedTuple):
    """A token for Lark: the name of a terminal, and what the word stands for."""

    type: str
    value: Any = None


class Line:
    """The token of a keyword. It gathers what is known of its statement as the words go by."""

    __slots__ = ("comments", "end", "sound", "start", "type")

    def __init__(self, keyword: str, start: int) -> None:
        self.type = keyword
        self.start = self.end = start
        self.comments = NO_COMMENTS
        self.sound = True  #: False once a stand-in has been fed for a faulty word.


class _Builder:
    """One method per rule of the grammar. An unsound statement comes out as None."""

    def start(self, children: list[Any]) -> list[Any]:
        return children

    canvas = scale = start

    def move(self, children: list[Any]) -> Move:
        return Move(children[0].value, children[1].value)

    def wire(self, children: list[Any]) -> Wire | None:
        line, x, y, width, start_length, start_width, end_length, end_width, *moves = children
        if not line.sound:
            return None
        start, end = (start_length.value, start_width.value), (end_length.value, end_width.value)
        return Wire(
            x.value,
            y.value,
            width.value,
            tuple(moves),
            Cap(*start) if any(start) else NO_CAP,
            Cap(*end) if any(end) else NO_CAP,
            Span(line.start, line.end),
            line.comments,
        )

    def via(self, children: list[Any]) -> Via | None:
        line, x, y, radius = children
        if not line.sound:
            return None
        return Via(x.value, y.value, radius.value, Span(line.start, line.end), line.comments)

    def repeat(self, children: list[Any]) -> Repeat | None:
        line, count, dx, dy, *statements, end = children
        body = tuple(filter(None, statements))
        if not body:
            return None
        copies = count.value if line.sound else 1  # The first copy does not depend on the numbers.
        span = Span(line.start, end.end)
        return Repeat(copies, dx.value, dy.value, body, span, line.comments, end.comments)


@cache
def _lark() -> Lark:
    text = GRAMMAR.read_text(encoding="utf-8")
    return Lark(text, parser="lalr", transformer=_Builder())


def new_parser() -> ParserState[Any]:
    """A parser that has read nothing yet."""
    return _lark().parse_interactive("").parser_state


@cache
def expected(state: int) -> frozenset[str]:
    """The terminals that may come next in a state of the parser."""
    return frozenset(name for name in new_parser().parse_conf.states[state] if name.isupper())


@cache
def _pattern(terminal: str) -> re.Pattern[str]:
    return re.compile(_lark().get_terminal(terminal).pattern.to_regexp(), re.ASCII)


@lru_cache(REMEMBERED_WORDS)
def token(state: int, word: str) -> Word:
    """`word` as a keyword, or as the axis or number that is due. Raises LookupError otherwise."""
    if len(word) <= limits.NUMBER_CHARACTERS:
        for terminal in (*expected(state).difference(KEYWORDS, ["$END"]), *KEYWORDS):
            if not _pattern(terminal).fullmatch(word):
                continue
            if terminal in KEYWORDS:
                return Word(terminal)
            if terminal == "AXIS":
                return Word(terminal, word.upper())
            if magnitude(value := value_of(word)) <= limit_of(terminal):
                return Word(terminal, value)
    raise LookupError
