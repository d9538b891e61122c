"""The errors that users are meant to read."""

from collections.abc import Iterator
from contextlib import contextmanager


class SemdslError(Exception):
    """Bad input. The message names the cause and, where there is one, the fix."""


class UsageError(SemdslError, ValueError):
    """A wrong call: options that contradict each other or are out of range."""


class LimitError(SemdslError):
    """Input past a documented limit, refused before anything large is allocated."""


#: What a command reports in one line. Anything else is a bug and keeps its traceback.
EXPECTED = (SemdslError, OSError, MemoryError)


def describe(error: BaseException) -> str:
    """The message for one of the `EXPECTED` errors."""
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, MemoryError):
        return f"out of memory. {error}".strip()
    return str(error)


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap the imports of an optional library, to say how to install it when it is missing."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise SemdslError(
            f'{error.name} is not installed. In the semdsl folder, run: pip install ".[{extra}]"'
        ) from None
