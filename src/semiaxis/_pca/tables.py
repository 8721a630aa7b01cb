"""The tables that explain a fit: the variances with their tests, and the loadings."""

from collections.abc import Hashable, Sequence

import numpy as np

from semiaxis._backend import HOST, Array
from semiaxis._data.arguments import require_one_of
from semiaxis._data.table import Table
from semiaxis._pca.fitted import Fit
from semiaxis._pca.model import Model, with_fixed_signs
from semiaxis._pca.varimax import varimax


def summary(fit: Fit) -> Table:
    """Tabulate each component's variance, share, cumulative share and p-value."""
    model, tally = fit.model, fit.running.tally
    shares = HOST.adopt(model.shares, "float64")
    notes, filled = [], bool(tally.cells) and fit.request.missing != "drop"
    if filled:
        notes.append(f"Filled {_many(tally.cells, 'missing cell')} in {_many(tally.rows, 'row')}.")
    elif tally.rows:
        notes.append(f"Left out {_many(tally.rows, 'incomplete row')}.")
    if obstacle := "cells were filled" if filled else _obstacle(model):
        notes.append(f"There are no p-values, since {obstacle}.")
        p_values = np.full(len(shares), np.nan)
    else:
        p_values = _bartlett(model.spectrum, model.count)[: len(shares)]
    cells = [HOST.adopt(model.variances), shares, np.minimum(np.cumsum(shares), 1), p_values]
    return Table(
        model.backend.adopt(np.column_stack(cells), model.width),
        component_names(model),
        ("variance", "share", "cumulative_share", "p_value"),
        notes=notes,
    )


def loadings(fit: Fit, kind: str, rotation: str | None, *, normalize: bool) -> Table:
    """Tabulate how each column bears on each component."""
    require_one_of("kind", kind, ("weights", "correlations", "contributions"))
    if rotation is not None:
        require_one_of("rotation", rotation, ("varimax",))
    model = fit.model
    cells, variances = HOST.adopt(model.components, "float64").T, model.host_variances
    varies = model.column_variances > 0
    if kind == "correlations":
        spread = np.sqrt(np.where(varies, model.column_variances, np.inf))
        cells = np.clip(cells * np.sqrt(variances) / spread[:, None], -1, 1)
    if rotation and model.n_components > 1:
        turn = varimax(cells, normalize=normalize)
        cells = cells @ turn
        sizes = np.sum(cells**2, axis=0) if kind == "correlations" else variances @ turn**2
        cells = with_fixed_signs(cells.T[np.argsort(-sizes, kind="stable")]).T
    if kind == "correlations":
        cells[~varies] = np.nan
    labels: Sequence[Hashable] = fit.request.names or range(model.n_columns)
    return Table(
        model.backend.adopt(cells**2 if kind == "contributions" else cells.copy(), model.width),
        labels,
        component_names(model),
        notes=["Rotated by varimax."] if rotation else [],
    )


def component_names(model: Model) -> list[str]:
    """Name the components as tables and plots do."""
    return [f"PC{number}" for number in range(1, model.n_components + 1)]


def _obstacle(model: Model) -> str:
    """Say why Bartlett's test cannot be made, if it cannot."""
    if model.scale is not None:
        return "the test does not hold for standardised columns"
    if min(model.count, model.n_rows) <= model.n_columns:
        return "the test needs more rows than columns"
    if model.spectrum is None:
        return "not every variance was computed"
    return "" if model.spectrum.all() else "some direction has no variance"


def _bartlett(variances: Array, n: float) -> Array:
    """Test that the variances from each on are equal (Bartlett, 1954). A last one alone gets 1."""
    from scipy.special import chdtrc

    rising, left = variances[::-1] / variances[-1], np.arange(1, len(variances) + 1)
    unevenness = left * np.log(np.cumsum(rising) / left) - np.cumsum(np.log(rising))
    factor = n - 1 - (len(variances) - left) - (2 * left + 1 + 2 / left) / 6
    freedom = (left - 1) * (left + 2) / 2
    return np.r_[1.0, chdtrc(freedom[1:], np.maximum(factor * unevenness, 0)[1:])][::-1]


def _many(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' if count != 1 else ''}"
