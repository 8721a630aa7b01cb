"""Keeping the columns that a pruned decision tree uses."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import KFold
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted

from semiaxis._backend import HOST, Array
from semiaxis._data.arguments import as_count, as_seed, require_one_of
from semiaxis._data.frame import is_frame, is_real
from semiaxis._data.inputs import as_source
from semiaxis._data.source import Source
from semiaxis._data.table import Table
from semiaxis._data.task import TASKS, guess_task
from semiaxis._selection.base import Selector
from semiaxis._selection.folds import Split, make_splits
from semiaxis._selection.gather import gather
from semiaxis._selection.pruning import held_out_losses, risks, surviving_splits
from semiaxis._selection.target import as_numbers, as_target, require_rows, require_variation

_STRENGTHS = np.geomspace(1, 1e-7, 71)
"""The prices of a leaf that are tried. No split can gain more than the first."""
_CELLS_WORTH_THREADS = 2**14


class TreeSelector(Selector):
    """Keep the columns that a decision tree splits on, after pruning it against held-out rows.

    The tree is scikit-learn's CART, and it runs on the host. The pruning is the strongest whose
    cross-validated loss is within one standard error of the best. Missing cells are allowed.

    Parameters
    ----------
    task : {"auto", "classification", "regression"}
        "auto" takes text, categories, two values, and up to 10 whole numbers as classes.
    cv : int, splitter or list of splits
        The folds. A number gives shuffled ones.
    max_depth, min_samples_leaf : int
        Limits on the tree before it is pruned.
    n_jobs : int, optional
        How many trees are grown at once, on threads. By default, as many as BLAS may use.
    random_state : int or generator, optional
        Seeds the folds, and the choice between equal splits. None is repeatable too.

    Attributes
    ----------
    support_ : NumPy array of bool, of shape (p,)
        Which columns the pruned tree uses.
    feature_importances_ : array of shape (p,)
        Each column's share of the impurity that the pruned tree removes.
    task_ : str
    n_leaves_ : int
    ccp_alpha_ : float
        The strength of the pruning, as scikit-learn's trees take it.

    Examples
    --------
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> X = {"noise": rng.random(200), "signal": rng.integers(2, size=200)}
    >>> y = X["signal"] ^ (rng.random(200) < 0.1)
    >>> TreeSelector().fit(X, y).summary()
             kept  importance  splits
    noise   False           0       0
    signal   True           1       1
    Pruned classification tree with 2 leaves.
    """

    def __init__(
        self,
        *,
        task: str = "auto",
        cv: Any = 5,
        max_depth: int | None = None,
        min_samples_leaf: int = 1,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.task = task
        self.cv = cv
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, *, groups: Any = None) -> Self:
        """Choose the columns of X. `groups` labels the rows, for a splitter that needs it."""
        require_one_of("task", self.task, TASKS)
        source = as_source(X)
        ranks = _ranks(source)
        require_rows(len(ranks), 2)
        target = as_target(y, len(ranks))
        require_variation((target == target[0]).all())
        task = _settle_task(y, target) if self.task == "auto" else self.task
        coded, unit = _coded(target, task)
        model = self._grower(task)
        alpha = self._choose_strength(model, ranks, coded, self._splits(target, groups))

        tree = model.fit(ranks, coded).tree_
        nodes, risk = surviving_splits(tree, alpha), risks(tree)
        gains = risk[nodes] - risk[tree.children_left[nodes]] - risk[tree.children_right[nodes]]
        counts = np.bincount(tree.feature[nodes], minlength=source.n_columns)
        shares = np.bincount(tree.feature[nodes], gains / gains.sum(), source.n_columns)
        self._select(
            counts > 0,
            source.names,
            feature_importances_=source.home.adopt(shares.astype(source.precision.width)),
            task_=task,
            n_leaves_=len(nodes) + 1,
            ccp_alpha_=alpha * unit,
            _counts=counts,
        )
        return self

    def summary(self) -> Table:
        """Tabulate each column: whether it is kept, its importance, and how many splits use it."""
        check_is_fitted(self)
        columns = {
            "kept": self.support_,
            "importance": HOST.adopt(self.feature_importances_),
            "splits": self._counts,
        }
        leaves = "1 leaf" if self.n_leaves_ == 1 else f"{self.n_leaves_:,} leaves"
        return Table.of(columns, self._labels, notes=[f"Pruned {self.task_} tree with {leaves}."])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def _grower(self, task: str) -> Any:
        kind = DecisionTreeClassifier if task == "classification" else DecisionTreeRegressor
        return kind(
            max_depth=None if self.max_depth is None else as_count("max_depth", self.max_depth, 1),
            min_samples_leaf=as_count("min_samples_leaf", self.min_samples_leaf, 1),
            random_state=as_seed(self.random_state),
        )

    def _splits(self, target: Array, groups: Any) -> list[Split]:
        cv = self.cv
        if isinstance(cv, Integral) and groups is None:
            count = min(as_count("cv", cv, 2), len(target))
            cv = KFold(count, shuffle=True, random_state=as_seed(self.random_state))
        return make_splits(cv, target, groups, stratified=False)

    def _choose_strength(self, model: Any, X: Array, y: Array, splits: list[Split]) -> float:
        """Apply the one-standard-error rule."""

        def losses(train: Array, test: Array) -> Array:
            grown = clone(model).fit(X[train], y[train])
            return held_out_losses(grown, X[test], y[test], _STRENGTHS)

        with HOST.cores() as cores:
            default = cores if X.size >= _CELLS_WORTH_THREADS else 1
            n_jobs = default if self.n_jobs is None else self.n_jobs
            totals = Parallel(n_jobs, prefer="threads")(delayed(losses)(*s) for s in splits)
        count = sum(len(test) for _, test in splits)
        means, squares = np.sum(totals, axis=0) / count
        best = means.argmin()
        error = np.sqrt(max(squares[best] - means[best] ** 2, 0.0) / count)
        # Several strengths give the same trees. Their middle is the safest to carry to a new tree.
        first = (means <= means[best] + error).argmax()
        alike = np.cumprod(means[first:] == means[first]).sum()
        return float(_STRENGTHS[first + (alike - 1) // 2 * (first > 0)])


def _ranks(source: Source) -> Array:
    """Replace each column by its ranks, as CART's float32 loses large offsets and tiny scales."""
    X = gather(source, "TreeSelector")
    HOST.require_room(12 * X.size, "Growing trees on X", "Pass a sample of the rows.")
    ranks = np.empty(X.shape, np.float32, order="F")
    for j, column in enumerate(X.T):
        ranks[:, j] = np.where(np.isnan(column), np.nan, np.unique(column, return_inverse=True)[1])
    return ranks


def _settle_task(y: Any, target: Array) -> str:
    types = y.dtypes if is_frame(y) and hasattr(y, "dtypes") else [getattr(y, "dtype", "")]
    if not is_real(target.dtype) or "category" in map(str, types):
        return "classification"
    return guess_task(np.unique(target).astype(float))


def _coded(target: Array, task: str) -> tuple[Array, float]:
    """Number the classes, or standardise the numbers. Also give the unit of the impurity."""
    if task == "classification":
        classes, codes = np.unique(target, return_inverse=True)
        # Each node of the tree holds a share for each class.
        job, way_out = f"A tree of {len(classes):,} classes", "For numbers, use task='regression'."
        HOST.require_room(32 * len(classes) * len(codes), job, way_out)
        return codes, 1.0
    centred = as_numbers(target, "For classes, use task='classification'.").astype(float)
    centred -= centred.mean()
    size = float(np.abs(centred).max())  # Squares of the values themselves could leave float64.
    deviation = size * float((centred / size).std())
    return centred / deviation, deviation * deviation
