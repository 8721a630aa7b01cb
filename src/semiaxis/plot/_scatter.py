"""Rows as points: scores, the biplot, and two variables with their principal axes."""

import math
from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
from matplotlib import patheffects
from matplotlib.axes import Axes
from matplotlib.patches import Ellipse

from semiaxis._backend import Array
from semiaxis._data.arguments import as_count, as_list
from semiaxis._data.frame import FrameSource
from semiaxis._data.rows import as_mixed_frame
from semiaxis._data.sliced import ALL
from semiaxis._pca.ellipse import require_share
from semiaxis._pca.estimator import PCA
from semiaxis.plot._canvas import (
    FONT,
    GREY,
    LETTER,
    PALE,
    PLAIN,
    RED,
    axes,
    legend,
    on_host,
    remark,
    size_in_points,
    text_of,
)
from semiaxis.plot._cloud import Colouring, draw_cloud

_HALO = [patheffects.withStroke(linewidth=2.5, foreground="white")]
_THREAD = {"arrowstyle": "-", "color": "0.6", "linewidth": 0.5, "shrinkA": 0, "shrinkB": 1}
_SHORTEST_ARROW = 0.03
"""Below this share of the longest, an arrow is a dot, and its name only clutter."""

_DASHES = ("-", "--", ":", "-.")
_MOST_EQUAL_RATIO = 6
"""If one variable's range is more times the other's, equal scales would flatten the points."""


def scores(
    pca: Any,
    X: Any,
    *,
    labels: Any = None,
    components: tuple[int, int] = (0, 1),
    coverage: float | None = 0.95,
    ax: Axes | None = None,
) -> Axes:
    """Draw each row's scores on two components.

    Parameters
    ----------
    pca : fitted PCA
    X : any input of `PCA.transform`
    labels : array, series or list of shape (n,), optional
        Colours the points by class, or along a scale if they are more than 20 different numbers.
    components : pair of int
        Counted from 0.
    coverage : float or None
        Outline each class with the ellipse that would hold this share of it, were it normal.
    ax : Matplotlib axes, optional
    """
    if coverage is not None:
        require_share("coverage", coverage)
    points = _score_points(pca, X, components)
    colouring = Colouring.of(labels, len(points))
    ax = _score_axes(axes(ax, 6.4, 4.8), pca, components)
    draw_cloud(ax, points, colouring)
    for group in colouring.groups() if coverage else ():
        if len(members := points[colouring.classes == group]) > 2:
            ellipse = PCA().fit(members).ellipse(coverage=coverage)
            _outline(ax, ellipse, color=colouring.palette[group], path_effects=_HALO)
    return ax


def biplot(
    pca: Any,
    X: Any,
    *,
    labels: Any = None,
    components: tuple[int, int] = (0, 1),
    n_arrows: int = 15,
    ax: Axes | None = None,
) -> Axes:
    """Draw the rows as points, and the variables as arrows (Gabriel, 1971).

    Scores are in standard deviations, and arrows are in proportion to the variables' covariances
    with them. So the cosine between two arrows is near the correlation of their variables.

    Parameters
    ----------
    pca, X, labels, components
        As for `scores`.
    n_arrows : int
        The most variables to draw. Those with the longest arrows are chosen.
    ax : Matplotlib axes, optional
    """
    n_arrows = as_count("n_arrows", n_arrows, 1)
    points, pair = _score_points(pca, X, components), list(components)
    spread = np.sqrt(on_host(pca.explained_variance_)[pair])
    points = points if pca.whiten else points / np.where(spread > 0, spread, 1)
    colouring = Colouring.of(labels, len(points))
    ax = _score_axes(axes(ax, 6.8, 6), pca, components)
    draw_cloud(ax, points, colouring, opacity=0.6)

    weights = pca.loadings()
    arrows = on_host(weights)[:, pair] * spread
    lengths = np.hypot(*arrows.T)
    shown = np.argsort(-lengths, kind="stable")[:n_arrows]
    shown = shown[lengths[shown] >= _SHORTEST_ARROW * lengths.max()]
    reach = max(0.7 * np.abs(points).max(), 2)
    tips = arrows[shown] * reach / (lengths.max() or 1)
    ax.set_aspect("equal", adjustable="datalim")
    _draw_arrows(ax, tips, [text_of(weights.index[j], 18) for j in shown])
    if len(shown) < len(arrows):
        remark(ax, [f"The {len(shown)} longest of {len(arrows):,} arrows"])
    return ax


def principal_axes(
    X: Any, *, columns: Any = None, n_std: Sequence[float] = (1, 2, 3), ax: Axes | None = None
) -> Axes:
    """Draw two variables, with the axes and the ellipses of their covariance.

    Parameters
    ----------
    X : data frame, mapping of name to array, or array of shape (n, 2)
        Rows with a missing cell are left out, and counted above the figure.
    columns : pair of names, optional
        The two to draw, if X has more.
    n_std : sequence of float
        The size of each ellipse, in standard deviations.
    ax : Matplotlib axes, optional
    """
    frame = as_mixed_frame(X, "X")
    frame = frame if columns is None else frame.select(as_list(columns, frame.columns))
    if len(frame.columns) != 2:
        raise ValueError(
            f"principal_axes draws two variables, not {len(frame.columns)}. Name two in columns=."
        )
    points = on_host(FrameSource(frame).read(ALL, ALL)).astype(np.float64)
    points = points[np.isfinite(points[:, 0]) & np.isfinite(points[:, 1])]
    if len(points) < 2:
        raise ValueError(f"principal_axes needs two rows with both variables, not {len(points)}.")
    pca, sizes = PCA().fit(points), np.atleast_1d(n_std).tolist()
    ellipses = [pca.ellipse(n_std=size) for size in sizes]
    ax = axes(ax, 7, 4.8)
    draw_cloud(ax, points, Colouring.of(None, len(points)))
    handles: list[Any] = []
    for direction, variance, ink in zip(
        pca.components_, pca.explained_variance_, (RED, "#e69f00"), strict=True
    ):
        arm = direction * np.sqrt(variance) * max(sizes, default=3)
        handles += ax.plot(*np.array([pca.mean_ - arm, pca.mean_ + arm]).T, color=ink)
    for i, ellipse in enumerate(ellipses):
        handles.append(_outline(ax, ellipse, color=GREY, linestyle=_DASHES[i % len(_DASHES)]))
    covered = [f"{e.n_std:g} SD ({e.coverage:.0%} if normal)" for e in ellipses]
    legend(ax, handles, [_component_name(pca, 0), _component_name(pca, 1), *covered])
    across, up = (name if isinstance(name, str) else f"Column {name}" for name in frame.columns)
    ax.set_xlabel(text_of(across, 50), **PLAIN)
    ax.set_ylabel(text_of(up, 50), **PLAIN)
    ranges = [np.ptp(line) for line in points.T]
    equal = max(ranges) <= _MOST_EQUAL_RATIO * min(ranges)
    ax.set_aspect("equal" if equal else "auto", adjustable="datalim")
    notes = [] if equal else ["The scales differ, so right angles are not kept"]
    if left_out := frame.n_rows - len(points):
        notes.append(f"Incomplete rows left out: {left_out:,}")
    remark(ax, notes)
    return ax


def _score_points(pca: Any, X: Any, components: Sequence[int]) -> Array:
    count = pca.n_components_
    if np.shape(components) != (2,) or not all(
        isinstance(k, Integral) and 0 <= k < count for k in components
    ):
        raise ValueError(
            f"components must be two of the model's {count}, counted from 0, not {components!r}. "
            "Choose others, or fit more components."
        )
    points = on_host(pca.transform(X))[:, list(components)].astype(np.float64)
    if not len(points):
        raise ValueError("X has no rows, so there is nothing to draw.")
    return points


def _score_axes(ax: Axes, pca: Any, components: Sequence[int]) -> Axes:
    ax.axhline(0, color=PALE, linewidth=1, zorder=-1)
    ax.axvline(0, color=PALE, linewidth=1, zorder=-1)
    ax.set(xlabel=_component_name(pca, components[0]), ylabel=_component_name(pca, components[1]))
    return ax


def _component_name(pca: Any, component: int) -> str:
    return f"PC{component + 1} ({on_host(pca.explained_variance_ratio_)[component]:.1%})"


def _outline(ax: Axes, ellipse: Any, **style: Any) -> Ellipse:
    (x, y), (width, height) = ellipse.directions[0], 2 * ellipse.semi_axes
    angle = math.degrees(math.atan2(y, x))
    patch = Ellipse(ellipse.center, width, height, angle=angle, fill=False, **style)
    ax.add_patch(patch)
    ax.autoscale_view()
    return patch


def _draw_arrows(ax: Axes, tips: Array, names: list[str]) -> None:
    """Draw named arrows from the origin, and widen the view to hold the names."""
    in_data: dict[str, Any] = {"angles": "xy", "scale_units": "xy", "scale": 1}
    ax.quiver(*np.zeros_like(tips).T, *tips.T, width=0.003, headwidth=5, color="0.15", **in_data)
    halves = np.array([[LETTER * FONT * len(name) / 2 + 2, 0.6 * FONT] for name in names])
    ax.update_datalim([(-1, -1), (1, 1), *tips])
    for _ in range(3):  # The names' places depend on the scale, which depends on their places.
        unit = (size_in_points(ax) / ax.dataLim.size).min() / 1.1
        centres = _place_names(tips * unit, halves)
        ax.update_datalim(np.vstack([centres - halves, centres + halves]) / unit)
    ax.autoscale_view()
    style = {"ha": "center", "va": "center", "size": FONT, "path_effects": _HALO, **PLAIN}
    for name, tip, offset in zip(names, tips, centres - tips * unit, strict=True):
        thread = _THREAD if abs(offset[1]) > 1.2 * FONT else None
        ax.annotate(name, tip, offset, textcoords="offset points", arrowprops=thread, **style)


def _place_names(tips: Array, halves: Array) -> Array:
    """Centre each name past its tip, at the nearest height where no earlier name is, in points."""
    centres = np.empty_like(tips)
    shifts = np.array([(0, 0.3 * FONT * step) for step in sorted(range(-50, 51), key=abs)])
    for i, (tip, half) in enumerate(zip(tips, halves, strict=True)):
        places = tip + tip / (np.abs(tip).max() or 1) * (half + 1) + shifts
        apart = np.abs(places[:, None] - centres[:i]) >= halves[:i] + half
        centres[i] = places[np.argmax(apart.any(axis=2).all(axis=1))]
    return centres
