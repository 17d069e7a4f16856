"""Conditions read back: the rows that meet them, and the same conditions as items.

A condition is an item, `column=value` or a range, as `discover_subgroups` writes them, which the Rust module tests.
In a table it may also be anything else that `Transactions.filter` takes.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from basketry import _core
from basketry.control import Control
from basketry.data.bins import check_same_bins
from basketry.data.encoded import ranked
from basketry.data.features import DESCRIPTION_SCHEMA, Descriptions, Features, as_transactions, numbers_for
from basketry.data.frames import take
from basketry.data.ranges import Range, column_in, equality_in
from basketry.data.sources import ID_LISTS, is_table
from basketry.data.text.spelling import tidy
from basketry.data.text.words import MISSING
from basketry.data.transactions import Transactions
from basketry.errors import InputError, did_you_mean

_SQL_WORD = re.compile(r"(?i)\s(and|or)\s")
_COMPARISON = re.compile(r"(?i)[<>]|!=| = | (in|is|between|like) ")
COVERED_ROW_BYTES = 40
"""For each row that a pattern covers: the two columns, a string id and the temporary row positions."""


def table_for(frame: Any, conditions: pl.Series, control: Control) -> Transactions:
    """A frame as a table to apply these conditions to. A value that one of them names, such as NA, is not missing."""
    named = {text.rpartition("=")[2].strip(" '") for text in conditions.cast(pl.String)}.intersection(MISSING)
    missing = [word for word in MISSING if word not in named] if named else None
    return as_transactions(frame, "covers", control, transaction=[], missing=missing)


def rows_meeting(tx: Transactions, conditions: pl.Series, control: Control) -> pl.DataFrame:
    """List each `pattern` and `transaction`, by row number, where the row meets all of a list of conditions."""
    return covered_rows(*parsed(conditions, tx, control), control)


def covered_rows(
    features: Features, descriptions: Descriptions, is_possible: pl.Series, control: Control
) -> pl.DataFrame:
    """Like `rows_meeting`, for descriptions. One that is not possible covers no row."""
    rows = _core.covers(features, descriptions.filter(is_possible), COVERED_ROW_BYTES, control)
    return as_pairs(is_possible.arg_true(), rows)


def as_pairs(patterns: pl.Series, rows: pl.Series) -> pl.DataFrame:
    """A row for each of the `patterns` and each of its list of `rows`."""
    return pl.DataFrame({"pattern": patterns, "transaction": rows}).explode("transaction", empty_as_null=False)


def parsed(lists: pl.Series, tx: Transactions, control: Control) -> tuple[Features, Descriptions, pl.Series]:
    """Parse lists of conditions against `tx`, and say which can be met. A list with an unknown item cannot."""
    frame = lists.cast(pl.List(pl.String)).to_frame("text").with_row_index("owner").explode("text", empty_as_null=False)
    ids = {str(label): id for id, label in enumerate(tx.labels)}
    texts = frame["text"].unique(maintain_order=True)
    meanings = [text if text in ids else _meaning(text, tx, ids) for text in texts]
    check_same_bins(pl.Series([one for one in meanings if isinstance(one, str)], dtype=pl.String), tx)
    names = list(dict.fromkeys(one.column for one in meanings if isinstance(one, Range)))
    features = Features.of(tx, names)
    rows: list[tuple[int | None, float, float]] = []
    for text, one in zip(texts, meanings, strict=True):
        if isinstance(one, Range):
            rows.append((len(ids) + names.index(one.column), one.above, one.at_most))
        elif one is None:
            # Whether a row meets it becomes a further column of numbers, which must be above 0.
            rows.append((len(ids) + len(features.columns), 0, math.inf))
            features = replace(features, columns=[*features.columns, tx.meeting(text, control).cast(pl.Float64)])
        else:
            rows.append((ids.get(one), -math.inf, math.inf))
    known = pl.DataFrame(rows, dict(list(DESCRIPTION_SCHEMA.items())[1:]), orient="row").with_columns(text=texts)
    frame = frame.join(known, on="text", maintain_order="left")
    impossible = frame.filter(pl.col("feature").is_null())["owner"]
    is_possible = pl.repeat(True, len(lists), eager=True).scatter(impossible, False)
    return features, Descriptions(frame, len(lists)), is_possible


def _meaning(text: str, tx: Transactions, items: dict[str, int]) -> Range | str | None:
    """A condition that is not spelt as an item of `tx`, as a range, or an item that `tx` may lack; None for SQL."""
    present = tx.attributes.columns
    if (found := Range.parse(text, present)) and found.column in present:
        if tx.total:
            numbers_for(tx, found)
        return found
    if (equality := equality_in(text, present)) is None:
        if tidy(text) in items or text in present or not is_table(tx):
            return tidy(text)
        if any(name in text for name in present) and not (found and re.fullmatch(r"\w+", found.column)):
            return None
        missing = column_in(text)
        raise InputError(
            f"The data has no column {missing!r}, which {text!r} refers to.{did_you_mean(missing, present)}"
        )
    column, value = equality
    if (
        is_table(tx)
        and not text.startswith(f"{column}=")
        and _SQL_WORD.search(text)
        and f"{column}={value}" not in items
    ):
        return None
    item, dtype = tidy(f"{column}={value}"), tx.attributes[column].dtype
    if item in items or not (column in tx.unbinned.columns or dtype.is_numeric() or dtype == pl.Boolean):
        return item
    # The same column may come as 0 and 1 in one table, and as false and true in another.
    return Range.of_one(column, {"false": "0", "true": "1"}.get(value.lower(), value)) or item


def with_ranges(tx: Transactions, names: pl.Series, control: Control) -> Transactions:
    """A table with a further item for each of `names` that compares its columns, such as `age > 60`."""
    if names.dtype != pl.String:
        return tx
    present = tx.attributes.columns

    def is_comparison(name: str) -> bool:
        # `column=value` is an item, even if no row has it.
        is_item = name in present or any(name.startswith(f"{column}=") for column in present)
        return not is_item and bool(_COMPARISON.search(name)) and any(column in name for column in present)

    unknown = names.filter(~names.is_in(tx.labels.cast(pl.String).implode()))
    return with_conditions(tx, list(filter(is_comparison, unknown)), control)


def with_conditions(tx: Transactions, conditions: Sequence[str], control: Control) -> Transactions:
    """`tx` with each of these distinct conditions, none of which is an item yet, as an item."""
    if not conditions:
        return tx
    lists = pl.Series([[condition] for condition in conditions])
    return with_items(tx, conditions, rows_meeting(tx, lists, control), control)


def with_items(tx: Transactions, names: Sequence[str], holders: pl.DataFrame, control: Control) -> Transactions:
    """`tx` with new items. `holders` pairs each one's place in `names` with the rows that have it. Values are lost."""
    old, height = len(tx._labels), len(tx._data)
    ids, labels = ranked(pl.concat([tx._labels.cast(pl.String), pl.Series(names, dtype=pl.String)]), control)
    lists, frequencies = tx._data.relabel(ids.head(old), len(labels), control).slice(0, height)
    added = holders.select(row="transaction", ids=ids.slice(old).gather(holders["pattern"])).group_by("row").agg("ids")
    rows = pl.int_range(height, dtype=pl.UInt32, eager=True).to_frame("row")
    added = rows.join(added, on="row", how="left", maintain_order="left").select(pl.col("ids").fill_null([]))
    united = _core.unite([lists, added.to_series().cast(ID_LISTS)], control)

    def by_new_id(frame: pl.DataFrame) -> pl.DataFrame:
        return take(pl.concat([frame, frame.clear(len(names))]), ids.arg_sort()) if frame.width else frame

    return replace(
        tx,
        _data=_core.Data.from_ids(united, len(labels), frequencies, control),
        _labels=labels,
        _values=None,
        _details=by_new_id(tx._details),
        _groups=by_new_id(tx._groups),
        _columns=None if tx._columns is None else by_new_id(tx._columns.to_frame()).to_series(),
    )
