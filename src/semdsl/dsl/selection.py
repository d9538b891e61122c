"""Which diagnostics are wanted: by code prefix, and by the `# noqa` comment."""

import re
from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache

from semdsl.dsl import checks, mistakes
from semdsl.dsl.diagnostics import Diagnostic
from semdsl.dsl.source import Source
from semdsl.dsl.words import WORD
from semdsl.runtime.errors import UsageError

#: The language's own codes, and their names.
CODES = {
    mistakes.UNKNOWN_WORD: "unknown-word",
    mistakes.WRONG_COUNT: "wrong-count",
    mistakes.BAD_NUMBER: "malformed-number",
    mistakes.OUT_OF_RANGE: "out-of-range",
    mistakes.BAD_MOVE: "malformed-move",
    mistakes.BAD_HEADER: "misplaced-header",
    mistakes.BAD_BLOCK: "unbalanced-repeat",
    mistakes.FOREIGN_SYNTAX: "foreign-syntax",
    mistakes.PAST_LIMIT: "past-limit",
    checks.ZERO_MOVE: "zero-length-move",
    checks.DOUBLES_BACK: "doubles-back",
    checks.IDLE_CAP: "idle-cap",
    checks.CAPS_OVERLAP: "caps-overlap",
    checks.CAP_TOO_LONG: "cap-too-long",
    checks.DUPLICATE: "duplicate",
    checks.IDLE_REPEAT: "idle-repeat",
}

#: A statement with a syntax error is not checked further, so hiding one would hide more.
_ALWAYS = "E1"
_NOQA = re.compile(r"#\s*+noqa\b(?:\s*+:((?:[\s,]*+[a-z]\d*+\b)*+))?", re.IGNORECASE)


def prefixes(texts: Iterable[str], known: Collection[str] = CODES) -> tuple[str, ...]:
    """The code prefixes in texts such as "W2, d301". Each must match one of the `known` codes."""
    found = _split(texts)
    for prefix in found:
        if not any(code.startswith(prefix) for code in known):
            raise UsageError(f"no rule code starts with {prefix}; the codes: {', '.join(known)}")
    return found


def keep(
    diagnostics: Iterable[Diagnostic], select: Iterable[str] = (), ignore: Iterable[str] = ()
) -> list[Diagnostic]:
    """The diagnostics that are selected, not ignored and not silenced. Syntax errors always are."""
    return list(wanted(diagnostics, select, ignore))


def wanted(
    diagnostics: Iterable[Diagnostic], select: Iterable[str] = (), ignore: Iterable[str] = ()
) -> Iterator[Diagnostic]:
    """`keep`, one at a time. Where `select` and `ignore` both match, the longer prefix decides."""
    selected, ignored = _split(select) or ("",), _split(ignore)
    silencers = lru_cache(None)(_Silencers)
    for found in diagnostics:
        if found.code.startswith(_ALWAYS) or (
            _longest(selected, found.code) > _longest(ignored, found.code)
            and not (found.source and silencers(found.source).silence(found))
        ):
            yield found


def _split(texts: Iterable[str]) -> tuple[str, ...]:
    joined = texts if isinstance(texts, str) else " ".join(texts)
    return tuple(joined.upper().replace(",", " ").split())


def _longest(candidates: Iterable[str], code: str) -> int:
    return max((len(prefix) for prefix in candidates if code.startswith(prefix)), default=-1)


class _Silencers:
    """The `# noqa` comments of a text. One on a line of its own is for the next line of code."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._codes: dict[int, set[str]] = {}
        if _NOQA.search(source.text):
            self._read()
        self._lines = sorted(self._codes)

    def _read(self) -> None:
        waiting: set[str] = set()
        last_code = None
        for word in WORD.finditer(self._source.text, self._source.start):
            if word[0][0] != "#":
                last_code = word
                if waiting:
                    self._codes.setdefault(self._line(word), set()).update(waiting)
                    waiting = set()
            elif noqa := _NOQA.search(word[0]):
                codes = ("",) if noqa[1] is None else _split(noqa[1])
                if last_code and self._line(last_code) == self._line(word):
                    self._codes.setdefault(self._line(word), set()).update(codes)
                else:
                    waiting.update(codes)

    def _line(self, word: re.Match[str]) -> int:
        return self._source.locate(word.start())[0]

    def silence(self, found: Diagnostic) -> bool:
        """Whether a comment on a line that the diagnostic points at names its code."""
        for span in (found.span, *found.related) if self._lines and found.span else ():
            first, last = (self._source.locate(offset)[0] for offset in span)
            lines = self._lines[
                bisect_left(self._lines, first) : bisect_left(self._lines, last + 1)
            ]
            if any(_longest(self._codes[line], found.code) >= 0 for line in lines):
                return True
        return False
