"""The nulls of a table, and the rows on which a description is therefore neither true nor false."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import polars as pl

from basketry.data.features import Descriptions, Features
from basketry.data.frames import take
from basketry.data.sources import is_table
from basketry.data.transactions import Transactions


@dataclass(frozen=True)
class Blanks:
    """For each column with nulls, whether each row has a value; and by feature, its column if that is one of those."""

    is_known: pl.DataFrame
    column_of: pl.Series

    @classmethod
    def of(cls, tx: Transactions, features: Features) -> Self:
        """Those of the `features` of `tx`. Baskets have none, and in a column with one value, a blank means no."""
        columns = tx.attributes if is_table(tx) else pl.DataFrame()
        gapped = [column for column in columns if column.has_nulls() and column.drop_nulls().n_unique() > 1]
        if not gapped:
            return cls(pl.DataFrame(), pl.Series(dtype=pl.String))
        of_items = tx.items.select(pl.coalesce("column", "item")).to_series()
        owners = pl.concat([of_items, pl.Series([column.name for column in features.columns], dtype=pl.String)])
        is_known = pl.DataFrame([column.is_not_null() for column in gapped])
        return cls(is_known, owners.set(~owners.is_in(is_known.columns), None))

    def at(self, rows: pl.Series) -> Self:
        """The blanks in some of the rows."""
        return type(self)(take(self.is_known, rows), self.column_of) if self.is_known.width else self

    def groups(self, descriptions: Descriptions) -> Iterator[tuple[pl.Series, pl.Series]]:
        """For each set of columns with nulls: whether each description has just those, and the rows that have them."""
        if not self.is_known.width:
            return
        used = descriptions.frame.select("owner", column=self.column_of.gather(descriptions.frame["feature"]))
        sets = used.drop_nulls().group_by("owner").agg(pl.col("column").unique().sort())
        for names, owners in sets.group_by("column").agg("owner").rows():
            is_chosen = pl.repeat(False, descriptions.count, eager=True).scatter(owners, True)
            has_all = self.is_known[names].sum_horizontal() == len(names)
            yield is_chosen, has_all.arg_true()
