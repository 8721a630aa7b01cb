"""What a section of the page is made of."""

import base64
import io
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field

from markupsafe import Markup
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from semiaxis._data.table import Table

MOST_ROWS = 60
"""A longer table loses its middle."""

_CROWDED = "constrained_layout not applied"
_STYLE = {
    "svg.fonttype": "none",  # The browser sets the text, and has glyphs for any script.
    "svg.hashsalt": "semiaxis",
    "font.size": 9,
    "axes.edgecolor": "#8a94a0",
    "xtick.color": "#55606c",
    "ytick.color": "#55606c",
}


@dataclass(frozen=True)
class Picture:
    """A figure as a data address, and perhaps the same laid out for a phone."""

    description: str
    source: str
    narrow: str | None = None


@dataclass(frozen=True)
class Panel:
    """Pictures and then tables, under one small heading."""

    title: str = ""
    pictures: list[Picture] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    sentence: str = ""


@dataclass(frozen=True)
class Section:
    """Panels side by side, and the sentence that says what they show in this data."""

    sentence: str
    panels: list[Panel] = field(default_factory=list)


def drawn(draw: Callable[[Axes], object], width: float = 4.8, height: float = 3.4) -> str:
    """Draw on a new figure of this size in inches, and give it as an SVG data address."""
    svg = io.BytesIO()
    with rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        warnings.filterwarnings("error", _CROWDED)
        figure = Figure(figsize=(width, height), dpi=150, layout="constrained")
        try:
            draw(figure.add_subplot())
            figure.savefig(svg, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Type")))
        except UserWarning as warning:
            if not str(warning).startswith(_CROWDED):
                raise
            return drawn(draw, 1.4 * width, 1.4 * height)  # Long names left the data no room.
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"


def as_markup(table: Table) -> Markup:
    """Write a table, which escapes its own text."""
    return Markup(table.to_html(max_rows=MOST_ROWS))
