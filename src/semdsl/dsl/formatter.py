"""Program text to canonical text, checked against the original before anyone sees it."""

from collections import Counter
from dataclasses import replace

from semdsl.dsl import expansion, folding, limits
from semdsl.dsl.comments import comments_in
from semdsl.dsl.nodes import Program
from semdsl.dsl.parser import parse, salvage
from semdsl.runtime.errors import LimitError, UsageError


def format_text(
    text: str, name: str = "<text>", *, expand: bool = False, fold: bool = False
) -> str:
    """The canonical text of a program. `expand` writes out REPEATs, and `fold` finds them."""
    if expand and fold:
        raise UsageError("--expand and --fold undo each other: give one of them")
    program = parse(text, name)
    try:
        changed = (
            expansion.expand(program) if expand else folding.fold(program) if fold else program
        )
        result = str(changed)
        if len(result.encode()) > limits.FILE_BYTES:
            raise LimitError(f"the result would be over the limit of {limits.FILE_BYTES >> 20} MB")
    except LimitError as error:
        raise LimitError(f"{name}: {error}") from None
    del changed  # As large as the two trees that the check holds.
    if result != text and (problem := _difference(text, program, result)):
        raise AssertionError(f"{name}: formatting {problem}. This is a bug in semdsl fmt")
    return result


def _difference(text: str, program: Program, result: str) -> str:
    """How the result fails to stand for the original, or "" if it does not."""
    again, faults, _ = salvage(result)
    if faults:
        return "would break the syntax"
    if again != program and not _draw_alike(again, program):
        return "would change the drawing"
    if comments_in(result) != comments_in(text):
        return "would lose or reorder comments"
    return "is not stable" if str(again) != result else ""


def _draw_alike(one: Program, other: Program) -> bool:
    if replace(one, statements=()) != replace(other, statements=()):
        return False
    drawn = Counter(expansion.copies(one.statements))
    drawn.subtract(expansion.copies(other.statements))
    return not any(drawn.values())
