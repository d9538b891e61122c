"""Defects with exact labels, in wiring of any shape."""

from semdsl.augment.defects.drawing import Drawing, draw
from semdsl.augment.defects.kinds import DEFECTS, NEAR_MISSES, Defect, defect_mask, near_misses
from semdsl.augment.defects.placement import NoRoomError, Placing

__all__ = [
    "DEFECTS",
    "NEAR_MISSES",
    "Defect",
    "Drawing",
    "NoRoomError",
    "Placing",
    "defect_mask",
    "draw",
    "near_misses",
]
