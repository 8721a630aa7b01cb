"""Each public name through each interface, on random tables of three sizes."""

from itertools import product

import numpy as np

from benchmarks.data import INTERFACES, random_problem
from benchmarks.harness import Workload, installed
from benchmarks.jobs import JOBS, STEPS, Case

CELLS = {"small": 2e4, "usual": 3e6, "large": 3e7}


def workloads(setting):
    """Yield each job, interface and size. `--only` narrows any of the three."""
    jobs = {job.__name__: job for job in JOBS}
    sizes, interfaces, names = (
        [name for name in axis if name in setting.only] or list(axis)
        for axis in (CELLS, INTERFACES, jobs)
    )
    for size, interface in product(sizes, interfaces):
        if interface in ("torch", "pandas", "polars") and not installed(interface):
            continue
        rng = np.random.default_rng([setting.seed, *f"{size} {interface}".encode()])
        X, k, detail = random_problem(rng, setting, CELLS[size], tall=True)
        case = Case(X, k, interface)
        for name in names:
            if interface != "pipeline" or jobs[name] in STEPS:
                yield Workload(
                    f"{name} ({size})", *jobs[name](case), detail=f"{interface}, {detail}"
                )
