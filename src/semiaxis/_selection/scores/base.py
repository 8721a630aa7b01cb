"""The interface between every score and every search."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from math import isnan

import numpy as np

from semiaxis._backend import Array
from semiaxis._selection.space import Space, toggled

_MASK_CELLS = 2**22


class Score(ABC):
    """Gives each subset a loss: lower is better, and infinite if the subset cannot be fitted."""

    name: str
    """What the score is called in a summary."""
    most_subsets: int
    """How many subsets an exhaustive search may score one by one."""
    sign = 1.0
    offset = 0.0
    """Users see ``offset + sign * loss``."""

    def __init__(self, space: Space) -> None:
        self.space = space
        self._known: dict[bytes, float] = {}

    def losses(self, subsets: Array, *, race: bool = False) -> Array:
        """Score the subset in each row. One that was scored before is remembered.

        In a `race`, only the best is sure to be scored, and others may get infinity.
        """
        keys = [row.tobytes() for row in np.packbits(subsets, axis=1)]
        if new := {key: i for i, key in enumerate(keys) if key not in self._known}:
            found = (self.race if race else self.evaluate)(subsets[list(new.values())]).tolist()
            self._known |= {key: x for key, x in zip(new, found, strict=True) if not isnan(x)}
        return np.array([self._known.get(key, np.inf) for key in keys])

    def neighbours(self, subset: Array, moves: Array) -> Array:
        """Race a subset with each of `moves` added, or else with each dropped."""
        step = max(_MASK_CELLS // len(subset), 1)
        parts = np.split(moves, range(step, len(moves), step))
        return np.concatenate([self.losses(toggled(subset, part), race=True) for part in parts])

    @abstractmethod
    def evaluate(self, subsets: Array) -> Array:
        """Score subsets that are new."""

    def race(self, subsets: Array) -> Array:
        """Score subsets that are new, or give NaN for any that is sure not to be the best."""
        return self.evaluate(subsets)

    def trimmed(self, subsets: Array) -> Array:
        """Drop from each subset the variables that only repeat its others."""
        return subsets

    def admits(self, subsets: Array) -> Array:
        """Tell which subsets `trimmed` would leave whole. If one is not, no larger one is."""
        return np.ones(len(subsets), dtype=bool)

    def fullest(self) -> Array:
        """Make the largest subset, as one row."""
        return self.trimmed(np.ones((1, self.space.n_variables), dtype=bool))

    def least_loss(self, size: int) -> float:
        """Give a loss that no subset of this size or more can beat."""
        return -np.inf

    def bounds(self) -> "Bounds | None":
        """Give the means to rule subsets out unseen, if dropping a variable never helps the fit."""
        return None


@dataclass(frozen=True)
class Drops:
    """What dropping free variables costs each of some subsets, in misfit."""

    misfits: Array
    """Of shape (subsets,), before any drop."""
    rises: Array
    """Of shape (subsets, variables), for dropping one variable."""
    overlaps: Array
    """Of shape (subsets,). Dropping several costs at least the sum of their rises over this."""
    aliased: Array
    """Of shape (subsets, variables): those that seem to repeat the others."""


@dataclass(frozen=True)
class Finished:
    """The answers for some subsets, which then need no branching."""

    which: Array
    best: Array
    """Of shape (subsets, sizes, variables): the best that each holds, of each size."""
    misfits: Array


@dataclass(frozen=True)
class Bounds:
    """A loss that grows with a misfit and with the number of coefficients."""

    drops: Callable[[Array, Array], Drops]
    """Takes subsets, and which of their variables are free to go."""
    loss: Callable[[Array, Array], Array]
    """Takes misfits and numbers of coefficients."""
    widths: Array
    """The number of coefficients of each variable on its own."""
    n_aliased: int
    """How many of those are lost when all variables are together."""
    most_variables: int
    finish: Callable[[Array, Array], Iterable[Finished]] = lambda subsets, free: ()
    """Takes what `drops` does, and answers for the subsets that are quicker solved than bounded."""
