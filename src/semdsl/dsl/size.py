"""Counting the moves and vias of a long text, many times faster than parsing it."""

import re

from semdsl.dsl import limits
from semdsl.dsl.comments import COMMENT

#: A shorter text is parsed within a second, and the parser can then say where the limit is passed.
LONG_TEXT = 2**20

_BLOCK_EDGE = re.compile(r"REPEAT\s++\+?0*+([0-9]{1,8})\s|END")


def is_plainly_too_large(text: str) -> bool:
    """Whether a long text, if it is a program at all, has too many moves and vias."""
    if len(text) < LONG_TEXT:
        return False
    # Outside comments, each H or V is a move or a via, except the one in CANVAS.
    code = COMMENT.sub("", text).upper()
    size, start, copies = -1, 0, [1]
    for edge in _BLOCK_EDGE.finditer(code):
        size += copies[-1] * sum(code.count(letter, start, edge.start()) for letter in "HV")
        start = edge.end()
        copies = [*copies, copies[-1] * int(edge[1])] if edge[1] else copies[:-1]
        if not 0 < len(copies) <= limits.REPEAT_DEPTH + 1:
            return False  # The parser has a better message for this.
    size += copies[-1] * sum(code.count(letter, start) for letter in "HV")
    return size > limits.MOVES_AND_VIAS
