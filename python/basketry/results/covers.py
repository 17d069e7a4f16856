"""Applying patterns to rows."""

from typing import Unpack

import polars as pl

from basketry.control import Control, Limits, limited
from basketry.data import Baskets, Transactions, require_in_memory
from basketry.data.frames import AnyFrame
from basketry.errors import InputError, some_of
from basketry.hints import Function
from basketry.results.counting import data_for, match_patterns
from basketry.results.kinds import kind_of
from basketry.results.validation import as_patterns, checked_items


@limited
def covers(patterns: pl.DataFrame, data: Transactions | AnyFrame | Baskets, **limits: Unpack[Limits]) -> pl.DataFrame:
    """List the rows that each subgroup, itemset, rule or other pattern applies to.

    The result has `pattern` (a row number in `patterns`) and `transaction` (an id, or a row number if `data` is a frame
    or a list). A rule applies where its antecedent is true, and the column `holds` says whether its consequent is true
    there too. A null never meets a condition on its column. Sequences and sequential rules apply to a `customer`, or to
    a `session`, which takes the place of `transaction`.

    Args:
        patterns: Patterns of any kind.
        data: Transactions, a table as a frame, or a list of baskets.

    >>> subgroups = pl.DataFrame({"conditions": [["age > 60"], ["sex=f", "age <= 70"]]})
    >>> covers(subgroups, {"age": [65, 80, 30], "sex": ["f", "f", "m"]}).rows()
    [(0, 0), (0, 1), (1, 0)]
    """
    patterns = as_patterns(patterns)
    kind = kind_of(patterns)
    if kind.covers is None:
        raise InputError(
            "covers takes subgroups, itemsets, rules or other patterns; "
            f"these are {kind.name}, with the columns {some_of(patterns.columns, 12)}."
        )
    with Control(**limits) as control:
        patterns = checked_items(patterns)
        tx = require_in_memory(data_for(patterns, data, control, tables=True), Function("covers"))
        with kind.blamed():
            found = kind.covers(match_patterns(patterns, tx, control), control)
        if not isinstance(found, pl.DataFrame) or found.columns[:2] != ["pattern", "transaction"]:
            raise kind.breach("must cover with a Polars DataFrame whose first columns are 'pattern' and 'transaction'")
        ids = _ids(tx, found["transaction"], kind.unit)
        return pl.DataFrame([found["pattern"].cast(pl.Int64), *ids, *found.get_columns()[2:]])


def _ids(tx: Transactions, rows: pl.Series, unit: str) -> list[pl.Series]:
    """What these rows stand for. For a kind that counts customers, that is the customer or the session of each."""
    if unit != "customers":
        return [tx.ids_of(rows).alias("transaction")]
    customers = [] if tx.customer is None else [tx.attributes[tx.customer].gather(rows).alias("customer")]
    return customers if tx.sessions is None else [*customers, tx.sessions.gather(rows).alias("session")]
