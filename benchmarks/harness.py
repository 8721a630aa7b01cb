"""Timing contenders side by side: alternating, after a warm-up, with the device synchronised."""

import gc
import importlib.metadata
import importlib.util
import os
import platform
import statistics
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import psutil
import threadpoolctl

from semiaxis._backend import find_backend

ACCURATE = 1e-4
"""A peer counts as accurate when its error is at most this."""

_LEAST_SECONDS = 0.05
"""Quick calls are repeated until they have run this long."""
_SLOW_SECONDS = 4.0
"""A contender that takes longer than this is timed only once."""
_SETTLE_SECONDS = 0.12
"""Idle BLAS and OpenMP threads spin for a while, at the cost of whoever runs next."""


@dataclass(frozen=True)
class Setting:
    """The command line's options."""

    backend: str
    device: str
    only: Sequence[str]
    skip: Sequence[str]
    size: float
    repeats: int
    dtype: str
    data: str
    seed: int

    @property
    def place(self):
        """The semiaxis backend that the data is put on."""
        return find_backend(self.device, self.backend)

    def wants(self, name):
        """Tell whether a workload should be built and run."""
        return not self.only or name in self.only

    def rows(self, n, least=200):
        """Scale a number of rows by the size option."""
        return max(int(n * self.size), min(n, least))


@dataclass
class Workload:
    """One job, done by semiaxis and by others."""

    name: str
    ours: Callable
    peers: dict[str, Callable]
    """The first is the baseline, such as the default of the best-known library."""
    error: Callable | None = None
    """Measures the error of what a contender returned."""
    yardsticks: dict[str, Callable] = field(default_factory=dict)
    """Timed for comparison, but neither checked nor counted as peers."""
    detail: str = ""


def installed(module):
    """Tell whether a peer can be imported."""
    return importlib.util.find_spec(module) is not None


def run_suite(workloads, setting):
    """Print a row for each contender, and the geometric means of our lead."""
    print("| Workload | Contender | Seconds | Time / ours | Error | Extra MB |")
    print("|---|---|---:|---:|---:|---:|")
    leads = [(work.name, *lead) for work in workloads if (lead := _run(work, setting))]
    for name in dict.fromkeys(name for name, *_ in leads):
        if len(alike := [lead[2] for lead in leads if lead[0] == name]) > 1:
            _summarise(f"{name}, against the fastest accurate peer", alike)
    for title, column in (("first peer listed", 1), ("fastest accurate peer", 2)):
        _summarise(f"Against the {title}", [lead[column] for lead in leads])


def _summarise(title, ratios):
    if ratios := list(filter(None, ratios)):
        mean = statistics.geometric_mean(ratios)
        print(f"\n{title}: geometric mean {mean:.2f}, least {min(ratios):.2f}.")


def describe_machine(setting):
    """Name the hardware and the versions."""
    blas = {
        f"{lib['internal_api']} ({lib.get('architecture', 'default')} kernels)"
        for lib in threadpoolctl.threadpool_info()
        if lib["user_api"] == "blas"
    }
    wanted = ("numpy", "scipy", "scikit-learn", "torch", "cupy")
    found = {d.name: d.version for d in importlib.metadata.distributions()}
    versions = [
        f"{name} {found[name]}" for name in sorted(found) if name.split("-cuda")[0] in wanted
    ]
    hardware = f"{platform.machine()}, {os.cpu_count()} cores, {', '.join(sorted(blas))}"
    return f"{setting.place.description()}; {hardware}; {', '.join(versions)}"


def _run(workload, setting):
    peers = {n: call for n, call in workload.peers.items() if not any(s in n for s in setting.skip)}
    contenders = {"semiaxis": workload.ours, **peers, **workload.yardsticks}
    errors, memory, seconds = {}, {}, {}
    for name, call in list(contenders.items()):
        try:
            result, memory[name], elapsed = _warm_up(call, setting)
        except Exception as error:
            if name == "semiaxis":
                raise
            print(f"| {workload.name} | {name} | failed: {type(error).__name__} | | | |")
            del contenders[name]
            continue
        checked = workload.error and name not in workload.yardsticks
        errors[name] = float(workload.error(result)) if checked else None
        seconds[name] = [elapsed] if elapsed > _SLOW_SECONDS else []
        del result
    quick = [name for name in contenders if not seconds[name]]
    for _ in range(setting.repeats):
        for name in quick:
            seconds[name].append(_time(contenders[name], setting))

    medians = {name: statistics.median(times) for name, times in seconds.items()}
    ratios = {name: median / medians["semiaxis"] for name, median in medians.items()}
    for name in contenders:
        title = f"{workload.name} {workload.detail}".strip() if name == "semiaxis" else ""
        error = "" if errors[name] is None else f"{errors[name]:.0e}"
        print(
            f"| {title} | {name} | {medians[name]:.3g} | {ratios[name]:.2f} | {error} "
            f"| {memory[name] / 1e6:.0f} |",
            flush=True,
        )
    ran = [name for name in peers if name in contenders]
    accurate = [ratios[name] for name in ran if (errors[name] or 0) <= ACCURATE]
    return (ratios[ran[0]], min(accurate, default=None)) if ran else None


def _time(call, setting):
    time.sleep(_SETTLE_SECONDS * min(setting.size, 1))
    synchronize, calls, start = setting.place.synchronize, 0, time.perf_counter()
    while (elapsed := time.perf_counter() - start) < _LEAST_SECONDS * min(
        setting.size, 1
    ) or not calls:
        call()
        synchronize()
        calls += 1
    return elapsed / calls


def _warm_up(call, setting):
    """Call once, and watch the memory in use: private pages on the host, or the device's."""
    process, place, done = psutil.Process(), setting.place, threading.Event()

    def used():
        if setting.device != "cpu":
            return -place.free_memory()
        info = process.memory_info()
        return info.rss - getattr(info, "shared", 0)

    def watch():
        nonlocal peak
        while not done.wait(0.002):
            peak = max(peak, used())

    gc.collect()
    peak = before = used()
    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        start = time.perf_counter()
        result = call()
        place.synchronize()
        elapsed = time.perf_counter() - start
    finally:
        done.set()
        watcher.join()
    return result, peak - before, elapsed
