"""The one runner behind every command that works through many inputs."""

import os
import signal
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from threading import Thread
from typing import Generic, TypeVar

from semdsl.runtime.errors import EXPECTED, SemdslError, UsageError, describe
from semdsl.runtime.files import STREAM
from semdsl.runtime.progress import track

Item = TypeVar("Item")
Result = TypeVar("Result")

#: Items handed out ahead per worker: enough to keep it busy, few enough to keep memory flat.
BACKLOG = 4


@dataclass(frozen=True, slots=True)
class Failure:
    """Why one item could not be done."""

    message: str


@dataclass(frozen=True)
class _Attempt(Generic[Item, Result]):
    work: Callable[[Item], Result]

    def __call__(self, item: Item) -> Result | Failure:
        try:
            return self.work(item)
        except UsageError:
            raise
        except EXPECTED as error:
            return Failure(describe(error))


def run(
    work: Callable[[Item], Result], items: Sequence[Item], *, label: str, jobs: int = 1
) -> Iterator[tuple[Item, Result | Failure]]:
    """Yield each item with its result, in order. Bad input fails its own item and no other.

    With `jobs` above 1, `work` runs in other processes, so it must be a module-level function,
    or a `functools.partial` or dataclass made of such.
    """
    attempt = _Attempt(work)
    jobs = 1 if any(map(_reads_stream, items)) else min(jobs, len(items))
    results = _in_workers(attempt, items, jobs) if jobs > 1 else map(attempt, items)
    yield from track(zip(items, results, strict=True), len(items), label)


def _reads_stream(item: object) -> bool:
    """Whether the item is, or holds, standard input, which workers do not have."""
    parts = item if isinstance(item, tuple) else (item,)
    return any(isinstance(part, Path) and part == STREAM for part in parts)


def _start_worker() -> None:
    """Ignore Ctrl-C, so that what is running gets finished, but do not outlive the parent."""
    from multiprocessing import parent_process

    def watch() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=watch, daemon=True).start()


def _in_workers(
    work: Callable[[Item], Result], items: Sequence[Item], jobs: int
) -> Iterator[Result]:
    from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor

    pool = ProcessPoolExecutor(jobs, initializer=_start_worker)
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) >= BACKLOG * jobs:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    except BrokenExecutor:
        raise SemdslError("a worker was killed, probably for memory: try fewer --jobs") from None
    finally:
        pool.shutdown(cancel_futures=True)
