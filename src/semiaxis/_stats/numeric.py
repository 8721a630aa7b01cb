"""Opening the numeric columns of a table for a summary, and remembering the others."""

from collections.abc import Iterator, Sized
from dataclasses import dataclass
from typing import Any

import numpy as np

from semiaxis._backend import is_array
from semiaxis._data.frame import Frame, FrameSource, as_frame, is_arrow, is_frame
from semiaxis._data.inputs import as_source
from semiaxis._data.source import Source


@dataclass(frozen=True)
class Numeric:
    """The numeric columns of a table."""

    source: Source
    mixed: Frame | None = None
    """The whole table, if it has other columns too."""

    @classmethod
    def of(cls, data: Any, **options: Any) -> "Numeric":
        """Open a table as `as_source` does, but pass over named columns that are not numeric."""
        try:
            return cls(as_source(data, **options))
        except TypeError:
            if not is_frame(data):
                raise
            frame = as_frame(data)
            numeric = frame.numeric()
            if len(numeric.columns) in (0, len(frame.columns)):
                raise
        return cls(as_source(FrameSource(numeric), **options), frame)

    def notes(self) -> list[str]:
        """Name the columns that were passed over."""
        return [] if self.mixed is None else other_columns_note(self.mixed)


def other_columns_note(frame: Frame) -> list[str]:
    """Name every column that is not numeric."""
    others = [repr(name) for name, column in frame.columns.items() if not column.is_numeric]
    return [f"Not numeric: {', '.join(others)}"]


def is_vector(data: Any) -> bool:
    """Tell whether `data` is one column: a 1D array, a series or a list of numbers."""
    if isinstance(data, list | tuple | range):
        return not data or np.isscalar(data[0]) or not _has_parts(data[0])
    return len(getattr(data, "shape", ())) == 1 or is_arrow(data, "Array", "ChunkedArray")


def as_table(vector: Any) -> Any:
    """View one column as a table. A series keeps its name."""
    if is_array(vector):
        return vector[:, None]
    name = getattr(vector, "name", None)
    return {0 if name in (None, "") else name: vector}


def require_rereadable(data: object, job: str, way_out: str) -> None:
    """Refuse an iterator before it has given up a batch."""
    if isinstance(data, Iterator):
        raise ValueError(f"{job}, but X is an iterator that can be read only once. {way_out}")


def _has_parts(item: Any) -> bool:
    return len(item.shape) > 0 if hasattr(item, "shape") else isinstance(item, Sized)
