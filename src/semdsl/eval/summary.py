"""Scores over many pairs: pairing files by name, and what a report says of them all."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from semdsl.dsl.diagnostics import ParseError
from semdsl.eval.datasets import by_stem
from semdsl.eval.scores import KEYS, Scores
from semdsl.eval.sides import SUFFIXES, aligned, read_side
from semdsl.eval.vias import ViaPairs
from semdsl.imaging.micrograph import Reading
from semdsl.runtime.errors import EXPECTED, SemdslError, describe

#: The paper's five scores, which it gives as means over the outputs that could be run.
PAPER_KEYS = ("iou", "dice", "bf1", "skf1", "assd")
_AVERAGED = (*PAPER_KEYS, "all_white_dice", "program_bytes", "residual_bytes")
_COUNTED = ("shorts", "opens", "missing", "spurious", "true_nets", "moves", "vias")


class Pair(NamedTuple):
    """Files with one stem. A side is None if its folder has no such file."""

    name: str
    predicted: Path | None
    truth: Path | None
    truth_vias: Path | None = None


@dataclass(frozen=True)
class Row:
    """One pair's figures without its pixels, so that thousands can be kept."""

    name: str
    scores: dict[str, Any]
    prediction: str  #: what kind of thing was scored
    reference: str  #: and against what
    predicted_nets: int
    via_pairs: ViaPairs | None
    fault: str | None = None  #: why the prediction counts as empty

    @classmethod
    def of(cls, name: str, scores: Scores, fault: str | None = None) -> "Row":
        """Work out every score that applies."""
        kinds = scores.predicted.kind if fault is None else "empty", scores.truth.kind
        return cls(name, scores.as_dict(), *kinds, scores.predicted_nets, scores.via_pairs, fault)

    def as_dict(self) -> dict[str, Any]:
        """One flat object, for JSON and CSV."""
        kinds = {"prediction": self.prediction, "reference": self.reference}
        return {"name": self.name, **self.scores, **kinds, "executable": self.fault is None}


def pair_files(predicted: Path, truth: Path, truth_vias: Path | None = None) -> list[Pair]:
    """Pair by file stem. A file against a folder takes its namesake there."""
    if not (predicted.is_dir() or truth.is_dir()):
        sides = {predicted.stem: predicted}, {predicted.stem: truth}
        stems = {predicted.stem: truth.stem}
    else:
        sides = by_stem([predicted], SUFFIXES), by_stem([truth], SUFFIXES)
        wanted: Collection[str] = {*sides[0], *sides[1]}
        for path in predicted, truth:
            wanted = wanted if path.is_dir() else [path.stem]
        if not sides[0].keys() & sides[1].keys():
            raise SemdslError(f"{predicted} and {truth} have no file name in common, endings apart")
        stems = {stem: stem for stem in sorted(wanted)}
    vias = by_stem([truth_vias], SUFFIXES) if truth_vias else {}
    if truth_vias and not truth_vias.is_dir() and len(stems) == 1:
        vias = dict.fromkeys(stems.values(), truth_vias)
    if truth_vias and not vias.keys() & stems.values():
        raise SemdslError(f"{truth_vias} has no via mask with the name of a reference")
    return [
        Pair(name, sides[0].get(name), sides[1].get(name), vias.get(stem))
        for name, stem in stems.items()
    ]


def score_pair(pair: Pair, reading: Reading, *, in_set: bool = True) -> Row:
    """Score two files. A program that does not parse counts as an empty prediction.

    In a set, so does any that is absent or unreadable: leaving it out would flatter the rest.
    """
    if pair.truth is None:
        raise SemdslError(f"{pair.predicted}: there is no reference of this name")
    predicted, fault = None, None
    if pair.predicted is None:
        fault = f"{pair.truth}: there is no prediction of this name"
    else:
        try:
            predicted = read_side(pair.predicted, reading)
        except EXPECTED as error:
            if not (in_set or isinstance(error, ParseError)):
                raise
            fault = describe(error)
    scores = Scores(*aligned(predicted, pair.truth, None, pair.truth_vias, reading))
    return Row.of(pair.name, scores, fault)


def summarize(rows: Sequence[Row]) -> dict[str, Any]:
    """Means of the ratios and sizes, totals of the counts, and rates from those totals.

    `executable_only` has the paper's five means without the predictions that counted as empty.
    """
    figures = _means(rows, _AVERAGED)
    for key in _COUNTED:
        if values := [row.scores[key] for row in rows if key in row.scores]:
            figures[key] = sum(values)
    if rows:
        errors = sum(figures[key] for key in ("shorts", "opens", "missing", "spurious"))
        figures["error_rate"] = errors / max(figures["true_nets"], 1)
    if pairs := [row.via_pairs for row in rows if row.via_pairs is not None]:
        figures["via_f1"] = ViaPairs(*map(sum, zip(*pairs, strict=True))).f1
    if "moves" in figures:
        nets = max(sum(row.predicted_nets for row in rows if "moves" in row.scores), 1)
        figures |= {f"{key}_per_net": figures[key] / nets for key in ("moves", "vias")}
    executable = [row for row in rows if row.fault is None]
    return {
        "pairs": len(rows),
        **{key: figures[key] for key in KEYS if key in figures},
        "reference": " and ".join(sorted({row.reference for row in rows})),
        "executable": len(executable),
        "executable_only": _means(executable, PAPER_KEYS),
    }


def _means(rows: Sequence[Row], keys: Sequence[str]) -> dict[str, float]:
    columns = {key: [row.scores[key] for row in rows if key in row.scores] for key in keys}
    return {key: fmean(values) for key, values in columns.items() if values}
