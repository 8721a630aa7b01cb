"""The estimator's methods that explain a fit, and that judge rows by it."""

from typing import Any

from semiaxis._backend import Array
from semiaxis._data.table import Table
from semiaxis._pca import distances, tables
from semiaxis._pca.ellipse import Ellipse, ellipse_of
from semiaxis._pca.fitted import fit_of
from semiaxis._pca.limits import ControlLimits, control_limits


class ReadingMixin:
    """Tables, geometry and outliers for `PCA`."""

    _open: Any

    @property
    def n_incomplete_rows_(self) -> int:
        """The number of training rows with a missing cell, which were dropped or filled."""
        return fit_of(self).running.tally.rows

    @property
    def n_missing_cells_(self) -> int:
        """The number of missing cells in the training rows."""
        return fit_of(self).running.tally.cells

    def summary(self) -> Table:
        """Tabulate each component's variance, share, cumulative share and p-value.

        The p-value is that of Bartlett's test that the variances from this component on are all
        equal, for normal data. Where it is empty, a note under the table says why.

        Examples
        --------
        >>> from semiaxis import PCA
        >>> PCA().fit([[1, 1], [2, 3], [3, 2], [6, 6]]).summary()
             variance      share  cumulative_share   p_value
        PC1         9   0.964286          0.964286  0.137755
        PC2  0.333333  0.0357143                 1         1
        """
        return tables.summary(fit_of(self))

    def loadings(
        self, kind: str = "weights", rotation: str | None = None, *, normalize: bool = False
    ) -> Table:
        """Tabulate how each column bears on each component.

        Parameters
        ----------
        kind : "weights", "correlations" or "contributions"
            `components_`, transposed; the correlation of each column with each score; or the
            squared weights, which sum to 1 for each component.
        rotation : "varimax", optional
            Rotate the weights or the correlations, so that each component rests on few columns.
            The model itself is not changed.
        normalize : bool
            Give every column the same say in the rotation, as R's ``varimax`` does.

        Examples
        --------
        >>> from semiaxis import PCA
        >>> PCA(1).fit({"a": [1, 2, 3, 6], "b": [1, 3, 2, 6]}).loadings("correlations")
                PC1
        a  0.981981
        b  0.981981
        """
        return tables.loadings(fit_of(self), kind, rotation, normalize=normalize)

    def ellipse(
        self,
        *,
        n_std: float | None = None,
        coverage: float | None = None,
        components: tuple[int, ...] = (0, 1),
    ) -> Ellipse:
        """Find the ellipse that some components span, in the data's own units.

        Parameters
        ----------
        n_std : float, optional
            The size in standard deviations, which is 1 by default.
        coverage : float, optional
            The size as the share of a normal distribution that lies inside.
        components : sequence of int
            Positions from 0. Three or more give an ellipsoid.

        Returns
        -------
        Ellipse
            With `center`, `directions`, `semi_axes`, `n_std`, `coverage` and `outline()`.

        Examples
        --------
        >>> from semiaxis import PCA
        >>> ellipse = PCA().fit([[1, 1], [2, 3], [3, 2], [6, 6]]).ellipse(n_std=2)
        >>> ellipse.semi_axes.round(2), round(ellipse.coverage, 2)
        (array([6.  , 1.15]), 0.86)
        """
        return ellipse_of(fit_of(self).model, n_std, coverage, components)

    def t_squared(self, X: Any) -> Array:
        """Compute Hotelling's T squared, the sum of a row's squared whitened scores, as (n,)."""
        with self._open(X) as source:
            return distances.t_squared(fit_of(self).model, source)

    def squared_residuals(self, X: Any) -> Array:
        """Compute each row's squared distance from the components, after scaling, in shape (n,)."""
        with self._open(X) as source:
            return distances.residuals(fit_of(self).model, source, power=2)

    def control_limits(self, alpha: float = 0.01, *, training: bool = False) -> ControlLimits:
        """Give the limits on `t_squared` and `squared_residuals` that `outliers` applies."""
        return control_limits(fit_of(self), alpha, training=training)

    def outliers(self, X: Any, alpha: float = 0.01, *, training: bool = False) -> Array:
        """Flag the rows that lie too far along the components, or too far from them.

        Parameters
        ----------
        X : any input of `fit`, of shape (n, p)
        alpha : float
            The share of ordinary rows that may be flagged, by both tests together, for normal data.
        training : bool
            Whether X was part of the fit. Such rows lie closer, so their limits are lower.

        Returns
        -------
        boolean array of shape (n,)

        Examples
        --------
        >>> from semiaxis import PCA
        >>> pca = PCA(1).fit([[i, i + i % 2] for i in range(20)])
        >>> pca.outliers([[9, 10], [90, 90], [5, 15]])
        array([False,  True,  True])
        """
        limits = self.control_limits(alpha, training=training)
        with self._open(X) as source:
            return distances.beyond(fit_of(self).model, source, *limits)
