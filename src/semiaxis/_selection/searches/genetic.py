"""A genetic search, whose every candidate has the kept variables and an allowed size."""

import numpy as np

from semiaxis._backend import Array
from semiaxis._selection.searches.greedy import shrink
from semiaxis._selection.searches.record import Record, first_best, to_beat
from semiaxis._selection.space import toggled

PATIENCE = 15
"""The search ends after this many generations without a better subset."""


def genetic(record: Record, *, population_size: int, n_generations: int, seed: int) -> None:
    """Breed subsets by tournament, uniform crossover and mutation. The best distinct ones live on.

    Chance alone is slow to find one column among hundreds, so each new leader also climbs by single
    changes.
    """
    space, rng = record.space, np.random.default_rng(seed)
    sizes = rng.integers(space.fewest, space.most + 1, population_size)
    population = np.empty((0, space.n_variables), dtype=bool)
    children = _resized(record, np.zeros((population_size, space.n_variables), bool), sizes, rng)
    best, stale = np.inf, 0
    for _ in range(n_generations):
        population = np.unique(np.concatenate([population, children]), axis=0)
        if len(population):
            losses = record.meet(population)
            order = np.argsort(losses, stable=True)[:population_size]
            population = population[order]
            if losses[order[0]] < to_beat(best):
                population[0], best = _climb(record, population[0], losses[order[0]])
                stale = 0
        stale += 1
        if record.satisfied:
            return shrink(record, record.subsets[record.best_size()])
        if stale > PATIENCE:
            break
        children = _breed(record, population, population_size, rng)
    return None


def _breed(record: Record, ranked: Array, count: int, rng: np.random.Generator) -> Array:
    space = record.space
    ranked = ranked if len(ranked) else space.kept[None]
    mothers, fathers = ranked[rng.integers(len(ranked), size=(2, 2, count)).min(axis=0)]
    children = np.where(rng.random(mothers.shape) < 0.5, mothers, fathers)
    children ^= rng.random(children.shape) < 1 / space.n_variables
    sizes = (children | space.kept).sum(axis=1) - rng.integers(2, size=count)
    return _resized(record, children, np.clip(sizes, space.fewest, space.most), rng)


def _resized(record: Record, subsets: Array, sizes: Array, rng: np.random.Generator) -> Array:
    """Add or drop random variables to reach the sizes, and then drop any that are aliased."""
    space = record.space
    priorities = rng.random(subsets.shape) + subsets + 2 * space.kept
    subsets = record.score.trimmed(np.argsort(np.argsort(-priorities)) < sizes[:, None])
    # One that is now too small is worth completing, since aliased columns may be everywhere.
    for subset in subsets:
        for variable in rng.permutation(np.flatnonzero(~subset)):
            if np.count_nonzero(subset) >= space.fewest:
                break
            [subset[variable]] = record.score.admits(toggled(subset, variable[None]))
    return subsets[subsets.sum(axis=1) >= space.fewest]


def _climb(record: Record, subset: Array, loss: float) -> tuple[Array, float]:
    """Add, drop or replace one variable at a time, while that helps."""
    space = record.space
    while not record.satisfied:
        size, free = np.count_nonzero(subset), np.flatnonzero(subset & ~space.kept)
        bases = [subset] if size < space.most else toggled(subset, free)
        starts = [(base, ~subset) for base in bases]
        if size > space.fewest:
            starts.append((subset, subset & ~space.kept))
        steps = (record.step(start, moves)[0] for start, moves in starts)
        candidates = np.array([subset, *(step for step in steps if step is not None)])
        losses = record.meet(candidates)
        if not losses[best := first_best(losses)] < to_beat(loss):
            break
        subset, loss = candidates[best], losses[best]
    return subset, loss
