"""Dropping columns that say little more than another."""

from collections.abc import Hashable, Sequence
from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from semiaxis._backend import HOST, Array
from semiaxis._data.inputs import as_source
from semiaxis._data.table import Table
from semiaxis._selection.base import Selector
from semiaxis._selection.positions import Positions
from semiaxis._stats.correlation import Method, corr


class CorrelationFilter(Selector):
    """Keep columns so that no two are correlated beyond a threshold.

    Columns are taken from left to right. One is dropped only if it is over the threshold with one
    that stays, so each dropped column has a survivor that stands for it.

    Parameters
    ----------
    threshold : float
        The largest absolute correlation that two survivors may have, from 0 to 1.
    method : {"pearson", "spearman"}
        Correlate the values or their ranks. Each pair uses the rows that have both columns.
    keep : list of names or positions, optional
        Columns that are taken first, and so survive.
    device : str, optional
        Where to do the work for data on the host, such as "cuda".

    Attributes
    ----------
    support_ : NumPy array of bool, of shape (p,)
        Which columns survive.
    dropped_ : dict
        For each dropped column, the survivor that is most correlated with it.

    Examples
    --------
    >>> X = {"km": [1, 2, 4, 8], "stops": [3, 1, 4, 2], "fuel": [9, 8, 6, 1]}
    >>> CorrelationFilter().fit(X).summary()
            kept  replaced_by  correlation
    km      True
    stops   True
    fuel   False           km    -0.998397
    """

    def __init__(
        self,
        threshold: float = 0.9,
        *,
        method: Method = "pearson",
        keep: Any = None,
        device: Any = None,
    ) -> None:
        self.threshold = threshold
        self.method = method
        self.keep = keep
        self.device = device

    def fit(self, X: Any, y: Any = None) -> Self:
        """Choose the columns of X, which is anything that `corr` takes. `y` is ignored."""
        threshold = self.threshold
        if isinstance(threshold, bool) or not (isinstance(threshold, Real) and 0 <= threshold <= 1):
            raise ValueError(f"threshold={threshold!r} is not valid. Pass a number from 0 to 1.")
        source = as_source(X)
        labels = source.labels
        first = Positions(labels).find(self.keep, "keep")
        matrix = corr(source, method=self.method, device=self.device)
        correlations = HOST.adopt(matrix.values if isinstance(matrix, Table) else matrix)
        support = _survivors(correlations, threshold, first, labels)
        kept = np.flatnonzero(support)
        nearest = {
            j: kept[np.nanargmax(np.abs(correlations[j, kept]))] for j in np.flatnonzero(~support)
        }
        self._select(
            support,
            source.names,
            dropped_={labels[j]: labels[i] for j, i in nearest.items()},
            _correlations={labels[j]: float(correlations[j, i]) for j, i in nearest.items()},
        )
        return self

    def summary(self) -> Table:
        """Tabulate each column: whether it is kept, or else which stands for it and how well."""
        check_is_fitted(self)
        cells = [
            (bool(kept), self.dropped_.get(label), self._correlations.get(label, np.nan))
            for label, kept in zip(self._labels, self.support_, strict=True)
        ]
        values = np.fromiter(cells, np.dtype((object, 3)), len(cells))
        return Table(values, self._labels, ["kept", "replaced_by", "correlation"])


def _survivors(
    correlations: Array, threshold: float, first: list[int], labels: Sequence[Hashable]
) -> Array:
    """Keep each column in turn, unless it is too close to one that was kept. NaN is not close."""
    close = (correlations > np.float64(threshold)) | (correlations < -np.float64(threshold))
    np.fill_diagonal(close, False)
    support = ~close.any(axis=1)
    for j in dict.fromkeys([*first, *np.flatnonzero(~support).tolist()]):
        rivals = support & close[j]
        if j in first and rivals.any():
            raise ValueError(
                f"keep has {labels[rivals.argmax()]!r} and {labels[j]!r}, which correlate over "
                f"threshold={threshold}. Keep one of them, or raise the threshold."
            )
        support[j] = not rivals.any()
    return support
