"""The native algorithms over ids, and the columns of their results. The built-in components use these."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import polars as pl

from basketry import _core
from basketry.control import Control, fraction, require_polars_threads, whole_number
from basketry.data import Counter, Transactions, in_memory, require_in_memory
from basketry.data.conditions import rows_meeting
from basketry.data.histories import Histories
from basketry.data.projections import Projector, unpacked
from basketry.data.sources import ID_LISTS, carries
from basketry.errors import PluginError
from basketry.plugin.completion import complete_itemsets, complete_rules, complete_sequences, with_holds
from basketry.plugin.engine.precursors import Study
from basketry.plugin.engine.sequences import (
    by_customer,
    count_sequences,
    count_sequential_rules,
    counted_in,
    cover_sequences,
    cover_sequential_rules,
    search_sequences,
)
from basketry.plugin.engine.subgroups import measure_subgroups, subgroups_as_rules
from basketry.plugin.engine.utilities import search_utilities
from basketry.plugin.generators import RuleQuery
from basketry.plugin.miners import ItemsetQuery
from basketry.plugin.ordering import confidences, sort_rules
from basketry.plugin.rule_counts import count_rules
from basketry.plugin.schema import ITEM_COLUMNS, ITEMSET_IDS, RULE_COLUMNS, STANDARD, TABLE_COLUMNS
from basketry.plugin.taxonomy import Taxonomy

__all__ = [
    "ID_LISTS",
    "ITEMSET_IDS",
    "ITEM_COLUMNS",
    "LONGEST_DISCOVERY",
    "NO_COUNTS",
    "RULE_COLUMNS",
    "STANDARD",
    "Condensation",
    "Cost",
    "Design",
    "DiscoveryQuery",
    "Histories",
    "Projector",
    "Study",
    "Taxonomy",
    "against_generalisations",
    "apriori",
    "attributes",
    "by_customer",
    "census",
    "chi_squared_tail",
    "complete_itemsets",
    "complete_rules",
    "complete_sequences",
    "confidences",
    "cost",
    "count_rules",
    "count_sequences",
    "count_sequential_rules",
    "counted_in",
    "counts_from_closed",
    "cover_sequences",
    "cover_sequential_rules",
    "cut_points",
    "discover",
    "fisher_log_p",
    "fraction",
    "in_memory",
    "map_ids",
    "measure_subgroups",
    "native",
    "nest",
    "price",
    "require_polars_threads",
    "rows_meeting",
    "search",
    "search_sequences",
    "search_utilities",
    "sort_itemsets",
    "sort_rules",
    "split_itemsets",
    "subgroups_as_rules",
    "test_rules",
    "unite",
    "unpacked",
    "values",
    "whole_number",
    "with_holds",
]

Condensation = Literal["frequent", "closed", "maximal", "free"]
Cost = Literal["misses", "expected"]
LONGEST_DISCOVERY = 62
NO_COUNTS = pl.DataFrame(
    schema=dict.fromkeys(TABLE_COLUMNS, pl.Int64)
    | dict.fromkeys(["expected", "excess"], pl.Float64)
    | {"item": pl.UInt32}
)
"""The columns of a rule's counts in discovery. `item` is y's id; `expected` and `excess` are as in `Expectation`."""
DISCOVERY_COLUMNS = ("antecedent", "consequent", "negated", *NO_COUNTS.columns, "log_p", "customers")

# Eight bytes for each column and for each list's offset; a rule takes up to 24 more while it is written.
_ROW_BYTES = {"itemsets": 40, "rules": 96}
_LABEL_BYTES = {pl.Int8: 1, pl.UInt8: 1, pl.Int16: 2, pl.UInt16: 2, pl.Int32: 4, pl.UInt32: 4, pl.String: 16}


def price(source: Counter, of: Literal["itemsets", "rules"]) -> tuple[int, int]:
    """Return the peak memory of a result, in bytes per row and bytes per item in a row."""
    # While labels are being attached, each item is stored as an id, a label and any code.
    schema = source.items.schema
    names = [schema[name] for name in ("item", "code") if name in schema]
    code_lists = 8 * (len(names) - 1) * (2 if of == "rules" else 1)
    return _ROW_BYTES[of] + code_lists, 4 + sum(_LABEL_BYTES.get(dtype.base_type(), 8) for dtype in names)


def cost(found: pl.DataFrame, source: Counter, of: Literal["itemsets", "rules"] = "itemsets") -> int:
    """Return the bytes that these patterns, as ids, take in a result."""
    per_row, per_item = price(source, of)
    items = sum(int(column.list.len().cast(pl.Int64).sum()) for column in found if column.dtype == ID_LISTS)
    return found.height * per_row + items * per_item


def search(
    source: Transactions,
    query: ItemsetQuery,
    control: Control,
    kind: Condensation = "frequent",
    *,
    as_labels: bool = False,
) -> pl.DataFrame:
    """Find itemsets by depth-first search, in canonical order. Applies the whole query, except `top_k` if maximal."""
    labels = source.labels if as_labels else None
    return _itemsets(*_core.search(source.native, kind, query, labels, price(source, "itemsets"), control))


def census(
    source: Transactions, query: ItemsetQuery, control: Control, kind: Condensation = "frequent"
) -> tuple[int, int]:
    """Count exactly the itemsets that `search` finds without `top_k`, and the items in them."""
    itemsets = items = 0
    for (base, optional), families in _core.census(source.native, kind, query, control):
        largest = base + optional if query.max_size is None else min(base + optional, query.max_size)
        wanted = range(max(query.min_size, base), largest + 1)
        if 2 * len(wanted) <= optional:
            rows, cells = _members(base, optional, wanted)
        else:
            # All 2^optional members, minus the few sizes that are not wanted.
            unwanted = [
                *range(base, min(wanted.start, base + optional + 1)),
                *range(max(wanted.stop, wanted.start), base + optional + 1),
            ]
            rows, cells = _members(base, optional, unwanted)
            rows, cells = (1 << optional) - rows, ((2 * base + optional) << optional) // 2 - cells
        itemsets, items = itemsets + families * rows, items + families * cells
    return itemsets, items


def _members(base: int, optional: int, sizes: range | list[int]) -> tuple[int, int]:
    ways = [math.comb(optional, size - base) for size in sizes]
    return sum(ways), sum(size * count for size, count in zip(sizes, ways, strict=True))


def apriori(source: Counter, query: ItemsetQuery, control: Control, pairs: pl.DataFrame | None = None) -> pl.DataFrame:
    """Find the frequent itemsets level by level, in canonical order. Applies `min_count` and `max_size`.

    A source that can find its frequent pairs without counting every possible pair passes them as `pairs`, with
    `itemset` and `count` in lexicographic order.
    """
    known = None if pairs is None else (pairs["itemset"], pairs["count"])
    return _itemsets(*_core.apriori(native(source, control), query, known, price(source, "itemsets"), control))


def split_itemsets(
    source: Counter, itemsets: pl.DataFrame, query: RuleQuery, control: Control, *, as_labels: bool = False
) -> pl.DataFrame:
    """Split `itemsets` into confident rules, preserving canonical order. Applies the constraints on each side."""
    labels = source.items["item"] if as_labels else None
    columns = _core.generate_rules(
        native(source, control), itemsets["itemset"], itemsets["count"], query, labels, price(source, "rules"), control
    )
    return pl.DataFrame(dict(zip(RULE_COLUMNS, columns, strict=True)))


def sort_itemsets(found: pl.DataFrame, source: Counter, control: Control) -> pl.DataFrame:
    """Sort a frame of `itemset` (ids), `count` and any other columns into canonical order."""
    ordered = _itemsets(*_core.put_in_order(found["itemset"], found["count"], source.items.height, control))
    if found.width == ordered.width:
        return ordered
    further = found.drop("count").with_columns(itemset=unite([found["itemset"]], control))
    return ordered.join(further, on="itemset", how="left", maintain_order="left")


def counts_from_closed(closed: pl.DataFrame, itemsets: pl.Series, source: Counter, control: Control) -> pl.Series:
    """For each list of ids, return the largest `count` of an `itemset` in `closed` that contains it, or 0."""
    return _core.counts_from_closed(closed["itemset"], closed["count"], itemsets, source.items.height, control)


def values(source: Counter, itemsets: pl.Series, control: Control) -> pl.Series:
    """For each ascending list of ids, sum its items' values over the transactions that have them all."""
    tx = require_in_memory(source, "A value")
    amounts = tx.amounts("A value")
    return amounts.unit.decode(_core.itemset_values(tx.native, amounts.units, itemsets, control), control)


def cut_points(numbers: pl.Series) -> pl.Series:
    """Return where `discover_subgroups` may cut a column: up to 255 round numbers, ascending."""
    return _core.cut_points(numbers.cast(pl.Float64).fill_null(math.nan))


def attributes(source: Counter) -> pl.Series:
    """Return an attribute number for each id. The items of a table column share one; other items get their own."""
    items = source.items
    if "column" not in items.columns:
        return items["id"]
    first_id = pl.when(pl.col("column").is_null()).then("id").otherwise(pl.col("id").min().over("column"))
    return items.select(first_id).to_series()


def unite(columns: Sequence[pl.Series], control: Control) -> pl.Series:
    """Return the sorted union of one or more id-list columns, row by row. Much faster than Polars' `list.sort`."""
    return _core.unite(columns, control)


def nest(values: pl.Series, sizes: pl.Series) -> pl.Series:
    """Split `values` into consecutive lists of these sizes."""
    return _core.nest(values, sizes.to_list())


def map_ids(lists: pl.Series, values: pl.Series, control: Control) -> pl.Series:
    """Replace each id in `lists` with its entry in `values`, which are numbers or strings."""
    return _core.attach_labels(lists, values, control)


@dataclass(frozen=True)
class Design:
    """The structure of the data for discovery's tests: strata, customers, nulls and taxonomy.

    Attributes:
        strata: A UInt32 for each row. Only rows with the same number are compared, and a row with a null is left out.
        customers: A UInt32 for each row. Rows with the same number have the same customer. Each null is a separate
            customer.
        is_known: For each column of a table that has nulls, whether each row has a value.
        column_of: For each id, the UInt32 index of the item's column in `is_known`, or null.
        taxonomy: Which items may be in one rule. A group of an item is a generalisation of it.
        sizes: The UInt32 size of each row. If given, rows are compared only with those of like size, not counting the
            item that is tested, and a rule must beat an odds ratio of 1.15.
    """

    strata: pl.Series | None = None
    customers: pl.Series | None = None
    is_known: Sequence[pl.Series] = ()
    column_of: pl.Series | None = None
    taxonomy: Taxonomy | None = None
    sizes: pl.Series | None = None


@dataclass(frozen=True, kw_only=True)
class DiscoveryQuery:
    """The parameters of a search for significant rules.

    Attributes:
        distinct: Whether to return only the best rule for each set of items and sign.
        log_critical: ln of the critical value for 1, 2, … up to `LONGEST_DISCOVERY` antecedent items.
        antecedent: The distinct ids allowed in the antecedent.
        present: The ids y of the rules X → y.
        absent: The ids y of the rules X → not y.
        attributes: The attribute of each id, from `attributes`. A negated rule never stays within one attribute.
        known: Single-consequent rules to leave out: antecedents, consequents, and whether each is negated.
        values: The Float64 mean value of each item, by id, if the scores depend on the value of y.
        with_evidence: Whether `log_p` and `customers` are needed. They cost more than accepting a rule does.
    """

    top_k: int | None
    distinct: bool
    log_critical: Sequence[float]
    min_count: int
    min_confidence: float
    antecedent: pl.Series
    present: pl.Series
    absent: pl.Series
    contains: Sequence[int]
    attributes: pl.Series
    known: tuple[pl.Series, ...]
    values: pl.Series | None = None
    with_evidence: bool = True


def discover(
    source: Transactions,
    design: Design,
    query: DiscoveryQuery,
    scores: Callable[[pl.DataFrame, bool], pl.Series],
    falls_with: Cost | None,
    control: Control,
) -> pl.DataFrame:
    """Find the best rules that are productive at the critical values, both overall and within strata.

    The result has both sides, `negated`, the columns of `NO_COUNTS`, `log_p` and `customers`.

    `scores` receives those counts for a batch of rules and returns Float64 scores, where higher is better. If its
    second argument is true, a NaN drops the rule. If the scores rise with hits and fall with misses or with the
    expected count, `falls_with` says which, and the scores are used to prune the search.
    """

    def score_columns(columns: list[pl.Series], filtered: bool) -> pl.Series:
        return scores(pl.DataFrame(dict(zip(NO_COUNTS.columns, columns, strict=True))), filtered)

    cost = price(source, "rules")
    columns = _core.discover_rules(source.native, design, query, score_columns, falls_with, cost, control)
    return pl.DataFrame(dict(zip(DISCOVERY_COLUMNS, columns, strict=True)))


def test_rules(source: Transactions, design: Design, rules: pl.DataFrame, control: Control) -> pl.DataFrame:
    """Compute the columns of `discover` for single-consequent rules (ids, with `negated`), significant or not."""
    sides = rules["antecedent"], rules["consequent"], rules["negated"]
    return pl.DataFrame(
        dict(zip(DISCOVERY_COLUMNS, _core.test_rules(source.native, design, sides, control), strict=True))
    )


def native(source: Counter, control: Control) -> _core.Data | tuple[int, list[int], Callable[[pl.Series], pl.Series]]:
    """Convert `source` to the form that the Rust module takes."""
    if (tx := in_memory(source)) is not None:
        return tx.native

    def count(itemsets: pl.Series) -> pl.Series:
        counts = source.count_ids(itemsets, control)
        if (
            not isinstance(counts, pl.Series)
            or not counts.dtype.is_integer()
            or len(counts) != len(itemsets)
            or counts.has_nulls()
        ):
            raise PluginError(
                f"{type(source).__name__}.count_ids must return a series with an integer for each itemset."
            )
        return counts.cast(pl.Int64)

    return source.total, source.items["count"].to_list(), count


def _itemsets(ids: pl.Series, counts: pl.Series) -> pl.DataFrame:
    return pl.DataFrame({"itemset": ids, "count": counts})


def fisher_log_p(cells: Sequence[pl.Series], control: Control, *, less: bool = False) -> pl.Series:
    """Compute the logarithm of Fisher's one-sided p-value for each table, from its f11, f10, f01 and f00."""
    return _core.fisher_log_p([cell.cast(pl.Int64, strict=False).fill_null(-1) for cell in cells], less, control)


def chi_squared_tail(statistic: pl.Series, freedom: pl.Series) -> pl.Series:
    """Compute the upper tail of χ² for each statistic and its degrees of freedom; NaN where there are none."""
    return _core.chi_squared_tail(statistic.cast(pl.Float64).fill_null(math.nan), freedom.cast(pl.Int64).fill_null(0))


def against_generalisations(
    source: Counter, rules: pl.DataFrame, objective: Literal["log_p", "improvement", "improves"], control: Control
) -> pl.Series:
    """Compare each rule X → Y (as ids) with every W → Y where W is a proper subset of X, counting in `source`.

    `log_p` is the logarithm of the largest Fisher p-value. `improvement` is the rule's confidence minus the best
    confidence of any W → Y. `improves` is positive exactly where `improvement` is, and is faster to compute.
    With customers, which needs the data in memory, each ln p is divided by its design effect.
    """
    negated = rules["negated"].to_list() if "negated" in rules.columns else []
    if objective == "log_p" and "customer" in carries(source):
        tx = require_in_memory(source, "A test that allows for repeat customers")
        sides = tx.native, Design(customers=tx.known_customers()), rules["antecedent"], rules["consequent"]
        return _core.productivities(sides, pl.Series(negated or [False] * rules.height, dtype=pl.Boolean), control)
    return _core.against_generalisations(
        native(source, control), rules["antecedent"], rules["consequent"], negated, objective, control
    )
