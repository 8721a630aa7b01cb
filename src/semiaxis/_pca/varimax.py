"""The varimax rotation of Kaiser (1958)."""

import warnings
from collections.abc import Iterator

import numpy as np

from semiaxis._backend import Array

_LEAST_GAIN = 1e-18
"""A sweep that adds less than this share to the criterion turns by about its square root."""
_MOST_SWEEPS = 5000


def varimax(loadings: Array, *, normalize: bool) -> Array:
    """Find the k x k rotation that most spreads the squares in each column of `loadings`.

    Each pair of columns is turned to its best angle. Unlike a gradient step, that also leaves a
    start which is the worst rotation, as it is for two standardised columns.
    """
    p, k = loadings.shape
    lengths = np.linalg.norm(loadings, axis=1, keepdims=True)
    units = lengths if normalize else lengths.max()
    # The rotation rides along as k more entries of each line.
    lines = np.hstack([(loadings / np.where(units > 0, units, 1)).T, np.eye(k)])
    for _ in range(_MOST_SWEEPS):
        gain = sum(_turn(lines, first, second, p) for first, second in _disjoint_pairs(k))
        if gain <= _LEAST_GAIN * np.sum(lines[:, :p] ** 4):
            break
    else:
        message = f"varimax was still turning after {_MOST_SWEEPS:,} sweeps. Keep fewer components."
        from sklearn.exceptions import ConvergenceWarning

        warnings.warn(message, ConvergenceWarning, stacklevel=4)
    return lines[:, p:].T


def _turn(lines: Array, first: Array, second: Array, p: int) -> float:
    """Turn pairs of lines in place, each as one complex line, and measure the gain."""
    pairs = lines[first] + 1j * lines[second]
    squares = pairs[:, :p] ** 2
    pull = np.sum(squares**2, axis=1) - np.sum(squares, axis=1) ** 2 / p
    # Where every angle is as good, the pull is rounding.
    angles = np.angle(pull) / 4 * (np.abs(pull) > 1e-12 * np.sum(np.abs(squares) ** 2, axis=1))
    pairs *= np.exp(-1j * angles)[:, None]
    lines[first], lines[second] = pairs.real, pairs.imag
    return float(np.abs(pull) @ np.sin(2 * angles) ** 2)


def _disjoint_pairs(k: int) -> Iterator[tuple[Array, Array]]:
    """Cover all pairs in k rounds, in each of which no position appears twice."""
    positions = np.arange(k)
    for total in range(k):
        partners = (total - positions) % k
        yield positions[positions < partners], partners[positions < partners]
