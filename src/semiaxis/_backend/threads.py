"""Taking over the cores from BLAS, so that each works on a block in its own cache."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from semiaxis._backend.guard import Guard

_found_threads = 1


def _blas() -> Any:
    return _find_blas("scipy.linalg" in sys.modules)


@cache
def _find_blas(with_scipy: bool) -> Any:
    """Search the loaded libraries. SciPy brings a BLAS of its own, which may come later."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def blas_architectures() -> set[str]:
    """Name the processors that the loaded BLAS libraries chose their kernels for."""
    return {getattr(library, "architecture", "") for library in _blas().lib_controllers}


def _limit_blas() -> Callable[[], object]:
    global _found_threads
    counts = [library.num_threads for library in _blas().lib_controllers]
    _found_threads = min(counts) if counts else os.cpu_count() or 1
    return _blas().limit(limits=1).restore_original_limits


_ONE_BLAS_THREAD = Guard(_limit_blas)


@contextmanager
def borrow_cores() -> Iterator[int]:
    """Hold BLAS to one thread, and yield the number that the user had allowed it."""
    with _ONE_BLAS_THREAD:
        yield _found_threads
