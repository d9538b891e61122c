"""The round-trip harness: image to program by any method, back to an image, and compared."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import fmean, median, pstdev
from typing import Any, TypeAlias

from semdsl.compiler.raster import Window
from semdsl.dsl.diagnostics import ParseError
from semdsl.dsl.nodes import Comments, Program
from semdsl.dsl.parser import parse, read_program
from semdsl.eval.datasets import Case
from semdsl.eval.scores import Scores
from semdsl.eval.sides import aligned
from semdsl.eval.summary import PAPER_KEYS, Row, summarize
from semdsl.fit.placement import Placement
from semdsl.imaging.load import load
from semdsl.imaging.micrograph import Grey, Micrograph, Reading
from semdsl.runtime.errors import EXPECTED, SemdslError, UsageError, describe

_DEFAULTS = Reading()


@dataclass(frozen=True)
class Answer:
    """What a method may return in place of a bare program."""

    program: Program | None
    fault: str | None = None  #: why there is no program
    notes: Mapping[str, float] = field(default_factory=dict)  #: figures for a report to average


#: From a scan's grey values to its program, or the text of one, in the scan's own pixels.
Method: TypeAlias = Callable[[Grey], Program | str | Answer]


@dataclass(frozen=True)
class Trip:
    """The figures of one case."""

    row: Row
    group: str | None
    seconds: float | None  #: that the method took
    source_length: int | None  #: the moves and vias of the true program, where there is one
    notes: Mapping[str, float]

    def as_dict(self) -> dict[str, Any]:
        """One flat object, for JSON and CSV."""
        known = {"group": self.group, "seconds": self.seconds, "source_length": self.source_length}
        extra = {key: value for key, value in known.items() if value is not None}
        return {**self.row.as_dict(), **extra, **self.notes}


def round_trip(method: Method, case: Case, reading: Reading = _DEFAULTS) -> Trip:
    """Run a method on one case. Text that does not parse counts as an empty prediction."""
    micrograph = _load(case, reading)
    start = time.perf_counter()
    try:
        answer = method(micrograph.grey)
        answer = parse(answer, case.name) if isinstance(answer, str) else answer
    except ParseError as error:
        answer = Answer(None, describe(error))
    except UsageError:
        raise
    except SemdslError as error:  # The method saw only pixels, and cannot name the image.
        raise SemdslError(f"{case.name}: {error}") from None
    seconds = time.perf_counter() - start
    answer = Answer(answer) if isinstance(answer, Program) else answer
    if answer.program is not None:
        answer = replace(answer, program=_placed(answer.program, micrograph.crop))
    return _judge(case, micrograph, answer, seconds, reading)


def written_trip(programs: Mapping[str, Path], case: Case, reading: Reading = _DEFAULTS) -> Trip:
    """Score the program that was written for a case elsewhere, found by the case's name."""
    micrograph = _load(case, reading)
    answer = Answer(None, f"{case.name}: there is no program of this name")
    if case.name in programs:
        try:
            program = read_program(programs[case.name])
            if Placement.of(program) is None:
                height, width = micrograph.frame.shape
                of_scan = (program.width, program.height) == micrograph.crop[2:]
                program = _placed(
                    program, micrograph.crop if of_scan else Window(0, 0, width, height)
                )
            answer = Answer(program)
        except EXPECTED as error:
            answer = Answer(None, describe(error))
    return _judge(case, micrograph, answer, None, reading)


def evaluate(method: Method, cases: Iterable[Case], reading: Reading = _DEFAULTS) -> dict[str, Any]:
    """The `report` of a method on some cases."""
    return report([round_trip(method, case, reading) for case in cases])


def _load(case: Case, reading: Reading) -> Micrograph:
    return load(case.image() if callable(case.image) else case.image, reading)


def _placed(program: Program, given: Window) -> Program:
    """A program for a part of the frame. Whatever canvas it states, it is in that part's pixels."""
    own = Placement.of(program) or Placement(Window(0, 0, *given[2:]))
    crop = own.crop._replace(x=own.crop.x + given.x, y=own.crop.y + given.y)
    comments = Comments((replace(own, crop=crop).comment,))
    return replace(program, width=crop.width, height=crop.height, comments=comments)


def _judge(
    case: Case, micrograph: Micrograph, answer: Answer, seconds: float | None, reading: Reading
) -> Trip:
    program = answer.program
    reading = replace(reading, crop=micrograph.crop)
    if case.truth is not None:  # Labels are white on black, whichever way round the image is.
        reading = replace(reading, invert=False, page=1)
    truth = micrograph if case.truth is None else case.truth
    scores = Scores(*aligned(program, truth, None, case.truth_vias, reading))
    source = scores.truth.program
    length = None if source is None else source.moves + source.vias
    row = Row.of(case.name, scores, None if program else answer.fault or f"{case.name}: no program")
    return Trip(row, case.group, seconds, length, answer.notes)


def report(trips: Sequence[Trip]) -> dict[str, Any]:
    """What `summarize` gives, with deviations, lengths, time, the means of notes, and groups."""
    rows = [trip.row for trip in trips]
    executable = [row for row in rows if row.fault is None]
    figures = summarize(rows)
    figures["images"] = figures.pop("pairs")
    figures["executable_rate"] = len(executable) / max(len(rows), 1)
    figures["deviation"] = _deviations(rows)
    figures["executable_deviation"] = _deviations(executable)
    sourced = [trip for trip in trips if trip.source_length and trip.row.fault is None]
    if sourced:
        length = sum(trip.row.scores["moves"] + trip.row.scores["vias"] for trip in sourced)
        figures["length_ratio"] = length / sum(trip.source_length or 0 for trip in sourced)
    if times := [trip.seconds for trip in trips if trip.seconds is not None]:
        figures["seconds"] = median(times)  # A mean would count compiling for the first image.
    notes, groups = defaultdict(list), defaultdict(list)
    for trip in trips:
        for key, value in trip.notes.items():
            notes[key].append(value)
        if trip.group is not None:
            groups[trip.group].append(trip.row)
    figures["notes"] = {key: fmean(values) for key, values in notes.items()}
    figures["groups"] = {name: summarize(members) for name, members in groups.items()}
    return figures


def _deviations(rows: Sequence[Row]) -> dict[str, float]:
    return {key: pstdev(row.scores[key] for row in rows) for key in PAPER_KEYS if rows}
