"""How commands report on a batch: a bad input is named, the rest finish, and the status is 1."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

import typer

from semdsl.runtime.batch import Failure, run

Item = TypeVar("Item")
Result = TypeVar("Result")


@contextmanager
def batch(
    work: Callable[[Item], Result], items: Sequence[Item], *, label: str, jobs: int = 1
) -> Iterator[Iterator[tuple[Item, Result]]]:
    """Give the items that succeed, with their results. Leaving the block exits if any failed."""
    failed = 0

    def successes() -> Iterator[tuple[Item, Result]]:
        nonlocal failed
        for item, result in run(work, items, label=label, jobs=jobs):
            if isinstance(result, Failure):
                failed += 1
                print(result.message, file=sys.stderr)
            else:
                yield item, result

    yield successes()
    if failed:
        if len(items) > 1:
            print(f"{failed} of {len(items)} inputs failed", file=sys.stderr)
        raise typer.Exit(1)
