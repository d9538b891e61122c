"""Progress of long work, on standard error."""

import sys
import time
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from typing import TypeVar

Item = TypeVar("Item")

#: A log file gets a line this often, where a terminal would get a moving bar.
LOG_INTERVAL_SECONDS = 5.0

#: A terminal has room for one moving bar, which is that of the outermost work.
_has_bar = ContextVar("has_bar", default=False)


def track(items: Iterable[Item], total: int, label: str) -> Iterator[Item]:
    """Yield `items`, showing how far along they are."""
    if _has_bar.get():
        yield from items
        return
    if total > 1 and sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import MofNCompleteColumn, Progress

        with Progress(
            *Progress.get_default_columns(),
            MofNCompleteColumn(),
            console=Console(stderr=True, soft_wrap=True),
            transient=True,
            redirect_stdout=sys.stdout.isatty(),
        ) as bar:
            _has_bar.set(True)
            try:
                yield from bar.track(items, total=total, description=label)
            finally:
                _has_bar.set(False)
        return
    last = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        if done < total and time.monotonic() - last > LOG_INTERVAL_SECONDS:
            last = time.monotonic()
            print(f"{label}: {done}/{total}", file=sys.stderr)
