"""The complexity plot: what each program leaves unexplained, against how much it says."""

import io
from collections.abc import Mapping, Sequence
from itertools import cycle

import numpy as np
from matplotlib.figure import Figure

from semdsl.eval.summary import Row

#: Okabe and Ito's, which stay apart for colour-blind readers.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7")


def plot(runs: Mapping[str, Sequence[Row]], suffix: str = ".png") -> bytes:
    """The content of a .png, .svg or .pdf file: a dot for each program, a trend for each run."""
    figure = Figure((7, 5), layout="constrained")
    axes = figure.add_subplot()
    for (name, rows), colour in zip(runs.items(), cycle(COLOURS)):
        sizes = [
            (row.scores["program_bytes"], row.scores["residual_bytes"])
            for row in rows
            if row.fault is None
        ]
        x, y = np.reshape(sizes, (-1, 2)).T
        label = f"{name}: {len(x)} programs"
        if len(x) > 2 and np.ptp(x) and np.ptp(y):
            ends = np.array([x.min(), x.max()])
            axes.plot(ends, np.polyval(np.polyfit(x, y, 1), ends), color=colour)
            label += f", r = {np.corrcoef(x, y)[0, 1]:.2f}"
        axes.scatter(x, y, 14, colour, alpha=0.6, linewidths=0, label=label)
    axes.set(xlabel="Program, gzipped (bytes)", ylabel="Residual image as PNG (bytes)")
    axes.set(xlim=(0, None), ylim=(0, None))
    axes.spines[["top", "right"]].set_visible(False)
    for text in axes.legend(frameon=False).get_texts():
        text.set_parse_math(False)
    content = io.BytesIO()
    figure.savefig(content, format=suffix[1:], dpi=110)
    return content.getvalue()
