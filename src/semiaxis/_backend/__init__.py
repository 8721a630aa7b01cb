"""Devices, precision, threads and native kernels: the only layer that names CuPy or PyTorch."""

from semiaxis._backend.base import Array, Backend, TooLargeError
from semiaxis._backend.host import HOST
from semiaxis._backend.lookup import backend_of, find_backend, is_array, share_memory, sparse_parts
from semiaxis._backend.precision import DOUBLE, SINGLE, Precision, Width

__all__ = [
    "DOUBLE",
    "HOST",
    "SINGLE",
    "Array",
    "Backend",
    "Precision",
    "TooLargeError",
    "Width",
    "backend_of",
    "find_backend",
    "is_array",
    "share_memory",
    "sparse_parts",
]
