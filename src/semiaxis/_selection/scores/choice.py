"""Choosing the score that a selector's arguments ask for."""

from collections.abc import Hashable, Mapping, Sequence
from math import isfinite
from numbers import Real
from typing import Any

from sklearn.base import is_classifier

from semiaxis._data.arguments import as_seed, require_one_of
from semiaxis._data.frame import is_frame
from semiaxis._data.inputs import as_source
from semiaxis._selection.base import describe_columns
from semiaxis._selection.folds import make_splits
from semiaxis._selection.gather import gather
from semiaxis._selection.scores import linear, logistic
from semiaxis._selection.scores.regression import RegressionScore
from semiaxis._selection.scores.wrapper import WrapperScore
from semiaxis._selection.space import Space
from semiaxis._selection.target import as_target, require_rows, require_variation
from semiaxis._selection.training import Training

_MODELS = {
    "linear": (linear.LinearScore, linear.CRITERIA),
    "logistic": (logistic.LogisticScore, logistic.CRITERIA),
}


def check_scoring(selector: Any) -> None:
    """Refuse arguments that are not valid, or that the model would ignore."""
    target = selector.target_score
    if target is not None and not (isinstance(target, Real) and isfinite(target)):
        raise ValueError(f"target_score={target!r} is not valid. Pass a finite number or None.")
    if isinstance(selector.model, str):
        require_one_of("model", selector.model, _MODELS)
        require_one_of("criterion", selector.criterion, _MODELS[selector.model][1])
        if selector.scoring is not None:
            raise ValueError(
                f"scoring={selector.scoring!r} is for an estimator, but model={selector.model!r}. "
                "Use criterion, or pass a scikit-learn estimator as model."
            )
    elif isinstance(selector.model, type) or not hasattr(selector.model, "fit"):
        raise TypeError(
            f"model={selector.model!r} is not valid. "
            "Pass 'linear', 'logistic' or an instance of a scikit-learn estimator."
        )
    elif selector.criterion not in ("bic", "cv"):
        raise ValueError(
            f"criterion={selector.criterion!r} is for the built-in models. "
            "An estimator is cross-validated: use scoring."
        )


def built_in_score(selector: Any, data: Training, groups: Any) -> RegressionScore:
    """Make the score of the linear or the logistic model."""
    if groups is not None and (selector.criterion != "cv" or data.y is None):
        raise ValueError(
            "groups would have no effect. It needs criterion='cv', a splitter such as "
            "cv=GroupKFold(5), and X and y whole, not in batches."
        )
    space = Space.of(selector, data.X.labels)
    return _MODELS[selector.model][0](data, space, selector.criterion, selector.cv, groups)


def wrapper_score(
    selector: Any, X: Any, y: Any, groups: Any
) -> tuple[WrapperScore, Sequence[Hashable] | None]:
    """Make the score of an estimator, and name the columns."""
    names: Sequence[Hashable] | None
    if isinstance(X, Mapping) or not (is_frame(X) or hasattr(X, "tocsr")):
        source = as_source(X)
        X, names = gather(source, "A scikit-learn estimator"), source.names
    else:
        names = describe_columns(X)[1]
    n_rows, n_columns = X.shape
    require_rows(n_rows, 2)
    target = as_target(y, n_rows)
    require_variation((target == target[0]).all())
    splits = make_splits(selector.cv, target, groups, stratified=is_classifier(selector.model))
    space = Space.of(selector, names or range(n_columns))
    return WrapperScore(X, target, space, selector, splits, as_seed(selector.random_state)), names
