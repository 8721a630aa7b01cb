"""Fixtures that run each test on every backend and float width."""

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

from semiaxis._backend import Backend, backend_of
from semiaxis._backend.cuda import CudaBackend
from tests import libraries

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=20,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.differing_executors],
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption(
        "--backend",
        action="append",
        choices=libraries.NAMES,
        help="test on this backend, and fail if it is missing (default: all that are present); "
        "tests that take no backend run with numpy",
    )


def pytest_configure(config):
    for name in config.getoption("backend") or ():
        if libraries.find(name) is None:
            raise pytest.UsageError(f"--backend={name} cannot run on this machine")


def pytest_generate_tests(metafunc):
    if "lib" in metafunc.fixturenames:
        names = metafunc.config.getoption("backend") or filter(libraries.find, libraries.NAMES)
        metafunc.parametrize("lib", list(names), indirect=True)


def pytest_collection_modifyitems(config, items):
    if "numpy" not in (config.getoption("backend") or ["numpy"]):
        items[:] = [item for item in items if "lib" in getattr(item, "fixturenames", ())]


@pytest.fixture(autouse=True)
def _examples_run_in_an_empty_folder(request):
    if isinstance(request.node, pytest.DoctestItem):
        request.getfixturevalue("monkeypatch").chdir(request.getfixturevalue("tmp_path"))


@pytest.fixture
def lib(request, monkeypatch):
    """One library and device: `lib.put(values, dtype)` and `lib.get(array)`."""
    library = libraries.find(request.param)
    if library.name == "torch-kernels":
        backend = backend_of(library.put([0]))
        monkeypatch.setitem(vars(backend), "worker", backend)
    return library


@pytest.fixture
def torch(lib):
    """The torch module, for a test that only makes sense on tensors."""
    if not lib.is_torch:
        pytest.skip("needs PyTorch tensors")
    return pytest.importorskip("torch")


@pytest.fixture(params=["float32", "float64"])
def width(request):
    return request.param


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def small_blocks(monkeypatch):
    """Make small inputs span many blocks, and try float32 products on them as on large ones."""
    for backend in (Backend, CudaBackend):
        monkeypatch.setattr(backend, "block_size", lambda self: 4096)
    monkeypatch.setattr("semiaxis._pca.solvers.widths._SMALL_WORK", 0)
    monkeypatch.setattr("semiaxis._stats.marginals._FEW_CELLS", 0)
