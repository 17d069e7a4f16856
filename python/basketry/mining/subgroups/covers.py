"""Applying patterns to rows."""

from typing import Unpack

import polars as pl

from basketry import _core
from basketry.control import Control, Limits, limited, require_polars_threads
from basketry.data import Baskets, Transactions
from basketry.data.frames import AnyFrame
from basketry.data.labels import as_label_lists
from basketry.data.levels import with_levels_of
from basketry.errors import InputError, some_of
from basketry.mining.subgroups.features import as_transactions, parsed
from basketry.plugin.schema import SIDES
from basketry.results.schema import items_in
from basketry.results.validation import as_patterns, checked_items, negation, refuse_sequential

# Bytes for the two columns, a string id and the temporary row positions.
_ROW_BYTES = 40


@limited
def covers(patterns: pl.DataFrame, data: Transactions | AnyFrame | Baskets, **limits: Unpack[Limits]) -> pl.DataFrame:
    """List the rows that each subgroup, itemset or rule applies to.

    The result has `pattern` (a row number in `patterns`) and `transaction` (an id, or a row number if `data` is a frame
    or a list). A rule applies where its antecedent is true, and the column `holds` says whether its consequent is true
    there too. A null never meets a condition on its column.

    Args:
        patterns: Subgroups, itemsets or rules.
        data: Transactions, a table as a frame, or a list of baskets.
        **limits: See `Limits`.

    >>> subgroups = pl.DataFrame({"conditions": [["age > 60"], ["sex=f", "age <= 70"]]})
    >>> covers(subgroups, {"age": [65, 80, 30], "sex": ["f", "f", "m"]}).rows()
    [(0, 0), (0, 1), (1, 0)]
    """
    require_polars_threads("covers")
    patterns = as_patterns(patterns)
    refuse_sequential(patterns)
    with Control(**limits) as control:
        tx = as_transactions(data, "covers", control, transaction=[])
        if "conditions" in patterns.columns:
            found = _rows(_conditions(patterns), tx, control)
        elif "itemset" in patterns.columns or set(SIDES) <= set(patterns.columns):
            patterns = checked_items(patterns)
            tx = with_levels_of(tx, items_in(patterns), control)
            found = (
                _rows(patterns["itemset"], tx, control)
                if "itemset" in patterns.columns
                else _of_rules(patterns, tx, control)
            )
        else:
            raise InputError(
                f"covers takes subgroups, itemsets or rules; the columns are {some_of(patterns.columns, 12)}."
            )
        return found.with_columns(pl.col("pattern").cast(pl.Int64), transaction=tx.ids_of(found["transaction"]))


def _conditions(subgroups: pl.DataFrame) -> pl.Series:
    lists = as_label_lists(subgroups["conditions"], "the column 'conditions'")
    if lists.has_nulls() or lists.explode(empty_as_null=False).has_nulls():
        raise InputError("The column 'conditions' has a null.")
    return lists


def _of_rules(rules: pl.DataFrame, tx: Transactions, control: Control) -> pl.DataFrame:
    applying = _rows(rules["antecedent"], tx, control)
    both = _rows(rules.select(pl.concat_list(SIDES)).to_series(), tx, control).with_columns(holds=True)
    found = applying.join(both, on=applying.columns, how="left", maintain_order="left")
    return found.with_columns(pl.col("holds").is_not_null() != negation(rules).gather(found["pattern"]))


def _rows(lists: pl.Series, tx: Transactions, control: Control) -> pl.DataFrame:
    """The (pattern, row) positions where a row meets every condition of a list."""
    features, descriptions, is_possible = parsed(lists, tx)
    found = {
        "pattern": is_possible.arg_true(),
        "transaction": _core.covers(features, descriptions, _ROW_BYTES, control),
    }
    return pl.DataFrame(found).explode("transaction", empty_as_null=False)
