"""CuPy computes on the current device, so no arithmetic may happen outside `Backend.active`."""

import pickle
from contextlib import contextmanager

import numpy as np
import pytest

import semiaxis as sx
from semiaxis._backend import backend_of

# Views, questions, and the moves and casts that choose their device themselves.
HARMLESS = {"__get__", "__getitem__", "detach", "to", "numpy", "__reduce_ex__", "__getstate__"}


def grown(X):
    gappy = X.clone()
    gappy[0, 0] = np.nan
    return sx.PCA(2, missing="mean").partial_fit(gappy)


JOBS = {
    "tables": lambda pca: (pca.summary(), pca.loadings("correlations"), pca.control_limits()),
    "ellipse": lambda pca: pca.ellipse().outline(),
    "serving": lambda pca: (pca.truncate(1), pca.projection(), pca.get_precision()),
    "host rows": lambda pca: pca.inverse_transform(pca.transform(np.ones((3, 4)))),
    "pickle": pickle.dumps,
}


@pytest.fixture
def strays(lib, torch, monkeypatch):
    """Make a context that lists the operations on tensors while their backend is not active."""
    backend, depth, found = backend_of(lib.put([0])), [], []
    if backend.worker is not backend:
        pytest.skip("CPU tensors are worked on through NumPy")
    active = backend.active

    @contextmanager
    def counted():
        depth.append(None)
        with active():
            yield
        depth.pop()

    class Watch(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, arguments=(), options=None):
            result = function(*arguments, **(options or {}))
            if not depth and torch.is_tensor(result) and result.numel():
                found.extend({function.__name__} - HARMLESS)
            return result

    @contextmanager
    def watch():
        with Watch():
            yield found

    monkeypatch.setattr(backend, "active", counted)
    return watch


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize(
    "fit", [sx.PCA(2, scale=True, whiten=True).fit, grown], ids=["fit", "lazy"]
)
def test_reading_a_model(lib, strays, rng, fit, job):
    pca = fit(lib.put(rng.standard_normal((50, 4))))
    with strays() as found:
        JOBS[job](pca)
    assert found == []


def test_statistics(lib, strays, rng):
    X = lib.put(rng.standard_normal((50, 4)).round())
    with strays() as found:
        moments = sx.Moments.of(X[:3]) + sx.Moments.of(X[3:])
        assert moments.mean.shape + moments.products.shape == (4, *moments.covariance().shape)
        for job in (sx.describe, sx.cov, sx.corr, sx.orthogonal_fit, sx.PrincipalCurve(2).fit):
            job(X)
        sx.pivot_table(X, index=0)
        sx.frequencies(X[:, 0])
    assert found == []
