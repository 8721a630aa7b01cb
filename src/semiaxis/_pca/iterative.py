"""Regularised low-rank imputation (Josse and Husson, 2012): fill, fit, and fill again."""

import warnings
from dataclasses import replace

import numpy as np

from semiaxis._backend import HOST, Array
from semiaxis._data.gaps import Tally
from semiaxis._data.source import Source
from semiaxis._pca.filler import Filler
from semiaxis._pca.filling import Filled
from semiaxis._pca.limits import with_rest_shape
from semiaxis._pca.model import Model
from semiaxis._pca.projection import inverse_or_zero
from semiaxis._pca.request import Request
from semiaxis._pca.solvers.choice import solve

_TOLERANCE = 1e-4
"""How far the model may still be from where the rounds lead, relative to its size."""
_SLOWEST_RATE = 0.8
"""A change this close to the one before may be rounding, and says no more of the distance."""
_NOISE_FLOOR = 10 * _TOLERANCE**2
"""Without noise, spare components would take up the errors of the filling, and enlarge them."""
_MOST_ROUNDS = 1000


def refine(source: Source, request: Request, model: Model, tally: Tally) -> Model:
    """Go on from a model of the mean-filled rows, until filling and fitting agree.

    Each round solves for every row's best filling exactly, so no cell is kept between rounds.
    """
    share = tally.weight / (model.count * model.n_columns)

    def fitted(filler: Filler, wanted: Request) -> Model:
        found = Model.of(solve(Filled(source, filler), wanted), wanted, source.home)
        return replace(found, filling_rank=rank, filled_share=share)

    # With every component, any filling would fit perfectly. Some must be left over as noise.
    rank = request.count or 0
    if not 0 < rank < min(model.n_rows - 1, model.n_columns):
        # Unscaled, one column in large units would hide all that the others share.
        kaiser = replace(request, n_components="kaiser", scale=True)
        model = fitted(Filler.of_means(model.host_mean), kaiser)
        rank = model.n_components
    model, earlier = replace(model, filling_rank=rank, filled_share=share), 0.0
    for _ in range(_MOST_ROUNDS):
        model, previous = fitted(filler_of(model), replace(request, n_components=rank)), model
        change = _change(previous, model)
        rate = min(max(change / earlier, share), _SLOWEST_RATE) if earlier else _SLOWEST_RATE
        if change * rate / (1 - rate) <= _TOLERANCE:
            break
        earlier = change
    else:
        from sklearn.exceptions import ConvergenceWarning

        warnings.warn(
            f"missing='iterative' was still moving by {change:.0e} after {_MOST_ROUNDS:,} rounds. "
            "Ask for fewer components, or leave out the emptiest columns.",
            ConvergenceWarning,
            stacklevel=4,
        )
    if rank != request.count:
        model = fitted(filler_of(model), request)
    return with_rest_shape(model, Filled(source, filler_of(model)))


def filler_of(model: Model) -> Filler:
    """Predict missing cells from the components that did so in training, or else from all."""
    if 0 < model.filling_rank < model.n_components:
        model = model.truncated(model.filling_rank)
    return Filler.of(model, model.noise_variance / model.rest_seen, _NOISE_FLOOR)


def _change(old: Model, new: Model) -> float:
    """Measure how far a round moved the means, the scores' deviations and their predictions.

    Each move is relative to the spread of the columns that it bears on.
    """
    before, after = filler_of(old), filler_of(new)
    components, deviations = HOST.adopt(new.components, "float64"), np.sqrt(new.host_variances)

    def predicted(filler: Filler) -> Array:
        return (components @ filler.components.T / (1 + filler.ridge)) @ filler.components

    turned = np.linalg.norm(predicted(after) - predicted(before), axis=1) * deviations
    stretched = np.abs(deviations - np.sqrt(old.host_variances))
    shifted = np.abs(after.center - before.center) * after.multipliers
    spread = np.sqrt(np.r_[components**2 @ new.column_variances, new.column_variances])
    return float(np.max(np.r_[turned + stretched, shifted] * inverse_or_zero(spread)))
