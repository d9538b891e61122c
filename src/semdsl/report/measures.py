"""A plot of a measurement: a map of the widths on the image, and a histogram of each quantity."""

import io

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from semdsl.eval.metrology.results import QUANTITIES, Measurement

#: The map shows at most this many pixels a side.
MAP_SIDE = 1200
ROWS, BINS = 3, 24
BAR, MEAN = "#0072b2", "#d55e00"


def plot(measurement: Measurement, suffix: str = ".png") -> bytes:
    """The content of a .png, .svg or .pdf file."""
    summary = measurement.summary
    unit, size = ("nm", measurement.pixel_size) if measurement.pixel_size else ("px", 1.0)
    columns = -(-len(summary) // ROWS)
    figure = Figure((8 + 3.2 * columns, 7), layout="constrained")
    grid = figure.add_gridspec(ROWS, 1 + columns, width_ratios=[2.5] + [1] * columns)
    _map(figure.add_subplot(grid[:, 0]), measurement, unit, size)
    for k, (name, statistic) in enumerate(summary.items()):
        axes = figure.add_subplot(grid[k % ROWS, 1 + k // ROWS])
        scaled = statistic.scaled(size)
        # Values that agree to rounding get one bar, not a magnified picture of the rounding.
        margin = max(0.1 * size - (scaled.max - scaled.min), 0) / 2
        values = measurement.values(name) * size
        axes.hist(values, BINS, range=(scaled.min - margin, scaled.max + margin), color=BAR)
        axes.axvline(scaled.mean, color=MEAN)
        axes.set_title(f"mean {scaled.mean:.2f}, sigma {scaled.sigma:.2f}, n {scaled.n}", size=9)
        axes.set_xlabel(f"{QUANTITIES[name][2]} ({unit})")
        axes.locator_params(axis="x", nbins=4)
        axes.locator_params(axis="y", integer=True, nbins=4)
        axes.spines[["top", "right"]].set_visible(False)
    content = io.BytesIO()
    figure.savefig(content, format=suffix[1:], dpi=110)
    return content.getvalue()


def _map(axes: Axes, measurement: Measurement, unit: str, size: float) -> None:
    micrograph = measurement.fit.micrograph
    x, y, width, height = micrograph.crop
    step = -(-max(width, height) // MAP_SIDE)
    extent = x, x + width, y + height, y
    axes.imshow(micrograph.grey[::step, ::step], "gray", extent=extent)
    axes.set_title(micrograph.name, size=10, parse_math=False)
    for name in [name for name in ("width", "via_diameter") if name in measurement.summary][:1]:
        table_name, column, title = QUANTITIES[name]
        table = getattr(measurement, table_name)
        values = table[column] * size
        low, high = np.nanpercentile(values, [2, 98])
        dots = axes.scatter(
            table["x"], table["y"], min(12_000 / len(values), 50), values, vmin=low, vmax=high
        )
        axes.figure.colorbar(dots, label=f"{title} ({unit})", location="bottom", shrink=0.6)
    axes.set(xlim=extent[:2], ylim=extent[2:])
