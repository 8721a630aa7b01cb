"""CuPy."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import cupy
import cupyx
from array_api_compat import cupy as xp

from semiaxis._backend.base import OUT_OF_MEMORY, Array, Backend, TooLargeError
from semiaxis._backend.cuda import CudaBackend


class CupyBackend(CudaBackend):
    """CuPy arrays on one GPU."""

    def __init__(self, index: int) -> None:
        device = cupy.cuda.Device(index)
        super().__init__(xp, device, divmod(int(device.compute_capability), 10))
        # CuPy has no public way to turn TF32 off again, but it never applies to float64.
        self.exact_float32 = os.environ.get("CUPY_TF32", "0") in ("", "0")

    @contextmanager
    def active(self) -> Iterator[None]:
        try:
            # A device object is not safe to enter from two threads, so each makes its own.
            # By default a failed solve returns wrong numbers in silence.
            with cupy.cuda.Device(self.device.id), cupyx.errstate(linalg="raise"), super().active():
                yield
        except cupy.cuda.memory.OutOfMemoryError as error:
            raise TooLargeError(OUT_OF_MEMORY.format(self.device)) from error

    def description(self) -> str:
        name = cupy.cuda.runtime.getDeviceProperties(self.device.id)["name"].decode()
        return f"cupy on cuda:{self.device.id} ({name})"

    def free_memory(self) -> int:
        with cupy.cuda.Device(self.device.id) as device:
            return device.mem_info[0] + cupy.get_default_memory_pool().free_bytes()

    def synchronize(self) -> None:
        self.device.synchronize()

    def to_numpy(self, x: Array) -> Array:
        with self.active():
            return cupy.asnumpy(x.astype("float32") if x.dtype.name == "bfloat16" else x)

    def layout(self, x: Array) -> tuple[int, tuple[int, ...], int]:
        return x.data.ptr, x.strides, x.itemsize

    def sparse(self) -> Any:
        from cupyx.scipy import sparse

        return sparse

    def triangle(self, x: Array) -> Array:
        return cupy.linalg.qr(x, mode="r")

    def cast(self, x: Array, dtype: str = "float64") -> Array:
        with cupy.cuda.Device(self.device.id):
            return x.astype(dtype, copy=False)

    def _import(self, x: Array, origin: Backend) -> Array:
        with self.active():
            return x.copy() if isinstance(origin, CupyBackend) else self.upload(origin.to_numpy(x))

    def _pin(self, size: int) -> Array:
        return cupyx.empty_pinned(size, dtype="uint8")

    def _send(self, pinned: Array, landing: Array) -> None:
        landing.set(pinned, stream=self._current_stream())

    def _event(self) -> Any:
        return cupy.cuda.Event(disable_timing=True)

    def _new_stream(self) -> Any:
        return cupy.cuda.Stream(non_blocking=True)

    def _current_stream(self) -> Any:
        return cupy.cuda.get_current_stream()

    def _use_stream(self, stream: Any) -> AbstractContextManager[Any]:
        return stream
