"""Named columns: pandas, Polars and Arrow tables, and mappings of name to array."""

import sys
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np

from semiaxis._backend import DOUBLE, HOST, Array, Backend, Precision, backend_of, is_array
from semiaxis._backend.precision import type_name
from semiaxis._data.labels import list_labels
from semiaxis._data.sliced import ALL, SlicedSource

_PLAIN_TYPES = ("Float64", "Float32", "Int64", "Int32")
_FRAME_LIBRARIES = ("pandas", "polars", "pyarrow")
_NUMBERS = (float, int, np.floating, np.integer, np.bool, Decimal)

_SERIES_BLOCK_ROWS = 2**14
"""Slicing a series costs as much as copying thousands of its cells, so read many at a time."""
_SERIES_BLOCK_BYTES = 2**25


@dataclass(frozen=True)
class Column:
    """One column, uncopied."""

    cells: Any
    """A one-dimensional array of any backend, or a narwhals series."""

    @property
    def in_array(self) -> bool:
        """Whether the cells are a plain array."""
        return is_array(self.cells)

    @property
    def home(self) -> Backend:
        """Where the cells live."""
        return backend_of(self.cells) if self.in_array else HOST

    @property
    def is_numeric(self) -> bool:
        """Whether the cells are real numbers or booleans."""
        if self.in_array:
            return is_real(self.cells.dtype)
        return self.cells.dtype.is_numeric() or str(self.cells.dtype) == "Boolean"

    @property
    def precision(self) -> Precision:
        """The promise for the cells' type."""
        return Precision.of(self.cells.dtype if self.in_array else str(self.cells.dtype).lower())

    def numbers(self, rows: Any = ALL) -> Array:
        """Read a slice or some positions of a numeric column, with NaN for missing cells."""
        if self.in_array:
            if isinstance(rows, slice):
                return self.cells[rows]
            return self.cells[self.home.adopt(rows)]
        import narwhals as nw

        cells = self.cells if rows is ALL else self.cells[rows]
        beyond_numpy = cells.dtype in (nw.Decimal, nw.Int128, nw.UInt128)
        if not cells.dtype.is_float() and (beyond_numpy or cells.null_count()):
            cells = cells.cast(nw.Float64)
        return cells.to_numpy()

    def count_missing(self) -> int:
        """Count the empty cells of a column that is not numeric."""
        if not self.in_array:
            return int(self.cells.null_count())
        cells = HOST.adopt(self.cells)
        if cells.dtype.kind in "OT":
            return sum(map(is_missing, cells))
        return int(np.count_nonzero(cells != cells))


@dataclass(frozen=True)
class Frame:
    """Columns of one length and any type, by name."""

    columns: dict[Hashable, Column]
    n_rows: int

    def select(self, names: Iterable[Hashable]) -> "Frame":
        """Keep the named columns, in that order."""
        names = list(names)
        if unknown := [name for name in names if name not in self.columns]:
            raise ValueError(
                f"The data has no {list_labels('column', unknown)}. "
                f"It has {list_labels('column', list(self.columns))}."
            )
        return Frame({name: self.columns[name] for name in names}, self.n_rows)

    def numeric(self) -> "Frame":
        """Keep the columns of numbers and booleans."""
        return self.select(name for name, column in self.columns.items() if column.is_numeric)


def is_real(dtype: object) -> bool:
    """Tell whether a dtype of any array library holds real numbers or booleans."""
    return type_name(dtype).startswith(("float", "bfloat", "int", "uint", "bool", "long", "ulong"))


def is_frame(data: object) -> bool:
    """Tell whether `data` is a data frame or a mapping of columns."""
    if frame_library(data):
        return True
    if isinstance(data, Mapping):
        return not hasattr(data, "tocsr")  # One of SciPy's sparse formats is a dict.
    if is_array(data) or not any(library in sys.modules for library in _FRAME_LIBRARIES):
        return False
    from narwhals.dependencies import is_into_dataframe, is_polars_lazyframe

    return is_into_dataframe(data) or is_polars_lazyframe(data) or is_arrow(data, "RecordBatch")


def frame_library(data: object) -> str | None:
    """Recognise the two usual frames, in a fraction of the time that narwhals takes."""
    for library in ("pandas", "polars"):
        if is_instance(data, library, "DataFrame"):
            return library
    return None


def is_arrow(data: object, *classes: str) -> bool:
    """Test for PyArrow's classes by name."""
    return any(is_instance(data, "pyarrow", name) for name in classes)


def is_instance(data: object, module: str, name: str) -> bool:
    """Test for a class without importing its library."""
    return isinstance(data, getattr(sys.modules.get(module), name, ()))


def as_frame(data: Any) -> Frame:
    """View a data frame or a mapping as a `Frame`."""
    if isinstance(data, Mapping):
        columns = {name: as_column(cells, name) for name, cells in data.items()}
        lengths = {column.cells.shape[0] for column in columns.values()}
        if len(lengths) > 1:
            raise ValueError(f"The columns must have one length, but have {sorted(lengths)}.")
        return Frame(columns, max(lengths, default=0))
    if frame_library(data) == "pandas":  # Wrapping each column would take most time.
        require_unique(data.columns.tolist())
        return Frame({name: as_column(cells, name) for name, cells in data.items()}, len(data))
    import narwhals as nw

    if nw.dependencies.is_polars_lazyframe(data):
        raise TypeError("The data is a lazy frame. Pass the result of its collect().")
    if is_arrow(data, "RecordBatch"):
        data = sys.modules["pyarrow"].table(data)
    require_unique(data.column_names if is_arrow(data, "Table") else data.columns)
    frame = nw.from_native(data, eager_only=True)
    return Frame({series.name: _viewed(series) for series in frame.iter_columns()}, len(frame))


def column_names(data: Any) -> list[Hashable]:
    """List the names in a data frame or a mapping, without viewing its columns if possible."""
    if library := frame_library(data):
        return data.columns.tolist() if library == "pandas" else data.columns
    return list(as_frame(data).columns)


def _viewed(series: Any) -> Column:
    """View Polars numbers that lie in one piece as an array, which is far quicker to slice."""
    native = series.to_native()
    if series.implementation.is_polars() and str(native.dtype) in _PLAIN_TYPES:
        whole = native.n_chunks() == 1 and not native.has_nulls()
        return Column(native.to_numpy() if whole else series)
    return Column(series)


def as_column(cells: Any, name: Hashable) -> Column:
    """View a series, a one-dimensional array or a list as a `Column`."""
    if is_instance(cells, "pandas", "Series") or not is_array(cells):
        cells = _from_series_or_list(cells)
        if not is_array(cells):
            return Column(cells)
    if hasattr(cells, "dask"):
        raise TypeError(f"Column {name!r} is a Dask array. Stack such columns into one 2D array.")
    if cells.ndim != 1:
        shape = tuple(cells.shape)
        raise ValueError(f"Column {name!r} must be one-dimensional, not of shape {shape}.")
    if isinstance(cells, np.ma.MaskedArray):
        cells = _unmasked(cells)
    if isinstance(cells, np.ndarray) and cells.dtype == object:
        cells = _numbers_if_possible(cells)
    return Column(backend_of(cells).detach(cells))


def require_unique(names: Collection[Hashable]) -> None:
    """Refuse a name that two columns share."""
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise ValueError(f"The data repeats the {list_labels('name', repeated)}. Rename them.")


def _from_series_or_list(cells: Any) -> Any:
    """Give an array, or else a narwhals series. An array is far quicker to slice."""
    import narwhals as nw

    dtype = getattr(cells, "dtype", None)
    if hasattr(dtype, "fill_value"):  # A sparse column of pandas.
        dtype = cells.dtype.subtype
    if isinstance(dtype, np.dtype) and is_real(dtype):
        return cells.to_numpy() if hasattr(cells, "to_numpy") else np.asarray(cells)
    if is_arrow(cells, "Array"):
        cells = sys.modules["pyarrow"].chunked_array([cells])
    series = nw.from_native(cells, series_only=True, pass_through=True)
    if not isinstance(series, nw.Series):
        return np.asarray(cells, dtype=object)
    if isinstance(dtype, np.dtypes.ObjectDType):
        numbers = _numbers_if_possible(np.asarray(cells))
        return series if numbers.dtype == object else numbers
    return series


def is_missing(cell: Any) -> bool:
    """Recognise None, NaN, NaT and the NA of pandas, which is neither equal nor unequal."""
    if cell is None or type(cell).__name__ == "NAType":
        return True
    unequal = cell != cell
    return unequal is True or unequal is np.True_


def _unmasked(cells: Any) -> Array:
    if not np.ma.is_masked(cells):
        return cells.data
    if is_real(cells.dtype):
        return cells.astype(Precision.of(cells.dtype).width).filled(np.nan)
    return np.where(cells.mask, np.array(None), cells.data)


def _numbers_if_possible(cells: Array) -> Array:
    """Convert Python objects if they are all numbers or missing. Text stays text."""
    if not all(isinstance(cell, _NUMBERS) or is_missing(cell) for cell in cells):
        return cells
    converted = np.array([cell if isinstance(cell, _NUMBERS) else np.nan for cell in cells])
    if converted.dtype.kind not in "fO":
        return converted
    # Long identifiers stay labels, since rounding them to floats would merge their groups.
    whole = {int(cell) for cell in cells if isinstance(cell, int | np.integer)}
    return converted.astype(np.float64) if len(set(map(float, whole))) == len(whole) else cells


class FrameSource(SlicedSource):
    """Numeric columns, gathered a block at a time."""

    pass_cost = 3.0

    def __init__(self, frame: Frame) -> None:
        if other := [name for name, column in frame.columns.items() if not column.is_numeric]:
            raise TypeError(
                f"Only numbers can be analysed, but the data has text, dates or categories in "
                f"{list_labels('column', other)}. Leave those out, or use DummyEncoder."
            )
        self.columns = list(frame.columns.values())
        precisions = [column.precision for column in self.columns]
        precision = min(precisions, key=lambda precision: precision.eps, default=DOUBLE)
        home = self.columns[0].home if self.columns else HOST
        super().__init__(frame.n_rows, len(self.columns), precision, home, list(frame.columns))
        self._all_arrays = all(column.in_array for column in self.columns)

    def read(self, rows: Any, columns: slice) -> Array:
        place, width = self.home.worker, self.precision.width
        lines = [place.adopt(column.numbers(rows), width) for column in self.columns[columns]]
        return lines[0][:, None] if len(lines) == 1 else place.xp.stack(lines).T

    def take(self, rows: Array) -> Array:
        return self.read(rows, ALL)

    def _block_bytes(self) -> int:
        rows = _SERIES_BLOCK_ROWS // 4 if self._all_arrays else _SERIES_BLOCK_ROWS
        wanted = min(rows * self._line_bytes("rows"), _SERIES_BLOCK_BYTES)
        return max(wanted, super()._block_bytes())
