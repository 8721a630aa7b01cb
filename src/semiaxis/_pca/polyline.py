"""A curve as a chain of equal straight segments, and the nearest point on it."""

from dataclasses import dataclass

import numpy as np

from semiaxis._backend import Array, Backend, backend_of


@dataclass(frozen=True)
class Polyline:
    """Vertices of shape (m, p), in float64. A place on it counts segments from the first vertex.

    Places below 0 and above m - 1 lie on the straight continuations of the end segments.
    """

    vertices: Array

    def on(self, backend: Backend) -> "Polyline":
        """Move to another backend."""
        return Polyline(backend.adopt(self.vertices))

    @property
    def marks(self) -> Array:
        """The length of the line up to each vertex, of shape (m,)."""
        xp, steps = backend_of(self.vertices).xp, self._steps
        return xp.cumulative_sum(xp.sqrt(xp.sum(steps * steps, axis=1)), include_initial=True)

    def nearest(self, rows: Array) -> Array:
        """Find the place nearest to each row."""
        backend, starts, steps = backend_of(rows), self.vertices[:-1, :], self._steps
        xp, last = backend.xp, steps.shape[0] - 1
        squares = xp.sum(steps * steps, axis=1)
        along = rows @ steps.T - xp.sum(starts * steps, axis=1)
        shares = along / (squares + backend.cast(squares == 0))
        inside = xp.clip(shares, 0.0, 1.0)
        # The squared distance to each segment, less the row's own squared length.
        distances = xp.sum(starts * starts, axis=1) - 2 * (rows @ starts.T)
        distances = distances + inside * (inside * squares - 2 * along)
        segment = xp.argmin(distances, axis=1, keepdims=True)
        share = xp.take_along_axis(shares, segment, axis=1)
        beyond = ((segment == 0) & (share < 0)) | ((segment == last) & (share > 1))
        return (backend.cast(segment) + xp.where(beyond, share, xp.clip(share, 0.0, 1.0)))[:, 0]

    def at(self, places: Array) -> Array:
        """Find the points at some places, in shape (n, p)."""
        return blend(places, self.vertices.shape[0]) @ self.vertices

    def lengths(self, places: Array) -> Array:
        """Measure the length of the line from its first vertex to each place."""
        return blend(places, self.vertices.shape[0]) @ self.marks

    def places(self, lengths: Array) -> Array:
        """Invert `lengths`."""
        backend, marks = backend_of(lengths), self.marks
        xp = backend.xp
        segment = xp.searchsorted(marks[1:-1], lengths)
        start, end = xp.take(marks, segment), xp.take(marks, segment + 1)
        return backend.cast(segment) + (lengths - start) / (
            end - start + backend.cast(end == start)
        )

    def between(self, first: float, last: float) -> "Polyline":
        """Space the vertices evenly between two places. This line must be on the host."""
        start, end = self.lengths(np.array([first, last]))
        return Polyline(self.at(self.places(np.linspace(start, end, len(self.vertices)))))

    @property
    def _steps(self) -> Array:
        return self.vertices[1:, :] - self.vertices[:-1, :]


def blend(places: Array, n_vertices: int) -> Array:
    """Weigh the two vertices around each place, in shape (n, m)."""
    backend = backend_of(places)
    xp = backend.xp
    segment = xp.clip(xp.floor(places), 0.0, n_vertices - 2.0)[:, None]
    share = places[:, None] - segment
    offsets = xp.arange(n_vertices, dtype=places.dtype, device=backend.device) - segment
    return backend.cast(offsets == 0) * (1 - share) + backend.cast(offsets == 1) * share
