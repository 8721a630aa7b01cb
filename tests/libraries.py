"""The array libraries and devices that each test runs on."""

import importlib
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pytest
from array_api_compat import array_namespace, device

NAMES = ("numpy", "strict", "strict-float32", "torch", "torch-kernels", "torch-cuda", "cupy")
"""`torch-kernels` makes CPU tensors take the route of CUDA ones, and not go through NumPy."""


@dataclass(frozen=True)
class Library:
    """Moves test data in and out of one library, without the help of semiaxis."""

    name: str
    xp: Any
    device: Any

    @property
    def has_float64(self):
        return self.name != "strict-float32"

    @property
    def is_torch(self):
        return self.name.startswith("torch")

    def put(self, values, dtype=None):
        """Copy values here. A test of float64 is skipped where there is none."""
        values = np.array(values, dtype=dtype, order="K")
        if values.dtype == np.float64 and not self.has_float64:
            pytest.skip("this device has no float64")
        if self.name == "numpy":
            values.flags.writeable = False
            return values
        return self.xp.asarray(values, device=self.device)

    def get(self, array):
        """Copy an array to NumPy, after checking that it is on this library and device."""
        assert array_namespace(array) is self.xp
        assert device(array) == self.device
        if self.is_torch:
            return array.numpy(force=True)
        if self.name == "cupy":
            return array.get()
        return array if self.name == "numpy" else np.from_dlpack(array, device="cpu")


@cache
def find(name):
    """Load a library, or return None if this machine cannot run it."""
    family = name.partition("-")[0]
    try:
        module = importlib.import_module("array_api_strict" if family == "strict" else family)
    except ImportError:
        return None
    if family == "strict":
        place = module.Device("device1" if name == "strict" else "no_float64")
    elif family == "cupy":
        place = module.cuda.Device(0) if module.cuda.is_available() else None
    elif name == "torch-cuda":
        place = module.device("cuda", 0) if module.cuda.is_available() else None
    else:
        place = module.device("cpu") if family == "torch" else "cpu"
    return None if place is None else Library(name, array_namespace(module.zeros(1)), place)
