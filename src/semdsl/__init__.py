"""SEM images to editable programs, and programs to labelled training data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from semdsl.compiler.raster import render as render
    from semdsl.dsl.nodes import Program as Program

# Names load on first use, so that working on text never pays for importing numba.
_HOMES = {
    "Cap": "dsl.nodes",
    "Move": "dsl.nodes",
    "Program": "dsl.nodes",
    "Repeat": "dsl.nodes",
    "Via": "dsl.nodes",
    "Wire": "dsl.nodes",
    "SemdslError": "runtime.errors",
    "parse": "dsl.parser",
    "render": "compiler.raster",
    "lint": "compiler.lint",
    "reconstruct": "eval.reconstruction",
    "score": "eval.scores",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'semdsl' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"semdsl.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
