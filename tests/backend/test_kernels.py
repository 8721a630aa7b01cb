"""Each backend's kernels, native or portable, against plain float64 NumPy."""

import numpy as np
import pytest

from semiaxis._backend import HOST, Backend, backend_of, tiles

SHAPES = [(1, 1), (7, 3), (2048, 5), (2500, 40), (1100, 300)]


@pytest.fixture(params=["native", "portable"])
def backend(request, lib):
    if not lib.has_float64:
        pytest.skip("kernels need float64, so this device works through the host")
    native = backend_of(lib.put([0]))
    with native.active():
        yield native if request.param == "native" else Backend(native.xp, native.device)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("order", "CF")
def test_sums_and_products(lib, backend, width, rng, shape, order):
    X = np.array(rng.standard_normal(shape) + 1, width, order=order)
    x, wide = lib.put(X), X.astype(float)
    cases = [
        (backend.column_sums(x), wide.sum(axis=0)),
        (backend.column_squares(x), (wide**2).sum(axis=0)),
        (backend.gram(x), wide.T @ wide),
        (backend.inner(x[:, : 2 if shape[1] > 1 else 1], x), wide[:, :2].T @ wide),
        (backend.shift(x, x[0, :], "float64"), wide - wide[0]),
    ]
    for found, expected in cases:
        assert lib.get(found).dtype == np.float64
        np.testing.assert_allclose(lib.get(found), expected, 1e-5 if width == "float32" else 1e-12)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("p", [1, 2, 20])
def test_long_float32_sums_do_not_drift(lib, backend, order, p):
    x = lib.put(np.full((100_000, p), 77.7, "float32", order=order))
    cell = float(np.float32(77.7))
    np.testing.assert_allclose(lib.get(backend.column_sums(x)), 100_000 * cell, rtol=2e-5)
    np.testing.assert_allclose(lib.get(backend.column_squares(x)), 100_000 * cell**2, rtol=2e-5)
    for products in (backend.gram(x), backend.inner(x[:, :1], x)):
        np.testing.assert_allclose(lib.get(products), 100_000 * cell**2, rtol=2e-5)


@pytest.mark.parametrize("count", [None, 1, 20, 100])
def test_leading_eigenpairs(lib, backend, rng, count):
    spectrum, basis = (
        np.r_[[5.0] * 30, np.linspace(4, 0, 270)],
        np.linalg.qr(rng.random((300, 300)))[0],
    )
    matrix = basis * spectrum @ basis.T
    values, vectors = map(lib.get, backend.eigh(lib.put(matrix), count))
    np.testing.assert_allclose(values, spectrum[:count], atol=1e-12)
    np.testing.assert_allclose(vectors @ matrix @ vectors.T, np.diag(values), atol=1e-12)


@pytest.mark.parametrize("count", [1, 2, 7])
def test_near_ties_of_unrelated_columns_are_told_apart(lib, backend, rng, count):
    spectrum = np.r_[np.linspace(3 + 1e-8, 3, 30), np.linspace(1, 0, 170)]
    order = rng.permutation(200)
    values, vectors = map(lib.get, backend.eigh(lib.put(np.diag(spectrum[order])), count))
    np.testing.assert_allclose(values, spectrum[:count], rtol=1e-13)
    assert order[np.abs(vectors).argmax(axis=1)].tolist() == list(range(count))


@pytest.mark.parametrize("above", [298.5, 250.5, 9.5, -1])
def test_eigenvalues_decide_how_many_are_found(lib, backend, rng, above):
    spectrum, basis = np.arange(299.0, -1, -1), np.linalg.qr(rng.random((300, 300)))[0]
    matrix, wanted = basis * spectrum @ basis.T, spectrum[spectrum > above]
    values, vectors = map(lib.get, backend.eigh(lib.put(matrix), lambda x: int(sum(x > above))))
    np.testing.assert_allclose(values[: len(wanted)], wanted, atol=1e-10)
    np.testing.assert_allclose(vectors @ matrix @ vectors.T, np.diag(values), atol=1e-10)


@pytest.mark.parametrize("least", [-1e-9, 1e-9])
def test_positive_definiteness(lib, backend, rng, least):
    basis = np.linalg.qr(rng.random((70, 70)))[0]
    matrix = basis * np.linspace(least, 1, 70) @ basis.T
    assert backend.is_positive_definite(lib.put(matrix)) == (least > 0)


def test_arrays_cross_between_libraries(lib, rng):
    awkward = rng.standard_normal((6, 4)).astype(">f4")[::-1, ::2]
    awkward.flags.writeable = False
    moved = backend_of(lib.put([0])).adopt(awkward)
    np.testing.assert_array_equal(lib.get(moved), awkward)
    np.testing.assert_array_equal(HOST.adopt(moved), awkward)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(("n", "p", "k"), [(5000, 16, 16), (2300, 41, 20), (300, 2500, 3)])
def test_tiled_products(width, rng, order, n, p, k, monkeypatch):
    monkeypatch.setattr(tiles, "tiles_pay", lambda: True)
    x = np.array(rng.standard_normal((n, p + 3)) + 1, width, order=order)[:, 3:]
    thin, wide = rng.random((p, k)).astype(width), x.astype(float)
    tolerance = 1e-5 if width == "float32" else 1e-12
    np.testing.assert_allclose(tiles.product(x, thin), wide @ thin, atol=tolerance * p)
    np.testing.assert_allclose(tiles.gram(x), wide.T @ wide, rtol=tolerance)
