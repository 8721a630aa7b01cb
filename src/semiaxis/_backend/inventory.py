"""Which array libraries are installed, and which devices each can see."""

from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec

from semiaxis._backend.lookup import _gpu_count, find_backend

_EXTRAS = {"numpy": "", "torch": "`torch`", "cupy": "`cuda12` or `cuda13`"}


@dataclass(frozen=True)
class Library:
    """What one library offers on this machine."""

    name: str
    version: str | None
    devices: list[str]
    """Each as `device=` names it, and a GPU with its model."""
    advice: str = ""


def libraries() -> list[Library]:
    """Import each library that is installed, and ask it for its devices."""
    return [_examine(name) for name in _EXTRAS]


def _examine(name: str) -> Library:
    if find_spec(name) is None:
        return Library(
            name, None, [], f"For {name}, install semiaxis with the extra {_EXTRAS[name]}."
        )
    try:
        module = import_module(name)
        n_gpus = 0 if name == "numpy" else _gpu_count(name)
        gpus = [find_backend(f"cuda:{index}", name).description() for index in range(n_gpus)]
    except Exception as error:  # A wrong driver fails in many ways, and each is the finding.
        return Library(name, None, [], f"{name} is installed, but does not load: {error}")
    advice = ""
    if name == "torch" and module.version.cuda is None:
        advice = "This build of torch has no CUDA. For an NVIDIA GPU, install one that has."
    elif name != "numpy" and not n_gpus:
        advice = f"{name} sees no GPU. Check the driver with nvidia-smi, and CUDA_VISIBLE_DEVICES."
    devices = ["cpu"] * (name != "cupy") + [gpu.removeprefix(f"{name} on ") for gpu in gpus]
    return Library(name, str(module.__version__), devices, advice)
