"""Bringing X to the host whole, for scikit-learn's estimators."""

import numpy as np

from semiaxis._backend import HOST, Array
from semiaxis._data.batches import BatchSource
from semiaxis._data.sliced import ArraySource
from semiaxis._data.source import Source


def gather(source: Source, job: str) -> Array:
    """View an array that is on the host, or else copy the data there if it has room."""
    if isinstance(source, BatchSource):
        raise ValueError(
            f"{job} needs all rows of X at once, not batches. Pass one array or frame."
        )
    if isinstance(source, ArraySource) and source.home is HOST:
        return source.array
    width = source.precision.width
    size = 2 * source.n_rows * source.n_columns * np.dtype(width).itemsize
    HOST.require_room(size, f"{job}, with X dense on the host,", "Pass a sample of the rows.")
    if isinstance(source, ArraySource):
        return HOST.adopt(source.array)
    with source.backend.active():
        return np.concatenate(source.collect(lambda block: HOST.adopt(block.dense(width))))
