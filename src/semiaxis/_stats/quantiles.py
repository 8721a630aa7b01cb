"""Exact quantiles of each column."""

from typing import Any

import numpy as np

from semiaxis._backend import HOST, Array, is_array
from semiaxis._data.table import Table
from semiaxis._stats.numeric import Numeric, as_table, is_vector, require_rereadable
from semiaxis._stats.order import read_quantiles


def quantile(X: Any, q: Any) -> Any:
    """Find exact quantiles of each column, skipping missing cells.

    A quantile that falls between two values is interpolated linearly, as by default in NumPy.

    Parameters
    ----------
    X : array, data frame, sparse matrix, Dask array or batches, of shape (n, p) or (n,)
        Batches are read more than once, so they cannot come from an iterator.
    q : float or sequence of floats
        From 0 to 1.

    Returns
    -------
    array or Table
        For an array, what ``numpy.nanquantile(X, q, axis=0)`` gives, on the device of `X`. For
        named columns, a table with a row for each `q`. A column with no values gives NaN.

    Examples
    --------
    >>> quantile([[10, 1], [20, 2], [40, 3], [80, None]], 0.5)
    array([30.,  2.])
    >>> quantile({"price": [10, 20, 40, 80]}, [0.25, 0.5])
          price
    0.25   17.5
    0.5      30
    """
    shares = as_shares(q, "q")
    if shares.size == 0:
        raise ValueError("q is empty. Pass at least one number from 0 to 1.")
    require_two_passes(X)
    vector = is_vector(X)
    numeric = Numeric.of(as_table(X) if vector else X)
    source, wanted = numeric.source, shares.ravel().tolist()
    with source.backend.active():
        values = read_quantiles(source, wanted)[1].T.astype(source.precision.width, order="C")
    if source.names is not None and not vector:
        return Table(source.home.adopt(values), wanted, source.names, notes=numeric.notes())
    result = source.home.adopt(values.reshape(shares.shape + (() if vector else (-1,))))
    return result[()] if source.home is HOST else result


def as_shares(q: Any, argument: str) -> Array:
    """Check one quantile, or a sequence of them."""
    try:
        shares = np.asarray(HOST.adopt(q) if is_array(q) else q)
    except ValueError:
        shares = np.asarray(None)
    if shares.dtype.kind not in "iuf" or shares.ndim > 1:
        raise TypeError(f"{argument} must be a number or a sequence of numbers, not {q!r}.")
    if (outside := shares[~((shares >= 0) & (shares <= 1))]).size:
        raise ValueError(
            f"{argument} must be from 0 to 1, but has {outside[0]:g}. Divide a percentage by 100."
        )
    return shares.astype(np.float64)


def require_two_passes(X: Any) -> None:
    """Refuse data that cannot be read as often as exact quantiles need."""
    require_rereadable(
        X,
        "Exact medians and quantiles need more than one pass",
        "Pass a list of batches or another iterable that starts afresh, or use Moments.of for "
        "means and variances.",
    )
