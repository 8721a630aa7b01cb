"""What the selectors share: a mask of columns, applied to any input where it lives."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from itertools import compress
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from semiaxis._backend import Array, backend_of
from semiaxis._data.features import remember_columns, require_fitted_columns
from semiaxis._data.frame import column_names, frame_library, is_frame
from semiaxis._data.inputs import as_source, open_source
from semiaxis._data.labels import require_same_names
from semiaxis._data.output import for_output
from semiaxis._data.sliced import ArraySource
from semiaxis._stats.numeric import require_rereadable


class Selector(SelectorMixin, BaseEstimator):
    """A scikit-learn selector for every kind of input. `fit` ends by calling `_select`."""

    def transform(self, X: Any) -> Any:
        """Keep the selected columns of X, in their order and type.

        An array stays in its library and on its device, a frame stays a frame, and a sparse
        matrix stays sparse. Batches and arrays on disk give one array of floats.
        """
        check_is_fitted(self)
        if isinstance(X, Iterator):
            X = as_source(X)  # Looking at the columns must not use up the first batch.
        require_fitted_columns(self, *describe_columns(X))
        if not self.__sklearn_tags__().input_tags.allow_nan:
            _require_finite(X)
        return for_output(self, take_columns(X, np.flatnonzero(self.support_)))

    def fit_transform(self, X: Any, y: Any = None, **fit_options: Any) -> Any:
        """Fit, and keep the selected columns of X."""
        way_out = "Call fit, and then transform on a fresh iterator or on each batch."
        require_rereadable(X, "fit_transform reads X twice", way_out)
        return self.fit(X, y, **fit_options).transform(X)

    def inverse_transform(self, X: Any) -> Any:
        """Put columns of zeros in the place of those that `transform` left out."""
        if hasattr(X, "tocsr"):
            return super().inverse_transform(X)
        support = self.get_support()
        if not support.any() and tuple(getattr(X, "shape", ()))[1:] == (0,):
            return backend_of(X if not is_frame(X) else support).zeros((X.shape[0], len(support)))
        with open_source(X) as source:
            if source.n_columns != support.sum():
                raise ValueError(
                    f"X must have the {support.sum()} selected columns, but has {source.n_columns}."
                )
            names = list(compress(self._labels, support))
            if source.names and set(source.names) == set(names):
                require_same_names(source.names, names, "X")
            xp, width = source.backend.xp, source.precision.width
            origins = source.backend.adopt(np.maximum(np.cumsum(support) - 1, 0))
            chosen, zero = source.backend.adopt(support), source.backend.zeros((), width)
            return source.map(
                lambda block: xp.where(chosen, xp.take(block.dense(width), origins, axis=1), zero),
                len(support),
                width,
            )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        return self.support_

    def _select(self, support: Array, names: Sequence[Hashable] | None, **fitted: Any) -> None:
        """Replace all that an earlier fit left."""
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)
        remember_columns(self, len(support), names)
        self.support_, self._labels = support, names or range(len(support))
        for name, value in fitted.items():
            setattr(self, name, value)


def describe_columns(X: Any) -> tuple[int, Sequence[Hashable] | None]:
    """Count and name the columns of a table, which need not be numbers if it is a frame."""
    if is_frame(X):
        names = tuple(column_names(X))
        return len(names), names
    source = as_source(X)
    return source.n_columns, source.names


def take_columns(X: Any, columns: Array) -> Any:
    """Copy the columns at some positions, into the same kind of table where that is possible."""
    if hasattr(type(X), "tocsr"):
        return X.tocsr()[:, columns]
    if isinstance(X, Mapping):
        names = list(X)
        return {names[j]: X[names[j]] for j in columns}
    if is_frame(X):
        if hasattr(X, "iloc"):
            return X.iloc[:, columns]
        if len(columns) and frame_library(X) == "polars":
            return X[:, columns.tolist()]
        import narwhals as nw

        # Selecting no columns would lose the rows, which dropping all of them keeps.
        frame = nw.from_native(X, eager_only=True)
        others = np.delete(np.array(frame.columns, dtype=object), columns)
        return frame.drop(others.tolist()).to_native()
    if hasattr(X, "dask") or isinstance(X, np.ma.MaskedArray):
        return X[:, columns]
    source = as_source(X, differentiable=True)
    if isinstance(source, ArraySource):
        if isinstance(source.array, np.ndarray):
            return source.home.adopt(source.array[:, columns])
        return source.home.xp.take(source.array, source.home.adopt(columns), axis=1)
    backend, width = source.backend, source.precision.width
    positions = backend.adopt(columns)
    with backend.active():
        return source.map(
            lambda block: backend.xp.take(block.dense(width), positions, axis=1),
            len(columns),
            width,
        )


def _require_finite(X: Any) -> None:
    """Refuse missing cells, unless the data is lazy or costly to read again."""
    with open_source(X) as source:
        if not source.in_parts:
            width, xp = source.precision.width, source.backend.xp
            [sums] = source.compressed().total(lambda block: (block.shifted(None, width).sums(),))
            if not xp.all(xp.isfinite(sums)):
                source.require_finite()
