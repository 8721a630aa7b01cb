"""Thin products as stacks of small ones.

For a large product, BLAS first copies both sides into its own layout, and if one side is thin that
copy costs as much as the arithmetic. With AVX-512, OpenBLAS multiplies small matrices in place.
"""

from functools import cache

import numpy as np

from semiaxis._backend.base import RUN, Array
from semiaxis._backend.threads import blas_architectures

_SMALL = 100**3
"""The most multiplications that OpenBLAS treats as small."""
_ARCHITECTURES = {"SkylakeX", "Cooperlake", "SapphireRapids"}

_THIN = range(2, 97)
_LEAST_TILE_ROWS = 8
_NARROW = range(4, 129)
_NARROW_BY_COLUMNS = range(4, 65)
_PANEL = 16
_LEAST_GRAM_ROWS = 2048


@cache
def tiles_pay() -> bool:
    """Tell whether BLAS has kernels for small matrices."""
    return bool(blas_architectures() & _ARCHITECTURES)


def product(a: Array, b: Array) -> Array:
    """Compute ``a @ b``, by tiles of a's rows if `b` is thin."""
    (n, depth), k = a.shape, b.shape[1]
    if k not in _THIN or n * depth * k <= _SMALL or a.dtype != b.dtype or not tiles_pay():
        return a @ b
    b, step = np.ascontiguousarray(b), -(-depth // -(-depth // RUN))
    rows = _SMALL // (step * k) // _LEAST_TILE_ROWS * _LEAST_TILE_ROWS
    result = _by_tiles(a[:, :step], b[:step], rows)
    for start in range(step, depth, step):
        result += _by_tiles(a[:, start : start + step], b[start : start + step], rows)
    return result


def _by_tiles(a: Array, b: Array, rows: int) -> Array:
    (n, depth), k = a.shape, b.shape[1]
    result, whole = np.empty((n, k), a.dtype), n - n % rows
    np.matmul(a[:whole].reshape(-1, rows, depth), b, out=result[:whole].reshape(-1, rows, k))
    np.matmul(a[whole:], b, out=result[whole:])
    return result


def gram(x: Array) -> Array:
    """Compute ``x.T @ x``, by panels of one triangle over runs of rows if `x` is narrow."""
    n, p = x.shape
    if (
        p not in (_NARROW if x.strides[1] == x.itemsize else _NARROW_BY_COLUMNS)
        or n < _LEAST_GRAM_ROWS
        or not tiles_pay()
    ):
        return x.T @ x  # NumPy sees that both sides are one array, and multiplies one triangle.
    panel, run = min(_PANEL, -(-p // 2)), 512 if p <= 64 else 256
    runs, rest = x[: n - n % run].reshape(-1, run, p), x[n - n % run :]
    products = np.empty((p, p), x.dtype)
    for start in range(0, p, panel):
        # The last panel takes in one more column, or NumPy would take it for the symmetric case.
        own, others = slice(start, start + panel), slice(start - (start + panel >= p), None)
        strip = (runs[:, :, own].mT @ runs[:, :, others]).sum(axis=0)
        products[own, others], products[others, own] = strip, strip.T
    return products + rest.T @ rest if len(rest) else products
