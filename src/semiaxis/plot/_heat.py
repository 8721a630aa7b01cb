"""Heat maps of correlations and loadings."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes

from semiaxis._backend import Array
from semiaxis._data.arguments import as_count
from semiaxis._data.table import Table
from semiaxis._stats.correlation import Method, corr
from semiaxis.plot._canvas import (
    FONT,
    LEAST_FONT,
    LETTER,
    axes,
    colour_bar,
    largest_that_fit,
    name_ticks,
    on_host,
    remark,
    size_in_points,
    text_of,
)

_MOST_NUMBERED_CELLS = 500


def correlations(X: Any, *, method: Method = "pearson", ax: Axes | None = None) -> Axes:
    """Draw the correlation matrix. A pair with no correlation, such as a constant's, is grey.

    Parameters
    ----------
    X : any input of `corr`
    method : "pearson" or "spearman"
    ax : Matplotlib axes, optional
    """
    result = corr(X, method=method)
    matrix = on_host(result)
    named = isinstance(result, Table)
    names = [text_of(name) for name in (result.index if named else range(len(matrix)))]
    side = float(np.clip(2 + 0.4 * len(names), 4, 10))
    ax = axes(ax, side + 1, side)
    _heat_map(ax, matrix, names, names, f"{method.title()} correlation", (-1, 1))
    remark(ax, result.notes if named else ())
    return ax


def loadings(
    pca: Any,
    *,
    kind: str = "weights",
    rotation: str | None = None,
    n_components: int = 10,
    ax: Axes | None = None,
) -> Axes:
    """Draw how much each variable has to do with each component.

    Parameters
    ----------
    pca : fitted PCA
    kind, rotation
        As for `PCA.loadings`.
    n_components : int
        The most components to show. Of many variables, those with the largest loadings are.
    ax : Matplotlib axes, optional
    """
    n_components = as_count("n_components", n_components, 1)
    table = pca.loadings(kind=kind, rotation=rotation)
    matrix, columns = on_host(table)[:, :n_components], list(table.columns[:n_components])
    ax = axes(ax, 3 + 0.5 * len(columns), float(np.clip(1 + 0.28 * len(matrix), 3, 11)))
    sizes = np.abs(np.nan_to_num(matrix)).max(axis=1)
    shown = largest_that_fit(ax, sizes)
    rows, top = [text_of(table.index[i]) for i in shown], sizes.max() or 1
    span = (0 if kind == "contributions" else -top, top)
    _heat_map(ax, matrix[shown], rows, columns, kind.capitalize(), span)
    notes = list(table.notes)
    if len(columns) < len(table.columns):
        notes.append(f"The first {len(columns)} of {len(table.columns):,} components")
    if len(shown) < len(matrix):
        notes.append(f"The {len(shown)} strongest of {len(matrix):,} variables")
    remark(ax, notes)
    return ax


def _heat_map(
    ax: Axes, matrix: Array, rows: list[str], columns: list[str], title: str, span: tuple[Any, Any]
) -> None:
    room = size_in_points(ax)
    image = ax.imshow(
        matrix,
        cmap=colormaps["RdBu_r" if span[0] < 0 else "Reds"].with_extremes(bad="0.7"),
        clim=span,
        aspect="auto",
        interpolation="nearest" if len(rows) <= room.min() else "auto",
    )
    name_ticks(ax, "x", columns)
    name_ticks(ax, "y", rows)
    ax.spines[:].set_visible(False)
    colour_bar(ax, image, title)
    width, height = room / matrix.shape[::-1]
    font = min(FONT, width / (6.5 * LETTER), height / 1.3)
    if font >= LEAST_FONT and matrix.size <= _MOST_NUMBERED_CELLS:
        for i, j in np.argwhere(np.isfinite(matrix)):
            ink = "white" if abs(matrix[i, j]) > 0.6 * span[1] else "black"
            number = f"{matrix[i, j]:z.2f}"
            ax.text(j, i, number, ha="center", va="center", size=font, color=ink, in_layout=False)
