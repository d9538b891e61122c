"""What a model may write, derived from the language's grammar, as GBNF.

Servers take the GBNF as it is, and llguidance reads the same text for local models. It is the
language less all that a model has no use for, or could be led astray by: one spelling of white
space and keywords, no comments, the image's own canvas, and numbers of bounded length.
"""

import re

from semdsl.dsl.words import KEYWORDS
from semdsl.grammar import GRAMMAR
from semdsl.model.tokens import COMPACT, COMPACT_RULES, Form

#: What "any number of digits" becomes. Numbers then stay under 100,000, within every limit of the
#: language, which a grammar without bounds cannot promise.
DIGITS = 4

#: An image does not show its pixel size, and models learn programs with REPEAT written out.
_LEFT_OUT = re.compile(r" scale\?| \| repeat\b")

_DEFINITION = re.compile(r"^(\w+):[ \t]*(.*)$", re.MULTILINE)
_SYMBOL = re.compile(r'/(?P<regex>[^/]+)/|(?P<string>"[^"]*")i?|(?P<name>[A-Za-z_]\w*)')
_REGEX_PIECE = re.compile(r"(?P<same>\[[^]]*\]|\{[\d,]+\}|[()|?])|(?P<many>[*+])|\\?(?P<letter>.)")


def gbnf(form: Form, size: tuple[int, int]) -> str:
    """The programs in a form for an image of (width, height)."""
    rules = dict(_DEFINITION.findall(GRAMMAR.read_text(encoding="utf-8")))
    if form.name == COMPACT.name:
        rules |= _DEFINITION.findall(COMPACT_RULES)
    else:
        rules |= {name: _spaced(body) for name, body in rules.items() if name.islower()}
    rules["canvas"] = '"CANVAS {} {}\\n"'.format(*size)
    # Some tokenizers cannot start an answer without a space.
    rules["start"] = f'" "? {rules["start"]}'
    needed, lines = ["start"], []

    def symbol(match: re.Match[str]) -> str:
        if match["regex"]:
            return f"({_REGEX_PIECE.sub(_regex_piece, match['regex'])})"
        if match["name"] and match["name"] not in needed:
            needed.append(match["name"])
        return match["string"] or _rule_name(match["name"])

    for name in needed:  # It grows as rules name others.
        lines.append(
            f"{_rule_name(name)} ::= {_SYMBOL.sub(symbol, _LEFT_OUT.sub('', rules[name]))}"
        )
    return "\n".join(lines) + "\n"


def guidance(form: Form, size: tuple[int, int]) -> str:
    """The same grammar, as an `llguidance.LLMatcher` takes it."""
    from llguidance import grammar_from

    return grammar_from("gbnf", gbnf(form, size))


def _spaced(body: str) -> str:
    """A rule with the white space that the language ignores written out: a statement a line."""
    spaced = re.sub(
        r"\b[A-Z_]+\b", lambda word: word[0] if word[0] in KEYWORDS else f'" " {word[0]}', body
    )
    return " ".join(spaced.split()) + (r' "\n"' if body.startswith(KEYWORDS) else "")


def _rule_name(name: str) -> str:
    """GBNF has no underscores, and llguidance would not tell `WIRE` from `wire`."""
    plain = name.strip("_").replace("_", "-").lower()
    return "root" if name == "start" else plain if name.islower() else f"{plain}-word"


def _regex_piece(piece: re.Match[str]) -> str:
    if piece["many"]:
        return f"{{{int(piece['many'] == '+')},{DIGITS}}}"
    return piece["same"] or f' "{piece["letter"]}"'
