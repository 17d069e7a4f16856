"""The standard columns of results."""

from typing import Literal

import polars as pl

from basketry import _core
from basketry.control import Control
from basketry.data import Counter
from basketry.data.ids import to_labels
from basketry.errors import InputError, some_of

_ITEM_COLUMNS = {"itemsets": ("itemset",), "rules": ("antecedent", "consequent")}


def kind_of(patterns: pl.DataFrame) -> Literal["itemsets", "rules"]:
    """Whether a frame holds itemsets or rules."""
    if {"antecedent", "consequent"} <= set(patterns.columns):
        return "rules"
    if "itemset" in patterns.columns:
        return "itemsets"
    raise InputError(
        "Expected rules (with columns 'antecedent' and 'consequent') or itemsets (with a column 'itemset'); "
        f"the columns are {some_of(patterns.columns, 12)}."
    )


def item_columns(patterns: pl.DataFrame) -> tuple[str, ...]:
    """The names of the columns that hold lists of items."""
    return _ITEM_COLUMNS[kind_of(patterns)]


def with_labels(patterns: pl.DataFrame, source: Counter, control: Control) -> pl.DataFrame:
    """`patterns` with items in place of ids."""
    lists = item_columns(patterns)
    return pl.DataFrame(
        {column.name: to_labels(column, source, control) if column.name in lists else column for column in patterns}
    )


def complete(counted: pl.DataFrame, total: int | pl.Series, control: Control) -> pl.DataFrame:
    """The whole standard result, from its item and count columns. Columns after the counts come last."""
    count = counted["count"]
    totals = total if isinstance(total, pl.Series) else _core.repeated(total, counted.height, control)
    shares = {"total": totals, "support": _core.quotients(count, totals, control)}
    if kind_of(counted) == "itemsets":
        itemset = counted["itemset"]
        return pl.DataFrame({"itemset": itemset, "size": _core.list_sizes(itemset, control), "count": count, **shares})
    x, y = counted["antecedent_count"], counted["consequent_count"]
    strength = {"confidence": _core.quotients(count, x, control), "lift": _core.lifts(count, x, y, totals, control)}
    given = counted.to_dict()
    table = {name: given.pop(name) for name in counted.columns[: counted.columns.index("consequent_count") + 1]}
    derived = shares | strength
    return pl.DataFrame(table | derived | {name: column for name, column in given.items() if name not in derived})
