"""The columns of results, declared once."""

import polars as pl

from basketry import _core
from basketry.control import Control
from basketry.data import Counter
from basketry.data.ids import to_labels
from basketry.errors import InputError, some_of
from basketry.plugin.schema import RULE_COUNTS, SIDES, TABLE_COLUMNS, PatternKind

SEQUENTIAL = "sequential"
"""The column that marks rules as ordered."""
VOTES = ("forward", "backward")
"""The counts of `discover_sequences`, whose rows are ordered too."""
COUNTS = {"rules": TABLE_COLUMNS, "itemsets": ("count", "total")}


def are_patterns(table: pl.DataFrame) -> bool:
    """Whether each row is a rule or an itemset, rather than a stratum or a recommendation."""
    has_items = "itemset" in table.columns or set(SIDES) <= set(table.columns)
    return has_items and not {"attribute", "rank", *VOTES} & set(table.columns)


def is_sequential(patterns: pl.DataFrame) -> bool:
    """Whether any of these rules says that its antecedent comes before its consequent."""
    if patterns.schema.get(SEQUENTIAL) == pl.Boolean:
        return patterns.is_empty() or patterns[SEQUENTIAL].any()
    return {*SIDES, *VOTES} <= set(patterns.columns)


def is_p_value(column: str) -> bool:
    """Whether a column with this name holds p-values, or their logarithms."""
    return column.endswith(("_p", "p_value"))


def kind_of(patterns: pl.DataFrame) -> PatternKind:
    """Whether a frame holds itemsets or rules."""
    if set(SIDES) <= set(patterns.columns):
        return "rules"
    if "itemset" in patterns.columns:
        return "itemsets"
    raise InputError(
        "Expected rules (with columns 'antecedent' and 'consequent') or itemsets (with a column 'itemset'); "
        f"the columns are {some_of(patterns.columns, 12)}."
    )


def item_columns(patterns: pl.DataFrame) -> tuple[str, ...]:
    """The names of the columns that hold lists of items."""
    return SIDES if kind_of(patterns) == "rules" else ("itemset",)


def items_in(patterns: pl.DataFrame) -> pl.Series:
    """The distinct items of rules or itemsets, ascending."""
    sides = [patterns[name].explode(empty_as_null=False).unique().to_frame("item") for name in item_columns(patterns)]
    return pl.concat(sides, how="vertical_relaxed")["item"].drop_nulls().unique().sort()


def with_labels(patterns: pl.DataFrame, source: Counter, control: Control) -> pl.DataFrame:
    """`patterns` with items instead of ids."""
    lists = item_columns(patterns)
    return pl.DataFrame(
        {column.name: to_labels(column, source, control) if column.name in lists else column for column in patterns}
    )


def complete(counted: pl.DataFrame, total: int | pl.Series, control: Control) -> pl.DataFrame:
    """The whole standard result, from its item and count columns. Any other columns come last."""
    count = counted["count"]
    totals = total if isinstance(total, pl.Series) else _core.repeated(total, counted.height, control)
    shares = {"total": totals, "support": _core.quotients(count, totals, control)}
    if kind_of(counted) == "itemsets":
        leading = {"itemset": counted["itemset"], "size": _core.list_sizes(counted["itemset"], control), "count": count}
    else:
        x, y = counted["antecedent_count"], counted["consequent_count"]
        shares |= {"confidence": _core.quotients(count, x, control), "lift": _core.lifts(count, x, y, totals, control)}
        leading = {name: counted[name] for name in (*SIDES, "negated", *RULE_COUNTS) if name in counted.columns}
    standard = leading | shares
    return pl.DataFrame(standard | {column.name: column for column in counted if column.name not in standard})
