"""Counting by an attribute: the protocol for sources that can, and how transactions in memory do it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import polars as pl

from basketry import _core
from basketry.control import Control
from basketry.data.frames import take
from basketry.data.sources import Counter, in_memory
from basketry.data.text.dtypes import is_scalar
from basketry.data.transactions import Transactions
from basketry.errors import InputError, some_of

MAX_STRATA = 10_000


@runtime_checkable
class AttributeCounter(Protocol):
    """The methods that a `Counter` needs for `stratify` and `simpson` to work on it."""

    def attribute_sizes(self, control: Control) -> Mapping[str, int]:
        """Return the number of distinct non-null values of each attribute."""

    def count_ids_by(
        self, itemsets: pl.Series, attributes: Sequence[str], control: Control
    ) -> tuple[pl.DataFrame, Sequence[pl.Series]]:
        """Return the strata, and the result of `count_ids` within each, in one pass over the data.

        The strata are the combinations of values that occur, in any order: a row for each and a column for
        each attribute. Transactions with a null in one of the attributes belong to none. The empty
        itemset counts all the transactions of a stratum.
        """


def by_attribute(source: Counter) -> AttributeCounter:
    """`source` as something that counts by an attribute, or an `InputError` if it cannot."""
    if (tx := in_memory(source)) is not None:
        return _ByAttribute(tx)
    if isinstance(source, AttributeCounter):
        return source
    raise InputError(
        f"A {type(source).__name__} cannot count by an attribute. Load the data with read(…, attributes=[…]) or "
        "Transactions.from_long(…, attributes=[…]), or implement AttributeCounter in the source."
    )


def has_attributes(source: Counter) -> bool:
    """Whether `by_attribute` takes `source`."""
    return in_memory(source) is not None or isinstance(source, AttributeCounter)


def check_strata(strata: int, attributes: Sequence[str]) -> None:
    """Raise `InputError` if there are more than `MAX_STRATA`."""
    if strata > MAX_STRATA:
        raise InputError(
            f"{some_of(attributes)} would make {strata:,} strata, and at most {MAX_STRATA:,} are allowed. "
            "Group the values first: for example, days into months."
        )


def as_categories(column: pl.Series) -> pl.Series:
    """`column` with NaN as null, if its values can be grouped and sorted."""
    if not is_scalar(column.dtype):
        raise InputError(f"{column.name!r} is {column.dtype}, and cannot be grouped by. Use text, numbers or dates.")
    return column.fill_nan(None) if column.dtype.is_float() else column


def rows_by_number(numbers: pl.Series) -> pl.Series:
    """For each distinct number, ascending, the list of the positions that have it. Nulls are left out."""
    positions = numbers.alias("number").to_frame().with_row_index().drop_nulls()
    return positions.group_by("number").agg("index").sort("number")["index"]


@dataclass(frozen=True)
class _ByAttribute:
    tx: Transactions

    def attribute_sizes(self, control: Control) -> dict[str, int]:
        columns = {one.name: one for one in self.tx.attributes if is_scalar(one.dtype)}
        if (customers := self.tx.known_customers()) is not None:
            # Their numbers are much quicker to count than their ids.
            columns[str(self.tx.customer)] = customers
        return {name: as_categories(column).drop_nulls().n_unique() for name, column in columns.items()}

    def count_ids_by(
        self, itemsets: pl.Series, attributes: Sequence[str], control: Control
    ) -> tuple[pl.DataFrame, list[pl.Series]]:
        values = pl.DataFrame([as_categories(self.tx.attributes[name]) for name in attributes])
        codes, firsts = _core.number_rows([column.rank("dense") for column in values], control)
        check_strata(len(firsts), attributes)
        control.require(8 * len(firsts) * len(itemsets))
        counts: list[pl.Series] = []
        for rows in rows_by_number(codes):
            control.check(len(counts), len(firsts))
            counts.append(self.tx._data.select(rows, control).count(itemsets, control))
        return take(values, firsts), counts
