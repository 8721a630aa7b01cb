"""Choosing which levels go together, from their tallies."""

import heapq

import numpy as np

from semiaxis._backend import Array
from semiaxis._categories.outcomes import ROWS, Outcome

MOST_RUN_STATES = 20_000_000
"""The exact search keeps a state for each of about groups x (levels - groups) choices."""


def group_levels(outcome: Outcome, n_groups: int | None, alpha: float) -> Array:
    """Number each level's group. Numbers rise with the mean, or the share of the last class."""
    if not outcome.is_ordered:
        groups = _merge_any(outcome, n_groups, alpha)
        position = outcome.centres(outcome.totals(groups))[:, -1]
        return np.argsort(np.argsort(position, kind="stable"))[groups]
    position = outcome.centres(outcome.tallies)[:, -1]
    order = np.argsort(position, kind="stable")
    tallies, position = outcome.tallies[order], position[order]
    if n_groups is not None:
        starts = best_runs(position, tallies[:, ROWS], min(n_groups, len(order)))
    else:
        starts = _merge_neighbours(outcome, tallies, alpha)
        if run_states(len(order), len(starts)) <= MOST_RUN_STATES:
            best = best_runs(position, tallies[:, ROWS], len(starts))
            totals = np.add.reduceat(tallies, best)
            # The best runs may set a rare level apart, on too little evidence.
            starts = best if outcome.differ(totals[:-1], totals[1:], alpha).all() else starts
    return np.searchsorted(starts, np.argsort(order), side="right") - 1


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
