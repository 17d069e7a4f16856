"""Counting how far customers get through given steps."""

from dataclasses import replace
from typing import Unpack

import polars as pl

from basketry import _core
from basketry.control import Control, Limits, limited
from basketry.data import Transactions, as_source
from basketry.data.adjustment import named_groupings
from basketry.data.bins import Binning
from basketry.data.clock import Span
from basketry.data.grouping import number_groups
from basketry.data.histories import Histories
from basketry.data.labels import Items
from basketry.data.text.columns import as_name
from basketry.errors import InputError, warn
from basketry.hints import Name
from basketry.mining.constraints import Selection

# A number such as age is shown in this many groups.
_QUANTILES = 4


@limited
def funnel(
    tx: Transactions, steps: Items, *, within: Span | None = None, by: str | None = None, **limits: Unpack[Limits]
) -> pl.DataFrame:
    """Count the customers who get to each of some steps, in that order, whatever comes between.

    The result has a row for each step: its number `step`, its `item`, the `customers` (or sessions) who got that far,
    `share_of_first`, `share_of_previous`, `median_gap` since the step before, and `median_time` since the first.
    `total` counts all the customers of the data. A step must be later than the one before. The times are those of each
    customer's first attempt that got that far.

    Args:
        tx: Transactions with `customer` and `time`.
        steps: The items, in order. One may come more than once.
        within: The longest time from the first step to any other: a duration such as `"30m"`, or a number. A customer
            who is too slow may start again.
        by: An attribute. Each of its values gets a funnel, named in `attribute` and `stratum`, the largest first. A
            customer has the value that they had when they first took the first step. Numbers with many values are cut
            at their quartiles.

    >>> tx = Transactions.from_sequences([["view", "cart", "pay"], ["view", "blog", "cart"], ["cart", "view"]])
    >>> funnel(tx, ["view", "cart", "pay"])["item", "customers"].rows()
    [('view', 3), ('cart', 2), ('pay', 1)]
    """
    by = as_name(by, "by")
    with Control(**limits) as control:
        selection = Selection(as_source(tx, control), (), control)
        histories = Histories.of(selection.source, "funnel", control, within)
        path = selection.path("steps", steps)
        if path.is_empty():
            raise InputError("{} names no item.", Name("steps"))
        groups, values = (None, None) if by is None else _groups(histories, by, control)
        ticks = histories.clock.span("within", within)
        customers, tied, gaps, times = _core.count_funnel(histories, path["id"].to_list(), ticks, groups, control)

        place = pl.int_range(len(customers), eager=True)
        step = place % path.height
        first, previous = customers.gather(place - step), customers.shift().set(step == 0, None)
        found = pl.DataFrame(
            {
                "step": step + 1,
                "item": path["item"].gather(step),
                "customers": customers,
                "share_of_first": (customers / first).fill_nan(None),
                "share_of_previous": (customers / previous).fill_nan(None),
                "median_gap": histories.clock.lengths(gaps),
                "median_time": histories.clock.lengths(times),
                "total": _core.repeated(histories.total, len(place), control),
            }
        )
        if "code" in path.columns:
            found = found.with_columns(item_code=path["code"].gather(step))
        _warn_of_ties(found["item"], tied, histories.noun)
        if values is not None:
            found = _by_stratum(found, values.gather(place // path.height), first)
        return histories.described(found, within=within)


def _groups(histories: Histories, by: str, control: Control) -> tuple[pl.Series, pl.Series]:
    """The number of each row's group, and the value of each group."""
    (grouping,) = named_groupings(histories.tx, [by], "by", control)
    if grouping.as_numbers:
        numbers = replace(grouping, edges=None).values(histories.tx, control).cast(pl.Float64)
        grouping = replace(grouping, edges=Binning(count=_QUANTILES).edges_for(numbers, None))
    values = histories.last_known(grouping.values(histories.tx, control))
    groups, firsts = number_groups([values], control, keep_nulls=True)
    # Data with no rows still has one group, which nobody enters.
    return groups, values.gather(firsts) if len(firsts) else values.clear(1)


def _by_stratum(found: pl.DataFrame, values: pl.Series, entered: pl.Series) -> pl.DataFrame:
    """The funnels that anyone entered, the largest first, each named by its value."""
    named = found.select(pl.lit(values.name).alias("attribute"), values.cast(pl.String).alias("stratum"), pl.all())
    ranked = named.with_columns(entered=entered, value=values).filter(pl.col("entered") > 0)
    return ranked.sort("entered", "value", "step", descending=[True, False, False], nulls_last=True).select(
        named.columns
    )


def _warn_of_ties(items: pl.Series, tied: pl.Series, noun: str) -> None:
    if total := int(tied.sum()):
        place = int(tied.arg_max() or 0)
        warn(
            f"In {total:,} of the {noun}, a step came only at the very time of the step before, such as "
            f"{items[place]!r} with {items[place - 1]!r}. Equal times have no order, so that step is not counted."
        )
