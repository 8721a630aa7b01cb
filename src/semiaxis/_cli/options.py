"""What the command line says about its input. This module loads nothing heavy."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Mark = Literal["point", "comma"]
"""What stands between the whole part of a number and its fraction."""

Format = Literal["table", "csv", "json"]

STANDARD_INPUT = Path("-")

EXAMPLES = {
    "cereals": "77 breakfast cereals, from the 1993 ASA Statistical Graphics Exposition, as "
    "given in dmba 0.2.4 (MIT licence; copyright Galit Shmueli, Peter C. Bruce, Peter Gedeck)",
}
"""The credit of each table in the folder `examples`."""


@dataclass(frozen=True)
class Input:
    """Which file to read, how to read it, and which of its columns to use."""

    file: Path | None = None
    example: str | None = None
    columns: Sequence[str] = ()
    exclude: Sequence[str] = ()
    categories: Sequence[str] = ()
    label: str | None = None
    sheet: str | None = None
    header: int | None = None
    separator: str | None = None
    decimal: Mark | None = None
    encoding: str | None = None
    na: Sequence[str] = ()
    as_is: bool = False

    @property
    def path(self) -> Path:
        """The file, or that of the example."""
        if self.file is not None and self.example is None:
            return self.file
        if self.file is None and self.example in EXAMPLES:
            return Path(__file__).parent / "examples" / f"{self.example}.csv"
        examples = " or ".join(f"--example {name}" for name in EXAMPLES)
        raise ValueError(f"Give one input: a file, - for standard input, or {examples}.")

    @property
    def name(self) -> str:
        """What to call the input."""
        return self.example or ("standard input" if self.path == STANDARD_INPUT else self.path.name)
