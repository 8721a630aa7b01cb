"""From a source to a fitted state, under each choice for missing cells."""

from semiaxis._data.gaps import NO_GAPS, Survey, Tally, complete_or_survey
from semiaxis._data.source import Source
from semiaxis._pca import iterative
from semiaxis._pca.filler import Filler
from semiaxis._pca.filling import Filled, Patched, may_have_gaps
from semiaxis._pca.fitted import Fit
from semiaxis._pca.limits import with_rest_shape
from semiaxis._pca.model import Model
from semiaxis._pca.request import Request
from semiaxis._pca.running import (
    NO_COMPLETE_ROWS,
    Running,
    complete_rows,
    require_observed,
)
from semiaxis._pca.solvers.choice import plan, solve

MISSING_ADVICE = (
    "Pass missing='drop' to fit on the complete rows, 'mean' to fill in column means, "
    "or 'iterative' to predict those cells from the rest of their row."
)
_ONE_PASS_ADVICE = "Pass missing='drop' to fit on the complete rows, or 'mean' to fill in means."

_MOST_COLUMNS_OF_KEPT_MOMENTS = 512
"""Past this, the moments of a whole array would make the model much larger than its components."""


def fit_rows(source: Source, request: Request) -> Fit:
    """Fit to all rows of a source."""
    source.missing_advice = MISSING_ADVICE
    if request.missing == "raise":
        return _solved(source, request)
    fit = _dropping_or_filling(source, request)
    if request.missing == "iterative" and fit.running.tally.cells:
        tally = fit.running.tally
        return Fit(
            request, Running(None, tally), iterative.refine(source, request, fit.model, tally)
        )
    return fit


def add_rows(fit: Fit | None, source: Source, request: Request) -> Fit:
    """Add the rows of a source to those of an earlier fit, and leave the solving for later."""
    source.missing_advice = _ONE_PASS_ADVICE
    request.require_possible(source.n_columns, 2, source.n_columns)
    running = Running.of(source, request.missing)
    return Fit(request, running if fit is None else fit.running + running)


def require_growable(fit: Fit | None, missing: str) -> None:
    """Refuse to add rows where the result would not be that of one fit on all of them."""
    if missing == "iterative":
        raise ValueError(
            "missing='iterative' reads every row many times, but partial_fit sees each once. "
            "Pass a list of the batches to fit, or missing='drop' or 'mean'."
        )
    if fit is None:
        return
    if not fit.can_grow:
        filled = fit.running.tally.cells and fit.request.missing == "mean"
        raise ValueError(
            "This model kept no moments, so rows cannot be added to it. Start a new one, and give "
            "it the first rows through partial_fit too."
            + (" To go on from a file, save it with with_gaps=True." if filled else "")
        )
    if fit.running.tally.cells and missing != fit.request.missing:
        raise ValueError(
            f"missing={missing!r} differs from the {fit.request.missing!r} that earlier rows were "
            "read with. Set it back, or start a new model."
        )


def scorable(source: Source, model: Model, missing: str) -> Source:
    """View new rows with their missing cells filled in as training would have."""
    if not may_have_gaps(source):
        return source
    if missing == "mean":
        return Patched(source, lambda: Filler.of_means(model.host_mean))
    return Patched(source, lambda: iterative.filler_of(model))


def _solved(source: Source, request: Request, tally: Tally = NO_GAPS) -> Fit:
    spectrum = solve(source, request)
    small = source.n_columns <= _MOST_COLUMNS_OF_KEPT_MOMENTS
    # Moments cannot say which cells were filled, so they could not follow the means of more rows.
    kept = (small or source.in_parts) and not isinstance(source, Filled)
    running = Running(spectrum.moments if kept else None, tally)
    model = Model.of(spectrum, request, source.home)
    return Fit(request, running, model if running.moments else with_rest_shape(model, source))


def _dropping_or_filling(source: Source, request: Request) -> Fit:
    if not source.by_columns and request.solver not in ("auto", "covariance", "svd"):
        return _solved(source, request)  # Batches are refused such a solver.
    if source.in_parts and (not source.by_columns or plan(source, request)[0] == "covariance"):
        return Fit(request, Running.of(source, request.missing)).solved()
    found = complete_or_survey(source, lambda source: _solved(source, request))
    if not isinstance(found, Survey):
        return found
    if request.missing != "drop":
        require_observed(found.observed, request.names)
        return _solved(Filled(source, Filler.of_means(found.means(source))), request, found.tally)
    if (rows := complete_rows(source, found)) is None:
        raise ValueError(NO_COMPLETE_ROWS)
    return _solved(rows, request, found.tally)
