"""Tasks for developers. Plain `nox` runs the checks that this machine can."""

import shutil

import nox

PROJECT = nox.project.load_toml("pyproject.toml")
TORCH = "torch==2.13.0"
HAS_GPU = shutil.which("nvidia-smi") is not None

# What each backend needs installed, and pytest's names for it.
BACKENDS = {
    "numpy": ([], ["numpy"]),
    "strict": ([], ["strict", "strict-float32"]),
    "torch": ([TORCH], ["torch", "torch-kernels"]),
    "torch-cuda": ([TORCH], ["torch-cuda"]),
    "cupy": (["cupy-cuda12x[ctk]"], ["cupy"]),
}
ON_THIS_MACHINE = [name for name in BACKENDS if HAS_GPU or name not in ("torch-cuda", "cupy")]

nox.options.default_venv_backend = "venv"
nox.options.reuse_venv = "yes"
nox.options.sessions = [
    "lint",
    "types",
    *(f"tests({name})" for name in ON_THIS_MACHINE),
    "cluster",
]


def group(*names):
    """List the requirements of some dependency groups."""
    return nox.project.dependency_groups(PROJECT, *names)


def install_for_tests(session, *more):
    """Install the package in place, with every extra that needs no GPU."""
    session.install("-e", ".[cli,dask]", *group("test"), *more)


def pytest(session, *arguments):
    """Run pytest with a process for each core."""
    session.run("pytest", "-n", "auto", *arguments, *session.posargs, env={"OMP_NUM_THREADS": "1"})


@nox.session
def lint(session):
    """Check style, and that imports point down."""
    session.install(*group("lint"))
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")
    session.run("lint-imports", env={"PYTHONPATH": "src"})


@nox.session
def types(session):
    """Check the annotations of the source."""
    session.install("-e", ".[cli]", *group("types"))
    session.run("mypy")


@nox.session
@nox.parametrize("backend", [nox.param(name, id=name) for name in BACKENDS])
def tests(session, backend):
    """Test one backend. The NumPy session also runs the docs and all that takes no backend."""
    needs, names = BACKENDS[backend]
    install_for_tests(session, *needs)
    pytest(session, "-m", "not cluster", *(f"--backend={name}" for name in names))


@nox.session
def cluster(session):
    """Test on a Dask cluster of two worker processes."""
    session.install("-e", ".[dask]", "hypothesis", "pandas", "pytest")
    session.run("pytest", "-m", "cluster", "tests/data", "tests/stats")


@nox.session(python=["3.11", "3.12", "3.13"])
def pythons(session):
    """Test on each supported Python."""
    install_for_tests(session)
    pytest(session, "-m", "not cluster", "--backend=numpy")


@nox.session(python="3.11")
def oldest(session):
    """Test with each dependency at the lower bound that pyproject.toml gives it."""
    extras = PROJECT["project"]["optional-dependencies"]
    bounds = [*PROJECT["project"]["dependencies"], *extras["cli"], *extras["dask"]]
    install_for_tests(session, *(bound.replace(">=", "==") for bound in bounds))
    session.install("pytest<9")  # Later ones object to how old scikit-learn lists its checks.
    pytest(session, "-m", "not cluster", "--backend=numpy")


@nox.session
def package(session):
    """Install the wheel, the source archive and a git URL, and use each outside the checkout."""
    session.install("build")
    session.run("python", "tests/installed.py")


@nox.session
def docs(session):
    """Build the API reference from the docstrings, into build/api."""
    session.install("-e", ".[plot]", *group("docs"))
    session.run("sphinx-build", "-q", "-W", "docs/api", "build/api")


@nox.session
def benchmarks(session):
    """Time semiaxis beside its peers. Arguments after `--` go to `python -m benchmarks`."""
    session.install("-e", ".[cli,dask]", TORCH, *group("peers"))
    session.run("python", "-m", "benchmarks", *session.posargs)
