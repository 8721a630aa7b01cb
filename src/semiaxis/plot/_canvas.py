"""What every figure shares: its axes, its colours, and names that stay text and stay legible."""

import math
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes

from semiaxis._backend import HOST, Array, is_array
from semiaxis._data.table import label_text, printable

BLUE, SKY, RED, GREY, PALE = "#3274a1", "#a9cae2", "#c8442f", "#555555", "#e4e4e4"
PALETTE = [*colormaps["tab20"](range(0, 20, 2)), *colormaps["tab20"](range(1, 20, 2))]

PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
"""Without these, dollar signs in a name would be read as mathematics."""

FONT, LEAST_FONT = 9.0, 6.0
LETTER = 0.6
"""The width of a typical letter, as a share of the font size."""

_LONGEST_NAME = 24
_LINE = 1.2


def axes(ax: Axes | None, width: float = 6.4, height: float = 4.4) -> Axes:
    """Make a figure of this size in inches, unless the caller brought axes."""
    if ax is None:
        from matplotlib import pyplot  # Only here, so that a bare Figure needs no GUI state.

        ax = pyplot.figure(figsize=(width, height), layout="constrained").add_subplot()
    elif not isinstance(ax, Axes):
        raise TypeError(f"ax must be one Matplotlib Axes, but is a {type(ax).__name__}.")
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def size_in_points(ax: Axes) -> Array:
    """Measure the width and height of the space that the axes have."""
    box = ax.get_position(original=True).transformed(ax.figure.transSubfigure)
    return np.array(box.size) * 72 / ax.figure.dpi


def text_of(label: Hashable, longest: int = _LONGEST_NAME) -> str:
    """Write a label on one line. A long one loses its middle, since both ends tell names apart."""
    text = printable(label_text(label))
    tail = (longest - 1) // 3
    return (
        text if len(text) <= longest else f"{text[: longest - 1 - tail]}…{text[len(text) - tail :]}"
    )


def name_ticks(ax: Axes, side: str, names: Sequence[str]) -> None:
    """Name the positions 0, 1, ... on side "x" or "y", skipping evenly if not all of them fit."""
    pitch = size_in_points(ax)["xy".index(side)] / len(names)
    font = float(np.clip(pitch / _LINE, LEAST_FONT, FONT))
    step = math.ceil(LEAST_FONT * _LINE / pitch)
    upright = side == "x" and max(map(len, names)) * font * LETTER > pitch * step * 0.9
    axis = ax.xaxis if side == "x" else ax.yaxis
    axis.set_ticks(
        range(0, len(names), step), names[::step], fontsize=font, rotation=90 * upright, **PLAIN
    )
    axis.set_tick_params(length=2 * (step > 1))


def largest_that_fit(ax: Axes, sizes: Array) -> Array:
    """Choose as many of the largest as can have a named row each, and keep them in order."""
    most = max(int(size_in_points(ax)[1] / (FONT * _LINE)), 1)
    return np.sort(np.argsort(-sizes, kind="stable")[:most])


def legend(ax: Axes, handles: Sequence[Any], names: Sequence[str], title: str = "") -> None:
    """Put a key beside the axes, where it covers no data."""
    box = ax.legend(
        handles,
        names,
        title=title,
        loc="upper left",
        bbox_to_anchor=(1, 1),
        frameon=False,
        fontsize=FONT if len(names) <= 12 else FONT - 2,
        title_fontsize=FONT,
        alignment="left",
    )
    for text in (*box.get_texts(), box.get_title()):
        text.set(**PLAIN)


def colour_bar(ax: Axes, colours: Any, title: str) -> None:
    """Put a colour scale beside the axes, taking no room from any others."""
    bar = ax.figure.colorbar(colours, cax=ax.inset_axes((1.03, 0.15, 0.03, 0.7)))
    bar.set_label(title, fontsize=FONT, **PLAIN)
    bar.ax.tick_params(labelsize=FONT)
    bar.ax.spines[:].set_visible(False)


def remark(ax: Axes, notes: Sequence[str]) -> None:
    """Say above the axes what the figure leaves out."""
    if notes:
        longest = max(int(size_in_points(ax)[0] / (LETTER * (FONT - 1))), _LONGEST_NAME)
        lines = "\n".join(text_of(note, longest) for note in notes)
        ax.set_title(lines, loc="right", fontsize=FONT - 1, color=GREY, **PLAIN)


def on_host(values: Any) -> Array:
    """Copy an array of any backend, a lazy one or a frame of numbers to NumPy."""
    eager = is_array(values) and not hasattr(values, "dask")
    return np.asarray(HOST.adopt(values) if eager else values)
