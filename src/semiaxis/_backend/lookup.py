"""Finding the backend of an array, or of a device that a user names."""

from functools import cache
from importlib.util import find_spec
from types import SimpleNamespace
from typing import Any

import numpy as np
from array_api_compat import array_namespace, is_array_api_obj, is_cupy_array, is_torch_array

from semiaxis._backend.base import Array, Backend
from semiaxis._backend.host import HOST

_INSTALL = "Install semiaxis with the extra `cuda12` or `cuda13` (CuPy), or `torch`."


def is_array(x: object) -> bool:
    """Tell whether `x` follows the array API standard, natively or through array-api-compat."""
    return isinstance(x, np.ndarray) or is_array_api_obj(x)


def backend_of(x: Array) -> Backend:
    """Find the library and device of an array. There is one backend object for each pair."""
    if isinstance(x, (np.ndarray, np.generic)):
        return HOST
    if is_torch_array(x):
        return _torch_backend(x.device)
    if is_cupy_array(x):
        return _cupy_backend(x.device.id)
    return _standard_backend(array_namespace(x), x.device)


def sparse_parts(matrix: Any) -> tuple[Array, Array, Array]:
    """View a sparse matrix of SciPy, CuPy or PyTorch as CSR: values, columns and row starts."""
    if is_torch_array(matrix):
        csr = matrix.detach().to_sparse_csr()
        return csr.values(), csr.col_indices(), csr.crow_indices()
    cells = getattr(matrix, "data", None)
    with (backend_of(cells) if is_cupy_array(cells) else HOST).active():
        csr = matrix.tocsr()
        if not csr.has_canonical_format:
            csr = csr.copy()  # Adding up repeated entries would otherwise write to the input.
            csr.sum_duplicates()
    return csr.data, csr.indices, csr.indptr


def share_memory(first: Array, second: Array) -> bool:
    """Tell whether two arrays of any libraries have a cell in common."""
    return first is second or bool(np.shares_memory(_outline(first), _outline(second)))


def _outline(x: Array) -> Array:
    """Describe an array's addresses to NumPy. They may be a GPU's, so never read the result."""
    layout = None if 0 in x.shape else backend_of(x).layout(x)
    if layout is None:
        return np.empty(0)
    address, strides, size = layout
    interface = {"data": (address, True), "strides": strides, "typestr": f"|V{size}"}
    return np.asarray(SimpleNamespace(__array_interface__=interface | {"shape": tuple(x.shape)}))


def find_backend(device: Any, library: Any = None, *, like: Backend = HOST) -> Backend:
    """Find the backend for a device such as "cpu" or "cuda:1".

    `library` is "numpy", "torch", "cupy" or a module. Without it, the library of `like` is kept
    if it can reach the device, and otherwise one that can is chosen.
    """
    if type(device).__module__.startswith("cupy"):
        device = f"cuda:{device.id}"
    kind = str(device).partition(":")[0]
    if library is None:
        library = like.xp
        if kind == "cuda" and _name(library) not in ("torch", "cupy"):
            library = next((name for name in ("cupy", "torch") if _gpu_count(name)), None)
            if library is None:
                raise ValueError(f"device={device!r} needs a GPU, and none was found. {_INSTALL}")
        elif kind == "cpu" and _name(library) != "torch":
            return HOST
    name = _name(library)
    if name in ("torch", "cupy") and not find_spec(name):
        raise ValueError(f"library={name!r} is not installed. {_INSTALL}")
    if name in ("torch", "cupy") and kind == "cuda":
        index = str(device).partition(":")[2] or "0"
        if not index.isdigit() or int(index) >= _gpu_count(name):
            raise ValueError(
                f"device={device!r} does not exist: {name} sees {_gpu_count(name)} GPUs."
            )
        if name == "cupy":
            import cupy

            return _cupy_backend(int(index) if ":" in str(device) else cupy.cuda.Device().id)
    if name == "torch":
        import torch

        try:
            place = torch.device(device)
        except RuntimeError:
            raise ValueError(f"device={device!r} is not known. Use 'cpu' or 'cuda'.") from None
        return _torch_backend(torch.empty(0, device=place).device)
    if name == "numpy" and kind == "cpu":
        return HOST
    if name in ("numpy", "cupy") or isinstance(library, str):
        raise ValueError(
            f"device={device!r} with library={name!r} is not known. Use 'cpu' with 'numpy' or "
            "'torch', or 'cuda' with 'cupy' or 'torch'."
        )
    return backend_of(library.empty(0, device=device))


def _name(library: Any) -> str:
    return library if isinstance(library, str) else library.__name__.rpartition(".")[2]


def _gpu_count(library: str) -> int:
    if not find_spec(library):
        return 0
    if library == "torch":
        import torch

        return torch.cuda.device_count()
    import cupy

    return cupy.cuda.runtime.getDeviceCount() if cupy.cuda.is_available() else 0


@cache
def _torch_backend(device: Any) -> Backend:
    if device.type == "cuda":
        from semiaxis._backend.cuda_torch import CudaTorchBackend

        return CudaTorchBackend(device)
    from semiaxis._backend.pytorch import TorchBackend

    return TorchBackend(device)


@cache
def _cupy_backend(index: int) -> Backend:
    from semiaxis._backend.cuda_cupy import CupyBackend

    return CupyBackend(index)


_standard_backend = cache(Backend)
