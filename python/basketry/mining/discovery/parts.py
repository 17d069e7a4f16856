"""Tests of candidate rules on a holdout that is not in memory.

One pass adds up each test's table in each stratum. A design effect also needs each customer's transactions together,
so with customers a second pass regroups the rows by customer, with only the candidates' items.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial, reduce
from typing import Self

import polars as pl

from basketry import _core
from basketry.control import Control
from basketry.data import Transactions
from basketry.data.adjustment import Adjustment
from basketry.data.holdout import Holdout, Split, customer_texts, outline_values
from basketry.data.partitioned import data_changed
from basketry.data.projections import packed
from basketry.data.sources import ID_LISTS
from basketry.plugin import engine
from basketry.plugin.engine.parts import Part, TestsInParts
from basketry.results.sales import RuleSales

_TABLE_BYTES = 32
# The sum so far, one part's tables in Rust and in Polars, and the next sum; and as much again for the part itself.
_TABLE_COPIES = 8
# The tables are sent to every task, and from it.
_MOST_TABLE_BYTES = 1 << 28
_GROUP = "(group)"


def tested_in_parts(holdout: Holdout, adjustment: Adjustment, rules: pl.DataFrame, control: Control) -> pl.DataFrame:
    """What `engine.test_rules` gives on the held-out transactions; and each rule's `value`, if they have values."""
    strata = _Strata.of(holdout, adjustment, control)
    return pl.concat(_tested(holdout, strata, batch, control) for batch in _batches(rules, strata, control))


@dataclass(frozen=True)
class _Strata:
    """The strata of the held-out transactions.

    Attributes:
        groups: Each combination of values in the outline, and the number of its group; None if all are in one.
        has_months: As in `Holdout`.
        largest: The largest size of a row, if size matters. As in `Adjustment`, it is 0 if all have one size.
    """

    groups: pl.DataFrame | None
    has_months: bool
    largest: int | None

    @classmethod
    def of(cls, holdout: Holdout, adjustment: Adjustment, control: Control) -> Self:
        numbers, groups = adjustment.groups(holdout.outline, control), None
        if numbers is not None:
            columns = dict.fromkeys(grouping.column for grouping in adjustment.groupings)
            groups = holdout.outline.attributes.select(pl.col(list(columns)), numbers.alias(_GROUP)).unique()
        largest = max(holdout.sizes) if len(holdout.sizes) > 1 else 0
        return cls(groups, holdout.has_months, largest if adjustment.by_size else None)

    @property
    def group_count(self) -> int:
        return 1 if self.groups is None else max(self.groups[_GROUP].n_unique(), 1)

    def of_rows(self, part: Transactions) -> pl.DataFrame:
        """The `group` and the `size` of each row."""
        zeros = pl.zeros(len(part.native), pl.UInt32, eager=True)
        group = zeros
        if self.groups is not None:
            keys = self.groups.drop(_GROUP).schema
            values = outline_values(part, keys.names(), self.has_months).cast(keys)
            group = values.join(self.groups, on=keys.names(), how="left", nulls_equal=True, maintain_order="left")[
                _GROUP
            ]
            if group.has_nulls():
                raise data_changed()
        return pl.DataFrame({"group": group, "size": part.native.sizes() if self.largest else zeros})

    def part(self, data: _core.Data, rows: pl.DataFrame, control: Control) -> Part:
        """`data` as the native tests take it. `rows` has the columns of `of_rows`, and perhaps a `customer`."""
        numbers, firsts = _core.number_rows([rows["group"]], control)
        customers = _core.number_rows([rows["customer"]], control)[0] if "customer" in rows.columns else None
        design = engine.Design(numbers, customers, sizes=None if self.largest is None else rows["size"])
        return data, design, rows["group"].gather(firsts) if len(data) else pl.Series([0], dtype=pl.UInt32)


def _batches(rules: pl.DataFrame, strata: _Strata, control: Control) -> list[pl.DataFrame]:
    """The rules in as few runs as there is memory for their tables. Usually that is one."""
    classes = _core.size_classes(pl.Series([strata.largest or 0], dtype=pl.UInt32))[0] + 1
    sizes = rules["antecedent"].list.len().cast(pl.Float64)
    # A test against each generalisation, and one for each item.
    needs = (2**sizes - 1 + sizes) * float(_TABLE_BYTES * strata.group_count * classes)
    control.require(2 * max(needs, default=0))
    room = max(min(control.memory_left // _TABLE_COPIES, _MOST_TABLE_BYTES), 1)
    numbered = rules.with_columns(batch=(needs.cum_sum() - needs) // room)
    return numbered.partition_by("batch", include_key=False) or [rules]


def _tested(holdout: Holdout, strata: _Strata, rules: pl.DataFrame, control: Control) -> pl.DataFrame:
    source, sides = holdout.held_out, (rules["antecedent"], rules["consequent"], rules["negated"])
    tests = TestsInParts(sides, source.items.height, strata.group_count, strata.largest)
    has_values = "value" in source.carries
    if rules.is_empty():
        found = tests.results(pl.Series(dtype=pl.Int64), None, control)
        return found.with_columns(value=pl.Series(dtype=pl.Float64)) if has_values else found
    counts = source.fold(partial(_Counts.of, tests, strata), _Counts.joined, control)
    # A part that was lost and made again may have its rows in another order, and so other sides.
    if (counts.items != source.items["count"]).any():
        raise data_changed()
    sums = None
    if source.customer is not None:
        used = pl.concat(sides[:2]).explode(empty_as_null=False).unique()
        unused = source.items["id"].filter(~source.items["id"].is_in(used.implode()))
        split = partial(_by_customer, strata, holdout.split, unused, max(source.parts, 1))
        gather = partial(_customer_sums, tests, strata, counts.tables)
        with Control() as step:
            step.hold(counts.tables.estimated_size())
            each = (
                (one["squares"][0], one["customers"][0]) for one in source.without_values().shuffle(split, gather, step)
            )
            sums = reduce(_added, each) if source.total else None
    found = tests.results(counts.tables, sums, control)
    return found if counts.sales is None else found.with_columns(counts.sales.value())


@dataclass(frozen=True)
class _Counts:
    """What the first pass adds up: the tables, the count of each item, and the sales of the rules' consequents."""

    tables: pl.Series
    items: pl.Series
    sales: RuleSales | None

    @classmethod
    def of(cls, tests: TestsInParts, strata: _Strata, part: Transactions, control: Control) -> Self:
        tables = tests.tables(strata.part(part.native, strata.of_rows(part), control), control)
        ids = pl.DataFrame({"antecedent": tests.rules[0], "consequent": tests.rules[1]})
        sales = RuleSales.of(part, ids, control) if "value" in part.carries else None
        return cls(tables, part.native.item_counts(), sales)

    def joined(self, other: Self) -> Self:
        sales = None if self.sales is None or other.sales is None else self.sales.joined(other.sales)
        return type(self)(self.tables + other.tables, self.items + other.items, sales)


def _by_customer(
    strata: _Strata, split: Split, unused: pl.Series, bins: int, part: Transactions, control: Control
) -> Iterator[tuple[int, pl.DataFrame]]:
    """The rows of a part without the `unused` items, in `bins` that each have whole customers."""
    every = pl.int_range(len(part.native), dtype=pl.UInt32, eager=True)
    rows = packed(*part.native.project(every, unused, control), len(part.labels)).hstack(strata.of_rows(part))
    rows = rows.with_columns(customer=customer_texts(part), bin=split.keys(part) % bins)
    for (number,), some in rows.group_by("bin"):
        yield number, some.drop("bin")


def _customer_sums(
    tests: TestsInParts, strata: _Strata, tables: pl.Series, number: int, rows: pl.DataFrame, control: Control
) -> pl.DataFrame:
    data = _core.Data.from_ids(rows["items"].cast(ID_LISTS), tests.items, rows["frequency"], control)
    squares, customers = tests.customer_sums(strata.part(data, rows, control), tables, control)
    return pl.DataFrame({"squares": squares.implode(), "customers": customers.implode()})


def _added(one: tuple[pl.Series, pl.Series], other: tuple[pl.Series, pl.Series]) -> tuple[pl.Series, pl.Series]:
    return one[0] + other[0], one[1] + other[1]
