"""What formatting would change, as a unified diff."""

import re
from collections.abc import Iterator
from difflib import Match, SequenceMatcher


def unified_diff(text: str, result: str, name: str) -> str:
    """The change from `text` to `result`, in the form that `patch` takes."""
    old, new = (re.findall(r".*\n|.+", each) for each in (text, result))
    lines = [f"--- {name}\n", f"+++ {name}\n"]
    for hunk in _Matcher(old, new).get_grouped_opcodes():
        (_, old_start, _, new_start, _), (_, _, old_end, _, new_end) = hunk[0], hunk[-1]
        lines.append(
            f"@@ -{old_start + 1},{old_end - old_start} +{new_start + 1},{new_end - new_start} @@\n"
        )
        for tag, i0, i1, j0, j1 in hunk:
            if tag == "equal":
                lines += (f" {line}" for line in old[i0:i1])
            else:
                lines += [f"-{line}" for line in old[i0:i1]] + [f"+{line}" for line in new[j0:j1]]
    return "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines
    )


class _Matcher(SequenceMatcher[str]):
    """Takes the nearest match rather than the longest.

    difflib's own search is quadratic when changes are scattered, as a formatter's are.
    """

    def __init__(self, old: list[str], new: list[str]) -> None:
        super().__init__()
        self._old, self._new = old, new

    def get_matching_blocks(self) -> list[Match]:
        return [*_matches(self._old, self._new), Match(len(self._old), len(self._new), 0)]


def _matches(old: list[str], new: list[str]) -> Iterator[Match]:
    i = j = 0
    while found := _next_match(old, new, i, j):
        i, j = found
        while i < len(old) and j < len(new) and old[i] == new[j]:
            i, j = i + 1, j + 1
        yield Match(*found, i - found[0])


def _next_match(old: list[str], new: list[str], i: int, j: int) -> tuple[int, int] | None:
    """Read on in both texts, from lines `i` and `j`, until one line has been seen in each."""
    seen_old: dict[str, int] = {}
    seen_new: dict[str, int] = {}
    for step in range(max(len(old) - i, len(new) - j)):
        for lines, index, seen in (old, i + step, seen_old), (new, j + step, seen_new):
            if index < len(lines):
                line = lines[index]
                seen.setdefault(line, index)
                if line in seen_old and line in seen_new:
                    return seen_old[line], seen_new[line]
    return None
