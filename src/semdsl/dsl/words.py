"""The words of a program: finding them, and reading one as a terminal of the grammar."""

import re
from collections.abc import Iterator
from decimal import Decimal

from semdsl.dsl import limits
from semdsl.dsl.nodes import Number, magnitude
from semdsl.dsl.source import Span

#: A comment, or what stands between white space and comments.
WORD = re.compile(r"[^\s#]+|#[^\r\n]*")
#: What people would call a number, whether or not the language allows it where it stands.
NUMERAL = re.compile(r"[+-]?(?:[0-9]++(?:\.[0-9]++)?|\.[0-9]++)")

#: The words that start a line of canonical text.
KEYWORDS = ("CANVAS", "SCALE", "WIRE", "VIA", "REPEAT", "END")
AXES = ("H", "V")


#: The numbers of each statement, in order. A WIRE's moves follow its own.
FIELDS = {
    "CANVAS": ("width", "height"),
    "SCALE": ("nanometres-per-pixel",),
    "WIRE": (
        "x",
        "y",
        "width",
        "start-cap-length",
        "start-cap-width",
        "end-cap-length",
        "end-cap-width",
    ),
    "VIA": ("x", "y", "radius"),
    "REPEAT": ("count", "dx", "dy"),
    "END": (),
}

#: Terminals with a lower limit than other numbers.
_LIMITS = {"SIDE": limits.CANVAS_SIDE, "RADIUS": limits.VIA_RADIUS}


def usage(keyword: str) -> str:
    """The form of a statement."""
    return " ".join([keyword, *FIELDS[keyword], *(["moves"] if keyword == "WIRE" else [])])


def is_number(word: str) -> bool:
    """Whether a word is a numeral within the language's limits."""
    short = len(word) <= limits.NUMBER_CHARACTERS
    return bool(short and NUMERAL.fullmatch(word) and magnitude(value_of(word)) <= limits.MAGNITUDE)


def limit_of(terminal: str) -> int:
    """The largest value, either way, of a numeric terminal."""
    return _LIMITS.get(terminal, limits.MAGNITUDE)


def value_of(numeral: str) -> Number:
    """The exact value of a number as written."""
    value = Decimal(numeral)
    return int(value) if value == int(value) else value


def words_in(text: str, span: Span) -> Iterator[Span]:
    """Where the words of a statement are, comments left out."""
    return (Span(*word.span()) for word in WORD.finditer(text, *span) if word[0][0] != "#")
