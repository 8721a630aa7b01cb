"""What CuPy and PyTorch share on an NVIDIA GPU: sizes, solver limits and staged uploads."""

import threading
from abc import ABC, abstractmethod
from collections import deque
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from semiaxis._backend.base import Array, Backend, Count
from semiaxis._backend.host import HOST

_STAGE_BYTES = 2**28
_LEAST_STAGED_BYTES = 2**22

_BLOCK_COPIES = 32
"""A block takes at most this part of the free memory, since kernels make a few wider copies."""

_LARGEST_SOLVE = 16_000
"""cuSOLVER has been reported to fail, sometimes silently, from a size of about 19,000."""

_FLOAT64_TENSOR_CORES = {(8, 0), (9, 0), (10, 0)}


@dataclass(frozen=True)
class _Stage:
    """Pinned bytes on the host, the bytes they are sent to, and the events that free each."""

    pinned: Array
    landing: Array
    sent: Any
    emptied: Any


class CudaBackend(Backend, ABC):
    """One GPU. The streams and events of both libraries have the same method names."""

    has_float64 = True
    half = "float16"

    def __init__(self, xp: Any, device: Any, capability: tuple[int, int]) -> None:
        Backend.__init__(self, xp, device)
        self.fast_float64 = capability in _FLOAT64_TENSOR_CORES
        self.fast_half = capability >= (7, 0)
        self._upload_lock = threading.Lock()

    @cached_property
    def worker(self) -> Backend:
        return self

    def block_size(self) -> int:
        # A power of two, so that small changes in free memory leave the blocks as they were.
        affordable = max(self.free_memory() // _BLOCK_COPIES, 2**20)
        return min(self.block_bytes, 1 << affordable.bit_length() - 1)

    def upload(self, values: Array) -> Array:
        """Copy a NumPy array here. A large one overlaps the work that is already queued."""
        if values.ndim == 2 and abs(values.strides[0]) < abs(values.strides[1]):
            return self.upload(values.T).T
        native = values.dtype.newbyteorder("=")
        if values.nbytes < _LEAST_STAGED_BYTES or values[0].nbytes > _STAGE_BYTES:
            return self.xp.asarray(np.array(values, native, order="C"), device=self.device)
        result = self.xp.empty(values.shape, dtype=self.dtype(native.name), device=self.device)
        step = _STAGE_BYTES // values[0].nbytes
        with self._upload_lock, self.active():
            for start in range(0, len(values), step):
                self._stage(values[start : start + step], native, result[start : start + step])
        return result

    def _stage(self, values: Array, native: Any, destination: Array) -> None:
        self._stages.rotate()
        stage, size = self._stages[0], values.nbytes
        main, side = self._current_stream(), self._side_stream
        stage.sent.synchronize()
        np.copyto(stage.pinned[:size].view(native).reshape(values.shape), values)
        side.wait_event(stage.emptied)
        with self._use_stream(side):
            self._send(stage.pinned[:size], stage.landing[:size])
        stage.sent.record(side)
        main.wait_event(stage.sent)
        destination[...] = stage.landing[:size].view(destination.dtype).reshape(values.shape)
        stage.emptied.record(main)

    @cached_property
    def _stages(self) -> deque[_Stage]:
        stages = deque(
            _Stage(
                self._pin(_STAGE_BYTES),
                self.zeros(_STAGE_BYTES, "uint8"),
                self._event(),
                self._event(),
            )
            for _ in range(2)
        )
        for stage in stages:
            stage.emptied.record(self._current_stream())
        return stages

    @cached_property
    def _side_stream(self) -> Any:
        return self._new_stream()

    def svd(self, x: Array) -> tuple[Array, Array]:
        if min(x.shape) <= _LARGEST_SOLVE:
            return self._svd(x)
        values, vectors = HOST.svd(self.to_numpy(x))
        return self.adopt(values), self.adopt(vectors)

    def _svd(self, x: Array) -> tuple[Array, Array]:
        return Backend.svd(self, x)

    def eigenvalues(self, matrix: Array) -> Array:
        if matrix.shape[0] <= _LARGEST_SOLVE:
            return Backend.eigenvalues(self, matrix)
        return HOST.eigenvalues(self.to_numpy(matrix))

    def eigh(self, matrix: Array, count: Count = None) -> tuple[Array, Array]:
        if matrix.shape[0] <= _LARGEST_SOLVE:
            return Backend.eigh(self, matrix, count)
        values, vectors = HOST.eigh(self.to_numpy(matrix), count)
        return self.adopt(values), self.adopt(vectors)

    @abstractmethod
    def _pin(self, size: int) -> Array:
        """Allocate page-locked bytes, as a NumPy array."""

    @abstractmethod
    def _send(self, pinned: Array, landing: Array) -> None:
        """Queue a copy of pinned bytes on the current stream."""

    @abstractmethod
    def _event(self) -> Any: ...

    @abstractmethod
    def _new_stream(self) -> Any: ...

    @abstractmethod
    def _current_stream(self) -> Any: ...

    @abstractmethod
    def _use_stream(self, stream: Any) -> AbstractContextManager[Any]: ...
