"""The moments of ranks, for Spearman's correlation. Tied values share the mean of their ranks."""

from dataclasses import dataclass

import numpy as np

from semiaxis._backend import HOST, Array
from semiaxis._backend.lines import LineKernels, line_kernels
from semiaxis._data.block import Block
from semiaxis._data.frame import Column, Frame, FrameSource
from semiaxis._data.schedule import split
from semiaxis._data.source import Source
from semiaxis._stats.pairs import Pairs
from semiaxis._stats.pairwise import Missing, complete_rows, read_pairs

_RANKING_COPIES = 8
"""The copies of one column that ranking it holds at once."""
_RERANKING_COPIES = 4
"""The copies of the whole table that ranking pair by pair adds."""
_WAY_OUT = "Pass fewer columns or a sample of the rows, or use method='pearson'."


def read_rank_pairs(source: Source, missing: Missing) -> Pairs:
    """Read the matrix of pairs of ranks. A weight counts as that many tied rows."""
    backend, n, p = source.backend, source.n_rows, source.n_columns
    backend.require_room(8 * n * (p + _RANKING_COPIES), f"Ranking {n:,} x {p:,} cells", _WAY_OUT)
    ranks = _ranked(_without_incomplete_rows(source) if missing == "drop" else source)
    ranks = ranks.replace(weights=source.weights, missing_advice=source.missing_advice)
    pairs = read_pairs(ranks, missing)
    return pairs if pairs.count.ndim == 0 else _reranked(ranks, pairs)


@dataclass(frozen=True)
class _Ties:
    """Sorted lines, which can be ranked under any weights without another sort."""

    missing: Array
    order: Array
    first: Array
    end: Array
    """Each cell and its equals take the places from `first` up to `end` in `order`."""

    @classmethod
    def of(cls, lines: Array, kernels: LineKernels) -> "_Ties":
        missing = kernels.xp.isnan(lines)
        if kernels.may_hold(missing):
            lines = kernels.filled(lines, missing, np.inf)
        return cls(missing, *kernels.ties(lines))

    def __getitem__(self, lines: slice) -> "_Ties":
        return _Ties(*(x[lines, :] for x in (self.missing, self.order, self.first, self.end)))

    def ranks(self, weights: Array, kernels: LineKernels) -> Array:
        """Rank with a weight for each cell, zero where it is missing, up to scale and offset."""
        xp = kernels.xp

        def along(lines: Array, places: Array) -> Array:
            return xp.take_along_axis(lines, xp.broadcast_to(places, weights.shape), axis=1)

        running = xp.cumulative_sum(along(weights, self.order), axis=1, include_initial=True)
        return along(running, self.first) + along(running, self.end)


def _without_incomplete_rows(source: Source) -> Source:
    flags = source.replace(weights=None).collect(complete_rows)
    complete = HOST.adopt(source.backend.xp.concat(flags), "float64")
    weights = complete if source.weights is None else complete * source.weights
    return source.replace(weights=weights) if weights.any() else source


def _ranked(source: Source) -> FrameSource:
    """Rank each whole column, leaving NaN in its missing cells."""
    weights = source.weights

    def kernel(block: Block) -> Array:
        backend, kernels = block.backend, line_kernels(block.backend)
        ties = _Ties.of(kernels.lines(block.values), kernels)
        if weights is None and not kernels.may_hold(ties.missing):
            return backend.cast(ties.first + ties.end)
        present = backend.cast(~ties.missing)
        ranks = ties.ranks(present if block.weights is None else present * block.weights, kernels)
        return kernels.filled(ranks, ties.missing, np.nan)

    # The blocks of ranks become a frame, since joining them would hold every rank twice.
    blocks = source.collect(kernel, by="columns")
    lines = (line for block in blocks for line in source.backend.xp.unstack(block))
    columns = dict(zip(source.labels, map(Column, lines), strict=True))
    return FrameSource(Frame(columns, source.n_rows))


def _reranked(ranks: FrameSource, pairs: Pairs) -> Pairs:
    """Rank afresh, among their shared rows, the pairs whose columns lack different rows."""
    backend, n, p = ranks.backend, ranks.n_rows, ranks.n_columns
    kernels, count = line_kernels(backend), HOST.adopt(pairs.count)
    differ = (count != count.diagonal()) | (count != count.diagonal()[:, None])
    wanted = np.triu(differ & (count > 0), 1)
    if not wanted.any():
        return pairs
    job = f"Ranking {n:,} x {p:,} cells pair by pair"
    backend.require_room(_RERANKING_COPIES * 8 * n * p, job, "Use missing='drop'.")
    step = max(backend.block_size() // (8 * n), 1)
    cuts = split(p, step)
    tiles = [_Ties.of(kernels.lines(ranks.read(slice(None), cut)), kernels) for cut in cuts]
    weights = backend.ones(n) if ranks.weights is None else backend.adopt(ranks.weights)
    rows, columns, lists = [], [], []
    with ranks.progress.track(p, "columns") as advance:
        for i in range(p):
            own = tiles[i // step][i % step : i % step + 1]
            for cut, tile in zip(cuts, tiles, strict=True):
                if (places := np.flatnonzero(wanted[i, cut])).size:
                    first, end = int(places[0]), int(places[-1]) + 1
                    lists.append(_rank_together(own, tile[first:end], weights, kernels))
                    columns.append(np.arange(cut.start + first, cut.start + end))
                    rows.append(np.full(end - first, i))
            advance(1)
    return pairs.patched(np.concat(rows), np.concat(columns), Pairs.joined(lists))


def _rank_together(own: _Ties, others: _Ties, weights: Array, kernels: LineKernels) -> Pairs:
    shared = kernels.backend.cast(~(own.missing | others.missing)) * weights
    return Pairs.of_lines(
        own.ranks(shared, kernels), others.ranks(shared, kernels), shared, kernels
    )
