"""Choosing which levels go together, from their tallies."""

import heapq

import numpy as np

from semiaxis._backend import Array
from semiaxis._categories.outcomes import ROWS, Outcome

MOST_RUN_STATES = 20_000_000
"""The exact search keeps a state for each of about groups x (levels - groups) choices."""


def group_levels(outcome: Outcome, n_groups: int | None, alpha: float) -> Array:
    """Number each level's group. Numbers rise with the mean, or the share of the last class."""
    # Pairs of groups and whole groups are both tested, and share alpha. Of two levels, only pairs.
    alpha = alpha / 2 if len(outcome.tallies) > 2 else alpha
    if outcome.is_ordered:
        return _group_in_runs(outcome, n_groups, alpha)
    groups = _merge_any(outcome, n_groups, alpha)
    return _rising(outcome, groups if n_groups else _split_mixed(outcome, groups, alpha))


def _group_in_runs(outcome: Outcome, n_groups: int | None, alpha: float) -> Array:
    position = outcome.centres(outcome.tallies)[:, -1]
    order = np.argsort(position, kind="stable")
    tallies, position = outcome.tallies[order], position[order]

    def numbered(starts: Array) -> Array:
        return np.searchsorted(starts, np.argsort(order), side="right") - 1

    if n_groups is not None:
        return numbered(best_runs(position, tallies[:, ROWS], min(n_groups, len(order))))
    groups = _split_mixed(outcome, numbered(_merge_neighbours(outcome, tallies, alpha)), alpha)
    if run_states(len(order), count := int(groups.max()) + 1) <= MOST_RUN_STATES:
        best = best_runs(position, tallies[:, ROWS], count)
        totals = np.add.reduceat(tallies, best)
        # The best runs may set a rare level apart, on too little evidence.
        if outcome.differ(totals[:-1], totals[1:], alpha).all():
            return numbered(best)
    return _rising(outcome, groups)


def _rising(outcome: Outcome, groups: Array) -> Array:
    position = outcome.centres(outcome.totals(groups))[:, -1]
    return np.argsort(np.argsort(position, kind="stable"))[groups]


def _split_mixed(outcome: Outcome, groups: Array, alpha: float) -> Array:
    """Cut each group whose levels vary, since a chain of merges can join unlike ends."""
    pending = np.split(np.argsort(groups, kind="stable"), np.cumsum(np.bincount(groups))[:-1])
    groups, count = groups.copy(), len(pending)
    while pending:
        members = pending.pop()
        if len(members) < 3 or not outcome.vary(outcome.tallies[members], alpha):
            continue
        members = members[_along_main_axis(outcome, outcome.tallies[members])]
        tallies = outcome.tallies[members]
        before, after = np.cumsum(tallies, axis=0)[:-1], np.cumsum(tallies[::-1], axis=0)[-2::-1]
        log_p = outcome.log_p(before, after)
        if log_p.min() < np.log(alpha):
            pending += np.split(members, [log_p.argmin() + 1])
            groups[pending[-1]], count = count, count + 1
    return groups


def _along_main_axis(outcome: Outcome, tallies: Array) -> Array:
    """Order levels along the direction in which their centres differ most."""
    offsets = outcome.centres(tallies) - outcome.centres(tallies.sum(axis=0))
    axis = np.linalg.eigh(offsets.T * tallies[:, ROWS] @ offsets).eigenvectors[:, -1]
    return np.argsort(offsets @ axis, kind="stable")


def run_states(n_levels: int, n_groups: int) -> int:
    """Count the states that `best_runs` keeps."""
    return n_groups * (n_levels - n_groups + 1)


def best_runs(values: Array, weights: Array, count: int) -> Array:
    """Cut rising values into the runs with the least weighted sum of squares, and list the starts.

    No other partition does better than the best runs (Fisher, 1958).
    """
    values = values - np.average(values, weights=weights)
    mass, moment = (np.concatenate([[0], np.cumsum(x)]) for x in (weights, weights * values))
    # Run r ends after r + 1 + slack values, for a slack that leaves a value for each later run.
    room = len(values) - count + 1
    gain, choices = moment[1 : room + 1] ** 2 / mass[1 : room + 1], []
    for run in range(1, count):
        gain, choice = _extend(gain, mass[run : run + room + 1], moment[run : run + room + 1])
        choices.append(choice)
    starts, slack = np.zeros(count, np.int64), room - 1
    for run in reversed(range(1, count)):
        slack = choices[run - 1][slack]
        starts[run] = run + slack
    return starts


def _extend(gain: Array, mass: Array, moment: Array) -> tuple[Array, Array]:
    """Add one run: for each end, find the start that gives the most squares between runs.

    The best start never falls as the end rises. So ends are solved in halving strides, each
    searching only between the starts of its solved neighbours.
    """
    size = len(gain)
    best, choice = np.empty(size), np.empty(size, np.int32)
    for stride in (1 << power for power in reversed(range(size.bit_length()))):
        ends = np.arange(stride - 1, size, 2 * stride)
        low = np.where(ends >= stride, choice[ends - stride], 0)
        high = np.minimum(
            np.where(ends + stride < size, choice[(ends + stride) % size], size), ends
        )
        lengths = high - low + 1
        firsts = np.cumsum(lengths) - lengths
        start = np.arange(lengths.sum()) + np.repeat(low - firsts, lengths)
        stop = np.repeat(ends + 1, lengths)
        found = gain[start] + (moment[stop] - moment[start]) ** 2 / (mass[stop] - mass[start])
        best[ends] = np.maximum.reduceat(found, firsts)
        winners = np.where(found == np.repeat(best[ends], lengths), start, size)
        choice[ends] = np.minimum.reduceat(winners, firsts)
    return best, choice


def _merge_neighbours(outcome: Outcome, tallies: Array, alpha: float) -> Array:
    """Merge the closest neighbours that do not differ until none is left, and list the starts."""
    size, totals = len(tallies), tallies.copy()
    stop_of = {start: start + 1 for start in range(size)}
    start_of = {stop: start for start, stop in stop_of.items()}
    queue: list[tuple[float, int, int, int]] = []

    def offer(starts: list[int]) -> None:
        middles = [stop_of[start] for start in starts]
        a, b = totals[starts], totals[middles]
        verdicts = outcome.loss(a, b).tolist(), outcome.differ(a, b, alpha).tolist()
        for start, middle, loss, differ in zip(starts, middles, *verdicts, strict=True):
            if not differ:
                heapq.heappush(queue, (loss, start, middle, stop_of[middle]))

    offer(list(range(size - 1)))
    while queue:
        _, start, middle, stop = heapq.heappop(queue)
        if stop_of.get(start) == middle and stop_of[middle] == stop:
            totals[start] += totals[middle]
            stop_of[start], start_of[stop] = stop_of.pop(middle), start
            offer([start_of[edge] for edge in (start, stop) if 0 < edge < size])
    return np.array(sorted(stop_of))


def _merge_any(outcome: Outcome, n_groups: int | None, alpha: float) -> Array:
    """Merge the closest two groups, down to `n_groups` or until every pair differs."""
    totals, size = outcome.tallies.copy(), len(outcome.tallies)
    groups, losses = np.arange(size), np.full((size, size), np.inf)

    def offer(group: int, others: Array) -> None:
        loss = outcome.loss(totals[group], totals[others])
        if n_groups is None:
            loss[outcome.differ(totals[group], totals[others], alpha)] = np.inf
        losses[group, others] = losses[others, group] = loss

    for level in range(1, size):
        offer(level, np.arange(level))
    for _ in range(size - (n_groups or 1)):
        kept, merged = divmod(int(np.argmin(losses)), size)
        if np.isinf(losses[kept, merged]):
            break
        totals[kept] += totals[merged]
        groups[groups == merged] = kept
        losses[merged, :] = losses[:, merged] = np.inf
        offer(kept, np.setdiff1d(groups, kept))
    return np.unique(groups, return_inverse=True)[1]
