"""One mapping of columns as each kind of data frame."""

import numpy as np
import pytest

KINDS = ("mapping", "pandas", "pandas-nullable", "pandas-object", "polars", "arrow")


def as_kind(columns, kind):
    """Convert lists with None for missing cells. Polars and Arrow get two chunks."""
    columns = {n: x.tolist() if isinstance(x, np.ndarray) else x for n, x in columns.items()}
    if kind == "mapping":
        return columns
    if kind.startswith("pandas"):
        pd = pytest.importorskip("pandas")
        frame = pd.DataFrame(columns, dtype=object if kind == "pandas-object" else None)
        frame.index = frame.index[::-1] + 7
        return frame.convert_dtypes() if kind == "pandas-nullable" else frame
    if kind == "polars":
        pl = pytest.importorskip("polars")
        frame = pl.DataFrame(columns, strict=False)
        return pl.concat([frame[:2], frame[2:]], rechunk=False)
    pa = pytest.importorskip("pyarrow")
    table = pa.table(columns)
    return pa.concat_tables([table[:2], table[2:]])
