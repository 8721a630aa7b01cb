"""Matrices to time on, and reference variances that do not come from semiaxis."""

from importlib import import_module

import numpy as np
import scipy.linalg

from semiaxis._backend import HOST, is_array

FACTORS = 256
_CHUNK_CELLS = 2**24


def named_columns(X, xp=np):
    """Copy each column of a matrix into a mapping."""
    return {f"x{j}": xp.asarray(X[:, j], copy=True) for j in range(X.shape[1])}


INTERFACES = {
    "C": np.ascontiguousarray,
    "F": np.asfortranarray,
    "torch": lambda X: import_module("torch").from_numpy(np.ascontiguousarray(X)),
    "pandas": lambda X: import_module("pandas").DataFrame(named_columns(X), copy=False),
    "polars": lambda X: import_module("polars").DataFrame(named_columns(X)),
    "pipeline": np.ascontiguousarray,
}
"""How each interface holds a NumPy array's values. A frame has each column apart."""


def factor_data(n, p, setting, dtype=None, seed=0):
    """Draw 256 factors whose variances fall as 1/i, unit noise, and column means of size 1.

    ``--data flat`` leaves only the noise, and ``--data offset`` makes the means 1,000 times larger.
    """
    place, dtype = setting.place, dtype or setting.dtype
    normal = _sampler(setting, dtype, seed)
    strengths = np.arange(1, FACTORS + 1) ** -0.5 * (setting.data != "flat")
    loadings = normal(FACTORS, p) * place.adopt(strengths[:, None], dtype)
    if p < FACTORS:  # The same covariance from fewer random numbers.
        loadings = place.xp.linalg.qr(loadings)[1]
    means = normal(1, p) * (1000 if setting.data == "offset" else 1)
    X, step = place.zeros((n, p), dtype), max(_CHUNK_CELLS // p, 1)
    for start in range(0, n, step):
        rows = min(step, n - start)
        X[start : start + rows] = normal(rows, len(loadings)) @ loadings + normal(rows, p) + means
    return X


def random_problem(rng, setting, cells=None, tall=False):
    """Draw a shape, a spectrum, a type and a number of components. Also describes them."""
    cells = max((cells or 10 ** rng.uniform(6, 7.8)) * setting.size, 5_000)
    short = int(
        np.exp(rng.uniform(np.log(8 if tall else 50), np.log(cells**0.5 / (3 if tall else 1))))
    )
    n, p = int(cells / short), short
    n, p = (n, p) if tall or rng.random() < 0.6 else (p, n)
    k = int(np.exp(rng.uniform(np.log(2), np.log(max(min(short / 3, 200), 3)))))
    decay, offset, dtype = (
        rng.uniform(0.3, 2),
        rng.choice([0, 1, 10]),
        rng.choice(["float32", "float64"]),
    )
    rank = min(short, FACTORS)
    loadings = rng.standard_normal((rank, p)) * np.arange(1, rank + 1)[:, None] ** (-decay / 2)
    X = rng.standard_normal((n, rank), dtype) @ loadings.astype(dtype)
    X += rng.standard_normal((n, p), dtype)
    X += (offset * rng.standard_normal(p)).astype(dtype)
    return (
        setting.place.adopt(X),
        k,
        f"{n:,} x {p:,}, {k}, {dtype}, decay {decay:.1f}, means {offset}",
    )


def reference_variances(X, setting, count, scale=False):
    """Find the leading variances from centred float64 products along the shorter side."""
    place, (n, p) = setting.place, X.shape
    step = max(_CHUNK_CELLS // min(n, p), 1)
    if n >= p:
        chunks = [X[start : start + step] for start in range(0, n, step)]
        mean = sum(place.cast(chunk).sum(0) for chunk in chunks) / n
        centred = (place.cast(chunk) - mean for chunk in chunks)
    else:
        chunks = (place.cast(X[:, start : start + step]) for start in range(0, p, step))
        centred = ((chunk - chunk.mean(0)).T for chunk in chunks)
    products = place.zeros((min(n, p),) * 2)
    for chunk in centred:
        products += chunk.T @ chunk
    products /= n - 1
    if scale:
        deviations = products.diagonal() ** 0.5
        products = products / deviations / deviations[:, None]
    if len(products) <= 3000:
        return scipy.linalg.eigvalsh(place.to_numpy(products))[::-1][:count]
    from scipy.sparse.linalg import LinearOperator, eigsh

    def multiply(vector):
        return place.to_numpy(products @ place.adopt(vector))

    operator = LinearOperator(tuple(products.shape), multiply, dtype=np.float64)
    return np.sort(eigsh(operator, count, tol=1e-10, return_eigenvectors=False))[::-1]


def variance_error(expected):
    """Make the function that measures the largest relative error of some leading variances."""

    def error(found):
        found = HOST.adopt(found)
        size = min(len(found), len(expected))
        return np.max(np.abs(found[:size] / expected[:size] - 1))

    return error


def cell_error(expected):
    """Make the function that measures a result's leading cells, relative to the largest."""

    def error(found):
        cells = as_numbers(found)[tuple(map(slice, expected.shape))]
        return np.abs(cells - expected).max() / np.abs(expected).max()

    return error


def as_numbers(result):
    """Read an array of any library, a frame or a table."""
    return HOST.adopt(result) if is_array(result) else np.asarray(result)


def _sampler(setting, dtype, seed):
    if setting.backend == "torch" and setting.device != "cpu":
        import torch

        generator = torch.Generator(setting.device).manual_seed(seed)
        options = {"generator": generator, "device": setting.device, "dtype": getattr(torch, dtype)}
        return lambda *shape: torch.randn(shape, **options)
    if setting.backend == "cupy":
        import cupy

        device_rng = cupy.random.default_rng(seed)
        return lambda *shape: device_rng.standard_normal(shape, dtype=dtype)
    rng = np.random.default_rng(seed)
    return lambda *shape: setting.place.adopt(rng.standard_normal(shape, dtype=dtype))
