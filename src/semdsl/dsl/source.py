"""Program text, and places in it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

#: Lines are indexed once per this many characters, so that the index stays small for any text.
_BLOCK = 1024


class Span(NamedTuple):
    """The characters `start` up to, but not including, `end` of a source's text."""

    start: int
    end: int


@dataclass(frozen=True)
class Source:
    """The text of a program, and the name that messages give it."""

    text: str
    name: str = "<text>"

    @property
    def start(self) -> int:
        """Where the program begins: after the byte-order mark, if there is one."""
        return int(self.text.startswith("\ufeff"))

    def locate(self, offset: int) -> tuple[int, int]:
        """The line and column of a character, both from 1."""
        block = offset // _BLOCK
        line, line_start = self._advance(*self._index[block], block * _BLOCK, offset)
        return line, offset - max(line_start, min(self.start, offset)) + 1

    @cached_property
    def _index(self) -> list[tuple[int, int]]:
        """For each block, the line that it begins in and where that line starts."""
        index = [(1, 0)]
        for start in range(0, len(self.text), _BLOCK):
            index.append(self._advance(*index[-1], start, start + _BLOCK))
        return index

    def _advance(self, line: int, line_start: int, start: int, end: int) -> tuple[int, int]:
        text = self.text
        if start < end and text.startswith("\r\n", end - 1):
            end -= 1  # This line ends at the LF, which is not passed yet.
        breaks = text.count("\n", start, end) + text.count("\r", start, end)
        if not breaks:
            return line, line_start
        last = max(text.rfind("\n", start, end), text.rfind("\r", start, end))
        return line + breaks - text.count("\r\n", start, end), last + 1
