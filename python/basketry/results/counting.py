"""Count patterns in a dataset. Patterns from other data are first mapped to its ids, as `Located`."""

from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from basketry.control import Control
from basketry.data import Counter, in_memory
from basketry.data.bins import check_same_bins
from basketry.data.frames import take
from basketry.data.ids import to_ids
from basketry.data.levels import with_levels_of
from basketry.plugin.rule_counts import rule_counts, rule_requests, thirds
from basketry.results.schema import item_columns, items_in
from basketry.results.validation import refuse_sequential


@dataclass(frozen=True)
class Located:
    """Rules or itemsets, and the data that they are to be evaluated on.

    Attributes:
        source: The data.
        labels: The item columns, and `negated` if there is one.
        ids: The same with ids instead of items. An item that the data lacks is left out.
        found: For each item column, whether the data has all of the list's items.
        rows: The position of each pattern in its original frame.
    """

    source: Counter
    labels: pl.DataFrame
    ids: pl.DataFrame
    found: pl.DataFrame
    rows: pl.Series

    @property
    def is_known(self) -> pl.Series:
        """Whether the data has every item of each pattern."""
        return self.found.to_series(0) & self.found.to_series(-1)

    def take(self, rows: pl.Series) -> Self:
        """Some of the patterns."""
        labels, ids, found = (take(frame, rows) for frame in (self.labels, self.ids, self.found))
        return replace(self, labels=labels, ids=ids, found=found, rows=self.rows.gather(rows))

    def counted(self, control: Control) -> pl.DataFrame:
        """`labels` and the counts of each pattern, taken in one pass."""
        if "itemset" in self.ids.columns:
            return self.labels.with_columns(count=self._count(self.ids["itemset"], control) * self.is_known)
        both, x, y = thirds(self._count(self.requests(control), control), self.ids.height)
        return self.labels.hstack(self.rule_counts(both, x, y, self.source.total))

    def requests(self, control: Control) -> pl.Series:
        """The id lists that rules need counted: both sides of each, then each antecedent, then each consequent."""
        return rule_requests(self.ids, control)

    def rule_counts(
        self, both: pl.Series, x: pl.Series, y: pl.Series, total: pl.Series | int, rules: pl.Series | None = None
    ) -> pl.DataFrame:
        """The counts of all rules, or of the rules at positions `rules`, from the counts of their `requests`."""
        flags = self.found.hstack(self.ids.drop(self.found.columns))
        flags = flags if rules is None else take(flags, rules)
        has_x, has_y = flags["antecedent"], flags["consequent"]
        return rule_counts(
            both * (has_x & has_y), x * has_x, y * has_y, total, flags.get_column("negated", default=None)
        )

    def _count(self, itemsets: pl.Series, control: Control) -> pl.Series:
        return self.source.count_ids(itemsets, control).cast(pl.Int64)


def with_groups_of(patterns: pl.DataFrame, source: Counter, control: Control) -> Counter:
    """`source`, with the levels of its hierarchy as items if the patterns were mined with them."""
    tx = in_memory(source)
    return source if tx is None or not tx.hierarchy else with_levels_of(tx, items_in(patterns), control)


def locate(patterns: pl.DataFrame, source: Counter, control: Control) -> Located:
    """Look up patterns whose item columns are valid. Items of a column that was binned differently are an error."""
    refuse_sequential(patterns)
    names = item_columns(patterns)
    labels = pl.DataFrame([patterns[name] for name in (*names, "negated") if name in patterns.columns])
    ids, found, source = labels.to_dict(), {}, with_groups_of(patterns, source, control)
    for name in names:
        ids[name], found[name] = to_ids(labels[name], source.items["item"], control)
        if not found[name].all():
            check_same_bins(labels[name].filter(~found[name]).explode(empty_as_null=False), source)
    rows = pl.int_range(labels.height, dtype=pl.UInt32, eager=True)
    return Located(source, labels, pl.DataFrame(ids), pl.DataFrame(found), rows)


def in_order(parts: list[tuple[pl.Series, pl.DataFrame]]) -> pl.DataFrame:
    """Merge parts into one frame, ordered by the `Located.rows` given with each. Ties keep their order."""
    if len(parts) == 1:
        return parts[0][1]
    rows = pl.concat([rows for rows, _ in parts]).alias("row").to_frame()
    order = rows.select(pl.arg_sort_by("row", maintain_order=True)).to_series()
    return take(pl.concat([frame for _, frame in parts], how="vertical_relaxed"), order)
