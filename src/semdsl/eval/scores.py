"""How well a predicted mask or program matches a reference."""

import gzip
import io
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from semdsl.eval.distances import boundary, nearest
from semdsl.eval.electrical import NetErrors, net_errors
from semdsl.eval.sides import Scorable, Side, ViaSource, aligned
from semdsl.eval.vias import ViaPairs, pair_vias
from semdsl.imaging.components import runs
from semdsl.imaging.micrograph import Reading
from semdsl.imaging.skeleton import skeleton

#: Pixels within which a boundary or skeleton pixel counts as matched.
BOUNDARY_TOLERANCE, SKELETON_TOLERANCE = 2, 1

#: The attributes of `Scores` that `as_dict` gives, in the order of reports.
KEYS = (
    *("iou", "dice", "bf1", "skf1", "assd"),
    *("shorts", "opens", "missing", "spurious", "true_nets", "error_rate"),
    *("all_white_dice", "via_f1"),
    *("moves", "vias", "moves_per_net", "vias_per_net", "program_bytes", "residual_bytes"),
)

_DEFAULTS = Reading()


@dataclass(frozen=True, eq=False, repr=False)
class Scores:
    """Each score is worked out on first use, and is None where it does not apply."""

    predicted: Side
    truth: Side

    def as_dict(self) -> dict[str, Any]:
        """The scores that apply, by key."""
        return {key: value for key in KEYS if (value := getattr(self, key)) is not None}

    def __repr__(self) -> str:
        listed = ", ".join(f"{key}={round(value, 4)}" for key, value in self.as_dict().items())
        return f"Scores({listed})"

    @property
    def iou(self) -> float:
        """Intersection over union."""
        both, predicted, true = self._areas
        return both / (predicted + true - both) if predicted + true else 1.0

    @property
    def dice(self) -> float:
        """Twice the intersection over the sum of the areas."""
        both, predicted, true = self._areas
        return 2 * both / (predicted + true) if predicted + true else 1.0

    @property
    def all_white_dice(self) -> float:
        """The Dice that a prediction of all white would get."""
        true = self._areas[2]
        return 2 * true / (true + self.truth.mask.size)

    @property
    def bf1(self) -> float:
        """F1 of boundary pixels matched within 2 px."""
        return _f1(*self._boundary_distances, BOUNDARY_TOLERANCE)

    @cached_property
    def skf1(self) -> float:
        """F1 of skeleton pixels matched within 1 px."""
        predicted, true = skeleton(self.predicted.mask), skeleton(self.truth.mask)
        return _f1(nearest(predicted, true), nearest(true, predicted), SKELETON_TOLERANCE)

    @property
    def assd(self) -> float:
        """The mean distance from a boundary pixel to the other boundary, both ways pooled."""
        forth, back = self._boundary_distances
        if not (len(forth) and len(back)):
            return 0.0 if self.iou == 1 else math.hypot(*self.truth.mask.shape)
        return float(forth.sum() + back.sum()) / (len(forth) + len(back))

    @property
    def shorts(self) -> int:
        """A predicted net over n true nets makes n - 1."""
        return self._net_errors.shorts

    @property
    def opens(self) -> int:
        """A true net over n predicted nets makes n - 1."""
        return self._net_errors.opens

    @property
    def missing(self) -> int:
        """True nets that overlap no predicted net."""
        return self._net_errors.missing

    @property
    def spurious(self) -> int:
        """Predicted nets that overlap no true net."""
        return self._net_errors.spurious

    @property
    def true_nets(self) -> int:
        """The reference's nets, less those wholly within 8 px of the frame."""
        return self._net_errors.true_nets

    @property
    def errors(self) -> int:
        """Shorts, opens, missing and spurious nets together."""
        return self.shorts + self.opens + self.missing + self.spurious

    @property
    def error_rate(self) -> float:
        """Electrical errors per true net."""
        return self.errors / max(self.true_nets, 1)

    @cached_property
    def via_pairs(self) -> ViaPairs | None:
        """The counts behind `via_f1`. Needs vias on both sides, which a plain mask lacks."""
        if self.predicted.vias is None or self.truth.vias is None:
            return None
        return pair_vias(self.predicted.vias, self.truth.vias, self.truth.mask.shape)

    @property
    def via_f1(self) -> float | None:
        """F1 of vias paired one to one, the predicted centre inside the true disc."""
        return None if self.via_pairs is None else self.via_pairs.f1

    @cached_property
    def moves(self) -> int | None:
        """The predicted program's H and V moves, with REPEAT expanded."""
        return None if self.predicted.program is None else self.predicted.program.moves

    @cached_property
    def vias(self) -> int | None:
        """The predicted program's vias, with REPEAT expanded."""
        return None if self.predicted.program is None else self.predicted.program.vias

    @cached_property
    def predicted_nets(self) -> int:
        """All the nets of the prediction, those at the frame included."""
        return runs(self.predicted.mask).count

    @property
    def moves_per_net(self) -> float | None:
        """Moves per net that the program draws."""
        return None if self.moves is None else self.moves / max(self.predicted_nets, 1)

    @property
    def vias_per_net(self) -> float | None:
        """Vias per net that the program draws."""
        return None if self.vias is None else self.vias / max(self.predicted_nets, 1)

    @cached_property
    def program_bytes(self) -> int | None:
        """The size of the predicted program's canonical text, gzipped."""
        program = self.predicted.program
        return None if program is None else len(gzip.compress(str(program).encode(), mtime=0))

    @cached_property
    def residual_bytes(self) -> int:
        """The size of the XOR of the masks as an 8-bit PNG."""
        from PIL import Image

        # Here the size is the measure, so our own encoder, which gives size for speed, won't do.
        encoded = io.BytesIO()
        Image.fromarray((self.predicted.mask ^ self.truth.mask) * np.uint8(255)).save(
            encoded, "PNG"
        )
        return encoded.tell()

    @cached_property
    def _areas(self) -> tuple[int, int, int]:
        predicted, true = self.predicted.mask, self.truth.mask
        count = np.count_nonzero
        return int(count(predicted & true)), int(count(predicted)), int(count(true))

    @cached_property
    def _boundary_distances(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        predicted, true = boundary(self.predicted.mask), boundary(self.truth.mask)
        return nearest(predicted, true), nearest(true, predicted)

    @cached_property
    def _net_errors(self) -> NetErrors:
        return net_errors(self.predicted.mask, self.truth.mask)


def score(
    predicted: Scorable,
    truth: Scorable,
    *,
    predicted_vias: ViaSource | None = None,
    truth_vias: ViaSource | None = None,
    reading: Reading = _DEFAULTS,
) -> Scores:
    """Compare two masks, programs or grey images, each given as an object or a path.

    A grey image is segmented, as `reading` says. A program that records a crop or an angle is
    scored in its scan's pixels. The `vias` arguments are rows of x, y, radius in that side's
    pixels, or a mask of discs, which is then also added to that side's mask.
    """
    return Scores(*aligned(predicted, truth, predicted_vias, truth_vias, reading))


def _f1(forth: NDArray[np.float64], back: NDArray[np.float64], tolerance: int) -> float:
    if not (len(forth) and len(back)):
        return float(len(forth) == len(back))
    precision = int(np.count_nonzero(forth <= tolerance)) / len(forth)
    recall = int(np.count_nonzero(back <= tolerance)) / len(back)
    return 2 * precision * recall / (precision + recall) if precision + recall else 0.0
