"""Total least squares: the line, plane or hyperplane nearest to the rows (Pearson, 1901)."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any

from semiaxis._backend import Array, backend_of
from semiaxis._data.inputs import open_source
from semiaxis._pca.distances import residuals
from semiaxis._pca.model import Model, with_fixed_signs
from semiaxis._pca.request import Request
from semiaxis._pca.solvers.choice import solve
from semiaxis._stats.numeric import require_rereadable


@dataclass(frozen=True, eq=False)
class OrthogonalFit:
    """A flat of `dim` dimensions among p columns.

    Attributes
    ----------
    center : array of shape (p,)
        The mean, which the flat passes through.
    directions : array of shape (dim, p)
        Orthonormal rows that span it.
    distances : array of shape (n,)
        The perpendicular distance of each row.
    explained_share : float
        The share of the variance that lies along it.
    """

    center: Array
    directions: Array
    distances: Array
    explained_share: float

    @cached_property
    def normals(self) -> Array:
        """Orthonormal rows at right angles to the flat, of shape (p - dim, p)."""
        home, (dim, p) = backend_of(self.directions), self.directions.shape
        backend = home.worker
        backend.require_room(3 * 8 * p * p, f"A basis of {p:,} columns", "Work from directions.")
        with backend.active():
            basis = backend.xp.linalg.qr(
                backend.adopt(self.directions, "float64").T, mode="complete"
            )[0]
            return home.xp.astype(home.adopt(with_fixed_signs(basis[:, dim:].T)), self.center.dtype)

    @property
    def normal(self) -> Array:
        """The unit normal of a hyperplane, whose points have ``(x - center) @ normal == 0``."""
        dim, p = self.directions.shape
        if dim != p - 1:
            raise ValueError(
                f"A flat of dim={dim} among {p} columns has {p - dim} normals. Read normals."
            )
        return self.normals[0, :]


def orthogonal_fit(
    X: Any, dim: int = 1, *, sample_weight: Any = None, device: Any = None
) -> OrthogonalFit:
    """Fit the line, plane or hyperplane with the least sum of squared perpendicular distances.

    Unlike regression, it treats all columns alike, so they should be in the same units.

    Parameters
    ----------
    X : array, data frame, sparse matrix, array on disk, Dask array or list of batches
    dim : int
        1 for a line, 2 for a plane, and p - 1 for a hyperplane.
    sample_weight : array of shape (n,), optional
        How many times each row counts.
    device : str, optional
        Where to do the work for data on the host, such as "cuda".

    Returns
    -------
    OrthogonalFit
        With `center`, `directions`, `normal`, `normals`, `distances` and `explained_share`.

    Examples
    --------
    >>> line = orthogonal_fit([[1, 1], [2, 3], [3, 2], [6, 6]])
    >>> line.normal.round(3), line.distances.round(3)
    (array([ 0.707, -0.707]), array([0.   , 0.707, 0.707, 0.   ]))
    """
    require_rereadable(X, "orthogonal_fit reads X more than once", "Pass a list of the batches.")
    with open_source(X, sample_weight=sample_weight, device=device) as source:
        p = source.n_columns
        if isinstance(dim, bool) or not (isinstance(dim, Integral) and 1 <= dim < p):
            raise ValueError(
                f"dim={dim!r} must be a count from 1, and below the {p} column(s) of X."
            )
        if source.by_columns and source.n_rows <= dim:
            raise ValueError(f"dim={dim} needs {dim + 1} rows, but X has {source.n_rows}.")
        request = Request(dim)
        spectrum = solve(source, request)
        model = Model.of(spectrum, request, source.home)
        distances = residuals(model, source, power=1)
    explained = 1 - model.rest / (spectrum.columns.total or 1.0)
    return OrthogonalFit(model.mean, model.components, distances, explained)
