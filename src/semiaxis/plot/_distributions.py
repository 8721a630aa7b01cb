"""The distribution of each column: histograms and box plots."""

import math
from collections.abc import Hashable
from numbers import Integral
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from semiaxis._backend import Array
from semiaxis._data.arguments import as_list
from semiaxis._data.rows import as_mixed_frame
from semiaxis._data.source import Source
from semiaxis._stats.describe import describe
from semiaxis._stats.numeric import Numeric, as_table, is_vector, require_rereadable
from semiaxis.plot._canvas import (
    BLUE,
    FONT,
    GREY,
    LEAST_FONT,
    LETTER,
    PLAIN,
    RED,
    SKY,
    axes,
    name_ticks,
    on_host,
    remark,
    size_in_points,
    text_of,
)
from semiaxis.plot._tallies import read_histograms, read_range

_MOST_BINS = 1000
_PANEL = np.array([1.7, 1.25])
"""The width and height of one histogram in a new figure, in inches."""
_LEAST_PANEL = np.array([56, 36])
"""The least that is legible, in points."""
_MOST_PANELS = 200

_OUTLIER_PLACES = 400
"""Outliers closer together than this part of their column's range share one dot."""
_MOST_SHARED_RATIO = 20
"""Columns share an axis unless it would be this many times as long as one of their ranges."""


def histograms(X: Any, *, columns: Any = None, bins: int = 24, ax: Axes | None = None) -> Axes:
    """Draw a histogram of each numeric column, on its own scale.

    Parameters
    ----------
    X : any input of `describe`
        Missing and infinite cells are skipped.
    columns : name or list of names, optional
        By default all, or the first that fit.
    bins : int
        Whole numbers may get fewer, so that each bin spans equally many of them.
    ax : Matplotlib axes, optional
        Is shared out among the histograms.
    """
    if not (isinstance(bins, Integral) and 1 <= bins <= _MOST_BINS):
        raise ValueError(f"bins must be a count from 1 to {_MOST_BINS}, not {bins!r}.")
    source, notes = _open(X, columns)
    with source.backend.active():
        found = read_range(source)
        span = np.where(found.high > found.low, found.high - found.low, 0)
        stepped = found.whole | (span == 0)
        start = np.where(stepped, found.low - 0.5, found.low)
        width = np.where(stepped, np.ceil((span + 1) / bins), span / bins)
        counts = read_histograms(source, start, width, bins)
    heights = [np.trim_zeros(line, "b") for line in counts]
    if source.n_columns == 1:
        ax = axes(ax)
        edges = np.nan_to_num(start[0]) + width[0] * np.arange(max(len(heights[0]), 1) + 1)
        ax.stairs(counts[0, : len(edges) - 1], edges, fill=True, color=BLUE)
        ax.set_ylabel("Rows")
        ax.set_xlabel(text_of(source.labels[0], 50), **PLAIN)
    else:
        count = min(source.n_columns, _MOST_PANELS)
        across = min(count, max(4, math.ceil(math.sqrt(count / 2))))
        ax = axes(ax, *_PANEL * (across, math.ceil(count / across)))
        count = _draw_panels(ax, heights[:count], list(source.labels), found.low, found.high)
        if count < source.n_columns:
            notes.append(f"The first {count} of {source.n_columns:,} columns")
    remark(ax, notes)
    return ax


def boxplots(
    X: Any, *, columns: Any = None, scale: bool | None = None, ax: Axes | None = None
) -> Axes:
    """Draw each numeric column's median, quartiles, whiskers and outliers (Tukey, 1977).

    Parameters
    ----------
    X : any input of `describe`
        Missing cells are skipped.
    columns : name or list of names, optional
    scale : bool, optional
        Draw each column in standard deviations from its mean. By default this is done if one
        axis would squash a column.
    ax : Matplotlib axes, optional
    """
    source, notes = _open(X, columns)
    table = describe(source, quantiles=[0.25, 0.75])
    mean, std, *box = (
        on_host(table)[:, table.columns.index(name)]
        for name in ("mean", "std", "25%", "median", "75%")
    )
    with source.backend.active():
        reach, ends = 1.5 * (box[2] - box[0]), read_range(source)
        inner = read_range(source, box[0] - reach, box[2] + reach)
        span = ends.high - ends.low
        rows, outliers = _outliers(source, ends.low, span, inner.low, inner.high)
        if scale is None:
            whole = np.fmax.reduce(ends.high) - np.fmin.reduce(ends.low)
            scale = bool(((span > 0) & (span * _MOST_SHARED_RATIO < whole)).any())
        centre = np.where(np.isfinite(mean), mean, box[1]) if scale else np.zeros_like(mean)
        unit = np.where(std > 0, std, np.where(span > 0, span, 1)) if scale else np.ones_like(std)
        marks = (np.array([inner.low, *box, inner.high]) - centre) / unit
    ax = axes(ax, 6.8, float(np.clip(1 + 0.28 * source.n_columns, 2, 26)))
    _draw_boxes(ax, np.where(np.isfinite(marks), marks, np.nan))
    dot = float(np.clip(size_in_points(ax)[1] / source.n_columns / 3, 1, 3))
    ax.plot((outliers - centre[rows]) / unit[rows], rows, "o", ms=dot, mew=0, color=GREY, alpha=0.6)
    ax.lines[-1].set_rasterized(len(rows) > 1000)
    name_ticks(ax, "y", list(map(text_of, source.labels)))
    ax.set(ylim=(source.n_columns - 0.4, -0.6), axisbelow=True)
    ax.set_xlabel("Standard deviations from the mean" if scale else "Value")
    ax.grid(axis="x", alpha=0.3)
    remark(ax, notes)
    return ax


def _open(X: Any, columns: Any) -> tuple[Source, list[str]]:
    require_rereadable(X, "This figure needs more than one pass", "Pass a list of batches.")
    if columns is not None:
        frame = as_mixed_frame(X, "X")
        chosen = frame.select(as_list(columns, frame.columns)).columns
        X = {name: column.cells for name, column in chosen.items()}
    numeric = Numeric.of(as_table(X) if is_vector(X) else X)
    return numeric.source, numeric.notes()


def _draw_panels(
    ax: Axes, heights: list[Array], names: list[Hashable], low: Array, high: Array
) -> int:
    """Draw the histograms that fit in a grid of unit squares: far quicker than subplots."""
    room = size_in_points(ax)
    count = min(len(heights), int(np.maximum(room // _LEAST_PANEL, 1).prod()))

    def panel_size(across: int) -> Array:
        return room / (across, math.ceil(count / across))

    across = max(range(1, count + 1), key=lambda across: (panel_size(across) / _PANEL).min())
    size = panel_size(across)
    font = float(np.clip(size[1] / 7, LEAST_FONT, FONT))
    line, longest = 1.5 * font / size[1], int(size[0] / (LETTER * font))
    shapes = []
    for i, counts in enumerate(heights[:count]):
        left, right, floor = i % across + 0.06, i % across + 0.94, -(i // across) - 1 + 1.3 * line
        roof = floor + 1 - 2.4 * line
        x = np.repeat(np.linspace(left, right, len(counts) + 1), 2)
        y = np.r_[0, np.repeat(counts / counts.max(initial=1), 2), 0] * (roof - floor) + floor
        shapes.append(np.column_stack([x, y]))
        style: dict[str, Any] = {"in_layout": False, **PLAIN}
        ax.text(left, roof + line / 4, text_of(names[i], longest), size=font, **style)
        style |= {"va": "top", "size": font - 1, "color": GREY}
        least, greatest = _ends(low[i], high[i]) if len(counts) else ("no values", "")
        ax.text(left, floor - line / 6, least, **style)
        ax.text(right, floor - line / 6, greatest, ha="right", **style)
    ax.add_collection(PolyCollection(shapes, facecolors=BLUE, edgecolors=BLUE, linewidths=0.5))
    ax.set(xlim=(0, across), ylim=(-math.ceil(count / across), 0))
    ax.set_axis_off()
    return count


def _ends(low: float, high: float) -> list[str]:
    """Write both ends of a range briefly, but with the digits that tell them apart."""
    for digits in range(3, 18):
        texts = [
            f"{x:.0f}" if 10 ** (digits - 1) <= abs(x) < 1e6 else f"{x:z.{digits}g}"
            for x in (low, high)
        ]
        if abs(float(texts[1]) - float(texts[0]) - (high - low)) <= (high - low) / 4:
            break
    return texts


def _outliers(
    source: Source, start: Array, span: Array, low: Array, high: Array
) -> tuple[Array, Array]:
    """Give a column and a position for each place beyond the whiskers that has values."""
    width = np.where(span > 0, span, np.nan) / (_OUTLIER_PLACES - 1)
    rows, places = np.nonzero(read_histograms(source, start - width / 2, width, _OUTLIER_PLACES))
    values, margin = start[rows] + places * width[rows], width[rows] / 2
    beyond = (values < low[rows] - margin) | (values > high[rows] + margin)
    return rows[beyond], values[beyond]


def _draw_boxes(ax: Axes, marks: Array) -> None:
    low, first, median, third, high = marks
    y = np.arange(len(low))
    ax.hlines(y, low, high, color=GREY, linewidth=0.8, zorder=1)
    corners = np.array([[first, y - 0.3], [third, y - 0.3], [third, y + 0.3], [first, y + 0.3]])
    ax.add_collection(
        PolyCollection(
            list(corners.transpose(2, 0, 1)), facecolors=SKY, edgecolors=BLUE, linewidths=0.6
        )
    )
    ax.vlines(median, y - 0.3, y + 0.3, color=RED, linewidth=1.4)
