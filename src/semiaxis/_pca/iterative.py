"""Regularised low-rank imputation (Josse and Husson, 2012): fill, fit, and fill again."""

import warnings
from dataclasses import replace

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from semiaxis._backend import HOST, Array
from semiaxis._data.gaps import Tally
from semiaxis._data.source import Source
from semiaxis._pca.filling import Filled, Filler
from semiaxis._pca.model import Model
from semiaxis._pca.request import Request
from semiaxis._pca.solvers.choice import solve

_TOLERANCE = 1e-4
"""How far the model may still be from where the rounds lead, relative to its size."""
_SLOWEST_RATE = 0.8
"""A change this close to the one before may be rounding, and says no more of the distance."""
_MOST_ROUNDS = 1000


def refine(source: Source, request: Request, model: Model, tally: Tally) -> Model:
    """Go on from a model of the mean-filled rows, until filling and fitting agree.

    Each round solves for every row's best filling exactly, so no cell is kept between rounds.
    """
    share = tally.cells / (model.n_rows * model.n_columns)

    def fitted(filler: Filler, wanted: Request) -> Model:
        found = Model.of(solve(Filled(source, filler), wanted), wanted, source.home)
        return replace(found, filling_rank=rank, filled_share=share)

    # With every component, any filling would fit perfectly. Some must be left over as noise.
    rank = request.count or 0
    if not 0 < rank < min(model.n_rows - 1, model.n_columns):
        model = fitted(Filler.of_means(model.host_mean), replace(request, n_components="kaiser"))
        rank = model.n_components
    model, earlier = replace(model, filling_rank=rank, filled_share=share), 0.0
    for _ in range(_MOST_ROUNDS):
        model, previous = fitted(filler_of(model), replace(request, n_components=rank)), model
        change = _change(previous, model)
        rate = min(change / earlier, _SLOWEST_RATE) if earlier else _SLOWEST_RATE
        if change * rate / (1 - rate) <= _TOLERANCE:
            break
        earlier = change
    else:
        warnings.warn(
            f"missing='iterative' was still moving by {change:.0e} after {_MOST_ROUNDS:,} rounds. "
            "Ask for fewer components, or leave out the emptiest columns.",
            ConvergenceWarning,
            stacklevel=4,
        )
    return model if rank == request.count else fitted(filler_of(model), request)


def filler_of(model: Model) -> Filler:
    """Predict missing cells from the components that did so in training, or else from all."""
    if 0 < model.filling_rank < model.n_components:
        model = model.truncated(model.filling_rank)
    return Filler.of(model, model.noise_variance / model.rest_seen)


def _change(old: Model, new: Model) -> float:
    """Measure the largest move of a variance, of a mean, or of what a component predicts."""
    before, after = filler_of(old), filler_of(new)

    def predicted(filler: Filler) -> Array:
        return (after.components @ filler.components.T / (1 + filler.ridge)) @ filler.components

    def relative(gap: Array, size: Array) -> Array:
        return np.abs(gap[size > 0] / size[size > 0])

    k, spread = len(after.ridge), np.sqrt(HOST.adopt(new.column_variances))
    moves = (
        relative((new.host_variances - old.host_variances)[:k], new.host_variances[:k]),
        relative((after.center - before.center) * after.multipliers, spread),
        np.linalg.norm(predicted(after) - predicted(before), axis=1),
    )
    return float(np.concatenate(moves).max(initial=0.0))
