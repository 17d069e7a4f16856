"""Discovery's tests of given rules, on data that is in parts."""

from dataclasses import dataclass

import polars as pl

from basketry import _core
from basketry.control import Control
from basketry.plugin.engine import DISCOVERY_COLUMNS, Design

Part = tuple[_core.Data, Design, pl.Series]
"""Some rows, their design, and the UInt32 number that each of its `strata` has in the whole data."""


@dataclass(frozen=True)
class TestsInParts:
    """What `test_rules` does, in steps whose results add up over the parts.

    Attributes:
        rules: The antecedents, the consequents of one item, and whether each is negated.
        items: The number of ids.
        groups: The number of groups of rows in the whole data.
        largest: The largest size of a row, if size matters.
    """

    rules: tuple[pl.Series, pl.Series, pl.Series]
    items: int
    groups: int
    largest: int | None

    def tables(self, part: Part, control: Control) -> pl.Series:
        """Count the cells of every test's table in every stratum."""
        return _core.tables_of_part(self, part, control)

    def customer_sums(self, part: Part, tables: pl.Series, control: Control) -> tuple[pl.Series, pl.Series]:
        """Sum what the design effects need over a part that has whole customers, given the `tables` of all parts."""
        return _core.customer_sums_of_part(self, part, tables, control)

    def results(self, tables: pl.Series, sums: tuple[pl.Series, pl.Series] | None, control: Control) -> pl.DataFrame:
        """Compute the columns of `test_rules` from the totals of all parts. There are `sums` if there are customers."""
        return pl.DataFrame(dict(zip(DISCOVERY_COLUMNS, _core.test_in_parts(self, tables, sums, control), strict=True)))
