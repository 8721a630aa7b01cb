"""Dropping incomplete rows and filling in means, on every kind of input, and scoring such rows."""

import numpy as np
import pytest
from scipy import sparse
from scipy.stats import multivariate_normal
from sklearn.utils.estimator_checks import parametrize_with_checks

import semiaxis as sx
from semiaxis._data.sliced import ArraySource
from tests.pca.oracle import assert_promise, falling
from tests.reference import assert_figure, matrix

ONE_PASS = ["drop", "mean"]
CHOICES = [*ONE_PASS, "iterative"]


def with_gaps(X, rng, rows=0.4):
    """Take about two cells out of some rows."""
    gaps = (rng.random(X.shape) < 2 / X.shape[1]) & (rng.random((len(X), 1)) < rows)
    return np.where(gaps, np.nan, X).astype(X.dtype)


def completed(X, missing):
    gaps = np.isnan(X)
    if missing == "drop":
        return X[~gaps.any(axis=1)]
    return np.where(gaps, np.nanmean(X, axis=0, dtype=np.longdouble), X).astype(X.dtype)


def conditional_means(X, mean, covariance):
    X = X.astype(float)
    for row, gaps in zip(X, np.isnan(X), strict=True):
        slopes = np.linalg.solve(covariance[~gaps][:, ~gaps], covariance[~gaps][:, gaps])
        row[gaps] = mean[gaps] + (row - mean)[~gaps] @ slopes
    return X


def assert_tally(pca, X):
    gaps = np.isnan(X)
    assert (pca.n_incomplete_rows_, pca.n_missing_cells_) == (gaps.any(axis=1).sum(), gaps.sum())


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("missing", ONE_PASS)
@pytest.mark.parametrize(
    ("solver", "shape"),
    [("auto", (150, 12)), ("full", (150, 12)), ("krylov", (120, 60)), ("auto", (30, 80))],
)
def test_the_fit_is_that_of_the_completed_rows(lib, width, rng, missing, solver, shape):
    X = with_gaps(falling(*shape, rng, offset=30).astype(width), rng)
    pca = sx.PCA(3, missing=missing, svd_solver=solver).fit(lib.put(X))
    assert_promise(pca, completed(X, missing), lib.get)
    assert pca.n_samples_ == len(completed(X, missing))
    assert_tally(pca, X)


@pytest.mark.parametrize("missing", ONE_PASS)
def test_batches_give_the_one_shot_result(lib, width, rng, missing):
    X = falling(200, 6, rng, offset=50) + np.linspace(0, 9, 200)[:, None]
    X = X.astype(width)
    X[60:] = with_gaps(X[60:], rng)
    X[:3, 2] = np.nan  # The first batch has no complete row, and nothing at all in one column.
    batches = [lib.put(batch) for batch in np.split(X, [3, 60, 61, 70, 150])]
    growing = sx.PCA(missing=missing, scale=True)
    for batch in batches:
        growing.partial_fit(batch)
    for pca in (growing, sx.PCA(missing=missing, scale=True).fit(iter(batches))):
        assert_promise(pca, completed(X, missing), lib.get)
        assert_tally(pca, X)


def test_means_follow_later_rows_under_a_large_offset(rng):
    X = with_gaps(np.round(64 * falling(200, 5, rng)) / 64, rng)
    X[:20, 0] = np.nan
    pca = sx.PCA(missing="mean").fit(np.split(X + 2.0**22, [20, 90]))
    assert_promise(pca, completed(X, "mean"))


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("missing", CHOICES)
@pytest.mark.parametrize("shape", [(150, 8), (24, 60)])
@pytest.mark.parametrize("kind", ["pandas", "polars", "dask", "sparse", "masked", "batches"])
def test_every_kind_of_input_agrees_with_an_array(rng, missing, shape, kind):
    X = with_gaps(falling(*shape, rng), rng)
    data = {
        "pandas": lambda: pytest.importorskip("pandas").DataFrame(X).astype("Float64"),
        "polars": lambda: pytest.importorskip("polars").DataFrame(X).fill_nan(None),
        "dask": lambda: pytest.importorskip("dask.array").from_array(X, (len(X) // 2, -1)),
        "sparse": lambda: sparse.csr_array(X),
        "masked": lambda: np.ma.masked_invalid(X),
        "batches": lambda: np.array_split(X, 3),
    }[kind]()
    pca, expected = sx.PCA(2, missing=missing).fit(data), sx.PCA(2, missing=missing).fit(X)
    np.testing.assert_allclose(pca.explained_variance_, expected.explained_variance_, rtol=1e-8)
    assert_tally(pca, X)
    for method in ("transform", "t_squared", "score_samples", "outliers"):
        found = np.asarray(getattr(pca, method)(data))
        np.testing.assert_allclose(found, getattr(expected, method)(X), atol=1e-7)


@pytest.mark.parametrize("missing", CHOICES)
def test_a_weight_counts_repeats_of_an_incomplete_row(lib, width, rng, missing):
    X, repeats = with_gaps(falling(80, 8, rng).astype(width), rng), rng.integers(0, 4, 80)
    expected = sx.PCA(2, missing=missing).fit(np.repeat(X, repeats, axis=0)).explained_variance_
    models = [sx.PCA(2, missing=missing).fit(lib.put(X), sample_weight=repeats)]
    if missing != "iterative":
        models.append(sx.PCA(2, missing=missing).partial_fit(lib.put(X), sample_weight=repeats))
    for pca in models:
        np.testing.assert_allclose(lib.get(pca.explained_variance_), expected, rtol=1e-4)


def test_the_published_variances_of_the_complete_cereals(lib):
    pca = sx.PCA(scale=True, missing="drop").fit(lib.put(matrix("cereals")))
    assert_figure(lib.get(pca.explained_variance_), "cereals_pca_complete_rows", "variance")
    assert (pca.n_samples_, pca.n_incomplete_rows_, pca.n_missing_cells_) == (74, 3, 4)
    assert "Left out 3 incomplete rows." in pca.summary().notes


@pytest.mark.parametrize("missing", ["mean", "iterative"])
def test_a_constant_column_with_gaps_stays_constant(lib, width, rng, missing):
    X = with_gaps(np.c_[falling(300, 3, rng), np.full(300, 0.1)].astype(width), rng)
    for data in (lib.put(X), [lib.put(X[:100]), lib.put(X[100:])]):
        variances = lib.get(sx.PCA(scale=True, missing=missing).fit(data).explained_variance_)
        assert (variances.sum(), variances[3]) == (pytest.approx(3), 0)


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("k", [2, None])
@pytest.mark.parametrize("work", [2**25, 100])
def test_incomplete_rows_are_scored_by_the_models_gaussian(lib, width, rng, monkeypatch, k, work):
    monkeypatch.setattr("semiaxis._pca.filler._WORK_BYTES", work)
    X = (falling(100, 6, rng) * np.arange(1, 7)).astype(width)
    pca = sx.PCA(k, scale=True, whiten=True, missing="drop").fit(lib.put(X))
    mean, covariance = lib.get(pca.mean_).astype(float), lib.get(pca.get_covariance()).astype(float)
    new = with_gaps(X[:30], rng, rows=0.7)
    new[0] = np.nan
    filled = conditional_means(new, mean, covariance).astype(width)
    for method in (pca.transform, pca.t_squared, pca.squared_residuals):
        found, expected = (lib.get(method(lib.put(rows))) for rows in (new, filled))
        np.testing.assert_allclose(found, expected, atol=1e-4)
    densities = [
        multivariate_normal(mean[seen], covariance[seen][:, seen]).logpdf(row[seen])
        for row, seen in zip(new[1:], ~np.isnan(new[1:]), strict=True)
    ]
    np.testing.assert_allclose(lib.get(pca.score_samples(lib.put(new))), [0, *densities], atol=1e-4)


def test_new_rows_are_filled_with_the_training_means(lib, width, rng):
    X = with_gaps(falling(60, 5, rng).astype(width), rng)
    pca, new = sx.PCA(2, missing="mean").fit(lib.put(X)), X[:20] + 100
    expected = pca.transform(np.where(np.isnan(new), np.nanmean(X, axis=0), new))
    np.testing.assert_allclose(lib.get(pca.transform(lib.put(new))), expected, rtol=1e-5)


def test_gradients_pass_through_incomplete_rows(lib, torch, rng):
    X = with_gaps(falling(40, 5, rng), rng)
    rows = lib.put(X).requires_grad_()
    sx.PCA(2, missing="drop").fit(X).transform(rows).sum().backward()
    np.testing.assert_array_equal(np.abs(lib.get(rows.grad)) > 0, ~np.isnan(X))


@pytest.mark.parametrize("missing", CHOICES)
def test_complete_data_takes_no_extra_pass(rng, monkeypatch, missing):
    X, read, reads = falling(50, 4, rng), ArraySource.read, []
    monkeypatch.setattr(ArraySource, "read", lambda *place: reads.append(1) or read(*place))
    expected, plain = sx.PCA(2).fit_transform(X), len(reads)
    np.testing.assert_array_equal((pca := sx.PCA(2, missing=missing)).fit_transform(X), expected)
    assert (len(reads), pca.n_incomplete_rows_) == (2 * plain, 0)


@pytest.mark.parametrize("missing", CHOICES)
def test_one_gap_among_many_rows_is_found(rng, missing):
    X = falling(1000, 4, rng)
    X[501, 2] = np.nan
    assert_tally(sx.PCA(2, missing=missing).fit(X), X)


def test_the_default_names_the_columns_and_the_choices():
    columns = {"a": [1, 2, 3], "b": [1, None, 2]}
    with pytest.raises(ValueError, match=r"column 'b'\. .*'drop'.*'mean'.*'iterative'"):
        sx.PCA().fit(columns)
    with pytest.raises(ValueError, match=r"Batch 1 of X .* column 'b'\. .*'drop'"):
        sx.PCA().fit([{"a": [1, 2], "b": [1, 2]}, columns])
    with pytest.raises(ValueError, match="missing='skip' is not valid"):
        sx.PCA(missing="skip").fit(columns)


@pytest.mark.parametrize("missing", CHOICES)
@pytest.mark.parametrize("wrap", [lambda X: X, lambda X: [X, X]])
def test_what_cannot_be_filled_is_named(rng, missing, wrap):
    X = falling(20, 3, rng)
    X[0, 0] = np.nan
    pca = sx.PCA(2, missing=missing).fit(X)
    X[5, 1] = np.inf
    for method in (pca.fit, pca.transform, pca.outliers):
        with pytest.raises(ValueError, match=r"infinity.* in column 1"):
            method(wrap(X))
    X[:, 1] = np.nan
    with pytest.raises(ValueError, match=r"leaves no rows|only missing values in column 1"):
        pca.fit(wrap(X))
    assert pca.n_missing_cells_ == 1


def test_iterating_over_a_stream_is_refused_before_it_is_read(rng):
    batches = iter([X := falling(9, 3, rng)])
    with pytest.raises(ValueError, match="can be read only once"):
        sx.PCA(missing="iterative").fit(batches)
    with pytest.raises(ValueError, match="partial_fit sees each once"):
        sx.PCA(missing="iterative").partial_fit(batches)
    assert next(batches) is X


def test_rows_are_added_only_where_the_result_is_exact(rng):
    X = with_gaps(falling(90, 4, rng), rng)
    pca = sx.PCA(missing="drop").fit(X[:50]).partial_fit(X[50:])
    assert_promise(pca, completed(X, "drop"))
    with pytest.raises(ValueError, match="differs from the 'drop'"):
        pca.set_params(missing="mean").partial_fit(X)
    with pytest.raises(ValueError, match="kept no moments"):
        sx.PCA(missing="mean").fit(X).partial_fit(X)


@parametrize_with_checks([sx.PCA(1, missing="mean")])
def test_estimator_checks(estimator, check):
    check(estimator)
