"""The survey of a scan: whether it shows a pattern, at what two grey levels, and how fine."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from semdsl.imaging.filters import ROUNDING_NOISE, Field, Mask, blur, halve, noise_of, stride
from semdsl.imaging.shading import trend
from semdsl.runtime.kernels import kernel

#: Each view is smoothed by this sigma, in its own pixels.
VIEW_BLUR = 0.7
#: The survey settles on the view in which lines are less than this many pixels wide, and at
#: least half that: noise is then as low as it can be while lines still have a flat top.
WORKING_WIDTH = 13
#: No view is smaller than this, as shading would pass for a pattern.
SMALLEST_VIEW = 24
#: Halving lowers white noise to 0.5 and coarse noise less, but to this at least. An estimate that
#: says otherwise has been misled by the pattern.
NOISE_FALL = 0.7
#: A pixel is on a slope if both its neighbours along an axis go on by this many noise sigmas.
SLOPE = 1.0
#: Two levels are a pattern if they lie this many noise sigmas, and this many grey levels, apart,
SEPARATION, LEAST_CONTRAST = 6, 6
#: and the middle third between them holds at most this much, against the rarer of the two.
#: Noise of any grain, and smooth shading, put 0.33 or more there.
VALLEY = 0.2
#: Blur fills that valley where spaces are narrow. If edges follow the axes to this degree (0 for
#: noise, 1 for boxes), they show a pattern all the same, and the valley may hold this much.
RECTILINEAR, SHALLOW_VALLEY = 0.22, 0.6
#: At least this share of the plateaus above a threshold are wire rather than something brighter.
MAJORITY = 0.55
#: Edges that take more than this many pixels, and more than this share of the frame, are shading.
SOFTEST, SOFTEST_SHARE = 26, 1 / 14
#: Unless they follow the axes and take less than this share of a line's width. A wave's take 0.64.
FLAT_TOPPED = 0.45
#: What is no more than this many pixels across, and follows no axis, is clumps of salt.
GRIT = 2
#: The rarer level needs this many plateau pixels: one small via.
LEAST_SUPPORT = 4
#: Below this share of conductor, what stands out may be the vias alone.
SPARSE = 0.12
#: Rims are bright as scanned, so inverted they lie below the ground and might pass for it. There
#: a threshold above most of the scan counts this many times more.
RIM_HANDICAP = 4
#: The power to which a gap's width counts: enough to prefer wires to patches of shading. At 1, as
#: in Otsu's method, bright vias are preferred to wires.
BOLDNESS = 0.4
#: Thresholds tried, evenly spaced over the range of the plateaus.
THRESHOLDS = 96


@dataclass(frozen=True, eq=False)
class View:
    """A scan at one magnification: shrunk, lightly smoothed, and rid of its broad shading."""

    shrink: int  #: scan pixels to one of its own
    image: Field
    shading: Field
    plateau: Mask  #: pixels that are on no slope: flats, ridges and troughs
    noise: float
    unsmoothed: Field  #: and with its shading


@dataclass(frozen=True, eq=False)
class Survey:
    """A pattern, as the view that suits it shows it. Lengths are in the scan's pixels."""

    view: View
    ground: float
    wire: float
    width: float  #: of a typical line
    space: float  #: between neighbouring lines
    edge: float  #: from ground to wire, at the slope that edges have halfway

    @property
    def fineness(self) -> float:
        """The width of lines, or less where the spaces are far narrower, as in a slotted plane."""
        return min(self.width, 2 * self.space)


class Pyramid:
    """A scan and its successive halvings, each made when first needed."""

    def __init__(self, scan: Field) -> None:
        self._images = [scan]

    def __getitem__(self, halvings: int) -> Field:
        while len(self._images) <= halvings:
            self._images.append(halve(self._images[-1]))
        return self._images[halvings]


def survey(pyramid: Pyramid, dark_rims: bool) -> Survey | None:
    """Look at ever coarser views until the pattern's lines are a few pixels wide.

    `dark_rims` is for an inverted scan. Returns None for a blank one.
    """
    found = None
    noise = np.inf
    last = max((min(pyramid[0].shape) // SMALLEST_VIEW).bit_length() - 1, 0)
    for halvings in range(last + 1):
        if found and found.fineness >= WORKING_WIDTH << halvings and halvings < last:
            noise *= NOISE_FALL
            continue  # Lines are known to be too wide in this view as well.
        view = _view(pyramid[halvings], 1 << halvings, noise)
        noise = view.noise * (NOISE_FALL if found else 1)
        here = _read(view, dark_rims)
        if here and (not found or _improves(here, found)):
            found = here
        if found and found.fineness < WORKING_WIDTH * view.shrink:
            # Look once further if noise may have hidden dim lines beside their bright vias.
            fill = np.mean(view.image[::3, ::3] > (found.ground + found.wire) / 2)
            if fill > SPARSE or 2 * found.fineness < WORKING_WIDTH * view.shrink:
                break
    return found


def _improves(coarse: Survey, fine: Survey) -> bool:
    """Whether a coarser view shows the same lines with less noise, or dimmer ones for once."""
    if not 0.5 < coarse.width / fine.width < 1.6 and fine.width > 2 * fine.view.shrink:
        return False  # It shows groups of lines, or shading.
    too_wide = fine.fineness >= WORKING_WIDTH * fine.view.shrink
    contrast = (coarse.wire - coarse.ground) / (fine.wire - fine.ground)
    return contrast < 0.5 or (too_wide and contrast > 0.8)


def rectilinearity(image: Field, noise: float) -> float:
    """How well edges follow the axes: 1 if all do, 0 if they run any way, -1 if diagonally."""
    step = stride(image, 5000)
    # The two diagonal differences of a 2 x 2 block are the gradient turned by 45 degrees.
    falling = image[1::step, 1::step] - image[:-1:step, :-1:step]
    rising = image[1::step, :-1:step] - image[:-1:step, 1::step]
    square = falling**2 + rising**2 + noise**2 / 100
    weight = np.maximum(np.sqrt(square) - 3 * noise, 0)
    along = 8 * (falling * rising / square) ** 2 - 1  # The cosine of four times its angle.
    return float((weight * along).sum() / (weight.sum() + 30 * noise))


def _view(image: Field, shrink: int, most_noise: float) -> View:
    smooth = blur(image, VIEW_BLUR)
    noise = max(min(noise_of(smooth, 3), most_noise), ROUNDING_NOISE)
    shading = trend(smooth, shrink, noise)
    smooth -= shading
    plateau = np.empty(smooth.shape, np.bool_)
    _find_plateaus(smooth, np.float32(SLOPE * noise), plateau)
    return View(shrink, smooth, shading, plateau, noise, image)


def _read(view: View, dark_rims: bool) -> Survey | None:
    step = min(stride(view.image, 20_000), 5)
    values = np.sort(view.image[::step, ::step][view.plateau[::step, ::step]])
    if len(values) < 4 * LEAST_SUPPORT:
        return None
    peak = np.unravel_index(view.image.argmax(), view.image.shape)
    unseen = values[-LEAST_SUPPORT] + SEPARATION * view.noise
    if view.image[peak] > unseen:  # One small shape in a wide field has slipped between samples.
        values = np.sort(np.concatenate([values, view.image[view.plateau & (view.image > unseen)]]))
    rectilinear = rectilinearity(view.image, view.noise)
    valley = SHALLOW_VALLEY if rectilinear > RECTILINEAR else VALLEY
    levels = _split(values, view.noise, valley, dark_rims)
    if not levels:
        return None
    ground, wire = levels
    # Some rows and columns, among them those through the peak, so that no pattern is missed.
    step = max(min(view.image.shape) // 64, 1)
    lines = view.image[peak[0] % step :: step].copy(), view.image.T[peak[1] % step :: step].copy()
    width, space = _run_lengths(lines, ground, wire)
    if min(width, space) <= GRIT and rectilinear < 0:
        return None
    edge = _edge_length(lines, ground, wire, view.noise) * view.shrink
    found = Survey(view, ground, wire, width * view.shrink, space * view.shrink, edge)
    return None if _is_shading(found, rectilinear) else found


def _is_shading(found: Survey, rectilinear: float) -> bool:
    """Whether the two levels are only the crests and troughs of slow waves."""
    slope_share = found.edge / min(found.width, found.space)
    if rectilinear > 2 * RECTILINEAR and slope_share < FLAT_TOPPED:
        return False
    side = max(found.view.image.shape) * found.view.shrink
    return found.edge > max(SOFTEST, SOFTEST_SHARE * side)


def _split(
    values: Field, noise: float, valley: float, dark_rims: bool
) -> tuple[float, float] | None:
    """The two levels either side of the gap in sorted values that best divides them.

    Of the thresholds that lie in a real gap, the best has the most light above the mean, and a
    wide, clear gap. Unlike Otsu's, that choice is not drawn to a few very bright vias.
    """
    count = len(values)

    def below(levels: NDArray[np.floating]) -> NDArray[np.intp]:
        return np.searchsorted(values, levels.astype(np.float32))

    cuts = np.linspace(values[LEAST_SUPPORT], values[-LEAST_SUPPORT], THRESHOLDS)
    darker = below(cuts)
    ground = values[darker // 2]
    # The wire is the first level above the cut: vias, further up, are left out of its median.
    wire = values[darker + (count - darker) * 2 // 5]
    for _ in range(2):
        wire = values[(darker + below(2 * wire - ground + noise)) // 2]
    contrast = wire - ground
    low, high = ground + contrast / 3, wire - contrast / 3
    rarer = np.minimum(below(low), count - below(high))
    filled = (below(high) - below(low)) / np.maximum(rarer, 1)
    real = (
        (contrast >= max(SEPARATION * noise, LEAST_CONTRAST))
        & (filled <= valley)
        & (rarer >= LEAST_SUPPORT)
        & (below(wire + contrast) - darker >= MAJORITY * (count - darker))
        & (low <= cuts)
        & (cuts <= high)
    )
    if not real.any():
        return None
    excess = -np.cumsum(values - values.mean())[darker - 1]
    merit = excess * np.abs(contrast) ** BOLDNESS * (1 - filled)
    merit[dark_rims & (2 * darker > count)] *= RIM_HANDICAP
    best = np.argmax(np.where(real, merit, -np.inf))
    if dark_rims:  # The ground is the first level below the cut, however much rim there is.
        top = values[darker * 9 // 10]
        ground = values[(below(top - (wire - top) / 3 - 2 * noise) + darker) // 2]
    return float(ground[best]), float(wire[best])


def _edge_length(lines: tuple[Field, Field], ground: float, wire: float, noise: float) -> float:
    """The pixels that edges take from ground to wire, at the slope they have halfway."""
    middle = (ground + wire) / 2
    steps = np.concatenate([np.abs(np.diff(some)[np.diff(some > middle)]) for some in lines])
    slope = max(steps.sum() / max(len(steps), 1) - noise, 1e-3)
    own = 2.5 * VIEW_BLUR  # What the view itself makes of a sharp edge.
    return math.sqrt(max(((wire - ground) / slope) ** 2 - own**2, 0))


def _run_lengths(lines: tuple[Field, Field], ground: float, wire: float) -> tuple[float, float]:
    """The median length of the runs of wire, and the length of the shortest eighth for ground.

    Many more rows and columns cross a line than follow it, so these are its width and its space.
    """
    sides = [some.shape[1] for some in lines]
    counts = np.zeros((2, max(sides) + 1), np.int64)
    for some in lines:
        _count_runs(some, ground, wire - ground, counts)
    so_far = counts.cumsum(axis=1)
    typical = (so_far * [[8], [2]] >= so_far[:, -1:]).argmax(axis=1)
    space, width = np.where(so_far[:, -1], typical, min(sides) / 4)
    return max(float(width), 1), max(float(space), 1)


@kernel
def _find_plateaus(image: Field, tolerance: np.float32, plateau: Mask) -> None:
    height, width = image.shape
    for j in range(height):
        above, here, below = image[max(j - 1, 0)], image[j], image[min(j + 1, height - 1)]
        flat = plateau[j]
        for i in range(width):
            into, out = here[i] - above[i], below[i] - here[i]
            flat[i] = (min(into, out) <= tolerance) & (max(into, out) >= -tolerance)
        for i in range(width - 2):
            into, out = here[i + 1] - here[i], here[i + 2] - here[i + 1]
            flat[i + 1] &= (min(into, out) <= tolerance) & (max(into, out) >= -tolerance)


@kernel
def _count_runs(lines: Field, ground: float, contrast: float, counts: NDArray[np.int64]) -> None:
    """Tally runs that end within the frame. An edge must go most of the way, as noise does not."""
    for line in lines:
        state, start, settled = -1, -1, 0
        for i in range(len(line)):
            relief = (line[i] - ground) / contrast
            if 0.35 < relief < 0.65:
                continue
            now = 1 if relief > 0.5 else 0
            if state == 1 - now:
                edge = settled + i  # Twice its place.
                if start >= 0:
                    counts[state, (edge - start + 1) // 2] += 1
                start = edge
            state, settled = now, i
