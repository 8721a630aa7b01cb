"""Naming columns in messages, and matching them to those that a model was fitted on."""

from collections.abc import Hashable, Iterable, Sequence

_MOST_LISTED = 8


def list_labels(noun: str, labels: Sequence[object]) -> str:
    """Write, for example, "columns 'a', 'b' and 3 more". `repr` keeps control codes harmless."""
    listed = ", ".join(repr(label) for label in labels[:_MOST_LISTED])
    more = f" and {len(labels) - _MOST_LISTED:,} more" if len(labels) > _MOST_LISTED else ""
    return f"{noun}{'s' if len(labels) != 1 else ''} {listed}{more}"


def require_same_names(found: Sequence[Hashable], expected: Sequence[Hashable], where: str) -> None:
    """Raise an error that says how the columns of `where` differ from the expected ones."""
    if tuple(found) == tuple(expected):
        return
    found_set, expected_set = set(found), set(expected)
    missing = [name for name in expected if name not in found_set]
    unseen = [name for name in found if name not in expected_set]
    faults = [
        *([f"lacks {list_labels('column', missing)}"] if missing else []),
        *([f"has unexpected {list_labels('column', unseen)}"] if unseen else []),
    ]
    raise ValueError(
        f"{where} {' and '.join(faults) or 'has its columns in another order'}. "
        f"Pass {list_labels('column', expected)}, in that order."
    )


def claim_names(names: Iterable[str], taken: set[str]) -> list[str]:
    """Add each name to `taken`, with underscores appended until it is new."""
    result = []
    for name in names:
        while name in taken:
            name += "_"
        taken.add(name)
        result.append(name)
    return result
