"""Figures for choosing how many components or variables to keep."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from semiaxis.plot._canvas import BLUE, FONT, RED, axes, name_ticks, on_host

_MOST_BARS = 30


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
    if few := count <= _MOST_BARS:
        places = np.arange(count)
        ax.bar(places, shares, color=BLUE, label="Each component")
        name_ticks(ax, "x", [f"PC{place + 1}" for place in places])
    else:
        places = np.arange(1, count + 1)
        ax.stairs(shares, np.arange(count + 1) + 0.5, fill=True, color=BLUE, label="Each component")
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
        ax.set_xlabel("Component")
    if cumulative:
        ax.plot(places, shares.cumsum(), "o-" if few else "-", color=RED, ms=4, label="Cumulative")
        ax.legend(loc="center right", frameon=False, fontsize=FONT)
    ax.yaxis.set_major_formatter(PercentFormatter())
    ax.set(ylabel="Share of the variance", ylim=(0, None), axisbelow=True)
    ax.grid(axis="y", alpha=0.3)
    return ax


def subset_scores(selector: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the score of the best subset of each size."""
    table = selector.summary()
    ax = axes(ax)
    ax.plot(table.index, on_host(table[:, "score"]).astype(float), "o-", color=BLUE, ms=4)
    return ax
