"""The outcome for each level of a category."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from semiaxis._backend import Array
from semiaxis._data.rows import as_mixed_frame
from semiaxis._stats.pivot import pivot_table
from semiaxis.plot._canvas import (
    GREY,
    PALETTE,
    PLAIN,
    RED,
    SKY,
    axes,
    largest_that_fit,
    legend,
    name_ticks,
    on_host,
    remark,
    text_of,
)


def outcome_by_category(
    data: Any,
    outcome: Hashable,
    category: Hashable,
    *,
    bins: Any = None,
    sort: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """Draw a bar for each level: the outcome's mean and standard error, or its classes' shares.

    Parameters
    ----------
    data : any input of `pivot_table`
    outcome, category : names of columns
        Of many levels, those with the most rows are drawn.
    bins : float or sequence of float, optional
        A width or edges, for a numeric `category`.
    sort : bool
        Order the levels by their mean, or their share of the last class.
    ax : Matplotlib axes, optional
    """
    numeric = as_mixed_frame(data, "data").select([outcome]).columns[outcome].is_numeric
    keys: dict[str, Any] = {"index": [category], "bins": {category: bins}}
    if numeric:
        table = pivot_table(data, [outcome], aggfunc=["std", "mean", "count"], **keys)
    else:
        table = pivot_table(data, columns=[outcome], aggfunc="count", **keys)
        if (n_classes := len(table.columns) - 1) > len(PALETTE):
            raise ValueError(
                f"The outcome {outcome!r} has {n_classes:,} classes, and at most {len(PALETTE)} "
                "can be told apart. Pool the rare ones."
            )
    figures = on_host(table)
    cells, counts = figures[:-1, :-1], figures[:-1, -1]
    cells = cells if numeric else 100 * cells / counts[:, None]
    ax = axes(ax, 6.8, float(np.clip(1.2 + 0.25 * len(cells), 2.6, 8)))
    shown = largest_that_fit(ax, counts)
    shown = shown[np.argsort(-cells[shown, -1], kind="stable")] if sort else shown
    if numeric:
        _draw_means(ax, cells[shown], counts[shown], figures[-1, 1], text_of(outcome))
    else:
        _draw_shares(ax, cells[shown], list(map(text_of, table.columns[:-1])), text_of(outcome))
    name_ticks(ax, "y", [f"{text_of(table.index[i])}  (n = {counts[i]:,.0f})" for i in shown])
    ax.set_ylim(len(shown) - 0.4, -0.6)
    ax.set_ylabel(text_of(category), **PLAIN)
    if len(shown) < len(cells):
        remark(ax, [f"The {len(shown)} largest of {len(cells):,} levels"])
    return ax


def _draw_means(ax: Axes, cells: Array, counts: Array, overall: float, outcome: str) -> None:
    std, means = np.where(np.isfinite(cells), cells, np.nan).T
    errors = std / np.sqrt(np.maximum(counts, 1))
    bars = ax.barh(
        range(len(means)), means, xerr=errors, color=SKY, ecolor=GREY, error_kw={"linewidth": 1}
    )
    line = ax.axvline(overall, color=RED, linestyle="--", linewidth=1)
    legend(ax, [line, bars.errorbar], ["All rows", "Standard error"])
    ax.set_xlabel(f"Mean of {outcome}", **PLAIN)


def _draw_shares(ax: Axes, shares: Array, classes: list[str], outcome: str) -> None:
    starts = shares.cumsum(axis=1) - shares
    bars = [
        ax.barh(range(len(shares)), share, left=start, color=ink)
        for share, start, ink in zip(shares.T, starts.T, PALETTE, strict=False)
    ]
    legend(ax, bars, classes, outcome)
    ax.xaxis.set_major_formatter(PercentFormatter())
    ax.set(xlabel="Share of rows", xlim=(0, 100))
