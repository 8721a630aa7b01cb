"""What each stored type promises, and which type its results take."""

from dataclasses import dataclass, replace
from typing import Literal

Width = Literal["float32", "float64"]
"""A floating type by name, which means the same in every array library."""


@dataclass(frozen=True)
class Precision:
    """The accuracy promise for one stored type."""

    width: Width
    """The type of results."""
    eps: float
    """The spacing of stored values near 1."""
    tolerance: float
    """The relative error allowed in a variance."""
    floor: float
    """The share of the largest variance down to which `tolerance` holds."""

    @staticmethod
    def of(dtype: object) -> "Precision":
        """Look up a real, integer or boolean dtype of any library."""
        return _NARROW.get(type_name(dtype), DOUBLE)


def type_name(dtype: object) -> str:
    """Name a dtype without its library or byte order, as in "float32"."""
    kind = getattr(dtype, "type", None)
    return kind.__name__ if kind else str(dtype).rpartition(".")[2]


DOUBLE = Precision("float64", eps=2.0**-52, tolerance=1e-8, floor=1e-12)
SINGLE = Precision("float32", eps=2.0**-23, tolerance=1e-4, floor=1e-9)
_NARROW = {
    "float32": SINGLE,
    "float16": replace(SINGLE, eps=2.0**-10),
    "bfloat16": replace(SINGLE, eps=2.0**-7),
}
