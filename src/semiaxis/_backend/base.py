"""A library and a device, with portable forms of the few kernels that the standard lacks."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from semiaxis._backend.precision import Width

Array: TypeAlias = Any
"""An array of any library that follows the array API standard."""

Count: TypeAlias = int | Callable[[Array], int] | None

RUN = 1024
"""The most terms added in float32 before the sum moves to float64.

Equal terms, as in discrete data, all round the same way, so the error grows with their number.
"""

_PANEL = 256
_MOST_PANELS = 8
_ALWAYS_FITS = 2**26


OUT_OF_MEMORY = (
    "{} ran out of memory. Free some, or keep the data on the host and pass device='cuda', "
    "which uploads it a block at a time."
)


class TooLargeError(MemoryError, ValueError):
    """A job was refused because it would not fit in memory."""


class Backend:
    """Where arrays live. Subclasses override a method where their library needs or rewards it."""

    block_bytes = 2**28
    """The size of a block. On a device it is large, to spread the cost of launching kernels."""

    fast_float64 = False
    """Whether float64 products cost no more than float32 ones."""

    exact_float32 = True
    """Whether float32 products keep all their digits while the backend is active."""

    half: str | None = None
    """The 16-bit type that this backend can multiply, if any."""

    fast_half = False
    """Whether matrix units multiply `half` several times faster than float32."""

    def __init__(self, xp: Any, device: Any) -> None:
        self.xp = xp
        self.device = device

    def __reduce__(self) -> tuple[Any, ...]:
        from semiaxis._backend.lookup import backend_of

        return backend_of, (self.zeros(0, "float32"),)

    def __repr__(self) -> str:
        return f"{self.xp.__name__.rpartition('.')[2]} on {self.device}"

    def description(self) -> str:
        """Name the library and the hardware."""
        return repr(self)

    # Placement

    @cached_property
    def has_float64(self) -> bool:
        """Whether the device can hold float64."""
        return "float64" in self.xp.__array_namespace_info__().dtypes(device=self.device)

    @cached_property
    def worker(self) -> "Backend":
        """The backend that computes on this one's data. It has float64 and writable arrays."""
        from array_api_compat import is_writeable_array

        from semiaxis._backend.host import HOST

        return self if self.has_float64 and is_writeable_array(self.zeros(0)) else HOST

    @contextmanager
    def active(self) -> Iterator[None]:
        """Make this device current, at full precision. Kernels check their results for NaN."""
        with np.errstate(all="ignore"):
            yield

    def aside(self) -> AbstractContextManager[object]:
        """Give back what `active` changed in this thread, while the user's own code runs."""
        return nullcontext()

    def cores(self) -> AbstractContextManager[int]:
        """Reserve the threads that blocks may be spread over, and yield their number."""
        return nullcontext(1)

    def block_size(self) -> int:
        """Count the bytes that a block should have now."""
        return self.block_bytes

    def free_memory(self) -> int:
        """Count the bytes that can still be allocated."""
        import psutil

        return psutil.virtual_memory().available

    def has_room(self, size: float) -> bool:
        """Tell whether `size` more bytes can be allocated."""
        return size <= _ALWAYS_FITS or size <= self.free_memory()

    def require_room(self, size: float, job: str, way_out: str) -> None:
        """Refuse a job that needs more than the free memory."""
        if not self.has_room(size):
            raise TooLargeError(
                f"{job} needs {size / 1e9:,.1f} GB, but {self.free_memory() / 1e9:,.1f} GB "
                f"is free. {way_out}"
            )

    def synchronize(self) -> None:
        """Wait for queued work."""

    # Making and moving arrays

    def dtype(self, name: str) -> Any:
        """Look up this library's type by name. Without float64, float32 stands in for it."""
        return getattr(self.xp, "float32" if name == "float64" and not self.has_float64 else name)

    def zeros(self, shape: int | tuple[int, ...], dtype: str = "float64") -> Array:
        """Make an array of zeros on this device."""
        return self.xp.zeros(shape, dtype=self.dtype(dtype), device=self.device)

    def ones(self, shape: int | tuple[int, ...], dtype: str = "float64") -> Array:
        """Make an array of ones on this device."""
        return self.xp.ones(shape, dtype=self.dtype(dtype), device=self.device)

    def cast(self, x: Array, dtype: str = "float64") -> Array:
        """Convert an array that is already here, copying only if its type differs."""
        return self.xp.astype(x, self.dtype(dtype), copy=False)

    def by_rows(self, x: Array) -> Array:
        """Lay a matrix out row by row in memory, copying only if it is not."""
        return self.xp.reshape(self.xp.reshape(x, (-1,)), x.shape)

    def adopt(self, x: Array, dtype: str | None = None) -> Array:
        """Bring an array from any library and device here. The result may share its memory."""
        from semiaxis._backend.lookup import backend_of

        origin = backend_of(x)
        if origin is not self:
            x = self._import(x, origin)
        return x if dtype is None else self.cast(x, dtype)

    def _import(self, x: Array, origin: "Backend") -> Array:
        values = origin.to_numpy(x)
        dtype = values.dtype.name
        narrowed = "float32" if dtype == "float64" and not self.has_float64 else dtype
        return self.xp.asarray(values.astype(narrowed, copy=False), device=self.device)

    def to_numpy(self, x: Array) -> Array:
        """Copy an array of this backend to the host, or view it if it is there."""
        return np.from_dlpack(x, device="cpu")

    def layout(self, x: Array) -> tuple[int, tuple[int, ...], int] | None:
        """Give an array's address, strides and item size in bytes, if the library tells them."""
        return None

    def sparse(self) -> Any:
        """Import the module that has this backend's sparse matrices, with SciPy's interface."""
        return None

    def detach(self, x: Array) -> Array:
        """View an array outside any record of gradients."""
        return x

    def host_view(self, x: Array) -> Array:
        """View an array through NumPy if that is free, since NumPy's own slices are quickest."""
        return x

    def tracks_gradient(self, x: Array) -> bool:
        """Tell whether operations on an array are being recorded for differentiation."""
        return False

    # Kernels

    def shift(self, x: Array, anchor: Array, width: Width) -> Array:
        """Subtract a row from each row, after converting to `width`."""
        return self.cast(x, width) - self.cast(anchor, width)

    def column_sums(self, x: Array) -> Array:
        """Sum each column of a float matrix, into float64."""
        ones = self.xp.ones((x.shape[0], 1), dtype=x.dtype, device=self.device)
        return self.inner(ones, x)[0, :]

    def column_squares(self, x: Array) -> Array:
        """Sum the squares in each column of a float matrix, into float64."""
        return self.column_sums(x * x)

    def row_squares(self, x: Array) -> Array:
        """Sum the squares in each row of a float matrix, in its own type."""
        return self.xp.sum(x * x, axis=1)

    def product(self, a: Array, b: Array) -> Array:
        """Compute ``a @ b``, where `b` usually has few columns."""
        return a @ b

    def inner(self, a: Array, b: Array) -> Array:
        """Compute ``a.T @ b`` into float64, and float32 in runs of at most `RUN` rows."""
        xp, runs = self.xp, a.shape[0] // RUN
        if a.dtype != xp.float32 or runs == 0:
            return self.cast(a.T @ b)
        a_runs, b_runs = (xp.reshape(x[: runs * RUN, :], (runs, RUN, x.shape[1])) for x in (a, b))
        total = xp.sum(xp.matrix_transpose(a_runs) @ b_runs, axis=0, dtype=xp.float64)
        if runs * RUN < a.shape[0]:
            total += self.cast(a[runs * RUN :, :].T @ b[runs * RUN :, :])
        return total

    def gram(self, x: Array) -> Array:
        """Compute ``x.T @ x`` into float64, multiplying only the panels of one triangle."""
        p = x.shape[1]
        panel = min(max(_PANEL, -(-p // _MOST_PANELS)), RUN)
        if p <= panel:
            return self.inner(x, x)
        products = self.zeros((p, p))
        for start in range(0, p, panel):
            stop = min(start + panel, p)
            strip = self.inner(x[:, start:stop], x[:, start:])
            products[start:stop, start:] = strip
            products[start:, start:stop] = strip.T
        return products

    def triangle(self, x: Array) -> Array:
        """Compute the R of a QR decomposition."""
        return self.xp.linalg.qr(x)[1]

    def svd(self, x: Array) -> tuple[Array, Array]:
        """Find the singular values, in falling order, and the right vectors as rows."""
        _, values, vectors = self.xp.linalg.svd(x, full_matrices=False)
        return values, vectors

    def eigenvalues(self, matrix: Array) -> Array:
        """Find all eigenvalues of a symmetric matrix, in rising order, on the host."""
        return self.to_numpy(self.xp.linalg.eigvalsh(matrix))

    def is_positive_definite(self, matrix: Array) -> bool:
        """Tell whether every eigenvalue of a symmetric matrix is positive."""
        return bool(self.eigenvalues(matrix)[0] > 0)

    def eigh(self, matrix: Array, count: Count = None) -> tuple[Array, Array]:
        """Find the `count` largest eigenvalues, in falling order, and their vectors as rows.

        `count` may be a function that says how many of some leading eigenvalues are wanted, all
        of them if it needs more. There may then be more than it asks for.
        """
        values, vectors = self.xp.linalg.eigh(matrix)
        first = matrix.shape[0] - count if isinstance(count, int) else 0
        return self.xp.flip(values[first:]), self.xp.flip(vectors[:, first:], axis=1).T
