"""The commands that print one table: describe, corr, pivot and devices."""

from collections.abc import Sequence
from typing import Any

import semiaxis as sx
from semiaxis._backend.inventory import libraries
from semiaxis._cli.options import Format, Input
from semiaxis._cli.output import show, with_decimals
from semiaxis._cli.reading.dataset import Dataset, count_incomplete
from semiaxis._cli.reading.files import open_dataset
from semiaxis._cli.reading.names import match_all
from semiaxis._cli.words import count


def describe(source: Input, quantiles: Sequence[str], form: Format) -> None:
    """Print `sx.describe`."""
    shares = _numbers(",".join(quantiles), "--quantiles") if quantiles else []
    with open_dataset(source) as data:
        names = data.variables()
        table = sx.describe(data.load(names), quantiles=shares)
    show({"summary": table}, data.account(names), form)


def corr(source: Input, form: Format, **options: Any) -> None:
    """Print `sx.corr`."""
    with open_dataset(source) as data:
        names = data.variables()
        frame = data.load(names)
    table = sx.corr(frame, **options)
    n_incomplete = count_incomplete(frame)
    if options["missing"] == "drop":
        notes = data.account(names, n_incomplete)
    else:
        notes = data.account(names)
        if n_incomplete:
            rows = count(n_incomplete, "row")
            notes.append(f"Cells are missing in {rows}. Each pair uses the rows that have both.")
    show({"correlations": with_decimals(table, 3) if form == "table" else table}, notes, form)


def pivot(
    source: Input,
    by: Sequence[str],
    across: Sequence[str],
    statistics: Sequence[str],
    bins: Sequence[str],
    form: Format,
) -> None:
    """Print `sx.pivot_table`."""
    wanted = [name.strip().lower() for text in statistics for name in text.split(",")]
    wanted = wanted or ["mean" if source.columns else "count"]
    with open_dataset(source) as data:
        down, top = match_all(by, data.kinds, "--by"), match_all(across, data.kinds, "--across")
        keys = list(dict.fromkeys([*down, *top]))
        counting = set(wanted) <= {"count", "percent"}
        values = [] if counting and not source.columns else data.variables(besides=keys)
        edges = dict(_bins(text, data) for text in bins)
        for name in edges:
            if name not in keys:
                raise ValueError(f"--bins names {name!r}, which is not in --by or --across.")
        frame = data.load([*keys, *values], keys=[x for x in keys if x not in edges])
    for key in (frame[name] for name in keys if name not in edges):
        if key.dtype.is_float() and (key.abs() >= 2**53).any():  # Distinct codes would be merged.
            raise ValueError(
                f"The key {key.name!r} has numbers too long to compare.\nName it in --categories."
            )
    table = sx.pivot_table(
        frame, values or None, index=down, columns=top or None, aggfunc=wanted, bins=edges
    )
    show({"pivot": table}, data.account(frame.columns), form)


def devices(form: Format) -> None:
    """Print each library's version and devices, and then what to install."""
    found = libraries()
    columns = {
        "version": [library.version or "not available" for library in found],
        "devices": ["; ".join(library.devices) or "none" for library in found],
    }
    advice = [library.advice for library in found if library.advice]
    names = [library.name for library in found]
    show({"devices": sx.Table.of(columns, names, index_name="library", notes=advice)}, [], form)


def _bins(text: str, data: Dataset) -> tuple[str, float | list[float]]:
    key, equals, numbers = text.rpartition("=")
    if not equals:
        raise ValueError(f"--bins takes KEY=WIDTH or KEY=EDGE,EDGE,..., not {text!r}.")
    name, edges = data.find(key, "--bins"), _numbers(numbers, "--bins")
    data.require_numbers([name])
    return name, edges if len(edges) > 1 else edges[0]


def _numbers(text: str, option: str) -> list[float]:
    try:
        return [float(part) for part in text.split(",")]
    except ValueError:
        raise ValueError(f"{option} takes numbers with commas between, not {text!r}.") from None
