"""Grouped totals: the portable form and NumPy's, each against a plain loop."""

import numpy as np
import pytest

from semiaxis._backend import HOST, backend_of
from semiaxis._backend.groups import Groups, HostGroups

REFERENCES = {"sum": (np.sum, 0), "min": (np.min, np.inf), "max": (np.max, -np.inf)}
REFERENCES["median"] = (np.median, np.nan)


@pytest.mark.parametrize(("n", "size"), [(1, 1), (2, 3), (65, 40), (1500, 5)])
@pytest.mark.parametrize("statistic", REFERENCES)
def test_forms_agree_with_a_loop(lib, rng, n, size, statistic):
    codes, values = rng.integers(max(size - 1, 1), size=n), rng.normal(size=n).round(1)
    flags = rng.random(n) < 0.2
    values[flags] = np.nan
    reduce, empty = REFERENCES[statistic]
    parts = [values[(codes == code) & ~flags] for code in range(size)]
    expected = [reduce(part) if len(part) else empty for part in parts]

    on_device = lib.put(values)
    portable = Groups(backend_of(on_device), lib.put(codes), size).without(lib.put(flags))
    native = HostGroups(HOST, codes, size).without(flags)
    with HOST.active():
        found = lib.get(getattr(portable, statistic)(on_device)), getattr(native, statistic)(values)
    np.testing.assert_allclose(found, [expected] * 2, atol=1e-12)
    assert lib.get(portable.counts).tolist() == native.counts.tolist() == list(map(len, parts))


def test_one_group_cannot_spoil_another(lib):
    values = lib.put([1e300, np.inf, 1e-3, np.nan, 2e-3, 1.0])
    groups = Groups(backend_of(values), lib.put([0, 1, 3, 2, 3, 0]), 4)
    np.testing.assert_array_equal(lib.get(groups.sum(values)), [1e300, np.inf, np.nan, 3e-3])
