"""SEM images to editable programs, and programs to labelled training data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from semdsl.augment.calibrate import calibrate as calibrate
    from semdsl.augment.dataset import Flaws as Flaws
    from semdsl.augment.dataset import Recipe as Recipe
    from semdsl.augment.dataset import write_dataset as write_dataset
    from semdsl.augment.families import generate_program as generate_program
    from semdsl.augment.look import Look as Look
    from semdsl.augment.look import load_look as load_look
    from semdsl.augment.sem import simulate as simulate
    from semdsl.compiler.edits import edit as edit
    from semdsl.compiler.formats.exporter import export_layout as export_layout
    from semdsl.compiler.formats.importer import import_layout as import_layout
    from semdsl.compiler.lint import lint as lint
    from semdsl.compiler.nets import find_nets as find_nets
    from semdsl.compiler.raster import render as render
    from semdsl.compiler.rules import Rules as Rules
    from semdsl.compiler.rules import read_rules as read_rules
    from semdsl.compiler.selection import Selection as Selection
    from semdsl.compiler.summary import summarize as summarize
    from semdsl.dsl.diagnostics import Diagnostic as Diagnostic
    from semdsl.dsl.diagnostics import ParseError as ParseError
    from semdsl.dsl.formatter import format_text as format_text
    from semdsl.dsl.nodes import Cap as Cap
    from semdsl.dsl.nodes import Move as Move
    from semdsl.dsl.nodes import Program as Program
    from semdsl.dsl.nodes import Repeat as Repeat
    from semdsl.dsl.nodes import Via as Via
    from semdsl.dsl.nodes import Wire as Wire
    from semdsl.dsl.parser import parse as parse
    from semdsl.dsl.parser import read_program as read_program
    from semdsl.eval.inspection import inspect as inspect
    from semdsl.eval.metrology import measure as measure
    from semdsl.eval.roundtrip import evaluate as evaluate
    from semdsl.eval.scores import score as score
    from semdsl.imaging.micrograph import Reading as Reading
    from semdsl.model.reconstruction import reconstruct as reconstruct
    from semdsl.runtime.errors import SemdslError as SemdslError

# Names load on first use, so that working on text never pays for importing numba.
_HOMES = {
    "Cap": "dsl.nodes",
    "Move": "dsl.nodes",
    "Program": "dsl.nodes",
    "Repeat": "dsl.nodes",
    "Via": "dsl.nodes",
    "Wire": "dsl.nodes",
    "parse": "dsl.parser",
    "read_program": "dsl.parser",
    "Diagnostic": "dsl.diagnostics",
    "ParseError": "dsl.diagnostics",
    "format_text": "dsl.formatter",
    "render": "compiler.raster",
    "lint": "compiler.lint",
    "Rules": "compiler.rules",
    "read_rules": "compiler.rules",
    "find_nets": "compiler.nets",
    "summarize": "compiler.summary",
    "edit": "compiler.edits",
    "Selection": "compiler.selection",
    "import_layout": "compiler.formats.importer",
    "export_layout": "compiler.formats.exporter",
    "Reading": "imaging.micrograph",
    "reconstruct": "model.reconstruction",
    "evaluate": "eval.roundtrip",
    "score": "eval.scores",
    "measure": "eval.metrology",
    "inspect": "eval.inspection",
    "Flaws": "augment.dataset",
    "Recipe": "augment.dataset",
    "write_dataset": "augment.dataset",
    "generate_program": "augment.families",
    "Look": "augment.look",
    "load_look": "augment.look",
    "simulate": "augment.sem",
    "calibrate": "augment.calibrate",
    "SemdslError": "runtime.errors",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'semdsl' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"semdsl.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
