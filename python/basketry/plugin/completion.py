"""From the ids and counts that a search finds to the columns of a result."""

from collections.abc import Collection

import polars as pl

from basketry import _core
from basketry.control import Control
from basketry.data import Counter
from basketry.data.codes import code_column, codes_of
from basketry.data.ids import mapped
from basketry.plugin.schema import RULE_COUNTS, SIDES


def with_labels(found: pl.DataFrame, source: Counter, control: Control, names: Collection[str] = SIDES) -> pl.DataFrame:
    """Replace the ids in the columns `names` with items. If the items have codes, add a column of those for each."""
    items, columns = source.items, found.to_dict()
    columns |= {name: mapped(found[name], items["item"], control) for name in names}
    if (codes := codes_of(items)) is not None:
        columns |= {code_column(name): mapped(found[name], codes, control) for name in names}
    return pl.DataFrame(columns)


def complete_sequences(counted: pl.DataFrame, total: int, control: Control) -> pl.DataFrame:
    """The standard columns of sequences, from `sequence` and `count`. Any other columns come last."""
    sizes = counted.get_column("size", default=None)
    if sizes is None:
        sizes = counted["sequence"].list.eval(pl.element().list.len()).list.sum().cast(pl.Int64)
    standard = {"sequence": counted["sequence"], "size": sizes, "count": counted["count"]}
    return _leading(standard | _shares(counted, total, control), counted)


def complete_itemsets(counted: pl.DataFrame, total: int, control: Control) -> pl.DataFrame:
    """The standard columns of itemsets, from `itemset` and `count`. Any other columns come last."""
    sizes = _core.list_sizes(counted["itemset"], control)
    standard = {"itemset": counted["itemset"], "size": sizes, "count": counted["count"]}
    return _leading(standard | _shares(counted, total, control), counted)


def complete_rules(counted: pl.DataFrame, total: int | pl.Series, control: Control) -> pl.DataFrame:
    """The standard columns of rules, from their sides and their three counts. Any other columns come last."""
    standard = {name: counted[name] for name in (*SIDES, "negated", *RULE_COUNTS) if name in counted.columns}
    totals = _totals(total, counted.height, control)
    return _leading(standard | {"total": totals} | rule_shares(counted, totals, control), counted)


def rule_shares(counted: pl.DataFrame, total: pl.Series, control: Control) -> dict[str, pl.Series]:
    """The `support`, `confidence` and `lift` of rules with their three counts."""
    count, x, y = (counted[name] for name in RULE_COUNTS)
    return {
        "support": _core.quotients(count, total, control),
        "confidence": _core.quotients(count, x, control),
        "lift": _core.lifts(count, x, y, total, control),
    }


def _totals(total: int | pl.Series, height: int, control: Control) -> pl.Series:
    return total if isinstance(total, pl.Series) else _core.repeated(total, height, control)


def _shares(counted: pl.DataFrame, total: int | pl.Series, control: Control) -> dict[str, pl.Series]:
    totals = _totals(total, counted.height, control)
    return {"total": totals, "support": _core.quotients(counted["count"], totals, control)}


def _leading(columns: dict[str, pl.Series], frame: pl.DataFrame) -> pl.DataFrame:
    # Built from series, since a query would hang in a forked child.
    return pl.DataFrame(columns | {column.name: column for column in frame if column.name not in columns})


def with_holds(applying: pl.DataFrame, holding: pl.DataFrame) -> pl.DataFrame:
    """Mark the pairs of a rule and a row in `applying` that are also in `holding`, which has them in the same order."""
    return applying.with_columns(holds=_core.are_among(applying.get_columns(), holding.get_columns()))
