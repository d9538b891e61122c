"""Applying the fixes that diagnostics carry. The rest of the text stays as it was written."""

from collections.abc import Iterable, Sequence

from semdsl.dsl.checks import warnings
from semdsl.dsl.diagnostics import Fix
from semdsl.dsl.parser import salvage
from semdsl.dsl.selection import wanted

#: A fix can uncover another, as in `H10 V10`. Each pass reads the whole text, so they are counted.
MOST_PASSES = 32


def fix_text(
    text: str, name: str = "<text>", select: Sequence[str] = (), ignore: Sequence[str] = ()
) -> tuple[str, int]:
    """The text with every safe fix made, and how many there were."""
    total = 0
    for _ in range(MOST_PASSES):
        program, faults, _has_canvas = salvage(text, name)
        # While there are syntax errors, what a statement belongs to is a guess.
        found = faults or wanted(warnings(program), select, ignore)
        text, count = apply_fixes(text, (each.fix for each in found if each.fix))
        if not count:
            break
        total += count
    return text, total


def apply_fixes(text: str, fixes: Iterable[Fix]) -> tuple[str, int]:
    """Make the fixes that do not overlap an earlier one, and count them."""
    pieces: list[str] = []
    done = 0
    for (start, end), replacement in sorted(fixes):
        if start >= done:
            pieces += text[done:start], replacement
            done = end
    return "".join([*pieces, text[done:]]), len(pieces) // 2
