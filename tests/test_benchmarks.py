"""The benchmarks run, at a size too small to measure anything."""

import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.__main__ import SUITES

ROOT = Path(__file__).parent.parent


def run(*command):
    done = subprocess.run(
        [sys.executable, "-m", *command], cwd=ROOT, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("suite", SUITES)
def test_suite(suite):
    # The other real workload is a download, and the jobs take long to try on every interface.
    names = {"real": ["patches"], "interfaces": ["small", "pandas", "pipeline"]}.get(suite)
    only = ["--only", *names] if names else []
    assert "| semiaxis |" in run("benchmarks", suite, "--size=0.00002", "--repeats=1", *only)


def test_the_gpu_check_on_the_cpu(lib, tmp_path):
    if lib.name != "torch-kernels":
        pytest.skip("the rehearsal runs on CPU tensors")
    results, tests = tmp_path / "results.md", "tests/backend/test_synchronisation.py"
    run("benchmarks.gpu_check", "--device=cpu", "--size=0.00002", "--tests", tests, "-o", results)
    for expected in ("passed", "scikit-learn covariance_eigh", "geometric mean", "torch on cpu"):
        assert expected in results.read_text()
    assert "failed" not in results.read_text()
