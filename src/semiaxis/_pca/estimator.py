"""PCA as a scikit-learn estimator."""

from typing import Any

from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin

from semiaxis._data.output import for_output
from semiaxis._pca.analysis import Analysis
from semiaxis._pca.fitted import FittedAttribute


class PCA(Analysis, ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Principal component analysis, exact by default, on the device where the data lives.

    A drop-in for `sklearn.decomposition.PCA`.

    Parameters
    ----------
    n_components : int, float, "mle", "kaiser" or None
        A count; a share of the variance to exceed; Minka's estimate; the components with more
        than the average variance; or all of them.
    scale : bool
        Divide each column by its standard deviation, which gives PCA of the correlation matrix.
    whiten : bool
        Give the scores unit variance. A component with no variance scores 0.
    missing : "raise", "drop", "mean" or "iterative"
        Refuse missing cells (NaN or null), fit on the complete rows, fill in column means, or
        predict the cells from the components. The last three also score incomplete rows.
    variable_weights : array of shape (p,), or mapping of column to weight, optional
        Multiplies each column after scaling. A column that a mapping leaves out has weight 1.
    device : str, optional
        Where to do the work for data on the host, such as "cuda". Results stay on the host.
    svd_solver : str
        Where to start: "auto", "covariance_eigh", "dual", "krylov" (also "arpack" and
        "randomized"), "coarse" or "full". A solver that cannot resolve the variances hands over
        to a finer one.
    random_state : int or generator, optional
        Seeds the iterative solvers. Results are repeatable without it.
    copy, tol, iterated_power, n_oversamples, power_iteration_normalizer
        Accepted for scikit-learn's sake, and not needed: the input is never written to, and the
        solvers stop when the variances are resolved.

    Attributes
    ----------
    components_ : array of shape (k, p)
        Orthonormal rows, by falling variance. The largest weight in each is positive.
    explained_variance_, explained_variance_ratio_, singular_values_ : arrays of shape (k,)
    mean_ : array of shape (p,)
    scale_ : array of shape (p,), or None
        The standard deviations under ``scale=True``, and 1 for a constant column.
    noise_variance_ : float
        The mean variance of the components that were not kept.
    n_components_, n_samples_, n_features_in_ : int
    n_incomplete_rows_, n_missing_cells_ : int
        How many training rows were dropped or filled, and how many cells they lacked.
    feature_names_in_ : array of shape (p,)
        Present if X had columns named by text.
    solver_ : str
        The solver that gave the answer.

    Examples
    --------
    >>> pca = PCA(n_components=1).fit([[1, 1], [2, 3], [3, 2], [6, 6]])
    >>> pca.explained_variance_ratio_.round(3)
    array([0.964])
    >>> pca.transform([[4, 4]]).round(3)
    array([[1.414]])
    """

    _n_features_out = FittedAttribute("n_components")

    # `set_output` wraps only the methods that a class itself lists.
    transform = Analysis.transform
    fit_transform = Analysis.fit_transform
    _for_output = for_output

    def __sklearn_is_fitted__(self) -> bool:
        return "_fit" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self.missing != "raise"
        return tags
