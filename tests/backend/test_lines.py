"""The portable kernels over lines, on each backend, against NumPy's own."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from semiaxis._backend import HOST, backend_of, lines
from tests.stats.oracle import awkward

NATIVE = lines.line_kernels(HOST)


@pytest.fixture
def portable(lib):
    return lines.LineKernels(backend_of(lib.put([0.0])))


def test_reductions(lib, portable, rng, monkeypatch):
    monkeypatch.setattr(lines, "_RUN", 16)
    block = awkward(101, rng)
    x, turned = NATIVE.lines(block), portable.lines(lib.put(block))
    assert_array_equal(lib.get(turned), x)
    assert_array_equal(list(map(lib.get, portable.extremes(turned))), NATIVE.extremes(x))
    assert_allclose(lib.get(portable.sums(turned)), NATIVE.sums(x), atol=1e-10)
    assert_allclose(lib.get(portable.dots(turned, turned)), NATIVE.dots(x, x))
    assert_array_equal(lib.get(portable.counts(turned > 0)), NATIVE.counts(x > 0))
    assert_array_equal(lib.get(portable.filled(turned, turned > 0, 9)), NATIVE.filled(x, x > 0, 9))


def test_sorts_and_ties(lib, portable, rng, monkeypatch):
    monkeypatch.setattr(lines, "_LONG_LINE", 16)
    x = np.nan_to_num(NATIVE.lines(awkward(101, rng)), nan=np.inf)
    order, *spans = map(lib.get, portable.ties(lib.put(x)))
    assert_array_equal(spans, NATIVE.ties(x)[1:])
    assert_array_equal(np.take_along_axis(x, order, axis=1), np.sort(x))
    ranks = np.tile([50, 51, 0, 1, 100, 100], (len(x), 1))
    assert_array_equal(
        lib.get(portable.select(lib.put(x), lib.put(ranks))), np.sort(x)[:, ranks[0]]
    )


@pytest.mark.parametrize("n", [5_000, 64**3])
@pytest.mark.parametrize("share", [0, 1e-4, 0.5, 0.9, 1])
def test_selecting_from_long_lines(rng, n, share):
    noise, steps = rng.standard_normal(n), np.arange(n)
    misleading = [noise + sign * 9 * (steps % 16 == 0) for sign in (1, -1)]  # Every sampled cell.
    x = np.array([noise, noise.round(), steps, -steps, 0 * steps, np.inf * noise, *misleading])
    first = int(share * (n - 1))
    ranks = np.tile([first, min(first + 1, n - 1), 7, 8, 8, 9], (len(x), 1))
    x.flags.writeable = False
    for some in (ranks, ranks[:, :2]):
        assert_array_equal(NATIVE.select(x, some), np.sort(x)[:, some[0]])


def test_shared_sums(lib, portable, rng, monkeypatch):
    monkeypatch.setattr(lines, "_SPARSE_LEAST_WORK", 0)
    missing = rng.random((200, 6)) < 0.05
    values = np.where(missing, 0, rng.normal(size=missing.shape))
    found = portable.shared_sums(lib.put(values), lib.put(missing), None)
    assert_allclose(
        list(map(lib.get, found)), NATIVE.shared_sums(values, missing, None), atol=1e-12
    )
