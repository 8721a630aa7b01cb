"""Matching names typed on the command line to those in a file."""

import unicodedata
from collections.abc import Collection, Iterable
from difflib import get_close_matches

from semiaxis._data.labels import list_labels


def match(typed: str, names: Collection[str], option: str, noun: str = "column") -> str:
    """Find the name that was meant: the same, or else the same but for case and spaces."""
    found = _candidates(typed, names)
    if len(found) == 1:
        return found[0]
    if found:
        raise ValueError(f"{option} {typed!r} could be any of the {list_labels(noun, found)}.")
    folded = {_folded(name): name for name in names}
    close = get_close_matches(_folded(typed), folded, n=1)
    hint = f"It has {list_labels(noun, list(names))}."
    hint = f"Did you mean {folded[close[0]]!r}?" if close else hint
    raise ValueError(f"The input has no {noun} {typed!r}, which {option} names.\n{hint}")


def match_all(typed: Iterable[str], names: Collection[str], option: str) -> list[str]:
    """Match lists such as "a,b". A name may itself have a comma in it."""
    parts = (
        part
        for text in typed
        for part in ([text] if _candidates(text, names) else filter(str.strip, text.split(",")))
    )
    return list(dict.fromkeys(match(part, names, option) for part in parts))


def _candidates(typed: str, names: Collection[str]) -> list[str]:
    return [typed] if typed in names else [x for x in names if _folded(x) == _folded(typed)]


def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())
