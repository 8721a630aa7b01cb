"""The sections that look at the columns as they are."""

import math

import numpy as np
import polars as pl

import semiaxis as sx
from semiaxis._cli.output import with_decimals
from semiaxis._cli.reading.dataset import as_text
from semiaxis._cli.report.parts import Panel, Picture, Section, drawn
from semiaxis._cli.report.study import Study
from semiaxis._cli.words import count, listed

MOST_CATEGORIES = 8
_MOST_HISTOGRAMS = 30
_SKEWED = 1.0
_STRONG = 0.7


def summary(study: Study) -> Section:
    """Tabulate each numeric column, and name the largest variance and the most gaps."""
    table = sx.describe(study.measurements)
    shares, missing = np.nan_to_num(table[:, "variance_share"]), table[:, "missing"]
    sentence = "No cell is missing."
    if missing.any():
        emptiest = f"{table.index[missing.argmax()]} lacks the most ({missing.max():,.0f})"
        sentence = f"The table lacks {count(int(missing.sum()), 'number')}, and {emptiest}."
    if len(shares) > 1 and shares.any():
        largest = f"{table.index[shares.argmax()]} has the largest variance"
        sentence = f"In its own units, {largest}: {shares.max():.1%} of the total. {sentence}"
    return Section(sentence, [Panel(tables=[with_decimals(table, 3, ["variance_share"])])])


def distributions(study: Study) -> Section:
    """Draw histograms, and name the skewed columns."""
    numbers = study.measurements
    skews = {column.name: skew for column in numbers if abs(skew := column.skew() or 0) > _SKEWED}
    tails = [
        f"{side} in {listed(names, 6)}"
        for side, sign in (("right", 1), ("left", -1))
        if (names := [name for name, skew in skews.items() if sign * skew > 0])
    ]
    sentence = f"No column is strongly skewed: every skewness is within ±{_SKEWED:g}."
    if tails:
        sentence = (
            f"There is a long tail to the {', and to the '.join(tails)} (skewness beyond "
            f"±{_SKEWED:g}), so a few rows weigh heavily on means and components."
        )
    n = min(numbers.width, _MOST_HISTOGRAMS)
    wide, narrow = (
        drawn(
            lambda ax: sx.plot.histograms(numbers, ax=ax), width, 0.3 + 1.5 * math.ceil(n / across)
        )
        for width, across in ((10, 5), (3.8, 2))
    )
    picture = Picture("A histogram of each numeric column", wide, narrow)
    return Section(sentence, [Panel(pictures=[picture])])


def correlations(study: Study) -> Section:
    """Draw the correlation matrix, and name its strongest pairs."""
    numbers = study.measurements
    matrix, names = np.asarray(sx.corr(numbers, device=study.device)), numbers.columns
    pairs = [
        (names[i], names[j], matrix[i, j])
        for i, j in zip(*np.triu_indices(len(names), 1), strict=True)
        if np.isfinite(matrix[i, j])
    ]
    if not pairs:
        raise ValueError("This needs two numeric columns that vary.")
    pairs.sort(key=lambda pair: -abs(pair[2]))
    strong = count(sum(abs(r) > _STRONG for *_, r in pairs), "pair")
    sentence = "The closest pair is {} and {} (r = {:.2f}).".format(*pairs[0])
    sentence += f" The correlation passes ±{_STRONG} in {strong} out of {len(pairs):,}."
    for first, second, r in [pair for pair in pairs if study.target in pair[:2]][:1]:
        other = second if first == study.target else first
        sentence += f" Of all columns, {other} goes most closely with {study.target} (r = {r:.2f})."
    side = float(np.clip(2 + 0.36 * len(names), 3.6, 9))
    wide, narrow = (
        drawn(lambda ax: sx.plot.correlations(numbers, ax=ax), size + 0.6, size)
        for size in (side, 3.6)
    )
    return Section(sentence, [Panel(pictures=[Picture("The correlation matrix", wide, narrow)])])


def categories(study: Study) -> Section:
    """Set each category against the target, and propose levels to merge."""
    names = study.categories
    if not names:
        return Section("No column holds categories. --categories names those coded as numbers.")
    shown = names[:MOST_CATEGORIES]
    cut = f" These are the first {len(shown)} of {len(names)}." if shown != names else ""
    if study.target is None:
        sentence = f"The rows fall into categories by {listed(shown)}.{cut}"
        advice = "With --target, this shows which levels could be merged."
        return Section(f"{sentence} {advice}", [_frequencies(study.frame[x]) for x in shown])
    rows = study.frame.filter(study.frame[study.target].is_not_null())
    mergers = {
        x: sx.CategoryMerger(task=study.task).fit(rows[[x]], rows[study.target]) for x in shown
    }
    telling = [name for name, merger in mergers.items() if len(merger.groups_[name]) > 1]
    sentence = f"No category has levels that differ significantly in {study.target}."
    if telling:
        sentence = f"The levels of {listed(telling)} differ significantly in {study.target}."
    return Section(sentence + cut, [_merges(rows, x, mergers[x], study) for x in shown])


def _frequencies(cells: pl.Series) -> Panel:
    table = sx.frequencies(cells)
    counts = table[:, "count"]
    commonest = f"{table.index[counts.argmax()]} ({counts.max() / len(cells):.0%} of the rows)"
    sentence = f"The commonest of {count(len(counts), 'level')} is {commonest}."
    return Panel(cells.name, tables=[with_decimals(table, 1, ["percent"])], sentence=sentence)


def _merges(rows: pl.DataFrame, name: str, merger: sx.CategoryMerger, study: Study) -> Panel:
    groups = [["(missing)" if x is None else x for x in group] for group in merger.groups_[name]]
    levels = count(sum(map(len, groups)), "level")
    if len(groups) == 1:
        sentence = f"Its {levels} could be merged into one: no split is significant."
    elif all(len(group) == 1 for group in groups):
        sentence = f"Its {levels} all differ, so none should be merged."
    else:
        members = "; ".join(listed(group, 6) for group in groups)
        sentence = f"Its {levels} could be merged into {len(groups)} groups: {members}."
    target = rows[str(study.target)]
    if study.task == "classification":
        target = as_text(target)
    pair = pl.DataFrame([rows[name], target])
    picture = drawn(
        lambda ax: sx.plot.outcome_by_category(pair, target.name, name, sort=True, ax=ax), 4.8, 2.8
    )
    pictures = [Picture(f"{target.name} by {name}", picture)]
    return Panel(name, pictures, [_by_level(merger.summary())], sentence)


def _by_level(summary: sx.Table) -> sx.Table:
    """Number the groups, and keep only each level's own figures, to fit beside another table."""
    numbers = {group: n for n, group in enumerate(dict.fromkeys(summary[:, "group"]), 1)}
    cells = {x: summary[:, x] for x in summary.columns if not str(x).startswith("group_")}
    cells["group"] = [numbers[group] for group in cells["group"]]
    return sx.Table.of(cells, summary.index, index_name=summary.index_name)
