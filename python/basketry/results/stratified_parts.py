"""Expected counts on data that is not in memory, in one pass.

Which strata are wanted depends on the whole data. But tables add up, so each part is counted by month and by class of
size, and those are merged at the end.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial, reduce
from typing import Self

import polars as pl

from basketry import _core
from basketry.control import Control
from basketry.data import Counter, RowSource, Transactions
from basketry.data.adjustment import Adjustment
from basketry.data.grouping import calendar_period, number_groups
from basketry.data.partitioned import Partitioned
from basketry.errors import InputError
from basketry.plugin import engine
from basketry.plugin.measures import Contingency
from basketry.plugin.rule_counts import count_rules
from basketry.plugin.schema import TABLE_COLUMNS
from basketry.results.stratified import counts_by_stratum

_KEYS = ["rule", "month", "size_class"]


def expectations_in_parts(
    source: Counter, ids: pl.DataFrame, adjustment: Adjustment, control: Control
) -> list[pl.Series]:
    """The expected count and the excess of each rule, with none negated."""
    if isinstance(source, Partitioned):
        tables = source.fold(partial(_Counts.of_part, ids, adjustment), _Counts.joined, control).merged(source.total)
    elif not adjustment.by_size or not source.total:
        counts = count_rules(source, ids["antecedent", "consequent"], control)
        tables = counts.with_columns(total=source.total).with_row_index("rule")
    elif isinstance(source, RowSource):
        tables = reduce(_Counts.joined, _Counts.of_batches(ids, source, control)).merged(source.total)
    else:
        raise InputError(
            f"An adjusted measure compares baskets of similar size, and a {type(source).__name__} cannot list its "
            "baskets. Load the data with read(), or implement RowSource in the source."
        )
    both, x, y, total = tables[TABLE_COLUMNS]
    t = Contingency.from_counts(both, x, y, total, control).frame
    terms = pl.DataFrame({"rule": tables["rule"], "expected": t["x"] * t["y"] / t["n"], "excess": t["delta"] / t["n"]})
    return terms.fill_nan(0.0).group_by("rule", maintain_order=True).sum().drop("rule").get_columns()


@dataclass(frozen=True)
class _Counts:
    """The `tables` of rules in some transactions, by `_KEYS`, and the distinct `sizes` of those transactions."""

    tables: pl.DataFrame
    sizes: pl.Series

    @classmethod
    def of_part(cls, ids: pl.DataFrame, adjustment: Adjustment, part: Transactions, control: Control) -> Self:
        times = part.times if adjustment.by_time else None
        months = times.dt.date().dt.month_start() if times is not None and times.dtype.is_temporal() else None
        return cls._of(part.native, ids, months, part.native.sizes() if adjustment.by_size else None, control)

    @classmethod
    def of_batches(cls, ids: pl.DataFrame, source: RowSource, control: Control) -> Iterator[Self]:
        for batch in source.batches(control):
            data = _core.Data.from_ids(batch["items"], source.items.height, batch["frequency"].cast(pl.Int64), control)
            yield cls._of(data, ids, None, data.sizes(), control)

    @classmethod
    def _of(
        cls, data: _core.Data, ids: pl.DataFrame, months: pl.Series | None, sizes: pl.Series | None, control: Control
    ) -> Self:
        groups, month_of_group = None, pl.Series([None], dtype=pl.Date)
        if months is not None and len(months):
            groups, firsts = number_groups([months], control, keep_nulls=True)
            month_of_group = months.gather(firsts)
        strata, counts = counts_by_stratum(data, engine.Design(groups, sizes=sizes), ids, control)
        keys = pl.DataFrame({"month": month_of_group.gather(strata["group"]), "size_class": strata["size_class"]})
        rules = pl.DataFrame({"rule": pl.int_range(ids.height, eager=True)})
        tables = rules.join(keys, how="cross", maintain_order="left_right").hstack(counts)
        return cls(tables, pl.Series(dtype=pl.UInt32) if sizes is None else sizes.unique())

    def joined(self, other: Self) -> Self:
        tables = pl.concat([self.tables, other.tables]).group_by(_KEYS).sum()
        return type(self)(tables, pl.concat([self.sizes, other.sizes]).unique())

    def merged(self, total: int) -> pl.DataFrame:
        """The tables, rule by rule, in the strata that `Adjustment` would choose in memory."""
        period = calendar_period(self.tables["month"], total)
        tables = self.tables.with_columns(
            month=pl.col("month").dt.truncate(period[1]) if period else None,
            size_class=pl.col("size_class") if len(self.sizes) > 1 else None,
        )
        return tables.group_by(_KEYS).sum().sort(_KEYS)
