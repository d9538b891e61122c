"""What the rules share: the merged layout, worked out once and only as far as it is needed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from semdsl.compiler.areas import Floats
from semdsl.compiler.geometry import UNIT, Geometry, Integers
from semdsl.compiler.nets import Nets, bounds, find_nets
from semdsl.compiler.outline import Outline, outline
from semdsl.compiler.rules import Rules
from semdsl.compiler.spatial import Tree, index


class Findings(NamedTuple):
    """The places that break one rule and what was measured there, in `UNIT`s.

    `involved` has rows of a finding's number and a shape's, as `compiler.nets` counts them.
    """

    places: Floats | Integers
    measured: Floats | Integers
    involved: Integers


def joined(parts: Sequence[Findings]) -> Findings:
    """Several sets of findings as one."""
    firsts = np.cumsum([0, *(len(part.places) for part in parts)])
    return Findings(
        np.concatenate([part.places for part in parts], dtype=np.float64),
        np.concatenate([part.measured for part in parts], dtype=np.float64),
        np.concatenate([np.add(part.involved, (firsts[k], 0)) for k, part in enumerate(parts)]),
    )


def each(*shapes: Integers) -> Integers:
    """The `involved` table of findings that have one shape from each array."""
    return np.concatenate([np.column_stack([np.arange(len(one)), one]) for one in shapes])


def spanning(a: Floats | Integers, b: Floats | Integers) -> Floats:
    """The boxes that have these points as opposite corners."""
    return np.hstack([np.minimum(a, b), np.maximum(a, b)], dtype=float)


def norm(vectors: Floats | Integers) -> Floats:
    """Euclidean lengths. Unlike `hypot`, the root of an exact sum is exact when it is whole."""
    return np.asarray(np.sqrt(np.square(vectors, dtype=float).sum(axis=-1)))


@dataclass(frozen=True)
class Layout:
    """Geometry under a set of rules."""

    geometry: Geometry
    rules: Rules

    def length(self, rule: str) -> float:
        """A rule's value in `UNIT`s."""
        return float(self.rules.exact(rule, self.geometry.scale) * UNIT)

    @cached_property
    def outline(self) -> Outline:
        """Of the wires alone: discs take part through their centres and radii."""
        return outline(self.geometry.boxes)

    @cached_property
    def sides(self) -> list[Tree]:
        return [index(edges) for edges in self.outline]

    @cached_property
    def bounds(self) -> Integers:
        return bounds(self.geometry)

    @cached_property
    def disc_bounds(self) -> Integers:
        return self.bounds[len(self.geometry.boxes) :]

    @cached_property
    def box_tree(self) -> Tree:
        return index(self.geometry.boxes)

    @cached_property
    def disc_tree(self) -> Tree:
        return index(self.disc_bounds)

    @cached_property
    def nets(self) -> Nets:
        return find_nets(self.geometry)

    @cached_property
    def size(self) -> Integers:
        return np.array([self.geometry.width * UNIT, self.geometry.height * UNIT])

    def shows(self, boxes: Floats | Integers) -> NDArray[np.bool_]:
        """Whether any part of each box, line or point is inside the frame."""
        return np.asarray(((boxes[:, 2:] > 0) & (boxes[:, :2] < self.size)).all(axis=1))

    def holds(self, boxes: Floats | Integers) -> NDArray[np.bool_]:
        """Whether each box is inside the frame and clear of it."""
        return np.asarray(((boxes[:, :2] > 0) & (boxes[:, 2:] < self.size)).all(axis=1))

    def via_numbers(self, discs: Integers) -> Integers:
        """Rows of the disc table as shape numbers."""
        return discs + len(self.geometry.boxes)
