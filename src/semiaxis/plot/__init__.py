"""Matplotlib figures. Each function draws on `ax`, or on a new figure, and returns the axes."""

from importlib.util import find_spec

if not find_spec("matplotlib"):
    raise ModuleNotFoundError(
        "semiaxis.plot needs Matplotlib. Install the `plot` extra: pip install '.[plot]' in "
        "semiaxis's folder.",
        name="matplotlib",
    )

from semiaxis.plot._distributions import boxplots, histograms
from semiaxis.plot._heat import correlations, loadings
from semiaxis.plot._outcome import outcome_by_category
from semiaxis.plot._scatter import biplot, principal_axes, scores
from semiaxis.plot._sizes import scree, subset_scores

__all__ = [
    "biplot",
    "boxplots",
    "correlations",
    "histograms",
    "loadings",
    "outcome_by_category",
    "principal_axes",
    "scores",
    "scree",
    "subset_scores",
]
