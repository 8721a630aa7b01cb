"""The methods of `PCA`: a thin shell over the solvers and the fitted model."""

import copy
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

from semiaxis._backend import Array, find_backend, is_array
from semiaxis._data.arguments import require_one_of
from semiaxis._data.batches import rows_of
from semiaxis._data.features import remember_columns, require_fitted_columns
from semiaxis._data.inputs import as_source, open_source, require_batches, require_output
from semiaxis._data.source import Source
from semiaxis._pca import fitting, gaussian, projection, saving
from semiaxis._pca.fitted import Fit, FittedAttribute, fit_of, model_of
from semiaxis._pca.model import Model
from semiaxis._pca.options import MISSING, as_request
from semiaxis._pca.reading import ReadingMixin
from semiaxis._pca.running import Running
from semiaxis._stats.moments import Moments
from semiaxis._stats.numeric import require_rereadable


class Analysis(ReadingMixin):
    """All of `PCA` but scikit-learn's protocol, which takes a command over a second to import."""

    components_ = FittedAttribute("components")
    explained_variance_ = FittedAttribute("variances")
    explained_variance_ratio_ = FittedAttribute("shares")
    singular_values_ = FittedAttribute("singular_values")
    mean_ = FittedAttribute("mean")
    scale_ = FittedAttribute("scale")
    noise_variance_ = FittedAttribute("noise_variance")
    n_components_ = FittedAttribute("n_components")
    n_samples_ = FittedAttribute("n_rows")
    solver_ = FittedAttribute("solver")

    def __init__(
        self,
        n_components: int | float | str | None = None,
        *,
        scale: bool = False,
        whiten: bool = False,
        missing: str = "raise",
        variable_weights: Any = None,
        device: Any = None,
        svd_solver: str = "auto",
        random_state: Any = None,
        copy: bool = True,
        tol: float = 0.0,
        iterated_power: int | str = "auto",
        n_oversamples: int = 10,
        power_iteration_normalizer: str = "auto",
    ) -> None:
        self.n_components = n_components
        self.scale = scale
        self.whiten = whiten
        self.missing = missing
        self.variable_weights = variable_weights
        self.device = device
        self.svd_solver = svd_solver
        self.random_state = random_state
        self.copy = copy
        self.tol = tol
        self.iterated_power = iterated_power
        self.n_oversamples = n_oversamples
        self.power_iteration_normalizer = power_iteration_normalizer

    # Fitting

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the components of X.

        Parameters
        ----------
        X : array, data frame, sparse matrix, array on disk, Dask array or batches, of shape (n, p)
        y : ignored
        sample_weight : array of shape (n,), optional
            How many times each row counts.
        """
        if self.missing == "iterative":
            way_out = "Pass a list of batches, or missing='drop' or 'mean'."
            require_rereadable(X, "missing='iterative' reads X more than once", way_out)
        with open_source(X, sample_weight=sample_weight, device=self.device) as source:
            fit = fitting.fit_rows(source, as_request(self, source.n_columns, source.names))
        return self._become(fit, source.n_columns)

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Add rows. The result is that of one fit on all rows so far, however they were split.

        The components are computed when they are next read.
        """
        earlier = vars(self).get("_fit")
        fitting.require_growable(earlier, self.missing)
        with open_source(
            X, sample_weight=sample_weight, device=self.device, partial=True
        ) as source:
            names = source.names if earlier is None else earlier.request.names
            if earlier is not None:
                require_fitted_columns(self, source.n_columns, source.names)
                if source.by_columns and source.n_rows == 0:
                    return self
            fit = fitting.add_rows(earlier, source, as_request(self, source.n_columns, names))
        return self._become(fit, source.n_columns)

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Array:
        """Fit to X, and return its scores."""
        way_out = "Call fit, and then transform_batches on a fresh iterator."
        require_rereadable(X, "fit_transform reads X more than once", way_out)
        X = X if is_array(X) else as_source(X)  # A frame or a list is converted only once.
        return self._for_output(self.fit(X, sample_weight=sample_weight)._scores(X))

    @classmethod
    def from_moments(cls, moments: Moments, **options: Any) -> Self:
        """Fit to the rows that `moments` summarise. `options` are the constructor's."""
        if not isinstance(moments, Moments):
            raise TypeError(
                f"moments must come from Moments.of, but is a {type(moments).__name__}."
            )
        pca = cls(**options)
        fit = Fit(as_request(pca, moments.n_columns, moments.names), Running(moments))
        return pca._become(fit.solved(), moments.n_columns)

    # Applying

    def transform(self, X: Any, *, out: Any = None) -> Array:
        """Project rows on the components, where X lives.

        Parameters
        ----------
        X : any input of `fit`, of shape (n, p)
        out : array of shape (n, k), optional
            Receives the scores. It may be on disk and of a narrower floating type, but not part
            of X.

        Returns
        -------
        array of shape (n, k)
        """
        return self._for_output(self._scores(X, out=out))

    def transform_batches(self, batches: Iterable[Any]) -> Iterator[Array]:
        """Yield the scores of each batch in turn. A batch such as ``(X, y)`` has X first."""
        fit_of(self)
        require_batches(batches)
        return (
            self._scores(rows_of(batch), argument=f"Batch {number}")
            for number, batch in enumerate(batches)
        )

    def inverse_transform(self, X: Any) -> Array:
        """Map scores of shape (n, k) back to rows of shape (n, p), in the data's own units."""
        model = self._model
        source = as_source(X, device=self.device, differentiable=True)
        if source.n_columns != model.n_components:
            raise ValueError(
                f"X must have a column for each of the {model.n_components} components, "
                f"but has {source.n_columns}."
            )
        with source.backend.active():
            return projection.reconstruct(model, source, whiten=self.whiten)

    def score_samples(self, X: Any) -> Array:
        """Compute each row's log-likelihood under probabilistic PCA, in shape (n,).

        That of an incomplete row is the likelihood of the cells that it has.
        """
        with self._open(X, fill=False) as source:
            gaps = self.missing != "raise"
            return gaussian.log_likelihoods(self._model, source, gaps=gaps)

    def score(self, X: Any, y: Any = None) -> float:
        """Average the rows' log-likelihoods."""
        return gaussian.average(self.score_samples(X))

    def get_covariance(self) -> Array:
        """Compute the model's covariance, of shape (p, p), in the data's own units."""
        return gaussian.covariance(self._model)

    def get_precision(self) -> Array:
        """Compute the inverse of `get_covariance`."""
        return gaussian.precision(self._model)

    # Serving

    def truncate(self, k: int) -> Self:
        """Make a new model with the first `k` components, as if it had been fitted with `k`."""
        fit = fit_of(self)
        if not (isinstance(k, Integral) and 1 <= k <= fit.model.n_components):
            raise ValueError(f"k={k!r} must be a count from 1 to {fit.model.n_components}.")
        other = copy.copy(self)
        other.n_components = k
        other._fit = Fit(replace(fit.request, n_components=k), fit.running, fit.model.truncated(k))
        return other

    def to(self, device: Any, *, library: Any = None) -> Self:
        """Make a new model with its arrays on `device`, which spares `transform` a copy.

        Parameters
        ----------
        device : str
            Such as "cpu", "cuda" or "cuda:1".
        library : "numpy", "torch", "cupy" or a module, optional
            By default the model's own, or else one that can reach the device.
        """
        fit = fit_of(self)
        backend = find_backend(device, library, like=fit.model.backend)
        running = fit.running.on(backend.worker, home=backend)
        other = copy.copy(self)
        other._fit = Fit(fit.request, running, fit.model.to(backend))
        return other

    def projection(self) -> tuple[Array, Array]:
        """Give all of `transform` as two arrays: the scores are ``(X - center) @ matrix``.

        Returns
        -------
        center : array of shape (p,)
        matrix : array of shape (p, k)
            Both are float64 if a float32 center would be too coarse for the data's spread.
        """
        return projection.affine_form(self._model, whiten=self.whiten)

    def save(self, path: str | os.PathLike[str], *, with_gaps: bool = False) -> None:
        """Write the model to one file, which holds no pickle and no training row.

        A file that is already at `path` is replaced only once the new one is whole.

        Parameters
        ----------
        path : str or path
        with_gaps : bool
            Also keep what `partial_fit` needs after ``missing="mean"`` has filled cells: sums over
            the rows that lack each column. Where only one row does, that sum is the row.
        """
        saving.save(self, path, with_gaps=with_gaps)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a model that `save` wrote on any backend, into NumPy arrays. `to` moves them."""
        pca, fit = saving.load(cls, path)
        return pca._become(fit, fit.model.n_columns)

    @property
    def _model(self) -> Model:
        return model_of(self)

    def _become(self, fit: Fit, n_columns: int) -> Self:
        """Take on a new state. Nothing that can fail comes after this."""
        self._fit = fit
        remember_columns(self, n_columns, fit.request.names)
        return self

    def _for_output(self, scores: Array, /) -> Array:
        return scores

    @contextmanager
    def _open(
        self, X: Any, argument: str = "X", *, fill: bool = True, out: Any = None
    ) -> Iterator[Source]:
        """Open new rows, which must have the fitted columns."""
        fit_of(self)
        source = as_source(X, device=self.device, argument=argument, differentiable=True)
        require_fitted_columns(self, source.n_columns, source.names, argument)
        if out is not None:
            require_output(out, source, self.n_components_)
        source.missing_advice = fitting.MISSING_ADVICE
        with source.backend.active():
            if self.missing != "raise":
                require_one_of("missing", self.missing, MISSING)
                source = fitting.scorable(source, self._model, self.missing) if fill else source
            yield source

    def _scores(self, X: Any, *, out: Any = None, argument: str = "X") -> Array:
        with self._open(X, argument, out=out) as source:
            return projection.scores(self._model, source, whiten=self.whiten, out=out)
