"""Figures for choosing how many components or variables to keep."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from semiaxis.plot._canvas import (
    BLUE,
    FONT,
    PLAIN,
    RED,
    axes,
    on_host,
    remark,
    size_in_points,
    text_of,
)

_MOST_BARS = 30
_NAME_POINTS = 30
_STEPS = [1, 2, 5, 10]


def scree(pca: Any, *, cumulative: bool = True, ax: Axes | None = None) -> Axes:
    """Draw each component's share of the variance.

    Parameters
    ----------
    pca : fitted PCA
    cumulative : bool
        Add the running total. Without it the shares fill the figure, which shows an elbow better.
    ax : Matplotlib axes, optional
    """
    shares = 100 * on_host(pca.explained_variance_ratio_)
    ax, count = axes(ax), len(shares)
    places = np.arange(1, count + 1)
    if few := count <= _MOST_BARS:
        ax.bar(places, shares, color=BLUE, label="Each component")
    else:
        ax.stairs(shares, np.arange(count + 1) + 0.5, fill=True, color=BLUE, label="Each component")
    step = int(np.ceil(count * _NAME_POINTS / size_in_points(ax)[0]))
    named = (
        places[::step]
        if few
        else np.r_[1, MaxNLocator(6, steps=_STEPS).tick_values(0, count)[1:-1]]
    )
    ax.set_xticks(named, [f"PC{place:.0f}" for place in named], fontsize=FONT)
    if cumulative:
        ax.plot(places, shares.cumsum(), "o-" if few else "-", color=RED, ms=4, label="Cumulative")
        ax.legend(loc="center right", frameon=False, fontsize=FONT)
    ax.yaxis.set_major_formatter(PercentFormatter())
    ax.set(ylabel="Share of the variance", ylim=(0, None), axisbelow=True)
    ax.grid(axis="y", alpha=0.3)
    return ax


def subset_scores(selector: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the score of the best subset found of each size, and ring the one that was chosen.

    Parameters
    ----------
    selector : fitted SubsetSelector
    ax : Matplotlib axes, optional
    """
    table = selector.summary()
    if "score" not in table.columns:
        raise TypeError(f"selector must be a SubsetSelector, but is a {type(selector).__name__}.")
    ax, size = axes(ax), selector.size_
    style = "o-" if len(table.index) <= 2 * _MOST_BARS else "-"
    ax.plot(table.index, table[:, "score"].astype(float), style, color=BLUE, ms=4)
    ring = ax.plot(size, selector.score_, "o", ms=11, color=RED, fillstyle="none", mew=1.6)
    ax.legend(ring, [f"Chosen: {size}"], loc="best", borderpad=0.7, fontsize=FONT)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1, steps=_STEPS))
    ax.set(xlabel="Variables in the subset", axisbelow=True)
    ax.set_ylabel(text_of(table.notes[0].removesuffix("."), 60), **PLAIN)
    ax.grid(axis="y", alpha=0.3)
    remark(ax, table.notes[1:])
    return ax
