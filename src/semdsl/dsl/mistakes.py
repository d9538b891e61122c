"""Why a word does not fit where it stands, in terms of what its writer probably meant."""

import re
import unicodedata
from decimal import Decimal
from typing import NamedTuple

from semdsl.dsl import limits
from semdsl.dsl.diagnostics import Diagnostic, Fix, printable
from semdsl.dsl.printer import number_text
from semdsl.dsl.source import Source, Span
from semdsl.dsl.words import AXES, FIELDS, KEYWORDS, NUMERAL, limit_of, usage, value_of

UNKNOWN_WORD = "E101"
WRONG_COUNT = "E102"
BAD_NUMBER = "E103"
OUT_OF_RANGE = "E104"
BAD_MOVE = "E105"
BAD_HEADER = "E106"
BAD_BLOCK = "E107"
FOREIGN_SYNTAX = "E108"
PAST_LIMIT = "E109"

#: A longer word is cut short in messages.
QUOTED_CHARACTERS = 24

_EXAMPLES = {
    "CANVAS": "CANVAS 256 256",
    "SCALE": "SCALE 0.827",
    "WIRE": "WIRE 0 12 8 0 0 0 0 H 40",
    "VIA": "VIA 35 40 6",
    "REPEAT": "REPEAT 8 20 0",
}
_MANHATTAN = "wires are Manhattan: write H and a length, or V and a length, as in `H 10 V -5`"

#: Habits from other languages: a pattern for the word, the cause, and what to do.
_FOREIGN = (
    (r"```|~~~", "a Markdown code fence is not part of a program", "delete this line"),
    (r"//|/\*|--(?!\d)|%|;", "this is not how a comment starts", "start a comment with #"),
    (
        r"[^(]*[()]",
        "statements take no parentheses or commas",
        "separate the words with spaces, as in `{example}`",
    ),
    (r"\{|\[|\}|\]", "a program has no brackets", "close a REPEAT with END; JSON needs `convert`"),
    (r"\w+=", "numbers are not named", "give them in order, as in `{example}`"),
    (r".*,", "words are separated by spaces, not commas", "write it as in `{example}`"),
    (r".*[;:]", "statements take no semicolons or colons", "write it as in `{example}`"),
    (r"[\"']", "a program has no quotation marks", "write it as in `{example}`"),
)


class Context(NamedTuple):
    """How far the parser had come when a word did not fit."""

    source: Source
    keyword: str  #: Of the statement being read; "" between statements.
    given: int  #: The words of that statement so far, not counting the keyword.
    expected: frozenset[str]  #: The terminals that would have fitted.
    previous: Span  #: The word before.

    @property
    def in_moves(self) -> bool:
        return self.keyword == "WIRE" and self.given >= len(FIELDS["WIRE"])

    @property
    def field(self) -> str:
        """What the next number would have been, or "" if none is due."""
        if self.in_moves:
            return "move length" if "LENGTH" in self.expected else ""
        names = FIELDS.get(self.keyword, ())[self.given :]
        return f"{self.keyword} {names[0].replace('-', ' ')}" if names else ""

    def fault(
        self, code: str, message: str, hint: str, span: Span, fixed: str | None = None
    ) -> Diagnostic:
        fix = None if fixed is None else Fix(span, fixed)
        return Diagnostic(code, message, hint, span, self.source, fix=fix)


def cut_short(at: Context) -> Diagnostic:
    """A statement ended before all of its words were there."""
    if at.in_moves and at.field:
        return at.fault(BAD_MOVE, "the move has no length", _MANHATTAN, at.previous)
    if at.in_moves:
        return at.fault(BAD_MOVE, "the wire has no moves", "add one, such as `H 40`", at.previous)
    return _wrong_count(at, f"but has {at.given}", at.previous)


def bad_number(at: Context, span: Span) -> Diagnostic | None:
    """What is wrong with a word that stands for the number that is due. None if it is no number."""
    word = _text(at, span)
    if not at.field:
        return None
    if NUMERAL.fullmatch(at.source.text, *span):
        return _out_of_range(at, span)
    if re.fullmatch(r"[+-]?\d+,\d+", word):
        hint = f"write `{word.replace(',', '.')}`; numbers have no thousands separators either"
        return at.fault(BAD_NUMBER, f"{_quote(word)} has a decimal comma", hint, span)
    if word[0] in "\u2212\u2013\u2014" and NUMERAL.fullmatch(word, 1):
        message = f"{_quote(word)} starts with a typographic dash"
        return at.fault(BAD_NUMBER, message, "write a plain minus sign", span, f"-{word[1:]}")
    if unit := re.fullmatch(r"[+-]?[\d.]+(px|[nuµμ]m)", word, re.IGNORECASE):
        hint = f"leave out `{unit[1]}`: SCALE is in nanometres per pixel, all else in pixels"
        return at.fault(BAD_NUMBER, f"{_quote(word)} has a unit", hint, span)
    if re.fullmatch(r"[+-]*[\d.][^,;()]*|[+-]?(nan|inf)", word, re.IGNORECASE):
        hint = _hidden(word) or "write digits, with an optional sign and decimal point, like -12.5"
        return at.fault(BAD_NUMBER, f"{_quote(word)} is not a number", hint, span)
    return None


def misfit(at: Context, span: Span) -> Diagnostic:
    """A word that is no keyword, and is not standing for a number."""
    word = _text(at, span)
    if hint := _hidden(word):
        return at.fault(UNKNOWN_WORD, f"{_quote(word)} is not a word of the language", hint, span)
    leading = next((keyword for keyword in KEYWORDS if word.upper().startswith(keyword)), "")
    for pattern, message, hint in _FOREIGN:
        if re.match(pattern, word):
            example = _EXAMPLES.get(leading or at.keyword, _EXAMPLES["WIRE"])
            return at.fault(FOREIGN_SYNTAX, message, hint.format(example=example), span)
    if joined := re.fullmatch(rf"(?i)({'|'.join(KEYWORDS + AXES)})({NUMERAL.pattern})", word):
        code = UNKNOWN_WORD if leading else BAD_MOVE
        fixed = f"{joined[1]} {joined[2]}"
        return at.fault(code, f"{_quote(word)} lacks a space", f"write `{fixed}`", span, fixed)
    is_number, is_axis = NUMERAL.fullmatch(word), word.upper() in AXES
    if at.in_moves:
        return _bad_move(at, span)
    if at.field and is_axis:
        return cut_short(at)
    if at.field:
        message = f"expected the {at.field}, found {_quote(word)}"
        return at.fault(BAD_NUMBER, message, f"write `{usage(at.keyword)}`", span)
    if is_number and at.keyword in _EXAMPLES:
        return _wrong_count(at, "and this is one more", span)
    if is_axis:
        return at.fault(BAD_MOVE, "a move outside a WIRE", f"write `{usage('WIRE')}`", span)
    return _unknown(at, span)


def _bad_move(at: Context, span: Span) -> Diagnostic:
    word = _text(at, span)
    if at.field:
        return cut_short(at)
    if NUMERAL.fullmatch(word):
        if at.given == len(FIELDS["WIRE"]):
            return _wrong_count(at, "and this is one more", span)
        message = "a second length would make the move diagonal"
    elif len(word) > 2 and not word.upper().startswith("DIAG"):
        return _unknown(at, span)
    else:
        message = f"{_quote(word)} is not a move: there are no diagonal moves, only H and V"
    return at.fault(BAD_MOVE, message, _MANHATTAN, span)


def _wrong_count(at: Context, problem: str, span: Span) -> Diagnostic:
    count = len(FIELDS[at.keyword])
    moves = " before its moves" if at.keyword == "WIRE" else ""
    message = f"{at.keyword} takes {count} number{'s' * (count > 1)}{moves}, {problem}"
    hint = f"write `{usage(at.keyword)}`, as in `{_EXAMPLES[at.keyword]}`"
    return at.fault(WRONG_COUNT, message, hint, span)


def _out_of_range(at: Context, span: Span) -> Diagnostic:
    word = at.source.text[span.start : span.end]
    (terminal,) = at.expected
    value, limit = Decimal(word), limit_of(terminal)
    subject = f"the {at.field}, {_quote(word)},"
    if not -limit <= value <= limit:
        hint = "use larger pixels, or a part of the layout"
        return at.fault(PAST_LIMIT, f"{subject} is beyond the limit of {limit:,}", hint, span)
    if len(word) > limits.NUMBER_CHARACTERS:
        message = f"{subject} is over the limit of {limits.NUMBER_CHARACTERS:,} characters"
        return at.fault(PAST_LIMIT, message, "round it", span)
    if terminal.startswith("CAP") and word[0] == "-":
        return at.fault(OUT_OF_RANGE, f"{subject} is negative", "write 0 for no cap", span)
    if value <= 0 and terminal in ("SIDE", "COUNT", "PIXEL_SIZE", "WIDTH", "RADIUS"):
        return at.fault(OUT_OF_RANGE, f"{subject} is not positive", "write more than 0", span)
    whole = terminal in ("SIDE", "COUNT")
    nearest = number_text(max(round(value), 1) if whole else value)
    problem = "is not a whole number" if whole else "has more than three decimals"
    fixed = nearest if value_of(nearest) == value else None
    return at.fault(BAD_NUMBER, f"{subject} {problem}", f"write `{nearest}`", span, fixed)


def _unknown(at: Context, span: Span) -> Diagnostic:
    from difflib import get_close_matches

    word = _text(at, span)
    hint = "a statement is CANVAS, SCALE, WIRE, VIA, REPEAT or END, and a comment starts with #"
    for keyword in get_close_matches(word.upper(), KEYWORDS, n=1):
        hint = f"did you mean {keyword}?"
    return at.fault(UNKNOWN_WORD, f"{_quote(word)} is not a statement", hint, span)


def _hidden(word: str) -> str:
    """A hint that names a character which cannot be seen, if the word has one."""
    for character in word:
        if character == "\0":
            return "the file has NUL characters: save it as UTF-8 text, not UTF-16"
        if not character.isprintable():
            name = unicodedata.name(character, "a control character").lower()
            return f"delete the invisible U+{ord(character):04X} ({name})"
    return ""


def _text(at: Context, span: Span) -> str:
    """Enough of a word to tell what it is."""
    return at.source.text[span.start : min(span.end, span.start + limits.NUMBER_CHARACTERS)]


def _quote(word: str) -> str:
    more = "..." if len(word) > QUOTED_CHARACTERS else ""
    return f"`{printable(word[:QUOTED_CHARACTERS])}{more}`"
