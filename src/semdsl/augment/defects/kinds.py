"""The kinds of defect and of near miss, and the record of one."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from semdsl.compiler.raster import Window
from semdsl.runtime.errors import UsageError

Effect = Literal["add", "remove", "film", "particle", "via"]

#: One entry for each defect to make: its kind, or several kinds to choose from.
Wanted = str | Iterable[str | Iterable[str]]


class Kind(NamedTuple):
    """What a kind does to the conductor, and how large it is unless the user says."""

    effect: Effect
    sizes: tuple[float, float]  #: in line widths, along the wire
    depths: tuple[float, float] = (0, 0)  #: in from the edge or out from it, in line widths
    nets: int = 0  #: the change in their number


KINDS = {
    "bridge": Kind("add", (0.4, 1.5), nets=-1),
    "break": Kind("remove", (0.4, 1.5), nets=1),
    "necking": Kind("remove", (1, 3), (0.35, 0.65)),
    "spur": Kind("add", (0.6, 1.6), (0.4, 1)),
    "scum": Kind("film", (1.2, 3)),
    "missing_via": Kind("via", (1, 1)),
    "particle": Kind("particle", (0.8, 2.5)),
    # Near misses. The first two go as far as they can without changing a net.
    "near_bridge": Kind("add", (0.5, 1.5), (0.2, 2)),
    "near_break": Kind("remove", (0.6, 1.8), (0.25, 0.75)),
    # These stop short of the smallest spur and the shallowest necking.
    "bump": Kind("add", (1, 2.5), (0.12, 0.25)),
    "nick": Kind("remove", (1, 2.5), (0.12, 0.22)),
}
DEFECTS = tuple(KINDS)[:7]
NEAR_MISSES = tuple(KINDS)[7:]


def check_kinds(kinds: str | Iterable[str], known: Iterable[str] = KINDS) -> tuple[str, ...]:
    """Kinds given as a list or as "bridge,break". "all" stands for every defect."""
    names = kinds.replace(",", " ").split() if isinstance(kinds, str) else kinds
    found: list[str] = []
    for name in names:
        spelled = name.strip().lower().replace("-", "_")
        if spelled != "all" and spelled not in known:
            raise UsageError(f"no defect is called {name!r}: choose from all, {', '.join(known)}")
        found += DEFECTS if spelled == "all" else [spelled]
    return tuple(found)


def check_wanted(wanted: Wanted) -> list[tuple[str, ...]]:
    """For each defect to make, the kinds to choose from."""
    choices = [check_kinds(kinds) for kinds in ([wanted] if isinstance(wanted, str) else wanted)]
    if not all(choices):
        raise UsageError(f"a defect needs a kind: choose from all, {', '.join(KINDS)}")
    return choices


def near_misses(defects: Iterable[str]) -> tuple[str, str]:
    """The hard negatives for a set in which these kinds are defects.

    A near bridge is a long spur and a near break a deep necking, so where those count as defects,
    milder flaws take their place. Otherwise one shape would carry both labels.
    """
    counted = set(defects)
    return (
        "bump" if "spur" in counted else "near_bridge",
        "nick" if "necking" in counted else "near_break",
    )


@dataclass(frozen=True, eq=False)
class Defect:
    """One defect or near miss, with its exact label."""

    kind: str
    box: Window  #: holds every pixel of the label
    pixels: NDArray[np.bool_]  #: the label, in the box's shape
    size: float  #: in line widths

    @property
    def is_defect(self) -> bool:
        """False for a near miss."""
        return self.kind in DEFECTS

    def record(self) -> dict[str, Any]:
        """The defect as JSON takes it. `bbox` is x, y, width, height."""
        return {
            "kind": self.kind,
            "bbox": list(self.box),
            "area": int(self.pixels.sum()),
            "size": round(self.size, 3),
        }


def region(window: Window) -> tuple[slice, slice]:
    """The index of a window in an image."""
    return slice(window.y, window.y + window.height), slice(window.x, window.x + window.width)


def bounds(pixels: NDArray[np.bool_], left: int = 0, top: int = 0) -> Window:
    """The box round the set pixels of a patch whose first pixel is (left, top)."""
    rows, columns = np.flatnonzero(pixels.any(1)), np.flatnonzero(pixels.any(0))
    x, y = int(columns[0]), int(rows[0])
    return Window(left + x, top + y, int(columns[-1]) + 1 - x, int(rows[-1]) + 1 - y)


def defect_mask(defects: Iterable[Defect], shape: tuple[int, ...]) -> NDArray[np.uint8]:
    """The pixels of all the defects, 255 on 0. Near misses are left out."""
    mask = np.zeros(shape, np.uint8)
    for defect in defects:
        if defect.is_defect:
            mask[region(defect.box)][defect.pixels] = 255
    return mask
