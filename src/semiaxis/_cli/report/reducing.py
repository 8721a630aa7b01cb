"""The sections that reduce the columns: components, outliers and a selection."""

import numpy as np

import semiaxis as sx
from semiaxis._cli.output import first_columns, with_decimals
from semiaxis._cli.reading.dataset import LABEL, as_text
from semiaxis._cli.report.parts import Panel, Picture, Section, drawn
from semiaxis._cli.report.study import Study
from semiaxis._cli.selection import Choice, choose
from semiaxis._cli.words import count, listed

MOST_OUTLIERS = 15
_ALPHA = 0.01
_ENOUGH = 0.9
_SHOWN_COMPONENTS = 4


def components(study: Study) -> Section:
    """Set PCA in the columns' own units beside that of standardised columns."""
    raw = sx.PCA(device=study.device).fit(study.complete[study.numeric])
    if not raw.explained_variance_.any():
        raise ValueError("No column varies.")
    models = {"In the columns' own units": raw, "Standardised": study.standardised}
    needed = [_enough(model) for model in models.values()]
    sentence = (
        f"To keep {_ENOUGH:.0%} of the variance of {len(study.numeric)} columns takes "
        f"{count(needed[0], 'component')} in their own units, and {needed[1]} once each has the "
        f"same variance.{_rows_used(study, study.frame.height - study.complete.height)}"
    )
    return Section(sentence, [_model_panel(study, title, x) for title, x in models.items()])


def outliers(study: Study) -> Section:
    """List the rows beyond the control limits of the leading standardised components."""
    X, whole = study.complete[study.numeric], study.standardised
    model = whole.truncate(max(int((whole.explained_variance_ > 1).sum()), 1))
    flagged = np.flatnonzero(model.outliers(X, _ALPHA, training=True))
    basis = f"the first {count(model.n_components_, 'standardised component')}".replace(" 1 ", " ")
    chance = f"Normal data would have about {_ALPHA:.0%} of its rows there."
    if not flagged.size:
        return Section(f"No row lies unusually far along {basis}, or far from them. {chance}")
    rows, limits = X[flagged], model.control_limits(_ALPHA, training=True)
    distances = np.column_stack([model.t_squared(rows), model.squared_residuals(rows)])
    excess = (distances / np.maximum(tuple(limits), np.finfo(float).tiny ** 0.5)).max(axis=1)
    worst = np.argsort(-excess, kind="stable")[:MOST_OUTLIERS]
    deviations = (rows[worst].to_numpy() - whole.mean_) / whole.scale_
    oddest = np.abs(deviations).argmax(axis=1)
    labels = study.complete[LABEL].gather(flagged[worst]).fill_null("(no label)").to_list()
    cells = {
        "T²": [f"{x:.1f}" for x in distances[worst, 0]],
        "squared residual": [f"{x:.1f}" for x in distances[worst, 1]],
        "most unusual column": [study.numeric[j] for j in oddest],
        "standard deviations": [
            f"{row[j]:+.1f}" for row, j in zip(deviations, oddest, strict=True)
        ],
    }
    notes = ["The limits are {:.1f} for T² and {:.1f} for the squared residual.".format(*limits)]
    notes += [f"These are the furthest {MOST_OUTLIERS}."] * (flagged.size > MOST_OUTLIERS)
    furthest = f"the row labelled {labels[0]}" if labels[0].isdecimal() else labels[0]
    sentence = (
        f"There {'is' if flagged.size == 1 else 'are'} {count(flagged.size, 'row')} out of "
        f"{X.height:,} unusually far along {basis}, or far from them. The furthest is "
        f"{furthest}, which stands out most in {study.numeric[oddest[0]]}. {chance}"
    )
    return Section(sentence, [Panel(tables=[sx.Table.of(cells, labels, notes=notes)])])


def selection(study: Study) -> Section:
    """Choose the columns that predict the target, or without one, those that differ."""
    y = None if study.target is None else study.frame[study.target]
    X = study.measurements if y is None else study.frame[study.variables]
    found = choose(X, y, Choice(task=study.task, device=study.device))
    purpose = "" if y is None else f" to predict {y.name}"
    if len(found.kept) == X.width:
        sentence = f"{found.how} keeps every column{purpose}."
    else:
        kept = f"{len(found.kept)} of {count(X.width, 'column')}{purpose}"
        sentence = f"{found.how} keeps {kept}{': ' * bool(found.kept)}{listed(found.kept)}."
    panels = [Panel(tables=[found.for_people()])]
    if isinstance(found.selector, sx.SubsetSelector):
        picture = drawn(lambda ax: sx.plot.subset_scores(found.selector, ax=ax))
        panels.insert(0, Panel(pictures=[Picture("The best score at each size", picture)]))
    return Section(sentence + _rows_used(study, found.n_incomplete), panels)


def _enough(model: sx.PCA) -> int:
    return int((np.cumsum(model.explained_variance_ratio_) < _ENOUGH).sum()) + 1


def _rows_used(study: Study, n_incomplete: int) -> str:
    complete = count(study.frame.height - n_incomplete, "complete row")
    return f" This uses the {complete}, and leaves out {n_incomplete:,}." if n_incomplete else ""


def _model_panel(study: Study, title: str, model: sx.PCA) -> Panel:
    rows = study.complete
    colours = None if study.target is None else rows[study.target]
    if colours is not None and study.task == "classification":
        colours = as_text(colours)
    scree = drawn(lambda ax: sx.plot.scree(model, ax=ax), 4.8, 2.8)
    biplot = drawn(
        lambda ax: sx.plot.biplot(model, rows[study.numeric], labels=colours, ax=ax), 4.8, 4.2
    )
    squares = model.components_[0] ** 2
    order = np.argsort(-squares, kind="stable")
    leaders = [study.numeric[j] for j in order[: (np.cumsum(squares[order]) < 0.5).sum() + 1]]
    sentence = (
        f"PC1 holds {model.explained_variance_ratio_[0]:.1%} of the variance, and rests mostly on "
        f"{listed(leaders, 6)}."
    )
    pictures = [Picture(f"{title}: scree plot", scree), Picture(f"{title}: biplot", biplot)]
    weights = with_decimals(first_columns(model.loadings(), _SHOWN_COMPONENTS), 3)
    return Panel(title, pictures, [weights], sentence)
