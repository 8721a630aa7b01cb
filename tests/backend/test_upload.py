"""Host data worked on by a device."""

import contextlib
import threading
from collections import deque

import numpy as np
import pytest

import semiaxis as sx
from semiaxis._backend import cuda, lookup
from tests.pca.oracle import assert_promise, centred, exact, falling


@pytest.fixture
def device(lib, monkeypatch, small_blocks):
    """Name a device for `device=`. Where there is no GPU, the backend under test stands in."""
    monkeypatch.setattr(cuda, "_LEAST_STAGED_BYTES", 16)  # All but scalars and empty arrays.
    backend = lookup.backend_of(lib.put([0]))
    if backend.worker is not backend or lib.name == "numpy":
        pytest.skip("this backend works on the host")
    monkeypatch.setattr("semiaxis._data.inputs.find_backend", lambda *_, **__: backend)
    return "cuda"


@pytest.mark.parametrize("solver", ["auto", "krylov", "coarse", "full"])
@pytest.mark.parametrize("shape", [(600, 60), (60, 600)], ids=["tall", "wide"])
def test_results_come_back_to_the_host(device, width, rng, solver, shape):
    X = falling(*shape, rng, offset=30).astype(width)
    pca = sx.PCA(3, device=device, svd_solver=solver).fit(X)
    scores = pca.transform(X)
    assert type(scores) is type(pca.components_) is type(pca.mean_) is np.ndarray
    assert_promise(pca, X)
    np.testing.assert_allclose(scores, centred(X) @ exact(X)[1][:3].T, atol=1e-2)


def test_other_sources(device, rng):
    from scipy import sparse

    X = falling(400, 8, rng)
    named = {f"x{j}": column for j, column in enumerate(X.T)}
    for data in (
        np.split(X, [3, 200]),
        named,
        sparse.csr_array(X),
        X.astype(">f8")[:, ::-1][:, ::-1],
    ):
        assert_promise(sx.PCA(3, device=device).fit(data), X)
        np.testing.assert_allclose(sx.Moments.of(data, device=device).covariance(), np.cov(X.T))


def test_a_store_is_uploaded_by_the_thread_that_works_on_it(device, lib, rng, monkeypatch):
    """Each thread has its own current stream, and one stream does not wait for another."""
    backend, threads = lookup.backend_of(lib.put([0])), set()
    upload = backend._import

    def watched(*given):
        threads.add(threading.current_thread())
        return upload(*given)

    monkeypatch.setattr(backend, "_import", watched)
    monkeypatch.setattr("semiaxis._data.sliced.StoredSource._READ_BYTES", 0)
    X = falling(400, 8, rng)
    assert_promise(sx.PCA(3, device=device).fit(np.ma.array(X)), X)
    assert threads == {threading.current_thread()}


def test_a_first_upload_in_inference_mode_does_not_spoil_later_ones(device, torch, lib, rng):
    vars(lookup.backend_of(lib.put([0]))).pop("_stages", None)
    X = falling(400, 8, rng)
    with torch.inference_mode():
        sx.PCA(3, device=device).fit(X)
    assert_promise(sx.PCA(3, device=device).fit(X), X)


def test_without_a_gpu_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setattr(lookup, "_gpu_count", lambda library: 0)
    with pytest.raises(ValueError, match=r"needs a GPU.*cuda12"):
        sx.PCA(device="cuda").fit([[1, 2], [3, 5]])


class Stream(deque):
    """A queue that does its work as late as the rules of CUDA allow."""

    def wait_event(self, event):
        self.append(event.waiter())

    def drain(self):
        while self:
            self.popleft()()


class Event:
    stream, reached = None, (True,)

    def record(self, stream):
        self.stream, self.reached = stream, []
        stream.append(lambda reached=self.reached: reached.append(True))

    def waiter(self):
        def wait(stream=self.stream, reached=self.reached):
            while not reached:
                stream.popleft()()

        return wait

    def synchronize(self):
        self.waiter()()


class LateGpu(cuda.CudaBackend):
    """NumPy, with copies to and on the "device" put off until something waits for them."""

    _event, _new_stream = Event, Stream

    def __init__(self):
        super().__init__(np, "cpu", (9, 0))
        self.stream, self.pins = Stream(), 0

    def _pin(self, size):
        self.pins += 1
        return np.zeros(size, "uint8")

    def _send(self, pinned, landing):
        self.stream.append(lambda: np.copyto(landing, pinned))

    def _stage(self, values, native, destination):
        main = self.stream

        class Late(np.ndarray):
            def __setitem__(self, key, cells):
                main.append(lambda: np.copyto(destination, cells))

        super()._stage(values, native, destination.view(Late))

    def _current_stream(self):
        return self.stream

    @contextlib.contextmanager
    def _use_stream(self, stream):
        main, self.stream = self.stream, stream
        yield
        self.stream = main


def test_no_staging_buffer_is_reused_too_early(rng, monkeypatch):
    monkeypatch.setattr(cuda, "_STAGE_BYTES", 1024)
    monkeypatch.setattr(cuda, "_LEAST_STAGED_BYTES", 0)
    gpu, X = LateGpu(), rng.standard_normal((100, 10))
    inputs = [X, X.T, X[::-2, 1:], X.astype(">f4"), X > 0]
    uploads = [gpu.upload(values) for values in inputs]
    assert gpu.stream, "uploads should return while copies are still queued"
    gpu.stream.drain()
    for uploaded, values in zip(uploads, inputs, strict=True):
        np.testing.assert_array_equal(uploaded, values)
    assert gpu.pins == 2
