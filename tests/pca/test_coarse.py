"""Half-precision products, made exact or refused."""

import numpy as np
import pytest

import semiaxis as sx
from semiaxis._backend import backend_of
from semiaxis._pca.solvers.operators import Covariance, Dual
from tests.pca.oracle import assert_promise, centred, exact, planted

pytestmark = pytest.mark.usefixtures("small_blocks")

SHAPES = pytest.mark.parametrize("shape", [(1500, 96), (96, 1500)], ids=["tall", "wide"])
SPECTRUM = np.r_[100 / np.arange(1, 9), np.linspace(1, 0.5, 80)]


@pytest.fixture(params=["float16", "bfloat16"])
def half(request, lib, monkeypatch):
    """Multiply in each half type that the backend has."""
    backend = backend_of(lib.put([0]))
    on_cpu = lib.name in ("torch", "torch-kernels")
    if not on_cpu and request.param != backend.half:
        pytest.skip(f"this backend does not multiply {request.param}")
    monkeypatch.setattr(backend, "half", request.param)


def genotypes(shape, rng):
    ancestry = rng.dirichlet(np.full(5, 0.2), shape[0]) @ rng.uniform(0.05, 0.95, (5, shape[1]))
    return rng.binomial(2, ancestry)


HARD = {
    "plain": lambda shape, rng: planted(*shape, SPECTRUM, rng, 1),
    "offset": lambda shape, rng: planted(*shape, SPECTRUM, rng, 1e3),
    "huge": lambda shape, rng: planted(*shape, SPECTRUM, rng, 1) * 1e9,
    "tiny": lambda shape, rng: planted(*shape, SPECTRUM, rng, 1) * 1e-9,
    "badly scaled": lambda shape, rng: (
        planted(*shape, SPECTRUM, rng) * np.logspace(-6, 6, shape[1]).clip(max=10)
    ),
    "discrete": genotypes,
    "clustered": lambda shape, rng: planted(*shape, np.r_[[20.0] * 7, SPECTRUM[8:]], rng),
}


@pytest.mark.usefixtures("half")
@SHAPES
@pytest.mark.parametrize("kind", HARD)
def test_hard_inputs_are_answered_by_the_coarse_route(lib, rng, kind, shape):
    X = HARD[kind](shape, rng).astype("float32")
    pca = sx.PCA(4, svd_solver="coarse").fit(lib.put(X))
    assert_promise(pca, X, lib.get)
    assert pca.solver_ == "coarse"


@pytest.mark.usefixtures("half")
@SHAPES
def test_scaled_and_weighted(lib, rng, shape):
    X = (planted(*shape, SPECTRUM, rng, 1) * np.logspace(-8, 8, shape[1])).astype("float32")
    repeats = rng.integers(0, 3, shape[0])
    pca = sx.PCA(4, scale=True, svd_solver="coarse").fit(lib.put(X), sample_weight=repeats)
    assert_promise(pca, np.repeat(X, repeats, axis=0), lib.get)
    assert pca.solver_ == "coarse"


@pytest.mark.usefixtures("half")
@SHAPES
@pytest.mark.parametrize("spectrum", [np.ones(90), np.logspace(0, -40, 41)], ids=["flat", "steep"])
def test_what_it_cannot_vouch_for_goes_to_the_plain_route(lib, rng, shape, spectrum):
    X = planted(*shape, spectrum, rng).astype("float32")
    pca = sx.PCA(7, svd_solver="coarse").fit(lib.put(X))
    assert_promise(pca, X, lib.get)
    assert pca.solver_ != "coarse"


def without_top(matrix):
    values, vectors = np.linalg.eigh(matrix)
    return matrix - values[-1] * np.outer(vectors[:, -1], vectors[:, -1])


SPOILERS = {
    "top direction missing": without_top,
    "zero": np.zeros_like,
    "nan": lambda matrix: matrix * np.nan,
    "shuffled": lambda matrix: matrix[::-1, ::-1].copy(),
    "halved": lambda matrix: matrix / 2,
}


@pytest.mark.usefixtures("half")
@SHAPES
@pytest.mark.parametrize("spoiler", SPOILERS)
def test_a_spoiled_product_still_ends_in_the_right_answer(lib, rng, shape, spoiler, monkeypatch):
    side = Covariance if shape[0] > shape[1] else Dual
    rough, calls = side.rough, []

    def spoiled(self, backend):
        calls.append(matrix := backend.to_numpy(backend.adopt(rough(self, backend))))
        return self.source.backend.adopt(SPOILERS[spoiler](matrix))

    monkeypatch.setattr(side, "rough", spoiled)
    X = planted(*shape, SPECTRUM, rng, 1).astype("float32")
    assert_promise(sx.PCA(4, svd_solver="coarse").fit(lib.put(X)), X, lib.get)
    assert calls


@SHAPES
@pytest.mark.parametrize("solver", ["auto", "coarse", "krylov"])
@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_half_input(lib, torch, rng, shape, solver, dtype):
    X = lib.put(planted(*shape, SPECTRUM, rng, 0.5), "float32").to(getattr(torch, dtype))
    stored = lib.get(X.float())
    pca = sx.PCA(4, svd_solver=solver).fit(X)
    assert_promise(pca, stored, lib.get)
    expected = centred(stored) @ exact(stored)[1][:4].T
    np.testing.assert_allclose(lib.get(pca.transform(X)), expected, atol=2e-2)


def test_layer_normalised_bfloat16_has_a_null_direction(lib, torch, rng):
    X = torch.nn.functional.layer_norm(lib.put(rng.standard_normal((2000, 32)), "float32"), [32])
    variances = lib.get(sx.PCA().fit(X.bfloat16()).explained_variance_)
    assert variances[-1] == 0 < variances[-2]


def test_bfloat16_is_widened_a_block_at_a_time(lib, torch, rng):
    largest = []

    class Watch(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, arguments=(), options=None):
            result = function(*arguments, **(options or {}))
            if isinstance(result, torch.Tensor) and result.dtype != torch.bfloat16:
                largest.append(result.numel())
            return result

    X = lib.put(rng.standard_normal((20_000, 16)), "float32").bfloat16()
    with Watch():
        sx.PCA(1).fit_transform(X)
    assert 0 < max(largest) < X.numel() / 10
