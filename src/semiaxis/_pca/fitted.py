"""An estimator's fitted state, which `partial_fit` leaves unsolved until it is read."""

import threading
from typing import Any

from semiaxis._pca.model import Model
from semiaxis._pca.request import Request
from semiaxis._pca.running import Running
from semiaxis._pca.solvers.covariance import solve_moments


class Fit:
    """A model, the running sums that more rows can be added to, or both."""

    def __init__(self, request: Request, running: Running, model: Model | None = None) -> None:
        self.request = request
        self.running = running
        self._model = model
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Fit, (self.request, self.running, self._model)

    @property
    def model(self) -> Model:
        """The model, solved from the moments by the first thread that asks."""
        with self._lock:
            if self._model is None:
                request = self.request
                moments = self.running.settled(request.names)
                request.require_possible(moments.marginals.n_rows, moments.count, moments.n_columns)
                with moments.backend.active():
                    self._model = Model.of(solve_moments(moments, request), request, moments.home)
            return self._model

    @property
    def can_grow(self) -> bool:
        """Whether more rows can be added."""
        return self.running.moments is not None or self._model is None

    def solved(self) -> "Fit":
        """Solve now, so that any error is raised now."""
        return self.with_model(self.model)

    def with_model(self, model: Model) -> "Fit":
        """Replace the model, and keep the sums."""
        return Fit(self.request, self.running, model)


def fit_of(estimator: Any) -> Fit:
    """Get an estimator's fitted state."""
    if "_fit" not in vars(estimator):
        raise _not_fitted(f"This {type(estimator).__name__} is not fitted yet. Call fit first.")
    return estimator._fit


def model_of(estimator: Any) -> Model:
    """Get an estimator's model. Too few rows so far must not break `hasattr`, or a notebook."""
    fit = fit_of(estimator)
    try:
        return fit.model
    except MemoryError:
        raise
    except ValueError as error:
        raise _not_fitted(str(error)) from None


def _not_fitted(message: str) -> Exception:
    from sklearn.exceptions import NotFittedError

    return NotFittedError(message)


class FittedAttribute:
    """A scikit-learn attribute that reads one field of the model.

    Assigning to it changes what `transform` does, as it would in scikit-learn.
    """

    def __init__(self, field: str) -> None:
        self._field = field

    def __get__(self, estimator: Any, owner: type | None = None) -> Any:
        return self if estimator is None else getattr(model_of(estimator), self._field)

    def __set__(self, estimator: Any, value: Any) -> None:
        fit = fit_of(estimator)
        if self._field not in Model.__dataclass_fields__:
            raise AttributeError(f"{self._field} follows from the fit. Use truncate, or fit again.")
        estimator._fit = fit.with_model(fit.model.assigned(self._field, value))
