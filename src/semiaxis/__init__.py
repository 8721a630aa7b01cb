"""PCA, summary statistics and variable reduction, on the device where the data lives."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from semiaxis._data.table import Table as Table
    from semiaxis._pca.estimator import PCA as PCA
    from semiaxis._stats.moments import Moments as Moments

# Names load on first use, since importing scikit-learn takes about a second.
_MODULES = {
    "Moments": "_stats.moments",
    "PCA": "_pca.estimator",
    "Table": "_data.table",
}

__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'semiaxis' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"semiaxis.{_MODULES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
