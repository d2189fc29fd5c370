"""The report's plots and sample sheets."""

import io
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from sonar_perception.reports.page import Picture

PANELS_A_ROW, PANEL_INCHES = 3, (3.7, 3.1)


class Line(NamedTuple):
    x: Sequence[float]
    y: Sequence[float]
    spread: Sequence[float] | None = None


def plot(
    panels: Mapping[str, Mapping[str, Line]],
    caption: str,
    x_label: str,
    y_label: str,
    logarithmic: str = "",
) -> Picture:
    """A panel for each title, with a line for each name. `logarithmic` holds `x`, `y` or both."""
    columns = min(len(panels), PANELS_A_ROW)
    rows = -(-len(panels) // columns)
    figure = Figure(
        (PANEL_INCHES[0] * PANELS_A_ROW, PANEL_INCHES[1] * rows * (1 + (columns < 3) / 2)),
        layout="constrained",
    )
    for number, (title, lines) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(
            rows, columns, number, title=title, xlabel=x_label, ylabel=y_label
        )
        for place, (name, (x, y, spread)) in enumerate(lines.items()):
            style = "o^s"[place // 10] + "-" * (len(x) > 1)
            [drawn] = axes.plot(x, y, style, markersize=3 if len(x) > 1 else 8, label=name)
            if spread is not None:
                axes.fill_between(
                    x,
                    np.subtract(y, spread),
                    np.add(y, spread),
                    color=drawn.get_color(),
                    alpha=0.15,
                )
        axes.set(**{f"{axis}scale": "log" for axis in logarithmic})
        axes.grid(alpha=0.3)
        axes.legend(fontsize=7)
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=100)
    return Picture(png.getvalue(), caption)
