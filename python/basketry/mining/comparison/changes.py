"""Find what changed, beyond chance, between two periods, stores or groups of customers."""

from collections.abc import Sequence
from typing import Unpack

import polars as pl

from basketry.control import Control, Limits, limited
from basketry.data import Transactions, as_source, require_in_memory
from basketry.data.adjustment import Adjustment
from basketry.data.clock import Span
from basketry.data.labels import Items
from basketry.data.sources import is_table
from basketry.data.text.columns import as_names, find_column
from basketry.data.text.sql import Predicate
from basketry.errors import InputError
from basketry.hints import Argument, Arguments, Function, Message
from basketry.mining import driver
from basketry.mining.comparison.differences import Comparison
from basketry.mining.comparison.levels import at_their_level
from basketry.mining.comparison.sides import Sides
from basketry.mining.constraints import Selection, without_blank_rows
from basketry.plugin.completion import with_labels
from basketry.results.kinds import get_kind
from basketry.results.ranking import Refinement

# The memory needed for the figures of every item, regardless of the result.
_BYTES_PER_ITEM = 250
_COUNTS = ("count", "total", "expected_count", "rest_count", "rest_total", "rest_expected_count")


@limited
def compare(
    tx: Transactions,
    group: Predicate | None = None,
    *,
    last: Span | None = None,
    adjust_size: bool = True,
    adjust_for: str | Sequence[str] = (),
    levels: str | Sequence[str] = (),
    top_k: int | None = 100,
    alpha: float = 0.05,
    exclude: Items = (),
    **limits: Unpack[Limits],
) -> pl.DataFrame:
    """Find the items, and the links between two items, that differ between a group and the rest, beyond chance.

    An item must differ overall and, unless it is mostly bought alone, among baskets of like size. Repeat purchases by
    one customer count for less. A link differs if its odds ratio does, whatever happened to the popularity of its
    items. The largest change comes first.

    The result has `itemset`; `change`, which is `up`, `down`, `new` or `gone`; `count`, `total` and `expected_count`,
    and the same of the rest; `ratio`, `excess_count` and, if the data has values, `excess_value`; for a link, the
    counts of its first and its second item; the p-values; and the `group` and the `rest` in words.

    Args:
        tx: The transactions, with the attribute or the time that tells the sides apart.
        group: A condition on the attributes, such as `store = 'north'`. It is compared with all the rest.
        last: Instead of `group`, a duration such as `"4w"`, or a number. That much time up to the latest transaction is
            compared with as much before it.
        levels: Levels of the `hierarchy` whose groups are compared too. One that moved as a whole is named in place of
            its items.
        top_k: The maximum number of changes to return, or None for all.

    >>> meals = ["soup"] * 60 + ["salad"] * 40 + ["soup"] * 20 + ["salad"] * 80
    >>> lines = {"order": list(range(200)), "meal": meals, "month": [12] * 100 + [7] * 100}
    >>> tx = Transactions.from_long(lines, transaction="order", item="meal", attributes="month")
    >>> compare(tx, "month = 12")["itemset", "change", "count", "rest_count"].rows()
    [(['salad'], 'down', 40, 80), (['soup'], 'up', 60, 20)]
    """
    with Control(**limits) as control:
        whole = require_in_memory(as_source(tx, control), Function("compare"))
        names = as_names(adjust_for, "adjust_for") if is_table(whole) else []
        known = without_blank_rows(whole, [find_column(name, whole.attributes.columns) for name in names], control)
        sides = _sides(require_in_memory(known, Function("compare")), group, last, control)
        control.require(_BYTES_PER_ITEM * sides.tx.items.height)
        adjustment = Adjustment.named(sides.tx, control, adjust_size, adjust_for)
        # In a table, the columns that make the group would be the first to differ.
        given = [*sides.columns, *(one.column for one in adjustment.attributes)] if is_table(sides.tx) else []
        selection = Selection(sides.tx, exclude, control, adjusted=given, levels=levels)
        source = require_in_memory(selection.source, Function("compare"))
        comparison = Comparison(source, sides.in_group, adjustment, alpha, control)
        comparison.check()
        words = {"group": pl.lit(sides.group), "rest": pl.lit(sides.rest)}
        search = driver.Search(
            source,
            lambda: _changes(comparison).with_columns(**words),
            advise=lambda error: error,
            why_none=lambda: Message(
                "For {}, against {}, no item and no link differs by more than chance allows at {}.",
                sides.group,
                sides.rest,
                Arguments(alpha=alpha),
            ),
        )
        return driver.drive(search, Refinement(get_kind("changes"), [], top_k=top_k), control)


def _sides(tx: Transactions, group: Predicate | None, last: Span | None, control: Control) -> Sides:
    if group is not None and last is not None:
        raise InputError(
            "Give {} or {}, not both. To see what changed in one group, keep only its transactions first.",
            Argument("group"),
            Argument("last"),
        )
    if last is not None:
        return Sides.by_time(tx, last, control)
    if group is None:
        raise InputError("Say what to compare, as in {} or {}.", Arguments(group="store = 7"), Arguments(last="4w"))
    return Sides.by_condition(tx, group, control)


def _changes(comparison: Comparison) -> pl.DataFrame:
    """All that differs, with labels and in order."""
    tx = comparison.tx
    items = comparison.items(tx.items["id"])
    named = items.filter("differs")
    if tx.mined_levels and named.height > 1:
        named = at_their_level(items, comparison)
    found = pl.concat([named.drop("differs"), comparison.links()], how="diagonal")
    found = found.sort(-pl.col("excess").abs(), "first", "second")

    is_link, holds, held = pl.col("second").is_not_null(), pl.col("holds"), pl.col("rest_holds")
    rise = pl.when(holds & ~held).then(pl.lit("new")).otherwise(pl.lit("up"))
    fall = pl.when(held & ~holds).then(pl.lit("gone")).otherwise(pl.lit("down"))
    worth = {}
    if "value" in tx.carries:
        means = pl.lit(comparison.mean_values())
        cheaper = pl.min_horizontal(means.gather("first"), means.gather("second"))
        worth["excess_value"] = pl.col("excess_count") * cheaper
    result = found.select(
        pl.concat_list("first", "second").list.drop_nulls().alias("itemset"),
        pl.when(pl.col("excess") > 0).then(rise).otherwise(fall).alias("change"),
        *_COUNTS,
        "ratio",
        "excess_count",
        *(column.alias(name) for name, column in worth.items()),
        *(
            pl.when(is_link).then(pl.lit(items[count]).gather(place)).alias(f"{place}_{count}")
            for place in ("first", "second")
            for count in ("count", "rest_count")
        ),
        "p_value",
        "adjusted_p_value",
    )
    return with_labels(result, tx, comparison.control, ["itemset"])
