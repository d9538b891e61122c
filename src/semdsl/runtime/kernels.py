"""Compiling numeric loops with numba."""

import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.extending import is_jitted

Function = TypeVar("Function", bound=Callable[..., Any])

#: `int` for kernels. numba's own keeps narrow and constant types, and compiles a callee for each.
long = cast(Callable[[Any], int], numba.int64)


def kernel(function: Function) -> Function:
    """Compile `function` on first use, and keep the machine code on disk where that is possible."""
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    try:
        compiled._cache = _Cache(function)  # As `enable_caching` does with numba's own class.
    except RuntimeError:
        _notice.repeats = True  # A read-only install, and no home folder to keep a cache in.
    return cast(Function, compiled)


class _Cache(FunctionCache):  # type: ignore[misc]
    """numba's cache, which by itself would miss a change to a kernel imported from another file."""

    def _index_key(self, signature: Any, codegen: Any) -> tuple[Any, ...]:
        return (*super()._index_key(signature, codegen), *_imported(self._py_func.__module__))


@cache
def _imported(module: str) -> tuple[int, ...]:
    """When the files last changed whose kernels a module imports, directly or not."""
    kernels = filter(is_jitted, list(vars(sys.modules[module]).values()))
    files = {each.__module__: each.py_func.__code__.co_filename for each in kernels}
    files.pop(module, None)
    times = {Path(file).stat().st_mtime_ns for file in files.values()}
    return tuple(sorted(times.union(*map(_imported, files))))


class _CompileNotice:
    """Explains the pause, once, when one of our kernels is not in the cache."""

    shown = False
    repeats = False

    def notify(self, compiling: Any) -> None:
        if not self.shown and compiling.data["dispatcher"].__module__.startswith("semdsl."):
            self.shown = True
            when = "set NUMBA_CACHE_DIR to keep the result" if self.repeats else "first use only"
            print(f"semdsl: compiling ({when})...", file=sys.stderr)


_notice = _CompileNotice()
event.Listener.register(_CompileNotice)
event.register("numba:compile", _notice)
