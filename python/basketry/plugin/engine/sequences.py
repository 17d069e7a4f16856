"""The native algorithms for sequences."""

import polars as pl

from basketry import _core
from basketry.control import Control
from basketry.data import Counter, Transactions, in_memory
from basketry.data.conditions import COVERED_ROW_BYTES, as_pairs
from basketry.data.histories import Histories, noun_of
from basketry.plugin.miners import SequenceQuery
from basketry.plugin.schema import SIDES


def counted_in(result: pl.DataFrame, tx: Counter | None) -> str:
    """Return what a result about sequences counts, in the plural: customers, sessions, windows, patients and so on."""
    if result.schema.get("unit") == pl.String and (unit := result["unit"].first()):
        return str(unit).partition(" ")[0]
    return "customers" if (data := in_memory(tx)) is None else noun_of(data)


def search_sequences(histories: Histories, query: SequenceQuery, control: Control) -> pl.DataFrame:
    """Find sequences by depth-first search, in canonical order, with their `size`. Applies the whole query."""
    names = histories.tx.labels if query.as_labels else histories.tx.items["id"]
    columns = _core.mine_sequences(histories, query, names, query.price, control)
    return pl.DataFrame(dict(zip(("sequence", "size", "count"), columns, strict=True)))


def count_sequences(histories: Histories, sequences: pl.Series, query: SequenceQuery, control: Control) -> pl.Series:
    """Count the customers who have each sequence, which is a list of lists of ids, spaced as `query` asks."""
    return _core.count_sequences(histories, sequences, query, control)


def cover_sequences(histories: Histories, sequences: pl.Series, query: SequenceQuery, control: Control) -> pl.DataFrame:
    """List those customers: each `pattern` by its position, with the row of each one's first `transaction`."""
    return covered_pairs(histories, _core.cover_sequences(histories, sequences, query, COVERED_ROW_BYTES, control))


def count_sequential_rules(
    histories: Histories, rules: pl.DataFrame, within: int | None, control: Control
) -> list[pl.Series]:
    """For each rule (as ids), count the customers who have X and then Y, those who have X, and those who have Y."""
    return _core.count_sequential_rules(histories, rules[SIDES[0]], rules[SIDES[1]], within, control)


def cover_sequential_rules(
    histories: Histories, rules: pl.DataFrame, within: int | None, control: Control
) -> list[pl.DataFrame]:
    """List the customers who have X, and those who have X and then Y, as `cover_sequences` does."""
    found = _core.cover_sequential_rules(
        histories, rules[SIDES[0]], rules[SIDES[1]], within, COVERED_ROW_BYTES, control
    )
    return [covered_pairs(histories, rows) for rows in found]


def covered_pairs(histories: Histories, rows: pl.Series) -> pl.DataFrame:
    """Each `pattern` and `transaction`, from a list of rows for each pattern."""
    pairs = as_pairs(pl.int_range(len(rows), dtype=pl.UInt32, eager=True), rows)
    return pairs.with_columns(histories.positions(pairs["transaction"]))


def by_customer(histories: Histories, holders: pl.DataFrame) -> Transactions:
    """Return a transaction for each customer, with the attributes of their earliest one.

    Its items are the numbers of their patterns in `holders`, which is like the result of `cover_sequences`.
    """
    tx, names = histories.tx, [name for name in histories.tx.attributes.columns if name != histories.tx.time]
    rows = pl.int_range(len(histories.customers), dtype=pl.UInt32, eager=True)
    # Each anonymous transaction is a customer of its own, as often as it occurred.
    is_anonymous, frequencies = histories.customers.is_null(), tx.native.slice(0, len(rows))[1]
    cases = pl.DataFrame(
        {
            " case": histories.customers.fill_null(rows + len(rows)),
            " row": histories.positions(rows),
            " tick": histories.ticks,
            " frequency": frequencies.set(~is_anonymous, 1),
        }
    )
    held = holders.join(cases, left_on="transaction", right_on=" row").select(" case", **{" item": "pattern"})
    earliest = (
        cases.hstack(tx.attributes.select(names)).sort(" tick", maintain_order=True).unique(" case", keep="first")
    )
    lines = earliest.sort(" case").join(held, on=" case", how="left", maintain_order="left")
    owner = tx.customer if histories.owners is not None else None
    return Transactions.from_long(
        lines,
        transaction=" case",
        item=" item",
        frequency=" frequency",
        attributes=[name for name in names if name != tx.customer],
        customer=owner,
    )
