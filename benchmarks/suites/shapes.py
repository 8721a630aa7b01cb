"""The automatic choice of solver, beside each solver, on 30 random shapes and spectra."""

import numpy as np

import semiaxis as sx
from benchmarks.data import random_problem, reference_variances, variance_error
from benchmarks.harness import Workload


def workloads(setting):
    """Yield the shapes that `--seed` draws. A lead of 0.8 is within 1.25 of the best solver."""
    for number in range(30):
        if setting.wants(str(number)):
            yield compare(number, setting)


def compare(number, setting):
    """Time `auto` and every solver that is not hopeless for the shape."""
    X, k, detail = random_problem(np.random.default_rng([setting.seed, number]), setting)
    n, p = X.shape
    worth_trying = {"covariance_eigh": p <= 3 * n, "dual": n <= 3 * p, "krylov": True}

    def fit(solver):
        return lambda: sx.PCA(k, svd_solver=solver).fit(X).explained_variance_

    return Workload(
        str(number),
        fit("auto"),
        {solver: fit(solver) for solver, worth in worth_trying.items() if worth},
        variance_error(reference_variances(X, setting, k)),
        detail=f"{detail}, by {sx.PCA(k).fit(X).solver_}",
    )
