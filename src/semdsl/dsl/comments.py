"""Handing each comment, and each blank line, to the statement that it belongs to."""

import re

from semdsl.dsl.nodes import NO_COMMENTS, Comments

COMMENT = re.compile(r"#[^\r\n]*")
_BESIDE = re.compile(r"[^\S\r\n]*+(#[^\r\n]*)")
_COMMENT_OR_BLANK_LINE = re.compile(r"(#[^\r\n]*)|(?>\r\n?|\n)[^\S\r\n]*+[\r\n]\s*")


def comments_in(text: str) -> list[str]:
    """The comments in a text, in order."""
    return [comment.rstrip() for comment in COMMENT.findall(text)]


class CommentReader:
    """Walks a text once, from statement to statement."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._read = 0

    def around(self, start: int, end: int) -> Comments:
        """The comments of the next statement. Those in the middle of it move above it."""
        text, read = self._text, self._read
        self._read = end
        if start - read <= 1 and text.startswith("\n", end) and text.find("#", start, end) < 0:
            return NO_COMMENTS
        above = self._between(read, start)
        above += comments_in(text[start:end])
        if beside := _BESIDE.match(text, end):
            self._read = beside.end()
            return Comments(tuple(above), beside[1].rstrip())
        return Comments(tuple(above)) if above else NO_COMMENTS

    def remaining(self) -> tuple[str, ...]:
        """The comments after the last statement."""
        last = self._between(self._read, len(self._text))
        return tuple(last[:-1] if last and not last[-1] else last)

    def _between(self, start: int, end: int) -> list[str]:
        return [found.rstrip() for found in _COMMENT_OR_BLANK_LINE.findall(self._text, start, end)]
