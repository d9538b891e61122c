"""Compiling numeric loops with numba."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile `function` on first use, and keep the machine code on disk where that is possible.

    numba notices a change to the kernel's own file only: after editing a kernel that another
    file's kernels call, run `make clean`.
    """
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    try:
        compiled.enable_caching()
    except RuntimeError:
        _notice.repeats = True  # A read-only install, and no home folder to keep a cache in.
    return cast(Function, compiled)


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
