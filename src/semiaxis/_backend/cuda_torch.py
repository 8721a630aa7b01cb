"""PyTorch on an NVIDIA GPU."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import torch
from array_api_compat import torch as xp

from semiaxis._backend.base import OUT_OF_MEMORY, Array, Backend, TooLargeError
from semiaxis._backend.cuda import CudaBackend
from semiaxis._backend.pytorch import TorchBackend


class CudaTorchBackend(CudaBackend, TorchBackend):
    """Tensors on one GPU."""

    def __init__(self, device: torch.device) -> None:
        super().__init__(xp, device, torch.cuda.get_device_capability(device))

    @contextmanager
    def active(self) -> Iterator[None]:
        try:
            with torch.cuda.device(self.device), super().active():
                yield
        except torch.OutOfMemoryError as error:
            raise TooLargeError(OUT_OF_MEMORY.format(self.device)) from error

    def description(self) -> str:
        return f"{self!r} ({torch.cuda.get_device_name(self.device)})"

    def free_memory(self) -> int:
        cached = torch.cuda.memory_reserved(self.device) - torch.cuda.memory_allocated(self.device)
        return torch.cuda.mem_get_info(self.device)[0] + cached

    def synchronize(self) -> None:
        torch.cuda.synchronize(self.device)

    def inner(self, a: Array, b: Array) -> Array:
        if a.dtype == torch.float16:
            return torch.mm(a.T, b, out_dtype=torch.float32).double()
        return super().inner(a, b)

    def _import(self, x: Array, origin: Backend) -> Array:
        if isinstance(origin, TorchBackend) and (
            x.is_cuda or x.dtype == torch.bfloat16 or x.requires_grad
        ):
            return x.to(self.device)
        return self.upload(origin.to_numpy(x))

    def _svd(self, x: Array) -> tuple[Array, Array]:
        # The default Jacobi driver is slower and less orthogonal on ill-conditioned matrices.
        _, values, vectors = torch.linalg.svd(x, full_matrices=False, driver="gesvd")
        return values, vectors

    def _pin(self, size: int) -> Array:
        return torch.empty(size, dtype=torch.uint8, device="cpu", pin_memory=True).numpy()

    def _send(self, pinned: Array, landing: Array) -> None:
        # The buffer is kept, and if a call in inference mode made it, only that mode may write it.
        with torch.inference_mode():
            landing.copy_(torch.from_numpy(pinned), non_blocking=True)

    def _event(self) -> Any:
        return torch.cuda.Event()

    def _new_stream(self) -> Any:
        return torch.cuda.Stream(self.device)

    def _current_stream(self) -> Any:
        return torch.cuda.current_stream(self.device)

    def _use_stream(self, stream: Any) -> AbstractContextManager[Any]:
        return torch.cuda.stream(stream)
