"""Covariance and correlation matrices."""

import math
from numbers import Real
from typing import Any, Literal, get_args

from semiaxis._backend import Array
from semiaxis._data.arguments import require_one_of
from semiaxis._data.table import Table
from semiaxis._stats.moments import require_room
from semiaxis._stats.numeric import Numeric, require_rereadable
from semiaxis._stats.pairs import Pairs
from semiaxis._stats.pairwise import Missing, read_pairs
from semiaxis._stats.ranks import read_rank_pairs

Method = Literal["pearson", "spearman"]

_NO_BATCHES = "Pass one array, which may be on disk, or use method='pearson'."


def cov(
    X: Any,
    *,
    correction: float = 1,
    missing: Missing = "pairwise",
    sample_weight: Any = None,
    device: Any = None,
) -> Any:
    """Compute the covariance of each pair of columns.

    Parameters
    ----------
    X : array, data frame, sparse matrix, Dask array or batches, of shape (n, p)
    correction : float
        A pair's sum of products is divided by its number of rows minus this.
    missing : {"pairwise", "drop", "raise"}
        Use the rows that have both columns of a pair, use only complete rows, or refuse missing
        cells. A pairwise matrix may have negative eigenvalues.
    sample_weight : array of shape (n,), optional
        How many times each row counts.
    device : str, optional
        Where to do the work for data on the host, such as "cuda".

    Returns
    -------
    array or Table of shape (p, p)
        A table if the columns have names, with those that are not numeric named under it. A pair
        with no more rows than `correction` is NaN.

    Examples
    --------
    >>> cov([[1, 2], [3, 6], [5, 4]])
    array([[4., 2.],
           [2., 4.]])
    """
    if not isinstance(correction, Real) or isinstance(correction, bool):
        raise TypeError(f"correction must be a number, such as 0 or 1, not {correction!r}.")
    if not 0 <= correction < math.inf:
        raise ValueError(f"correction must be finite and not negative, but is {correction}.")
    numeric = _open(X, missing, sample_weight, device)
    with numeric.source.backend.active():
        pairs = _read(numeric, "pearson", missing)
        if pairs.count.ndim == 0 and float(pairs.count) <= correction:
            raise ValueError(
                f"correction={correction} must be below the number of rows, {float(pairs.count):g}."
            )
        return _result(pairs.covariance(float(correction)), numeric)


def corr(
    X: Any,
    *,
    method: Method = "pearson",
    missing: Missing = "pairwise",
    sample_weight: Any = None,
    device: Any = None,
) -> Any:
    """Compute the correlation of each pair of columns.

    Parameters
    ----------
    X : array, data frame, sparse matrix, Dask array or batches, of shape (n, p)
    method : {"pearson", "spearman"}
        Correlate the values, or their ranks among the rows that each pair uses. Ranks need whole
        columns, so not batches, and are held in memory.
    missing : {"pairwise", "drop", "raise"}
        Use the rows that have both columns of a pair, use only complete rows, or refuse missing
        cells. A pairwise matrix may have negative eigenvalues.
    sample_weight : array of shape (n,), optional
        How many times each row counts.
    device : str, optional
        Where to do the work for data on the host, such as "cuda".

    Returns
    -------
    array or Table of shape (p, p)
        A table if the columns have names, with those that are not numeric named under it. A pair
        is NaN if either column is constant over its rows, and otherwise within [-1, 1].

    Examples
    --------
    >>> corr({"size": [1, 3, 5, 9], "price": [2, 6, 4, None]})
           size  price
    size      1    0.5
    price   0.5      1
    """
    require_one_of("method", method, get_args(Method))
    if method == "spearman":
        require_rereadable(X, "Spearman's correlation ranks whole columns", _NO_BATCHES)
    numeric = _open(X, missing, sample_weight, device)
    if method == "spearman" and not numeric.source.by_columns:
        raise ValueError(
            f"Spearman's correlation ranks whole columns, but X is in batches. {_NO_BATCHES}"
        )
    with numeric.source.backend.active():
        return _result(_read(numeric, method, missing).correlation(), numeric)


def _open(X: Any, missing: Missing, sample_weight: Any, device: Any) -> Numeric:
    require_one_of("missing", missing, get_args(Missing))
    numeric = Numeric.of(X, sample_weight=sample_weight, device=device)
    source = numeric.source
    source.missing_advice = "Fill those cells, or pass missing='pairwise' or missing='drop'."
    require_room(source)
    if source.weights is not None and (total := source.weights.sum()) < 2:
        raise ValueError(
            f"sample_weight counts repeats of a row, so it must sum to at least 2, not {total:g}. "
            "Rescale it, for example to sum to the number of rows."
        )
    return numeric


def _read(numeric: Numeric, method: Method, missing: Missing) -> Pairs:
    pairs = (read_rank_pairs if method == "spearman" else read_pairs)(numeric.source, missing)
    if missing == "drop" and float(pairs.count) == 0:
        raise ValueError(
            "Every row of X has a missing cell, so missing='drop' leaves none. "
            "Use missing='pairwise', or leave out the emptiest columns."
        )
    return pairs


def _result(matrix: Array, numeric: Numeric) -> Any:
    source = numeric.source
    backend, width = source.backend, source.precision.width
    # The two triangles can differ in their last bit, and some users of the matrix check.
    narrowed = backend.cast(backend.xp.maximum(matrix, matrix.T), width)
    if width == "float32" and backend.xp.any(backend.xp.isinf(narrowed)):
        raise ValueError("The covariances of X overflow float32. Rescale it, or pass float64.")
    values = source.home.adopt(narrowed)
    if source.names is None:
        return values
    return Table(values, source.names, source.names, notes=numeric.notes())
