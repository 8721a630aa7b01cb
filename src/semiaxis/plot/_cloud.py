"""Points in a plane, coloured by a label: as dots if they are few, and else as their density."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_rgba
from matplotlib.lines import Line2D

from semiaxis._backend import HOST, Array
from semiaxis._data.frame import as_column
from semiaxis._data.rows import Rows
from semiaxis._stats.keys import factorise, name_missing
from semiaxis.plot._canvas import BLUE, PALETTE, colour_bar, legend, on_host, text_of

_MOST_DOTS = 10_000
_PIXELS = 220
_FAINTEST = 0.35
"""The opacity of a pixel with one point in it, which must show so that outliers do."""

_NEUTRAL = to_rgba("0.75")


@dataclass(frozen=True)
class Colouring:
    """The colour of each point. With classes, `classes` has each point's place in `palette`."""

    palette: Array
    classes: Array
    names: list[str] | None = None
    scale: ScalarMappable | None = None
    title: str = ""

    @classmethod
    def of(cls, labels: Any, count: int) -> "Colouring":
        """Colour by class, or along a scale if the labels are many different numbers."""
        if labels is None:
            return cls(np.array([to_rgba(BLUE)]), np.zeros(count, np.int64))
        column, name = as_column(labels, "labels"), getattr(labels, "name", None)
        if column.cells.shape[0] != count:
            raise ValueError(f"labels has {column.cells.shape[0]:,} rows, but X has {count:,}.")
        title, rows = text_of(name) if name else "", Rows(count, HOST)
        key = factorise(rows, column, "labels").observed()
        if key.size > len(PALETTE) and column.is_numeric:
            return cls._along_scale(on_host(column.numbers()).astype(np.float64), title)
        pooled = key.size > len(PALETTE)
        kept = np.sort(np.argsort(-key.counts(), kind="stable")[: 7 if pooled else None])
        places = np.full(key.size, len(kept))
        places[kept] = np.arange(len(kept))
        names = [text_of(level) for level in name_missing(key.decode(kept))]
        names += [f"{key.size - len(kept):,} others"] * pooled
        palette = np.array([*PALETTE[: len(kept)], _NEUTRAL])
        return cls(palette, key.lookup(places)(slice(0, count)), names, title=title)

    @classmethod
    def _along_scale(cls, values: Array, title: str) -> "Colouring":
        finite = np.isfinite(values)
        scale = ScalarMappable(Normalize(values[finite].min(), values[finite].max()), "viridis")
        steps = np.where(finite, np.rint(255 * np.asarray(scale.norm(values))), 256)
        palette = np.vstack([scale.cmap(np.linspace(0, 1, 256)), _NEUTRAL])
        return cls(palette, steps.astype(np.int64), scale=scale, title=title)

    def groups(self) -> range:
        """List the classes that are worth an outline: not a scale's steps, nor the pooled rest."""
        return range(0 if self.scale else max(len(self.palette) - 1, 1))

    def explain(self, ax: Axes) -> None:
        """Add a legend or a colour bar."""
        if self.scale:
            colour_bar(ax, self.scale, self.title)
        elif self.names:
            dots = [Line2D([], [], marker="o", linestyle="", color=ink) for ink in self.palette]
            legend(ax, dots[: len(self.names)], self.names, self.title)


def draw_cloud(ax: Axes, points: Array, colouring: Colouring, opacity: float = 1.0) -> None:
    """Draw every point of an (n, 2) array."""
    if len(points) > _MOST_DOTS:
        _draw_density(ax, points, colouring, opacity)
    else:
        # Shuffled, so that the class that comes last does not hide the others.
        order = np.random.default_rng(0).permutation(len(points))
        ax.scatter(
            points[order, 0],
            points[order, 1],
            c=colouring.palette[colouring.classes[order]],
            s=np.clip(600 / np.sqrt(len(points)), 6, 28),
            alpha=opacity * (0.8 if len(points) < 1000 else 0.5),
            linewidths=0,
            rasterized=len(points) > 1000,
        )
    colouring.explain(ax)


def _draw_density(ax: Axes, points: Array, colouring: Colouring, opacity: float) -> None:
    """Give each pixel the mean colour of its points, and an opacity that rises with their count."""
    low, high = (np.array([end(line) for line in points.T]) for end in (np.min, np.max))
    low, span = np.where(high > low, low, low - 0.5), np.where(high > low, high - low, 1)
    cells = np.minimum(((points - low) * (_PIXELS / span)).astype(np.int64), _PIXELS - 1)
    pixels = cells[:, 1] * _PIXELS + cells[:, 0]
    counts = np.bincount(pixels, minlength=_PIXELS**2)
    inks = (ink[colouring.classes] for ink in colouring.palette.T[:3])
    channels = [np.bincount(pixels, ink, _PIXELS**2) / np.maximum(counts, 1) for ink in inks]
    depth = np.log(np.maximum(counts, 1)) / np.log(max(counts.max(), 2))
    alpha = opacity * (counts > 0) * (_FAINTEST + (1 - _FAINTEST) * depth**2)
    image = ax.imshow(
        np.clip(np.column_stack([*channels, alpha]), 0, 1).reshape(_PIXELS, _PIXELS, 4),
        extent=(low[0], low[0] + span[0], low[1], low[1] + span[1]),
        origin="lower",
        aspect="auto",
        interpolation="nearest",
    )
    image.sticky_edges.x.clear()
    image.sticky_edges.y.clear()
    ax.autoscale()
