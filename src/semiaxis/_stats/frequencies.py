"""How often each value occurs."""

from typing import Any

import numpy as np

from semiaxis._backend import HOST
from semiaxis._data.frame import as_column, is_frame
from semiaxis._data.rows import Rows
from semiaxis._data.table import Table
from semiaxis._stats.bins import make_key
from semiaxis._stats.keys import name_missing

_COLUMNS = ("count", "percent")


def frequencies(x: Any, *, bins: Any = None, sort: bool = False) -> Table:
    """Count each value of one column. Missing cells are a row of their own.

    Parameters
    ----------
    x : array, series or list, of shape (n,)
        Numbers, text, dates or categories.
    bins : float or sequence of float, optional
        A width, or rising edges. Bins are ``[a, b)``, and the last includes its end.
    sort : bool
        Put the most frequent first. By default the values rise, or follow their declared order.

    Returns
    -------
    Table
        A row for each value that occurs, with its "count" and its "percent" of all n cells.

    Examples
    --------
    >>> frequencies(["b", "a", None, "b"])
               count  percent
    a              1       25
    b              2       50
    (missing)      1       25
    """
    if is_frame(x) or isinstance(x, str):
        raise TypeError(
            f"x must be one column, such as data[name], but is a {type(x).__name__}. "
            "To count by several columns, use pivot_table."
        )
    name = getattr(x, "name", None)
    column = as_column(x, name or "x")
    rows = Rows.of([column], column.cells.shape[0])
    labels, counts = [], np.empty(0, np.int64)
    if rows.count:
        with rows.backend.active():
            key = make_key(rows, column, name or "x", bins)
            counts = HOST.adopt(key.counts())
            used = np.flatnonzero(counts)
            used = used[np.argsort(-counts[used], kind="stable")] if sort else used
            labels, counts = name_missing(key.decode(used)), counts[used]
    cells = np.column_stack([counts, 100 * counts / max(rows.count, 1)])
    title = "" if name is None else str(name)
    return Table(cells, labels, _COLUMNS, counts=["count"], index_name=title, home=rows.home)
