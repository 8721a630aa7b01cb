"""Checking the kinds of option that many public names take."""

import copy
from collections.abc import Collection, Container, Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np


def require_one_of(name: str, value: object, allowed: Collection[str]) -> None:
    """Refuse a value that is not among the allowed words."""
    if not (isinstance(value, str) and value in allowed):
        raise ValueError(
            f"{name}={value!r} is not valid. Pass one of {', '.join(map(repr, allowed))}."
        )


def require_at_least(name: str, value: Any, least: int) -> None:
    """Refuse anything but a number of at least `least`."""
    if not (isinstance(value, (int, float, Real)) and float(value) >= least):
        raise ValueError(f"{name}={value!r} is not valid. Pass a number of at least {least}.")


def as_count(name: str, value: Any, least: int) -> int:
    """Refuse anything but a whole number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name}={value!r} is not valid. Pass a whole number of at least {least}.")
    return int(value)


def as_list(items: Any, known: Container[Any] = ()) -> list[Any]:
    """Make a list of no item, one item or several. A tuple that is `known` is one item."""
    if items is None:
        return []
    single = isinstance(items, str | bytes) or (isinstance(items, tuple) and items in known)
    return [items] if single or not isinstance(items, Iterable) else list(items)


def as_seed(random_state: Any) -> int:
    """Draw a seed from a copy of a generator, so that the user's own is left as it was."""
    if random_state is None:
        return 0
    if isinstance(random_state, Integral) and int(random_state) >= 0:
        return int(random_state)
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(copy.deepcopy(random_state).bytes(4))
    raise ValueError(
        f"random_state={random_state!r} is not valid. Pass None, a whole number of at least 0, "
        "or a NumPy generator."
    )
