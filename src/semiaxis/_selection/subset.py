"""Choosing the columns that predict a target best: a search times a score."""

from collections.abc import Callable, Hashable, Sequence
from itertools import compress
from typing import Any, Self

from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import ClassifierTags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from semiaxis._backend import HOST, Array
from semiaxis._data.features import require_fitted_columns
from semiaxis._data.inputs import open_source
from semiaxis._data.source import Source
from semiaxis._data.table import Table, label_text
from semiaxis._selection.base import Selector
from semiaxis._selection.predictor import Predictor, likelier_class
from semiaxis._selection.scores.choice import built_in_score, check_scoring, wrapper_score
from semiaxis._selection.searches.choice import choose_search
from semiaxis._selection.searches.record import Record
from semiaxis._selection.training import Training

_SEPARATED = (
    "The chosen columns separate the classes, so the likelihood has no maximum: the score is its "
    "limit, and the coefficients give only a direction."
)


class SubsetSelector(Selector):
    """Search for the subset of columns with which a model scores best.

    Parameters
    ----------
    model : "linear", "logistic" or a scikit-learn estimator
        The built-in models have an intercept, and work where the data lives. An estimator is
        cross-validated on the host.
    search : {"stepwise", "forward", "backward", "exhaustive", "genetic"}
        "stepwise" goes forward, and drops variables whenever that beats the best smaller subset.
        "exhaustive" is exact, and refuses a search that is too large.
    criterion : {"bic", "aic", "cp", "adjusted_r2", "cv"}
        How a built-in model is judged. "cv" is the held-out mean squared error or log loss.
        "cp" and "adjusted_r2" are for the linear model.
    n_features_to_select : int, optional
        The size of the subset, with those in `keep`. A group counts as one.
    keep : list of names or positions, optional
        Columns or groups that every subset has.
    feature_groups : mapping of name to list of columns, or list of such lists, optional
        Columns that move together, such as `DummyEncoder.feature_groups_`.
    cv : int, splitter or list of splits
        The folds, as in scikit-learn, for an estimator and for ``criterion="cv"``.
    scoring : str or callable, optional
        How an estimator is judged, as in scikit-learn.
    target_score : float, optional
        Stop at a score this good, and choose the smallest subset that was found to reach it.
    max_features : int, optional
        The largest size allowed, if `n_features_to_select` does not fix it.
    population_size, n_generations : int
        The subsets in each generation of the genetic search, and the most generations.
    n_jobs : int, optional
        How many subsets an estimator is cross-validated on at once.
    random_state : int or generator, optional
        Seeds the genetic search, and an estimator that has no seed. None is repeatable too.
    device : str, optional
        Where a built-in model works on data from the host, such as "cuda".

    Attributes
    ----------
    support_ : NumPy array of bool, of shape (p,)
        Which columns were chosen.
    size_, score_ : int, float
        The size and the score of the choice.
    criterion_ : str
        The name of the score.
    subsets_, scores_ : dict
        For each size that the search met, the columns of its best subset, and their score.
    coef_ : array of shape (p,)
        The slopes of a built-in model, with 0 for the columns that were left out.
    intercept_ : float
    classes_ : NumPy array of shape (2,)
        The labels for the logistic model, which gives the log-odds of the second.
    separated_ : bool
        Whether the logistic likelihood has no maximum, since some rows are predicted perfectly.

    Examples
    --------
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> X = dict(zip("abc", rng.standard_normal((3, 100))))
    >>> y = 2 * X["c"] - X["a"] + rng.standard_normal(100)
    >>> selector = SubsetSelector().fit(X, y)
    >>> selector.get_feature_names_out()
    array(['a', 'c'], dtype=object)
    """

    def __init__(
        self,
        model: Any = "linear",
        *,
        search: str = "stepwise",
        criterion: str = "bic",
        n_features_to_select: int | None = None,
        keep: Any = None,
        feature_groups: Any = None,
        cv: Any = 5,
        scoring: Any = None,
        target_score: float | None = None,
        max_features: int | None = None,
        population_size: int = 50,
        n_generations: int = 100,
        n_jobs: int | None = None,
        random_state: Any = None,
        device: Any = None,
    ) -> None:
        self.model = model
        self.search = search
        self.criterion = criterion
        self.n_features_to_select = n_features_to_select
        self.keep = keep
        self.feature_groups = feature_groups
        self.cv = cv
        self.scoring = scoring
        self.target_score = target_score
        self.max_features = max_features
        self.population_size = population_size
        self.n_generations = n_generations
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.device = device

    def fit(self, X: Any, y: Any = None, *, groups: Any = None) -> Self:
        """Choose the columns of X that predict y.

        Parameters
        ----------
        X : array, data frame, sparse matrix, array on disk or Dask array, of shape (n, p)
            For a built-in model, also batches of ``(X, y)``.
        y : array of shape (n,)
        groups : array of shape (n,), optional
            Labels of the rows, for a splitter such as `GroupKFold`. Refused if nothing is split.
        """
        check_scoring(self)
        search = choose_search(self)
        if not self._is_built_in():
            score, names = wrapper_score(self, X, y, groups)
            with HOST.active():
                record = search(score, names)
            return self._conclude(record, names)
        data = Training.of(X, y, binary=self.model == "logistic", device=self.device)
        rows = data.X
        with data.source.backend.active():
            regression = built_in_score(self, data, groups)
            record = search(regression, rows.names)
            predictor = regression.predictor(record.subsets[record.best_size()])
        fitted = {
            "coef_": rows.home.adopt(predictor.slopes.astype(rows.precision.width)),
            "intercept_": predictor.intercept,
            "_predictor": predictor,
        }
        if data.classes is not None:
            fitted |= {"classes_": data.classes, "separated_": predictor.separated}
        return self._conclude(record, rows.names, **fitted)

    def summary(self) -> Table:
        """Tabulate the best subset found of each size: its score and its columns."""
        check_is_fitted(self)
        columns = {
            "score": list(self.scores_.values()),
            "chosen": [size == self.size_ for size in self.scores_],
            "columns": [", ".join(map(label_text, subset)) for subset in self.subsets_.values()],
        }
        notes = [f"Score: {self.criterion_}, {'higher' if self._maximise else 'lower'} is better."]
        notes += [_SEPARATED] if getattr(self, "separated_", False) else []
        if not self._reached_target:
            notes.append("No subset reached target_score, so the best was chosen.")
        return Table.of(columns, self.scores_, index_name="size", notes=notes)

    def _is_built_in(self) -> bool:
        return isinstance(self.model, str)

    def _is_logistic(self) -> bool:
        return self._is_built_in() and self.model == "logistic"

    @available_if(_is_built_in)  # type: ignore[untyped-decorator]
    def predict(self, X: Any) -> Array:
        """Predict y from all the columns that `fit` saw. Classes that are text come in NumPy."""
        values = self._predict(X, Predictor.values)
        return likelier_class(values, self.classes_) if hasattr(self, "classes_") else values

    @available_if(_is_logistic)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Array:
        """Find the probability of each of `classes_`, in shape (n, 2)."""
        return self._predict(X, Predictor.probabilities)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = not self._is_built_in()
        if self._is_logistic():
            tags.estimator_type = "classifier"
            tags.classifier_tags = ClassifierTags(multi_class=False)
        # A pipeline's tags miss that it may impute.
        elif isinstance(self.model, BaseEstimator) and not isinstance(self.model, Pipeline):
            inputs = get_tags(self.model).input_tags
            tags.input_tags.sparse, tags.input_tags.allow_nan = inputs.sparse, inputs.allow_nan
        return tags

    def _conclude(self, record: Record, names: Sequence[Hashable] | None, **fitted: Any) -> Self:
        score, space, size = record.score, record.space, record.best_size()
        labels, sizes = names or range(len(space.owners)), sorted(record.subsets)
        scores = {k: float(score.offset + score.sign * record.losses[k]) for k in sizes}
        self._select(
            record.subsets[size][space.owners],
            names,
            size_=size,
            score_=scores[size],
            criterion_=score.name,
            scores_=scores,
            subsets_={
                k: tuple(compress(labels, record.subsets[k][space.owners].tolist())) for k in sizes
            },
            _maximise=score.sign < 0,
            _reached_target=self.target_score is None or record.satisfied,
            **fitted,
        )
        return self

    def _predict(self, X: Any, method: Callable[[Predictor, Source], Array]) -> Array:
        check_is_fitted(self, "coef_")
        with open_source(X, device=self.device) as source:
            require_fitted_columns(self, source.n_columns, source.names)
            return method(self._predictor, source)
