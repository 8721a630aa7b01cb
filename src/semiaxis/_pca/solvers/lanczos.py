"""Block Lanczos with full reorthogonalisation and thick restarts, for any symmetric operator.

See Golub and Underwood (1977), and Wu and Simon (2000) for the restart. Vectors are rows.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from semiaxis._backend import DOUBLE, HOST, Array, Backend

SPARE = 8
"""A block with this many vectors beyond those wanted cannot miss a repeated eigenvalue."""

BLOCK = 16
_LEAST_STEPS = 3
_STEPS_BEFORE_RESTART = 24
_CLUSTER_WIDTH = 0.002

_OVERRUN = 1.5
"""How far a search that is going well may exceed its budget, and how far forecasts fall short."""
_LEAST_GAP = 1e-3
_LEAST_PACE = 1e-3


@dataclass(frozen=True)
class Eigenproblem:
    """The `count` largest eigenpairs of a positive semi-definite operator."""

    apply: Callable[[Array], Array]
    backend: Backend
    size: int
    count: int
    tolerance: float
    """The residual allowed, relative to each eigenvalue."""
    budget: float
    """The number of vectors that cost as much as another method."""
    seed: int


def suits(size: int, count: int) -> bool:
    """Tell whether the space is large enough to iterate in."""
    return size >= 5 * (count + SPARE)


def memory(size: int, count: int) -> int:
    """Count the bytes that the basis and its updates take at most."""
    return 2 * 8 * size * _capacity(size, count, min(BLOCK, count + SPARE))


def lanczos(problem: Eigenproblem) -> tuple[Array, Array] | None:
    """Find the eigenvalues (on the host) and vectors, or None if the budget runs out."""
    wide = problem.count + SPARE
    block = min(BLOCK, wide)
    found = _iterate(problem, block)
    if found is None or block >= problem.count:
        return found
    # A block finds at most its own size of equal eigenvalues, so a run that long may hide more.
    values, run = found[0], block - 2
    clustered = (values[run:] > 0) & (values[:-run] <= (1 + _CLUSTER_WIDTH) * values[run:])
    return _iterate(problem, wide) if clustered.any() else found


def orthonormalise(
    rows: Array, against: Array, backend: Backend, rng: np.random.Generator
) -> Array:
    """Find orthonormal rows that span `rows` outside `against`, making up any that are lacking.

    Each round is the SVQB step of Stathopoulos and Wu (2002), which needs only matrix products.
    """
    settled = False
    while True:
        rows = rows - (rows @ against.T) @ against
        values, mixing = np.linalg.eigh(HOST.adopt(rows @ rows.T))
        lost = values <= max(64 * DOUBLE.eps * values[-1], np.finfo(float).tiny)
        gains = np.where(lost, 0.0, 1 / np.sqrt(np.where(lost, 1.0, values)))
        rows = backend.adopt(mixing.T * gains[:, None]) @ rows
        if settled and values[0] > 0.5:
            return rows
        if n_lost := int(lost.sum()):
            rows[:n_lost, :] = backend.adopt(rng.standard_normal((n_lost, rows.shape[1])))
        settled = not n_lost


def _rate(values: Array, count: int, block: int) -> float:
    """Forecast the fall in log residual at each step, from the gap below the wanted eigenvalues."""
    below = values[min(count + block, len(values)) - 1]
    gap = values[count - 1] / below - 1 if below > 1e-12 * values[0] else 1e12
    return float(np.arccosh(1 + 2 * max(gap, _LEAST_GAP)))


def _capacity(size: int, count: int, block: int) -> int:
    return min(2 * count + max(_STEPS_BEFORE_RESTART * BLOCK, 4 * block), size - block)


def _iterate(problem: Eigenproblem, block: int) -> tuple[Array, Array] | None:
    backend, size, count = problem.backend, problem.size, problem.count
    rng = np.random.default_rng(problem.seed)
    capacity = _capacity(size, count, block)
    basis = backend.xp.empty((capacity, size), dtype=backend.xp.float64, device=backend.device)
    projected = np.zeros((capacity, capacity))
    newest = backend.adopt(rng.standard_normal((block, size)))
    newest = orthonormalise(newest, basis[:0, :], backend, rng)
    used, steps, next_check = 0, 0, max(_LEAST_STEPS, 2 * count // block)
    checked, checked_excess = 0, np.inf

    while steps * block < _OVERRUN * problem.budget:
        basis[used : used + block, :] = newest
        used, steps = used + block, steps + 1
        image = problem.apply(newest)
        overlaps = image @ basis[:used, :].T
        projected[used - block : used, :used] = HOST.adopt(overlaps)
        if not np.isfinite(projected[used - block : used, :used]).all():
            return None
        image = image - overlaps @ basis[:used, :]
        unit = float(np.abs(projected[:used, :used].diagonal()).max()) or 1.0
        newest = orthonormalise(image / unit, basis[:used, :], backend, rng)
        full = used + block > capacity
        if steps < next_check and not full:
            continue

        values, mixing = HOST.eigh(projected[:used, :used])
        escapes = mixing[:count, used - block :] @ (HOST.adopt(image @ newest.T) / unit)
        residuals = np.linalg.norm(escapes, axis=1)
        allowed = (problem.tolerance * np.abs(values[:count]) + 4 * DOUBLE.eps * values[0]) / unit
        if steps >= _LEAST_STEPS and (residuals <= allowed).all():
            return values[:count], backend.adopt(mixing[:count]) @ basis[:used, :]
        excess = np.log(np.max(residuals / allowed))
        to_go = excess / (rate := _rate(values, count, block))
        # On a flat spectrum the early gaps flatter, and the pace since the last check shows it.
        pace = (checked_excess - excess) / (steps - checked)
        shortfall = np.clip(rate / (2 * max(pace, _LEAST_PACE)), _OVERRUN, 2 * _OVERRUN)
        if shortfall * to_go * block > problem.budget:
            return None
        checked, checked_excess = steps, excess
        # The small eigenproblem is not free, so it waits until the answer may be near.
        next_check = steps + int(np.clip(0.6 * to_go, 1, 4))
        if full:
            keep = count + (used - count) // 3
            basis[:keep, :] = backend.adopt(mixing[:keep]) @ basis[:used, :]
            projected[:keep, :keep], used = np.diag(values[:keep]), keep
    return None
