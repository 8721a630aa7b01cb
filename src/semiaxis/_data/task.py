"""Whether a target holds classes or amounts."""

from collections.abc import Collection

TASKS = ("auto", "classification", "regression")
MOST_CODES = 10
"""More whole numbers than this are taken to be amounts, and not the codes of classes."""


def guess_task(distinct: Collection[float]) -> str:
    """Take the distinct values of a numeric target as classes if they are two, or a few codes."""
    coded = len(distinct) <= MOST_CODES and all(value % 1 == 0 for value in distinct)
    return "classification" if coded or len(distinct) <= 2 else "regression"
