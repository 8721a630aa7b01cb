"""Centred products of data that may have missing cells, by matrix products."""

import operator
from typing import Literal

import numpy as np

from semiaxis._backend import HOST, Array, Width
from semiaxis._backend.lines import LineKernels, line_kernels
from semiaxis._data.block import Block
from semiaxis._data.source import Source
from semiaxis._stats.marginals import Mean
from semiaxis._stats.moments import product_moments, product_pass
from semiaxis._stats.pairs import Pairs, Side, centre_lines

Missing = Literal["pairwise", "drop", "raise"]

_PAIR_MATRICES = 16
"""The p x p matrices that are held at once when cells are missing."""

_SAMPLE_ROWS = 128
_MOST_CANCELLATION = 1e5
"""A pair is redone if a column's raw squares exceed the pair's centred ones by this factor."""
_NARROW_WORK = 2**28
"""From this many multiplications, float32 data is multiplied in float32."""
_PEEK_WORK = 2**22
"""From this many, a sample is searched for missing cells, which would waste the first pass."""
_LEAST_VARIANCE = float(np.finfo(np.float64).tiny / np.finfo(np.float64).eps)


def read_pairs(source: Source, missing: Missing) -> Pairs:
    """Read the matrix of pairs. Complete data takes one pass, and each part is read only once."""
    pairs = source.reduce_parts(lambda part: _read_part(part, missing), operator.add)
    if source.in_parts:  # The distance between two parts can overflow though neither does.
        _require_finite(source, source.backend.xp.linalg.diagonal(pairs.products))
    return pairs


def row_weights(block: Block) -> Array:
    """Give the weights of a block's rows as one line."""
    weights = block.backend.ones(block.values.shape[0]) if block.weights is None else block.weights
    return weights[None, :]


def complete_rows(block: Block) -> Array:
    """Flag the rows with no missing cell."""
    return ~block.backend.xp.any(block.backend.xp.isnan(block.dense()), axis=1)


def _read_part(part: Source, missing: Missing) -> Pairs:
    xp, p = part.backend.xp, part.n_columns
    work = part.n_rows * p * p
    if work < _PEEK_WORK or not xp.any(xp.isnan(part.backend.cast(part.sample(_SAMPLE_ROWS)))):
        narrow = work >= _NARROW_WORK and part.backend.exact_float32
        pairs = _complete(part, part.precision.width if narrow else "float64")
        if pairs is not None:
            return pairs
    if missing == "raise":
        part.require_finite()
    if missing == "pairwise":
        way_out = "Use fewer columns, or missing='drop'."
        job = f"Comparing {p:,} columns pair by pair"
        part.backend.require_room(_PAIR_MATRICES * 8 * p * p, job, way_out)
        return _pairwise(part)
    pairs = part.reduce(_drop_rows, operator.add, **product_pass(p))
    _require_range(part, pairs.count, pairs.first.mean.remainder[:, 0], pairs.first.squares[:, 0])
    return pairs


def _complete(part: Source, width: Width) -> Pairs | None:
    """Multiply as if no cell were missing. A missing one shows in the result, and gives None."""
    backend, xp = part.backend, part.backend.xp
    moments = product_moments(part, width)
    marginals, products = moments.marginals, moments.gram
    if marginals.in_range(width):
        return Pairs.over_same_rows(backend.zeros(()) + marginals.count, marginals.mean, products)
    if width == "float32" and not xp.any(xp.isnan(marginals.mean.remainder)):
        return _complete(part, "float64")
    return None


def _drop_rows(block: Block) -> Pairs:
    backend = block.backend
    weights = row_weights(block) * backend.cast(complete_rows(block))
    count, mean, centred = centre_lines(block.dense().T, weights, line_kernels(backend))
    return Pairs.over_same_rows(count[0], mean, backend.gram(centred.T))


def _pairwise(part: Source) -> Pairs:
    """Sum about one anchor for each column, then move each pair to its own means."""
    backend, p = part.backend, part.n_columns
    xp, kernels = backend.xp, line_kernels(backend)
    anchor = _anchor(part, kernels)

    def kernel(block: Block) -> tuple[Array, ...]:
        shifted = backend.shift(block.values, anchor, "float64")
        missing = xp.isnan(shifted)
        shifted = kernels.filled(shifted, missing, 0.0)
        gram = Block(shifted, backend, block.weights).gram()
        return gram, *kernels.shared_sums(shifted, missing, block.weights)

    gram, count, sums, raw = part.total(kernel, **product_pass(p, matrices=4))
    count = xp.minimum(count, count.T)  # Weights can round differently on the two sides.
    diagonal = xp.linalg.diagonal
    _require_range(part, diagonal(count), diagonal(sums), diagonal(gram))
    shared = backend.cast(count > 0)
    remainder = sums * shared / (count + (1 - shared))
    first = Side(Mean(anchor[:, None], remainder), (raw - sums * remainder) * shared)
    products = (gram - count * (remainder * remainder.T)) * shared
    pairs = Pairs(count, first, first.transposed(), products)
    cancelled = first.squares * _MOST_CANCELLATION < diagonal(gram)[:, None] * shared
    return _redone(part, pairs, HOST.adopt(cancelled)) if xp.any(cancelled) else pairs


def _anchor(part: Source, kernels: LineKernels) -> Array:
    """Estimate each column's mean from a sample, exactly so for a constant column."""
    lines = kernels.lines(part.sample(_SAMPLE_ROWS))
    return centre_lines(lines, kernels.backend.cast(kernels.xp.isfinite(lines)), kernels)[1].value


def _redone(part: Source, pairs: Pairs, cancelled: Array) -> Pairs:
    """Read the pairs whose shared rows lie far from an anchor again, about their own means."""
    backend = part.backend
    xp, kernels = backend.xp, line_kernels(backend)
    # Each pair goes with its emptier column, as only the rows that have it need be looked at.
    place = np.argsort(np.argsort(HOST.adopt(xp.linalg.diagonal(pairs.count))))
    wanted = (cancelled | cancelled.T) & (place[:, None] <= place)
    groups = [(i, backend.adopt(np.flatnonzero(row))) for i, row in enumerate(wanted) if row.any()]

    def group(block: Block, column: int, partners: Array) -> Pairs:
        needed = ~xp.isnan(block.values[:, column])
        rows, weights = (
            kernels.fewer_rows(x, needed) for x in (block.values, row_weights(block).T)
        )
        a, b = rows[:, column][None, :], kernels.lines(xp.take(rows, partners, axis=1))
        shared = backend.cast(~(xp.isnan(a) | xp.isnan(b)))
        return Pairs.of_lines(a, b, shared * weights.T, kernels)

    def kernel(block: Block) -> Pairs:
        block = Block(block.dense(), backend, block.weights)
        return Pairs.joined([group(block, *members) for members in groups])

    redone = part.reduce(kernel, operator.add, **product_pass(part.n_columns))
    rows, columns = np.nonzero(wanted)
    return pairs.patched(rows, columns, redone)


def _require_range(part: Source, count: Array, sums: Array, squares: Array) -> None:
    """Refuse the columns whose squares float64 cannot hold."""
    _require_finite(part, squares)
    varies = (squares != 0) | (sums != 0)
    if columns := part.name_columns(varies & (squares < _LEAST_VARIANCE * count) & (count > 1)):
        raise ValueError(
            f"{part.argument} has values too small to square in {columns}. Rescale them."
        )


def _require_finite(source: Source, squares: Array) -> None:
    if columns := source.name_columns(~source.backend.xp.isfinite(squares)):
        raise ValueError(
            f"{source.argument} has infinity, or values too large to square, in {columns}. "
            "Replace those cells with NaN, or rescale them."
        )
