"""The commands `pca` and `transform`, which hold only a few batches of a file at a time."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import polars as pl

import semiaxis as sx
from semiaxis._cli.options import Format, Input
from semiaxis._cli.output import (
    first_columns,
    notify,
    require_apart,
    show,
    with_decimals,
    write_csv,
)
from semiaxis._cli.reading.dataset import LABEL, Dataset, count_incomplete, tracked
from semiaxis._cli.reading.files import open_dataset
from semiaxis._cli.words import count, listed
from semiaxis._data.files import written_whole
from semiaxis._data.schedule import read_ahead
from semiaxis._pca.analysis import Analysis

MOST_STREAMED_COLUMNS = 2048
"""Batches are summed into a p x p matrix. Past this, the solvers for whole tables are better."""
_SHOWN_COMPONENTS = 6
_BATCHES_AHEAD = 3


@dataclass(frozen=True)
class View:
    """What `pca` prints."""

    loadings: str
    varimax: bool
    only: str | None
    form: Format


def pca(
    source: Input,
    components: str | None,
    options: dict[str, Any],
    view: View,
    *,
    scores: Path | None,
    save: Path | None,
) -> None:
    """Fit, write what was asked for, and print the variances and loadings."""
    require_apart([scores, save], [source.path])
    if scores is not None:
        _require_csv(scores)
    if view.varimax and components is None:
        raise ValueError("--varimax rotates the components that are kept. Choose them with -k.")
    with open_dataset(source) as data:
        names = data.variables()
        model = _fit(data, names, n_components=_as_components(components), **options)
        tables = _tables(model, view, every=components is not None)
        notes = _account(model, data, names)
        if scores is not None:
            with written_whole(scores) as file:
                notes += _write_scores(model, data, names, file)
            notes.append(f"Wrote the scores to {scores}.")
    if save is not None:
        model.save(save)
        notes.append(f"Wrote the model to {save}.")
    show(tables, notes, view.form)


def transform(path: Path, source: Input, output: Path | None, device: str | None) -> None:
    """Score the rows of the input, whose columns are matched to the model's by name."""
    require_apart([output], [path, source.path])
    if output is not None:
        _require_csv(output)
    model = Analysis.load(path)
    model.device = device
    with open_dataset(source) as data:
        names = _model_columns(model, data)
        with nullcontext(sys.stdout.buffer) if output is None else written_whole(output) as file:
            notes = _write_scores(model, data, names, file)
    notify([*data.account(names), *notes, *[f"Wrote the scores to {output}."] * bool(output)])


def _fit(data: Dataset, names: Sequence[str], **options: Any) -> Analysis:
    if options["missing"] == "iterative" or len(names) > MOST_STREAMED_COLUMNS:
        return Analysis(**options).fit(data.load(names))
    with read_ahead(data.batches(names), _BATCHES_AHEAD) as batches:
        model = Analysis(**options)
        first = list(islice(batches, 2))
        return model.fit(first[0] if len(first) == 1 else chain(first, batches))


def _as_components(text: str | None) -> int | float | str | None:
    if text is None or text.lower() in ("kaiser", "mle"):
        return text and text.lower()
    if text.isdecimal():
        return int(text)
    with suppress(ValueError):
        if 0 < (share := float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)) < 1:
            return share
    raise ValueError(
        f"--components takes a count, a share under 1 such as 0.9, kaiser or mle, not {text!r}."
    )


def _account(model: Analysis, data: Dataset, names: Sequence[str]) -> list[str]:
    dropped = model.n_incomplete_rows_ if model.missing == "drop" else 0
    notes = data.account(names, dropped)
    if dropped:
        notes.append("--missing mean or --missing iterative fills such cells in.")
    elif model.n_missing_cells_:
        how = "with column means" if model.missing == "mean" else "from the rest of their rows"
        cells, where = count(model.n_missing_cells_, "missing cell"), data.incomplete_columns()
        notes.append(f"Filled {cells} in {listed(where)} {how}.")
    if model.scale:
        return [*notes, "Standardised the columns. --no-scale keeps their own units."]
    return [*notes, "Centred the columns, and kept their own units."]


def _tables(model: Analysis, view: View, *, every: bool) -> dict[str, sx.Table]:
    summary = model.summary()
    summary = first_columns(summary, len(summary.columns))  # The notices say what its notes do.
    loadings = model.loadings(view.loadings, "varimax" if view.varimax else None)
    if view.form == "table":
        if np.isnan(summary[:, "p_value"]).all():
            summary = first_columns(summary, summary.columns.index("p_value"))
        if (k := model.n_components_) > _SHOWN_COMPONENTS and not every:
            note = f"The first {_SHOWN_COMPONENTS} of {k:,}. -k chooses how many to keep."
            loadings = first_columns(loadings, _SHOWN_COMPONENTS, note)
        fixed = summary.columns if model.scale else summary.columns[1:]
        summary, loadings = with_decimals(summary, 4, fixed), with_decimals(loadings, 4)
    tables = {"summary": summary, "loadings": loadings}
    return {name: table for name, table in tables.items() if view.only in (None, name)}


def _model_columns(model: Analysis, data: Dataset) -> list[str]:
    if hasattr(model, "feature_names_in_"):
        names = [data.find(name, "the model") for name in model.feature_names_in_]
        data.require_numbers(names)
    elif len(names := data.variables()) != (n_columns := model.components_.shape[1]):
        raise ValueError(
            f"The model has {count(n_columns, 'column')} with no names, but the input "
            f"has {len(names)}.\nChoose as many with --columns, in the model's order."
        )
    return names


def _write_scores(model: Analysis, data: Dataset, names: list[str], file: BinaryIO) -> list[str]:
    """Write a row of scores for each row of the input, and say if any had to be estimated."""
    fitted = list(getattr(model, "feature_names_in_", ()))
    components = [f"PC{number}" for number in range(1, model.n_components_ + 1)]
    title = data.label(names) or "row"
    title += "_" * (title in components)
    n_incomplete = 0

    def scored(batches: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        nonlocal n_incomplete
        for batch in batches:
            X = batch[names]
            if (n := count_incomplete(X)) and model.missing == "raise":
                raise ValueError(
                    f"Cells are missing in {listed(data.incomplete_columns())}, and this model "
                    "refuses them.\nFill them in, or fit a model with --missing."
                )
            n_incomplete += n
            rows = X.rename(dict(zip(names, fitted, strict=True))) if fitted else X.to_numpy()
            scores = pl.DataFrame(model.transform(rows), components, orient="row")
            yield scores.insert_column(0, batch[LABEL].alias(title))

    with read_ahead(data.batches(names, labelled=True), _BATCHES_AHEAD) as batches:
        write_csv(scored(tracked(batches)), file)
    return [f"Estimated the scores of {count(n_incomplete, 'incomplete row')}."] * bool(
        n_incomplete
    )


def _require_csv(path: Path) -> None:
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".parquet", ".npy", ".json", ".tsv"):
        raise ValueError(f"Scores are written as CSV, so name the file {path.with_suffix('.csv')}.")
