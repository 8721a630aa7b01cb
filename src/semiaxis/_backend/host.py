"""NumPy, with the native kernels that were measured to beat the portable ones."""

from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from semiaxis._backend.base import Array, Backend
from semiaxis._backend.precision import Width
from semiaxis._backend.threads import borrow_cores

_LONG_ROW = 512
"""NumPy and BLAS loop over rows, so short ones are joined until they are about this long."""

_SUM_RUN = 256
_PARTIAL_EIGH_SIZE = 200
_PARTIAL_EIGH_SHARE = 0.15


class HostBackend(Backend):
    """The CPU, through NumPy."""

    block_bytes = 2**20
    has_float64 = True

    def __reduce__(self) -> tuple[Any, ...]:
        return _host, ()

    def active(self) -> Any:
        return np.errstate(all="ignore")

    def cores(self) -> AbstractContextManager[int]:
        return borrow_cores()

    def cast(self, x: Array, dtype: str = "float64") -> Array:
        return x.astype(dtype, copy=False)

    def to_numpy(self, x: Array) -> Array:
        return x

    def sparse(self) -> Any:
        from scipy import sparse

        return sparse

    def _import(self, x: Array, origin: Backend) -> Array:
        return origin.to_numpy(x)

    def shift(self, x: Array, anchor: Array, width: Width) -> Array:
        anchor = anchor.astype(width, copy=False)
        n, p = x.shape
        joined = np.gcd(n, 32) if p * 4 < _LONG_ROW < n and x.flags.c_contiguous else 1
        if joined == 1:
            return np.subtract(x, anchor, dtype=width)
        long_rows = x.reshape(-1, joined * p)
        return np.subtract(long_rows, np.tile(anchor, joined), dtype=width).reshape(n, p)

    def column_sums(self, x: Array) -> Array:
        n, p = x.shape
        if x.dtype == np.float64 or n <= _SUM_RUN or x.strides[0] == x.itemsize:
            return self.cast(np.ones(n, x.dtype) @ x)
        whole = n - n % _SUM_RUN
        ones = np.ones(_SUM_RUN, x.dtype)
        if x.flags.c_contiguous:
            runs = (ones @ x[:whole].reshape(_SUM_RUN, -1)).reshape(-1, p)
        else:
            runs = ones @ x[:whole].reshape(-1, _SUM_RUN, p)
        return runs.sum(axis=0, dtype=np.float64) + ones[: n - whole] @ x[whole:]

    def column_squares(self, x: Array) -> Array:
        step = len(x) if x.dtype == np.float64 else _SUM_RUN
        total = np.zeros(x.shape[1])
        for start in range(0, len(x), max(step, 1)):
            run = x[start : start + step]
            total += np.einsum("ij,ij->j", run, run)
        return total

    def inner(self, a: Array, b: Array) -> Array:
        # BLAS on a CPU already adds in runs of a few hundred.
        return self.cast(a.T @ b)

    def gram(self, x: Array) -> Array:
        # NumPy sees that both sides are one array, and multiplies one triangle.
        return self.cast(x.T @ x)

    def triangle(self, x: Array) -> Array:
        return np.linalg.qr(x, mode="r")

    def eigh(self, matrix: Array, count: int | None = None) -> tuple[Array, Array]:
        size = len(matrix)
        if count and size >= _PARTIAL_EIGH_SIZE and count <= _PARTIAL_EIGH_SHARE * size:
            from scipy.linalg import eigh

            leading = (size - count, size - 1)
            values, vectors = eigh(matrix, subset_by_index=leading, check_finite=False)
            if len(values) == count:  # LAPACK can return too few when eigenvalues are tied.
                return values[::-1], vectors.T[::-1]
        values, vectors = np.linalg.eigh(matrix)
        return values[::-1][:count], vectors.T[::-1][:count]


HOST = HostBackend(np, "cpu")


def _host() -> HostBackend:
    return HOST
