"""PCA, summary statistics and variable reduction, on the device where the data lives."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from semiaxis import plot as plot
    from semiaxis._categories.dummies import DummyEncoder as DummyEncoder
    from semiaxis._categories.merger import CategoryMerger as CategoryMerger
    from semiaxis._data.table import Table as Table
    from semiaxis._pca.curve import PrincipalCurve as PrincipalCurve
    from semiaxis._pca.estimator import PCA as PCA
    from semiaxis._pca.orthogonal import orthogonal_fit as orthogonal_fit
    from semiaxis._selection.filter import CorrelationFilter as CorrelationFilter
    from semiaxis._selection.subset import SubsetSelector as SubsetSelector
    from semiaxis._selection.tree import TreeSelector as TreeSelector
    from semiaxis._stats.correlation import corr as corr
    from semiaxis._stats.correlation import cov as cov
    from semiaxis._stats.describe import describe as describe
    from semiaxis._stats.frequencies import frequencies as frequencies
    from semiaxis._stats.moments import Moments as Moments
    from semiaxis._stats.pivot import pivot_table as pivot_table
    from semiaxis._stats.quantiles import quantile as quantile

# Names load on first use, since importing scikit-learn takes about a second.
_MODULES = {
    "PCA": "_pca.estimator",
    "orthogonal_fit": "_pca.orthogonal",
    "PrincipalCurve": "_pca.curve",
    "Moments": "_stats.moments",
    "describe": "_stats.describe",
    "quantile": "_stats.quantiles",
    "frequencies": "_stats.frequencies",
    "cov": "_stats.correlation",
    "corr": "_stats.correlation",
    "pivot_table": "_stats.pivot",
    "DummyEncoder": "_categories.dummies",
    "CategoryMerger": "_categories.merger",
    "CorrelationFilter": "_selection.filter",
    "SubsetSelector": "_selection.subset",
    "TreeSelector": "_selection.tree",
    "Table": "_data.table",
}

__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name == "plot":
        return import_module("semiaxis.plot")
    if name not in _MODULES:
        raise AttributeError(f"module 'semiaxis' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"semiaxis.{_MODULES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
