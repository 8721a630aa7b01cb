"""The command `select`, and the choice of columns that the report shows too."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import polars as pl

import semiaxis as sx
from semiaxis._categories.target import MOST_CLASSES
from semiaxis._cli.options import Format, Input
from semiaxis._cli.output import show
from semiaxis._cli.reading.dataset import Dataset
from semiaxis._cli.reading.files import open_dataset
from semiaxis._cli.reading.kinds import Kind
from semiaxis._cli.reading.names import match_all
from semiaxis._cli.words import count, listed
from semiaxis._data.task import guess_task


@dataclass(frozen=True)
class Choice:
    """How to choose. What is None is settled by the target, or left to the selector."""

    method: str | None = None
    criterion: str | None = None
    size: int | None = None
    keep: Sequence[str] = ()
    threshold: float | None = None
    task: str = "auto"
    device: str | None = None


@dataclass(frozen=True)
class Selection:
    """A fitted selector, the columns that it kept, and a phrase that says how."""

    selector: Any
    kept: list[str]
    how: str
    n_incomplete: int = 0
    """How many rows were left out, for missing cells in the columns `gaps`."""
    gaps: Sequence[str] = ()
    owners: Mapping[Any, str] = field(default_factory=dict)
    """The category that each dummy column belongs to."""

    def for_people(self) -> sx.Table:
        """Give the summary, with each subset of a search as a change from the one before."""
        table = self.selector.summary()
        if not isinstance(self.selector, sx.SubsetSelector):
            return table
        subsets = [
            dict.fromkeys(self.owners.get(name, name) for name in subset)
            for subset in self.selector.subsets_.values()
        ]
        changes = [
            listed(
                [f"{'+' if x in new else '-'}{x}" for x in new | old if (x in new) != (x in old)], 6
            )
            for old, new in pairwise([{}, *subsets])
        ]
        cells = {
            "score": table[:, "score"],
            "chosen": ["yes" if chosen else "" for chosen in table[:, "chosen"]],
            "change": changes,
        }
        return sx.Table.of(cells, table.index, index_name=table.index_name, notes=table.notes)


def select(source: Input, target: str | None, choice: Choice, form: Format) -> None:
    """Print a selector's summary, and what it kept."""
    with open_dataset(source) as data:
        outcome = find_target(data, target)
        supervised = bool(outcome) and choice.method != "correlation"
        names = data.variables(besides=outcome, text=supervised)
        frame = data.load([*names, *outcome] if supervised else names)
    y = frame[outcome[0]] if supervised else None
    found = choose(frame[names], y, choice)
    notes = data.account(frame.columns, found.n_incomplete, found.gaps)
    notes += [] if y is None else explain_task(y, choice.task)
    notes.append(
        f"{found.how} kept {len(found.kept)} of {len(names)}: {listed(found.kept) or 'none'}."
    )
    tables = {"summary": found.for_people() if form == "table" else found.selector.summary()}
    if form == "json":
        tables["columns"] = sx.Table.of({"kept": [name in found.kept for name in names]}, names)
    show(tables, notes, form)


def find_target(data: Dataset, typed: str | None) -> list[str]:
    """Give the target as a list of one column, or of none."""
    names = [] if typed is None else [data.find(typed, "--target")]
    data.require_numbers(name for name in names if data.kinds[name] is Kind.EMPTY)
    return names


def settle_task(y: pl.Series, task: str) -> str:
    """Take text, two values or a few whole numbers as classes, unless `task` says otherwise."""
    if y.dtype == pl.String and task == "regression":
        raise ValueError(f"--task regression needs numbers, but the target {y.name!r} is text.")
    values = y.drop_nulls().unique()
    if len(values) < 2:
        raise ValueError(f"The target {y.name!r} is constant, so no column can explain it.")
    if task == "auto":
        task = "classification" if y.dtype == pl.String else guess_task(values)
    if task == "classification" and len(values) > MOST_CLASSES:
        raise ValueError(
            f"The target {y.name!r} has {len(values):,} classes, and the limit is {MOST_CLASSES}."
        )
    return task


def explain_task(y: pl.Series, task: str) -> list[str]:
    """Say so if numbers were guessed to be classes."""
    if task != "auto" or y.dtype == pl.String or settle_task(y, task) == "regression":
        return []
    values = count(y.drop_nulls().n_unique(), "value")
    return [f"Took the {values} of {y.name} as classes. --task regression takes them as amounts."]


def choose(X: pl.DataFrame, y: pl.Series | None, choice: Choice) -> Selection:
    """Fit the selector that suits the target, on the rows that it can use."""
    keep = match_all(choice.keep, X.columns, "--keep")
    if y is None:
        if choice.method not in (None, "correlation"):
            raise ValueError(f"--method {choice.method} needs a column to predict. Pass --target.")
        options = _given(choice, "The correlation filter", "threshold", "keep", "device")
        options["keep"] = keep
        selector = sx.CorrelationFilter(**options).fit(X)
        how = f"A filter on correlations over {selector.threshold:g}"
        return Selection(selector, list(selector.get_feature_names_out()), how)

    task = settle_task(y, choice.task)
    many_classes = task == "classification" and y.drop_nulls().n_unique() > 2
    method = choice.method or ("tree" if many_classes else "stepwise")
    if many_classes and method != "tree":
        raise ValueError(
            f"--method {method} predicts amounts or two classes, but {y.name!r} has more.\n"
            "Pass --method tree, or --task regression."
        )
    # A tree takes missing cells, and to any model a missing category is a level.
    needed = [column for column in X if column.dtype != pl.String and method != "tree"]
    complete = pl.select(pl.all_horizontal(c.is_not_null() for c in [y, *needed])).to_series()
    gaps = [column.name for column in [*needed, y] if column.has_nulls()]
    if not complete.any():
        raise ValueError(f"Every row has a missing cell, in {listed(gaps)}. Pass --exclude.")
    X, y, n_incomplete = X.filter(complete), y.filter(complete), len(y) - int(complete.sum())
    encoder = sx.DummyEncoder().fit(X)
    dummies = dict(zip(encoder.get_feature_names_out(), encoder.transform(X).T, strict=True))
    if method == "tree":
        _given(choice, "A tree", "device")  # It runs on the host wherever the rest does.
        selector, how = sx.TreeSelector(task=task), f"A pruned {task} tree"
    else:
        options = _given(choice, "A subset search", "criterion", "size", "keep", "device")
        model = "linear" if task == "regression" else "logistic"
        options |= {"n_features_to_select": options.pop("size", None), "keep": keep}
        selector = sx.SubsetSelector(
            model, search=method, feature_groups=encoder.feature_groups_, **options
        )
        how = f"{method.capitalize()} {model} regression, judged by {selector.criterion.upper()},"
    selector.fit(dummies, y.to_numpy())
    names, groups = list(dummies), encoder.feature_groups_
    owners = {names[j]: str(category) for category, positions in groups.items() for j in positions}
    kept = dict.fromkeys(owners.get(name, name) for name in selector.get_feature_names_out())
    return Selection(selector, list(kept), how, n_incomplete, gaps, owners)


def _given(choice: Choice, selector: str, *allowed: str) -> dict[str, Any]:
    """Collect the options that were passed, and refuse one that would have no effect."""
    names = ("criterion", "size", "keep", "threshold", "device")
    given = {
        name: value for name in names if (value := getattr(choice, name)) not in (None, (), [])
    }
    if unused := [f"--{name}" for name in given if name not in allowed]:
        raise ValueError(f"{selector} has no use for {listed(unused)}. See --method and --target.")
    return given
