"""Run the CUDA tests on PyTorch and CuPy, then the GPU benchmark, and write the results.

It needs no network, no nox and no installed copy of semiaxis.
"""

import argparse
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).parent.parent
TESTS = [f"tests/{name}" for name in ("backend", "data", "stats", "pca", "categories", "selection")]
TEST_SECONDS = 200
BENCHMARK_SECONDS = 135
"""Each step is stopped at its limit and counts as failed, so that all ends within 8 minutes."""

# For each device: the benchmark's name for a library, and pytest's.
LIBRARIES = {"cuda": {"torch": "torch-cuda", "cupy": "cupy"}, "cpu": {"torch": "torch-kernels"}}


def main():
    """Run each step, and exit with 1 if any failed."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gpu_check", description=__doc__)
    parser.add_argument("--device", choices=LIBRARIES, default="cuda", help="cpu is a rehearsal")
    parser.add_argument("--size", default="1", help="scales the number of cells")
    parser.add_argument("--tests", nargs="+", default=TESTS, help="the test files or folders")
    parser.add_argument("-o", "--output", type=Path, default=Path("gpu-results.md"))
    options = parser.parse_args()
    libraries = LIBRARIES[options.device]

    def test(name):
        command = ["pytest", "-q", "--tb=short", f"--backend={name}", *options.tests]
        passed, output = run(command, TEST_SECONDS, OMP_NUM_THREADS="1")
        return passed, f"# Tests on {name}\n\n```\n{output}\n```"

    def benchmark(name):
        sizes = ["--device", options.device, "--size", options.size, "--repeats", "3"]
        command = ["benchmarks", "gpu", "--backend", name, *sizes]
        passed, output = run(command, BENCHMARK_SECONDS, SCIPY_ARRAY_API="1")
        return passed, f"# Benchmark on {name}\n\n{output}"

    with ThreadPoolExecutor() as pool:
        steps = list(pool.map(test, libraries.values()))
    steps += map(benchmark, libraries)
    report = "\n\n".join(text for _, text in steps) + "\n"
    options.output.write_text(report, encoding="utf-8")
    print(report)
    sys.exit(not all(passed for passed, _ in steps))


def run(command, seconds, **variables):
    """Run a Python module, and return whether it succeeded and what it printed."""
    start = time.monotonic()
    try:
        done = subprocess.run(
            [sys.executable, "-u", "-m", *command],
            cwd=ROOT,
            env=os.environ | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=seconds,
        )
        passed, output = done.returncode == 0, done.stdout
    except subprocess.TimeoutExpired as stopped:
        passed, output = False, (stopped.stdout or b"") + b"\nStopped at the time limit."
    verdict = f"{'Done' if passed else 'FAILED'} after {time.monotonic() - start:.0f} s."
    return passed, f"{output.decode(errors='replace').strip()}\n\n{verdict}"


if __name__ == "__main__":
    main()
