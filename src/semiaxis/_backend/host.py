"""NumPy, with the native kernels that were measured to beat the portable ones."""

import math
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any

import numpy as np

from semiaxis._backend import tiles
from semiaxis._backend.base import Array, Backend, Count
from semiaxis._backend.precision import Width
from semiaxis._backend.threads import borrow_cores

_LONG_ROW = 512
"""NumPy and BLAS loop over rows, so short ones are joined until they are about this long."""

_SUM_RUN = 256
_LANES = 16
"""A sum along contiguous cells is shared among vector lanes, so its runs can be longer."""
_ONE_THREAD_SIZES = range(64, 1200)
"""BLAS would wake its threads for these sizes, which gains little and leaves them spinning."""
_PARTIAL_EIGH_SIZE = 200
_PARTIAL_EIGH_SHARE = 0.4
_FEW_EIGENVECTORS = 0.12
_FIRST_TRY = 0.025
"""The share of eigenpairs to look at first, if their values decide how many are wanted."""
_CLEAR_GAP = 1e-6
"""LAPACK tells wanted eigenvalues from the others only to the root of the spacing of floats."""


class HostBackend(Backend):
    """The CPU, through NumPy."""

    block_bytes = 2**21
    has_float64 = True

    def __reduce__(self) -> tuple[Any, ...]:
        return _host, ()

    def active(self) -> Any:
        return np.errstate(all="ignore")

    def cores(self) -> AbstractContextManager[int]:
        return borrow_cores()

    def zeros(self, shape: int | tuple[int, ...], dtype: str = "float64") -> Array:
        return np.zeros(shape, dtype)

    def cast(self, x: Array, dtype: str = "float64") -> Array:
        return x.astype(dtype, copy=False)

    def adopt(self, x: Array, dtype: str | None = None) -> Array:
        if type(x) is not np.ndarray:
            return super().adopt(x, dtype)
        return x if dtype is None else x.astype(dtype, copy=False)

    def by_rows(self, x: Array) -> Array:
        return np.ascontiguousarray(x)

    def to_numpy(self, x: Array) -> Array:
        return x

    def layout(self, x: Array) -> tuple[int, tuple[int, ...], int]:
        return x.ctypes.data, x.strides, x.itemsize

    def sparse(self) -> Any:
        from scipy import sparse

        return sparse

    def _import(self, x: Array, origin: Backend) -> Array:
        return origin.to_numpy(x)

    def shift(self, x: Array, anchor: Array, width: Width) -> Array:
        anchor = anchor.astype(width, copy=False)
        n, p = x.shape
        joined = math.gcd(n, 32) if p * 4 < _LONG_ROW < n and x.flags.c_contiguous else 1
        if joined == 1:
            return np.subtract(x, anchor, dtype=width)
        long_rows, anchors = x.reshape(-1, joined * p), anchor[None].repeat(joined, 0).ravel()
        return np.subtract(long_rows, anchors, dtype=width).reshape(n, p)

    def column_sums(self, x: Array) -> Array:
        n, p = x.shape
        by_columns = x.strides[0] == x.itemsize
        run = _SUM_RUN * _LANES if by_columns else _SUM_RUN
        if x.dtype == np.float64 or n <= run:
            return self.cast(np.ones(n, x.dtype) @ x)
        whole, ones = n - n % run, np.ones(run, x.dtype)
        if x.flags.c_contiguous and not by_columns:
            runs = (ones @ x[:whole].reshape(run, -1)).reshape(-1, p)
        else:
            runs = ones @ x[:whole].reshape(-1, run, p)
        return runs.sum(axis=0, dtype=np.float64) + ones[: n - whole] @ x[whole:]

    def column_squares(self, x: Array) -> Array:
        step = len(x) if x.dtype == np.float64 else _SUM_RUN
        total = np.zeros(x.shape[1])
        for start in range(0, len(x), max(step, 1)):
            run = x[start : start + step]
            total += np.einsum("ij,ij->j", run, run)
        return total

    def row_squares(self, x: Array) -> Array:
        return np.einsum("ij,ij->i", x, x)

    def product(self, a: Array, b: Array) -> Array:
        return tiles.product(a, b)

    def inner(self, a: Array, b: Array) -> Array:
        # BLAS on a CPU already adds in runs of a few hundred, unless one side is a vector.
        if 1 in (a.shape[1], b.shape[1]):
            return super().inner(a, b)
        return self.cast(tiles.product(b.T, a).T)

    def gram(self, x: Array) -> Array:
        return self.inner(x, x) if x.shape[1] == 1 else self.cast(tiles.gram(x))

    def triangle(self, x: Array) -> Array:
        return np.linalg.qr(x, mode="r")

    def is_positive_definite(self, matrix: Array) -> bool:
        with _threads_for(matrix), suppress(np.linalg.LinAlgError):
            return bool(np.isfinite(np.linalg.cholesky(matrix)[-1, -1]))
        return False

    def eigh(self, matrix: Array, count: Count = None) -> tuple[Array, Array]:
        size = len(matrix)
        most = size if count is None else count if isinstance(count, int) else 0
        with _threads_for(matrix):
            if size >= _PARTIAL_EIGH_SIZE and most <= _PARTIAL_EIGH_SHARE * size:
                return _partial_eigh(matrix, count)
            values, vectors = np.linalg.eigh(matrix)
        return values[::-1][: most or size], vectors.T[::-1][: most or size]


def _threads_for(matrix: Array) -> AbstractContextManager[object]:
    return borrow_cores() if len(matrix) in _ONE_THREAD_SIZES else nullcontext()


def _partial_eigh(matrix: Array, count: Count) -> tuple[Array, Array]:
    """Take the steps of LAPACK's eigensolver, but carry back only the vectors that are wanted."""
    from scipy.linalg import eigh_tridiagonal, lapack

    size = len(matrix)
    # The tridiagonal solvers square their entries.
    unit = np.abs(matrix.diagonal()).max() or 1.0
    reflectors, *bands, taus, _ = lapack.dsytrd(matrix.T / unit, 1, 64 * size, overwrite_a=True)

    def leading(number: int) -> tuple[Array, Array]:
        if number <= _FEW_EIGENVECTORS * size:
            with suppress(np.linalg.LinAlgError):  # It can fail on eigenvalues that are tied.
                one_more = size - number - 1, size - 1
                values, vectors = eigh_tridiagonal(
                    *bands, select="i", select_range=one_more, lapack_driver="stemr"
                )
                if len(values) > number and values[1] - values[0] >= _CLEAR_GAP * abs(values[1]):
                    return values[1:], vectors[:, 1:]
        return eigh_tridiagonal(*bands)

    if callable(count):
        values, vectors = leading(int(_FIRST_TRY * size))
        if count(unit * values[::-1]) == len(values) < size:
            values, vectors = leading(size)
        count = count(unit * values[::-1])
    else:
        values, vectors = leading(count or size)
    values, vectors = values[::-1][:count], vectors[:, ::-1][:, :count]
    work = 64 * (size + 65)
    vectors[1:] = lapack.dormqr("L", "N", reflectors[1:, :-1], taus, vectors[1:], work)[0]
    return unit * values, vectors.T.copy()


HOST = HostBackend(np, "cpu")


def _host() -> HostBackend:
    return HOST
