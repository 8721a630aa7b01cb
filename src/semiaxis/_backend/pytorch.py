"""PyTorch, on the CPU or a GPU."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from contextvars import ContextVar
from functools import cached_property

import numpy as np
import torch
from array_api_compat import torch as xp

from semiaxis._backend.base import Array, Backend
from semiaxis._backend.guard import Guard
from semiaxis._backend.host import HOST


def _demand_full_precision() -> Callable[[], object]:
    """Turn off TF32 and bfloat16 inside float32 products."""
    switches = (torch.backends.cuda.matmul, torch.backends.mkldnn.matmul)
    lowered = [(s, s.fp32_precision) for s in switches if s.fp32_precision not in ("none", "ieee")]
    for switch, _ in lowered:
        switch.fp32_precision = "ieee"

    def restore() -> None:
        for switch, found in lowered:
            # A switch reads the same whether it was set or inherited, so try inheriting first.
            switch.fp32_precision = "none"
            if switch.fp32_precision != found:
                switch.fp32_precision = found

    return restore


_FULL_PRECISION = Guard(_demand_full_precision)
_AUTOCAST_WAS_ON = ContextVar("autocast_was_on", default=False)


class TorchBackend(Backend):
    """Tensors on one device."""

    def __init__(self, device: torch.device) -> None:
        super().__init__(xp, device)
        self._on_cpu = device.type == "cpu"
        if self._on_cpu:
            self.block_bytes = 2**24
            self.half = "bfloat16"
            self.fast_half = torch.cpu._is_amx_tile_supported()

    @cached_property
    def worker(self) -> Backend:
        # NumPy views a CPU tensor for free, and unlike PyTorch it has a symmetric product.
        return self if self.has_float64 and not self._on_cpu else HOST

    @contextmanager
    def active(self) -> Iterator[None]:
        with ExitStack() as stack:
            stack.enter_context(super().active())
            stack.enter_context(_FULL_PRECISION)
            if torch.is_autocast_enabled(self.device.type):
                stack.enter_context(torch.autocast(self.device.type, enabled=False))
                stack.callback(_AUTOCAST_WAS_ON.reset, _AUTOCAST_WAS_ON.set(True))
            yield

    def aside(self) -> AbstractContextManager[object]:
        return torch.autocast(self.device.type) if _AUTOCAST_WAS_ON.get() else nullcontext()

    def cast(self, x: Array, dtype: str = "float64") -> Array:
        return x if x.dtype == (wanted := self.dtype(dtype)) else x.to(wanted)

    def _import(self, x: Array, origin: Backend) -> Array:
        if not isinstance(origin, TorchBackend):
            values = origin.to_numpy(x)
            # Tensors cannot be read-only, reversed or of foreign byte order.
            plain = values.dtype.isnative and min(values.strides, default=0) >= 0
            if not (plain and values.flags.writeable):
                values = np.array(values, values.dtype.newbyteorder("="))
            x = torch.from_numpy(values)
        if not self.has_float64 and x.dtype == torch.float64:
            x = x.float()
        return x if x.is_cpu and self._on_cpu else x.to(self.device)

    def to_numpy(self, x: Array) -> Array:
        return (x.float() if x.dtype == torch.bfloat16 else x).numpy(force=True)

    def layout(self, x: Array) -> tuple[int, tuple[int, ...], int]:
        return x.data_ptr(), tuple(step * x.itemsize for step in x.stride()), x.itemsize

    def detach(self, x: Array) -> Array:
        return x.detach()

    def host_view(self, x: Array) -> Array:
        return x.numpy(force=True) if x.is_cpu and x.dtype != torch.bfloat16 else x

    def tracks_gradient(self, x: Array) -> bool:
        return x.requires_grad and torch.is_grad_enabled()

    def triangle(self, x: Array) -> Array:
        return torch.linalg.qr(x, mode="r").R
