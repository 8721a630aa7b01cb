"""Long work can be watched and stopped."""

import io
import operator
import sys

import numpy as np
import pytest

import semiaxis as sx
from semiaxis._data.inputs import as_source

pytestmark = pytest.mark.usefixtures("small_blocks")


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("screen", "notebook", "patience", "shown"),
    [
        (Terminal, False, 0, True),
        (io.StringIO, True, 0, True),
        (io.StringIO, False, 0, False),
        (Terminal, False, 600, False),
    ],
)
def test_a_bar_is_for_long_work_that_is_watched(
    rng, monkeypatch, screen, notebook, patience, shown
):
    monkeypatch.setattr("semiaxis._data.progress.PATIENCE", patience)
    monkeypatch.setattr(sys, "stderr", screen())
    if notebook:
        monkeypatch.setitem(sys.modules, "ipykernel", sys)
    sx.PCA(2).fit(rng.standard_normal((2000, 8)))
    assert ("rows" in sys.stderr.getvalue()) == shown


def test_an_interrupt_stops_every_thread_within_a_block():
    source, started = as_source(np.zeros((200_000, 8))), []

    def kernel(block):
        started.append(block.start)
        if len(started) == 500:
            raise KeyboardInterrupt
        return 0

    with pytest.raises(KeyboardInterrupt):
        source.reduce(kernel, operator.add)
    with source.backend.cores() as threads:
        assert len(started) < 500 + threads
