"""Rules about a column of a table that has nulls.

A row with a missing income does not have a low income: it says nothing for or against X → income=high. Such a rule is
therefore evaluated on the rows where its consequent's columns are not null. Those rows form a source with the same ids
as the full data, so an item may have a count of 0.

Nor are the rows of unknown age a stratum: among them, whatever comes with age would still seem to matter. So rules that
are adjusted for some columns of a table are evaluated on the rows where those are known.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Literal, get_args

import polars as pl

from basketry import _core
from basketry.control import Control
from basketry.data import Counter, Transactions, in_memory
from basketry.data.adjustment import by_strata
from basketry.data.frames import take
from basketry.data.ids import item_table
from basketry.data.sources import ID_LISTS, is_table
from basketry.data.strata import by_attribute
from basketry.errors import InputError
from basketry.plugin.schema import TABLE_COLUMNS
from basketry.results.counting import Matched, match_patterns

Missing = Literal["auto", "drop", "keep"]


def populations(patterns: pl.DataFrame, source: Counter, missing: Missing, control: Control) -> Iterator[Matched]:
    """Split the patterns into groups, each with the transactions that it is to be evaluated on.

    `drop` leaves out the rows where a column of a rule's consequent is null, and `keep` does not. `auto`
    drops them too, unless a rule's existing counts cover all of `source`, so that it keeps its meaning.
    """
    check_missing(missing)
    whole = match_patterns(patterns, source, control)
    if whole.kind.name != "rules" or "adjust_for" not in patterns.columns or not is_table(whole.source):
        yield from _by_consequent(patterns, whole, missing, control)
        return
    for rows in by_strata(patterns):
        own = take(patterns, rows)
        source = where_known(whole.source, _adjusted_with_gaps(own, whole.source), control)
        yield from _by_consequent(own, replace(whole.take(rows), source=source), missing, control)


def _by_consequent(patterns: pl.DataFrame, whole: Matched, missing: Missing, control: Control) -> Iterator[Matched]:
    gaps, source = {}, whole.source
    if missing != "keep" and whole.kind.has_sides and not whole.kind.is_ordered and is_table(source):
        gaps = columns_with_gaps(whole.labels["consequent"].explode(empty_as_null=False), source)
    if not gaps:
        yield whole
        return
    is_about = pl.DataFrame(
        whole.labels["consequent"].list.eval(pl.element().is_in(labels)).list.any().alias(str(place))
        for place, labels in enumerate(gaps.values())
    )
    if missing == "auto":
        is_about = is_about.select(pl.all() & ~_was_counted_on_all(patterns, whole, control))
    for *chosen, rows in is_about.with_row_index().group_by(is_about.columns, maintain_order=True).agg("index").rows():
        columns = [column for column, is_chosen in zip(gaps, chosen, strict=True) if is_chosen]
        yield replace(whole.take(pl.Series(rows, dtype=pl.UInt32)), source=where_known(source, columns, control))


def _adjusted_with_gaps(rules: pl.DataFrame, source: Counter) -> list[str]:
    tx, names = in_memory(source), rules["adjust_for"].head(1)
    if tx is None or names.dtype != pl.List(pl.String):
        return []
    named = set(names.explode(empty_as_null=False).unique())
    return [column.name for column in tx.attributes if column.name in named and column.has_nulls()]


def check_missing(missing: object) -> None:
    """Raise `InputError` unless this is a value of `Missing`."""
    if missing not in get_args(Missing):
        raise InputError(f"missing must be 'auto', 'drop' or 'keep'; got {missing!r}.")


def columns_with_gaps(labels: pl.Series, source: Counter) -> dict[str, list[str]]:
    """Group by column the `labels` that belong to a table column with nulls."""
    items = source.items
    if "column" not in items.columns or labels.dtype != pl.String:
        return {}
    known = dict(items.drop_nulls("column").group_by("column").agg(pl.col("count").sum()).rows())
    if (tx := in_memory(source)) is not None:
        known |= {column.name: 0 for column in tx.attributes if not column.count()}
    flags = flags_with_gaps(source)
    column_of = dict(items["item", "column"].rows())
    gaps = {flag: [flag] for flag in flags if flag in labels}
    for label in labels.unique().sort():
        # A value that does not occur in this data still belongs to its column.
        owners = [column_of[label]] if label in column_of else [one for one in known if label.startswith(f"{one}=")]
        if owners and known.get(column := max(owners, key=lambda name: len(name or "")), source.total) < source.total:
            gaps.setdefault(column, []).append(label)
    return gaps


def flags_with_gaps(source: Counter) -> list[str]:
    """The items of a table that stand for a yes/no column with nulls."""
    if not is_table(source) or (tx := in_memory(source)) is None:
        return []
    flags = tx.items["item"].filter(tx.items["column"].is_null())
    return [column.name for column in tx.attributes if column.has_nulls() and column.name in flags]


def where_known(source: Counter, columns: Sequence[str], control: Control) -> Counter:
    """The rows of a table that have a value in each of `columns`, with the same ids."""
    if columns and (tx := in_memory(source)) is not None:
        return tx.at_rows(known_rows(tx, columns), control)
    for column in columns:
        source = _WithValue(source, column, control)
    return source


def known_rows(tx: Transactions, columns: Sequence[str]) -> pl.Series:
    """The positions of the rows of a table that have a value in each of `columns`."""
    return (
        pl.select(pl.all_horizontal(pl.lit(tx.attributes[name].is_not_null()) for name in columns))
        .to_series()
        .arg_true()
    )


def _was_counted_on_all(rules: pl.DataFrame, whole: Matched, control: Control) -> pl.Series:
    has_counts = all(name in rules.columns and rules[name].dtype.is_numeric() for name in TABLE_COLUMNS)
    if not has_counts:
        return pl.repeat(False, rules.height, eager=True)
    is_same = rules["total"].cast(pl.Int64, strict=False).eq_missing(whole.source.total)
    if is_same.any():
        counted = whole.counted(control)
        for name in TABLE_COLUMNS[:3]:
            is_same &= rules[name].eq_missing(counted[name])
    return is_same


class _WithValue:
    """The rows of any source that have a value in one column. The values exclude each other, so counts add up."""

    def __init__(self, whole: Counter, column: str, control: Control) -> None:
        values = whole.items.filter(pl.col("column") == column)
        self._whole, self._values, self._control = whole, values["id"].to_list(), control
        self.total = int(values["count"].sum())

    @cached_property
    def items(self) -> pl.DataFrame:
        items = self._whole.items
        counts = self.count_ids(_core.nest(items["id"].cast(pl.UInt32), [1] * items.height), self._control)
        return items.with_columns(item_table(items["item"], counts, self.total, self._control))

    def count_ids(self, itemsets: pl.Series, control: Control) -> pl.Series:
        return self._added(self._whole.count_ids(self._with_each_value(itemsets, control), control), len(itemsets))

    def attribute_sizes(self, control: Control) -> Mapping[str, int]:
        return by_attribute(self._whole).attribute_sizes(control)

    def count_ids_by(
        self, itemsets: pl.Series, attributes: Sequence[str], control: Control
    ) -> tuple[pl.DataFrame, list[pl.Series]]:
        requests = self._with_each_value(itemsets, control)
        strata, counts = by_attribute(self._whole).count_ids_by(requests, attributes, control)
        return strata, [self._added(one, len(itemsets)) for one in counts]

    def _with_each_value(self, itemsets: pl.Series, control: Control) -> pl.Series:
        control.require(3 * len(self._values) * itemsets.estimated_size())
        values = (pl.Series([[value]], dtype=ID_LISTS).new_from_index(0, len(itemsets)) for value in self._values)
        return pl.concat([_core.unite([itemsets, value], control) for value in values])

    def _added(self, counts: pl.Series, length: int) -> pl.Series:
        first, *others = (counts.slice(part * length, length).cast(pl.Int64) for part in range(len(self._values)))
        return sum(others, first)
