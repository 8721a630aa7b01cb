"""The data that every section of the report looks at."""

from dataclasses import dataclass
from functools import cached_property

import polars as pl

import semiaxis as sx


@dataclass(frozen=True)
class Study:
    """A table in memory, and the part that each of its columns plays."""

    frame: pl.DataFrame
    variables: list[str]
    """The numeric and the categorical columns, without the target."""
    target: str | None
    task: str
    device: str | None

    @cached_property
    def numeric(self) -> list[str]:
        """The variables that hold numbers."""
        return [name for name in self.variables if self.frame[name].dtype != pl.String]

    @property
    def categories(self) -> list[str]:
        """The variables that hold text."""
        return [name for name in self.variables if name not in self.numeric]

    @cached_property
    def measurements(self) -> pl.DataFrame:
        """The numeric variables, and the target if it is a number."""
        numeric_target = self.target is not None and self.frame[self.target].dtype != pl.String
        if not (self.numeric or numeric_target):
            raise ValueError("No column holds numbers.")
        return self.frame[[*self.numeric, *[str(self.target)] * numeric_target]]

    @cached_property
    def complete(self) -> pl.DataFrame:
        """The rows that have every numeric variable."""
        if len(self.numeric) < 2:
            raise ValueError("This needs two numeric columns, not counting the target.")
        rows = self.frame.filter(
            pl.all_horizontal(self.frame[name].is_not_null() for name in self.numeric)
        )
        if rows.height < 3:
            raise ValueError("This needs three rows that have no missing number.")
        return rows

    @cached_property
    def standardised(self) -> sx.PCA:
        """All components of the correlation matrix."""
        return sx.PCA(scale=True, device=self.device).fit(self.complete[self.numeric])
