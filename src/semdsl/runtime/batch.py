"""The one runner behind every command that works through many inputs."""

import signal
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from semdsl.runtime.errors import EXPECTED, SemdslError, UsageError, describe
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
    jobs = min(jobs, len(items))
    results = _in_workers(attempt, items, jobs) if jobs > 1 else map(attempt, items)
    yield from track(zip(items, results, strict=True), len(items), label)


def _in_workers(
    work: Callable[[Item], Result], items: Sequence[Item], jobs: int
) -> Iterator[Result]:
    from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor

    # Workers ignore Ctrl-C: the parent stops handing out work, and what is running is finished.
    pool = ProcessPoolExecutor(
        jobs, initializer=signal.signal, initargs=(signal.SIGINT, signal.SIG_IGN)
    )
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
