"""Finding inputs, naming outputs, and writing a file whole or not at all."""

import os
import sys
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from semdsl.runtime.errors import SemdslError, UsageError

#: Standard input or output, wherever a path is expected.
STREAM = Path("-")


def display_name(path: Path) -> str:
    """What messages call an input."""
    return "<stdin>" if path == STREAM else str(path)


def collect(paths: Iterable[Path], suffixes: Collection[str]) -> list[Path]:
    """The files named, each once. A folder stands for its visible files with these suffixes."""
    found: list[Path] = []
    for path in paths:
        if path == STREAM or not path.is_dir():
            found.append(path)
            continue
        inside = sorted(
            entry
            for entry in path.iterdir()
            if entry.suffix.lower() in suffixes
            and not entry.name.startswith(".")
            and not entry.is_dir()
        )
        if not inside:
            raise SemdslError(f"{path}: the folder holds no {', '.join(sorted(suffixes))} files")
        found += inside
    return list(dict.fromkeys(found))


def name_outputs(
    named: Sequence[Path], inputs: Sequence[Path], out: Path, suffix: str
) -> list[Path]:
    """One output per input: `out` itself for one named file, else files in the folder `out`.

    `named` is what the user typed and `inputs` is what `collect` made of it. With one input,
    `out` is still a folder if it exists as one or has no suffix.
    """
    single = len(inputs) == 1 and list(named) == list(inputs)
    if out == STREAM:
        if len(inputs) > 1:
            raise UsageError("several inputs need a folder for their results: give -o FOLDER")
        return [out]
    is_file = out.exists() and not out.is_dir()
    if single and (is_file or (out.suffix and not out.is_dir())):
        outputs = [out]
    elif is_file or (out.suffix.lower() == suffix and not out.is_dir()):
        raise UsageError(f"{out} is a file name, but several inputs need a folder: give -o FOLDER")
    else:
        outputs = [out / (("stdin" if path == STREAM else path.stem) + suffix) for path in inputs]
    guard_outputs(inputs, zip(inputs, outputs, strict=True))
    return outputs


def guard_outputs(inputs: Iterable[Path], writes: Iterable[tuple[Path, Path]]) -> None:
    """Refuse (input, output) pairs that would overwrite one of `inputs`, or each other."""
    sources = {_identity(path) for path in inputs if path != STREAM}
    writers: dict[object, Path] = {}
    for source, target in writes:
        if target == STREAM:
            continue
        identity = _identity(target)
        if identity in sources:
            raise UsageError(f"{target} is an input and would be overwritten: name another output")
        if identity in writers:
            raise UsageError(
                f"{writers[identity]} and {source} would both write {target}: "
                "rename one, or run them with different outputs"
            )
        writers[identity] = source


def _identity(path: Path) -> object:
    """Equal for two names of one file: through links, and on disks that ignore letter case."""
    try:
        status = path.stat()
    except OSError:
        name = os.path.realpath(path)
        return name if sys.platform == "linux" else name.casefold()
    return status.st_dev, status.st_ino


def read_bytes(path: Path, limit: int = -1) -> bytes:
    """The content of a file or of standard input, up to `limit` bytes."""
    if path == STREAM:
        return sys.stdin.buffer.read(limit)
    with path.open("rb") as file:
        return file.read(limit)


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` if the block ends well, and vanishes if not."""
    target = path.resolve() if path.is_symlink() else path
    draft = target.parent / f".{os.urandom(6).hex()}.part"
    try:
        if not target.parent.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            if target.exists():
                draft.chmod(target.stat().st_mode)
            draft.replace(target)
        except BaseException:
            draft.unlink(missing_ok=True)
            raise
    except OSError as error:
        raise SemdslError(f"{path}: cannot write: {error.strerror or error}") from None


def write(path: Path, content: bytes | str) -> None:
    """Write a file atomically, text as UTF-8. `-` is standard output."""
    data = content.encode() if isinstance(content, str) else content
    if path == STREAM:
        sys.stdout.flush()
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
    elif path.is_char_device() or path.is_fifo():
        path.write_bytes(data)  # /dev/null and pipes must be written to, not replaced.
    else:
        with atomic(path) as draft:
            draft.write_bytes(data)
