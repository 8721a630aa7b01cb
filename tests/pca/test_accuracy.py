"""The accuracy promise, on inputs that break the obvious methods."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_breast_cancer

import semiaxis as sx
from semiaxis._pca.solvers import covariance
from tests.pca.oracle import TOLERANCE, assert_promise, centred, exact, falling, planted

pytestmark = pytest.mark.usefixtures("small_blocks")

SOLVERS = ["auto", "covariance_eigh", "dual", "krylov", "full"]


def fit(lib, X, *arguments, **options):
    pca = sx.PCA(*arguments, **options).fit(lib.put(X))
    assert_promise(pca, X, lib.get)
    return pca


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("shape", [(400, 90), (90, 400)], ids=["tall", "wide"])
@pytest.mark.parametrize("scale", [False, True], ids=["raw", "scaled"])
def test_each_solver_gives_the_exact_components(lib, width, rng, solver, shape, scale):
    X = falling(*shape, rng, offset=100).astype(width)
    pca = fit(lib, X, 5, svd_solver=solver, scale=scale)
    np.testing.assert_allclose(lib.get(pca.components_), exact(X, scale)[1][:5], atol=2e-4)
    direct = "covariance" if shape[0] > shape[1] else "dual"
    ran = {"auto": direct, "covariance_eigh": "covariance", "full": "svd"}.get(solver, solver)
    assert pca.solver_ == ran


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("shape", [(300, 100), (100, 300)], ids=["tall", "wide"])
def test_variances_hold_down_to_the_floor(lib, width, rng, solver, shape):
    spectrum = np.logspace(0, -8.5 if width == "float32" else -11.5, 10)
    fit(lib, planted(*shape, spectrum, rng).astype(width), 10, svd_solver=solver)


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_large_offset_changes_nothing(lib, width, rng, solver):
    offset = 1e4 if width == "float32" else 1e8
    X = (rng.standard_normal((500, 3)) * [3, 2, 1] + offset).astype(width)
    pca = fit(lib, X, whiten=True, svd_solver=solver)
    variances, components = exact(X)
    expected = centred(X) @ components.T / np.sqrt(variances)
    np.testing.assert_allclose(lib.get(pca.transform(lib.put(X))), expected, atol=TOLERANCE[width])


def test_a_mean_that_the_sample_misses(lib, width, rng):
    X = rng.standard_normal((2560, 4)) + 1e4
    X[::20] -= 1e4  # Exactly the rows that choose the anchor.
    X[:, 0] = rng.standard_normal(2560)
    fit(lib, X.astype(width))


@pytest.mark.parametrize("size", [1e18, 1e-18])
@pytest.mark.parametrize("solver", SOLVERS)
def test_products_that_leave_the_range_of_float32(lib, rng, size, solver):
    fit(lib, (falling(300, 60, rng) * size).astype("float32"), 3, svd_solver=solver)


@pytest.mark.parametrize("size", [1e30, 1e-23])
def test_any_size_can_be_standardised(lib, rng, size):
    X = (falling(300, 60, rng) * size).astype("float32")
    pca = fit(lib, X, 3, scale=True)
    expected = centred(X, True) @ exact(X, True)[1][:3].T
    np.testing.assert_allclose(lib.get(pca.transform(lib.put(X))), expected, atol=1e-3)


@pytest.mark.parametrize("solver", SOLVERS)
def test_badly_scaled_columns(lib, width, solver):
    X = load_breast_cancer().data.astype(width)
    pca = fit(lib, X, svd_solver=solver)
    assert (lib.get(pca.explained_variance_) > 0).all()


@pytest.mark.parametrize("solver", ["auto", "krylov"])
def test_more_equal_variances_than_a_block_has_vectors(lib, width, rng, solver):
    spectrum = np.r_[np.full(40, 10.0), np.linspace(7, 1, 160)]
    fit(lib, planted(400, 250, spectrum, rng).astype(width), 30, svd_solver=solver)


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_flat_spectrum_gives_the_same_exact_directions_each_time(lib, width, rng, solver):
    X = rng.standard_normal((600, 100)).astype(width)
    first, second = (lib.get(fit(lib, X, 3, svd_solver=solver).components_) for _ in range(2))
    np.testing.assert_array_equal(first, second)
    np.testing.assert_allclose(first, exact(X)[1][:3], atol=2e-3)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("shape", [(300, 120), (120, 300)], ids=["tall", "wide"])
def test_more_components_than_the_rank(lib, width, rng, solver, shape):
    X = planted(*shape, [5, 3, 1], rng, offset=2).astype(width)
    pca = fit(lib, X, 8, svd_solver=solver, whiten=True)
    assert not lib.get(pca.explained_variance_)[3:].any()
    assert not lib.get(pca.transform(lib.put(X)))[:, 3:].any()


@pytest.mark.parametrize("seed", range(6))
def test_null_components_of_wide_discrete_data_are_orthogonal(lib, width, seed):
    levels = np.random.default_rng(seed).integers(20, size=16)
    fit(lib, np.eye(20, dtype=width)[levels])


def test_a_null_direction_whitens_to_zero(lib, width, rng):
    two = rng.standard_normal((200, 2)).astype(width)
    X = np.column_stack([two, two.sum(axis=1)])
    pca = fit(lib, X, whiten=True)
    assert lib.get(pca.transform(lib.put(X[:1] + np.array([0, 0, 1e-3]), width)))[0, 2] == 0


def test_a_small_real_column_outranks_rounding_in_large_ones(lib, rng):
    two = (rng.standard_normal((200, 2)) + 1e3).astype("float32")
    small = 1e-7 * rng.standard_normal(200)
    X = np.column_stack([two, two.sum(axis=1), small]).astype("float32")
    pca = sx.PCA().fit(lib.put(X))
    assert lib.get(pca.explained_variance_)[2:] == pytest.approx([1e-14, 0], rel=0.3, abs=0)


def test_a_constant_gets_no_variance_and_a_tiny_column_keeps_its_own(lib, width, rng):
    X = np.column_stack([rng.standard_normal((30, 2)) * [1, 1e-12], np.full(30, 0.1)]).astype(width)
    variances = lib.get(sx.PCA(scale=True).fit(lib.put(X)).explained_variance_)
    np.testing.assert_allclose(variances, [*exact(X[:, :2], True)[0], 0], rtol=TOLERANCE[width])


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("k", [None, 2, 0.9, "kaiser"])
def test_all_cells_equal(lib, width, solver, k):
    X = lib.put(np.full((70, 60), 77.7), width)
    pca = sx.PCA(k, svd_solver=solver, whiten=True).fit(X)
    for result in (pca.explained_variance_, pca.explained_variance_ratio_, pca.transform(X)):
        assert not lib.get(result).any()


@pytest.mark.parametrize("solver", SOLVERS)
def test_tied_weights_give_one_sign(lib, width, rng, solver):
    X = (rng.standard_normal((50, 2)) @ [[1, -0.8], [0, 0.6]]).astype(width)
    components = lib.get(fit(lib, X, scale=True, svd_solver=solver).components_)
    np.testing.assert_allclose(components * 2**0.5, [[1, -1], [1, 1]], atol=1e-5)


def test_a_share_near_one_keeps_no_more_than_the_columns(lib, rng):
    assert fit(lib, rng.standard_normal((50, 4), "float32"), 1 - 1e-9).n_components_ == 4


@pytest.mark.parametrize("dtype", ["uint8", "int8", "int32", "int64", "bool"])
def test_integers_are_widened_first(lib, rng, dtype):
    if not lib.has_float64:
        pytest.skip("the results would be float32")
    X = rng.integers(0, 2 if dtype == "bool" else 250, (300, 5)).astype(dtype)
    scores = fit(lib, X).transform(lib.put(X))
    np.testing.assert_allclose(lib.get(scores), centred(X) @ exact(X)[1].T, atol=1e-9)


@pytest.mark.parametrize("shape", [(500, 20), (20, 500)])
def test_memory_order_does_not_matter(lib, width, rng, shape):
    X = falling(*shape, rng, offset=50).astype(width)
    spaced = lib.put(np.repeat(np.repeat(X, 2, axis=0), 3, axis=1))
    views = [lib.put(np.asfortranarray(X)), spaced[::2, ::3]]
    if not lib.is_torch:
        views.append(lib.put(X[::-1, ::-1])[::-1, ::-1])
    for view in views:
        pca = sx.PCA(4).fit(view)
        assert_promise(pca, X, lib.get)
        expected = centred(X) @ exact(X)[1][:4].T
        np.testing.assert_allclose(lib.get(pca.transform(view)), expected, atol=1e-3)


@given(
    n=st.integers(3, 120),
    p=st.integers(1, 120),
    decades=st.floats(0, 7),
    offset=st.sampled_from([0, 1, 30]),
    kept=st.floats(0, 1),
    solver=st.sampled_from(SOLVERS),
)
def test_planted_spectra(lib, width, n, p, decades, offset, kept, solver):
    rng, rank = np.random.default_rng([n, p]), min(n - 1, p)
    X = planted(n, p, np.logspace(0, -decades, rank), rng, offset).astype(width)
    pca = fit(lib, X, max(int(kept**2 * rank), 1), svd_solver=solver)
    variances, k = lib.get(pca.explained_variance_), pca.n_components_

    scores = lib.get(pca.transform(lib.put(X))) / np.sqrt(variances)
    np.testing.assert_allclose(scores.T @ scores / (n - 1), np.eye(k), atol=2e-3)
    conserved = variances.sum() + pca.noise_variance_ * (min(n, p) - k)
    assert conserved == pytest.approx(centred(X).var(axis=0, ddof=1).sum(), rel=TOLERANCE[width])
    shuffled = sx.PCA(k, svd_solver=solver).fit(lib.put(rng.permutation(X)))
    assert_promise(shuffled, X, lib.get)


@pytest.mark.parametrize("k", [0.6, 0.97, "kaiser"])
@pytest.mark.parametrize("shape", [(500, 260), (260, 500)], ids=["tall", "wide"])
def test_a_count_that_depends_on_a_long_spectrum(lib, width, rng, k, shape):
    X = falling(*shape, rng).astype(width)
    every = exact(X)[0]
    above_average = np.sum(every > every.sum() / shape[1])
    expected = above_average if k == "kaiser" else np.sum(every.cumsum() <= k * every.sum()) + 1
    assert fit(lib, X, k).n_components_ == expected


@pytest.mark.parametrize("shape", [(3000, 3), (3, 3000), (3000, 3000)])
def test_long_sums_of_equal_terms(shape):
    X = np.outer(np.arange(shape[0]) % 3, np.full(shape[1], 0.7)).astype("float32")
    pca = sx.PCA(1, svd_solver="krylov").fit(X)
    expected = X.var(axis=0, ddof=1, dtype=float).sum()
    assert pca.explained_variance_[0] == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(("spoil", "passes"), [(0, ["float32"]), (2e-5, ["float32", "float64"])])
def test_probes_accept_good_float32_products_and_no_others(lib, rng, monkeypatch, spoil, passes):
    multiply, made = covariance.product_moments, []

    def spoiled(source, width):
        made.append(width)
        moments = multiply(source, width)
        if width == "float32":
            moments.gram[0, 0] += spoil * sum(moments.marginals.squares[j] for j in range(60))
        return moments

    monkeypatch.setattr(covariance, "product_moments", spoiled)
    monkeypatch.setattr(covariance, "_PROBED_COLUMNS", 1)
    fit(lib, planted(900, 60, np.r_[500, np.linspace(2, 1, 59)], rng, 1).astype("float32"), 20)
    assert made == passes
