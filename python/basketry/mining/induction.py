"""Rules from a table of itemsets and their supports, without the transactions."""

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, Unpack

import polars as pl

from basketry import _core
from basketry.control import Control, Limits, limited, whole_number
from basketry.data.codes import code_column, coded_items
from basketry.data.ids import item_table
from basketry.errors import InputError, some_of, warn
from basketry.hints import Argument, Function, Name
from basketry.plugin import engine
from basketry.plugin.completion import complete_rules, with_labels
from basketry.plugin.generators import RuleQuery
from basketry.plugin.schema import SHARES, SIDES
from basketry.results.filters import Bounds
from basketry.results.kinds import get_kind
from basketry.results.measuring import MeasureLike, Measures
from basketry.results.ranking import Refinement
from basketry.results.validation import as_patterns, checked_counts, checked_items

# What basketry, mlxtend and Spark call the columns.
_ITEMS, _COUNTS = ("itemset", "itemsets", "items"), ("count", "freq")
_LARGEST_DENOMINATOR, _LARGEST_TOTAL = 10**8, 2**45
# The allowed distance of support × total from an integer, for supports printed to about seven digits.
_ROUNDING = 0.05
_NOT_ALL = (
    "Rules need every subset of each itemset, so closed, maximal or filtered itemsets cannot be used. Pass all the "
    "frequent itemsets, or use {} on the data."
)


@limited
def rules_from_itemsets(
    itemsets: pl.DataFrame,
    *,
    total: int | None = None,
    min_confidence: float = 0.5,
    max_antecedent_size: int | None = None,
    max_consequent_size: int | None = None,
    measures: Measures = (),
    min: Bounds | None = None,
    max: Bounds | None = None,
    rank_by: MeasureLike | None = None,
    top_k: int | None = None,
    **limits: Unpack[Limits],
) -> pl.DataFrame:
    """Generate rules from frequent itemsets and their supports, such as mlxtend's, without the transactions.

    The result has the same columns as `mine_rules`. If there are only supports and no `total`, the counts are unknown,
    and the result has only `antecedent`, `consequent`, `support`, `confidence` and `lift`.

    Args:
        itemsets: A frame with the items in `itemset`, `itemsets` or `items`, and either a `count` or `freq`, or a
            `support`. It must have every subset of each itemset.
        total: The number of transactions, unless the frame has it as a column.
        measures: Measures to add as columns. They must need only a rule's counts.

    >>> table = {"itemsets": [["jam"], ["tea"], ["jam", "tea"]], "support": [0.5, 0.75, 0.5]}
    >>> rules_from_itemsets(pl.DataFrame(table), min_confidence=0.9).row(0)
    (['jam'], ['tea'], 0.5, 1.0, 1.3333333333333333)
    """
    frame, refinement = as_patterns(itemsets), Refinement.of(get_kind("rules"), measures, min, max, rank_by, top_k)
    wanted = refinement.measures
    query = RuleQuery(1, min_confidence, max_antecedent_size, max_consequent_size)
    if needy := [measure.name for measure in wanted if measure.needs_data]:
        raise InputError("The measure {!r} needs the transactions. Use {} on them.", needy[0], Function("mine_rules"))
    lists = _item_lists(frame)
    counts, scale, is_exact = _counts(frame, _total(frame, total))
    if not is_exact and (wanted or not set(refinement.compared) <= set(SHARES["rules"])):
        raise InputError("{} needs the number of transactions. Pass {}.", Name("measures"), Argument("total"))
    with Control(**limits) as control:
        control.require_for(frame)
        table = _Table.of(lists, counts, scale, control)
        if code_column("itemset") in frame.columns:
            coded = coded_items([lists], [frame[code_column("itemset")]]).unique("item")
            table = replace(table, items=table.items.join(coded, on="item", how="left", maintain_order="left"))
        control.hold(table.itemsets.estimated_size())
        found = with_labels(engine.split_itemsets(table, table.itemsets, query, control), table, control)
        _check_consistent(found, scale)
        if found.is_empty():
            warn(f"No rule was found. No split of these {frame.height:,} itemsets is confident enough.")
        rules = refinement.applied(complete_rules(found, scale, control), None, control)
    return rules if is_exact else rules.select(*SIDES, *SHARES["rules"])


@dataclass(frozen=True)
class _Table:
    """A `Counter` that knows only the counts that it was given."""

    total: int
    items: pl.DataFrame
    itemsets: pl.DataFrame

    @classmethod
    def of(cls, lists: pl.Series, counts: pl.Series, total: int, control: Control) -> "_Table":
        is_used = (counts > 0) & (lists.list.len() > 0)
        data, labels = _core.Data.from_baskets(lists.filter(is_used), None, control)
        known = pl.DataFrame({"itemset": data.slice(0, len(data))[0], "count": counts.filter(is_used)})
        if known["itemset"].n_unique() < known.height:
            known = known.unique(maintain_order=True)
            if len(repeated := known["itemset"].filter(known["itemset"].is_duplicated())):
                raise InputError(
                    f"The itemset {labels.gather(repeated[0]).to_list()} is listed with two different supports."
                )
        singles = known.filter(pl.col("itemset").list.len() == 1).select(pl.col("itemset").list.first(), "count")
        item_counts = pl.zeros(len(labels), pl.Int64, eager=True).scatter(*singles)
        if len(uncounted := labels.filter(item_counts == 0)):
            raise InputError("The itemset {} is missing. " + _NOT_ALL, [uncounted[0]], Function("mine_rules"))
        unsorted = cls(total, item_table(labels, item_counts, total, control), known)
        return cls(total, unsorted.items, engine.sort_itemsets(known, unsorted, control))

    def count_ids(self, itemsets: pl.Series, control: Control) -> pl.Series:
        """See `Counter`."""
        found = itemsets.to_frame("itemset").join(self.itemsets, on="itemset", how="left", maintain_order="left")
        if len(unknown := itemsets.filter(found["count"].is_null())):
            missing = self.items["item"].gather(unknown[0]).to_list()
            raise InputError("The itemset {} is missing. " + _NOT_ALL, missing, Function("mine_rules"))
        return found["count"]


def _column(frame: pl.DataFrame, names: tuple[str, ...]) -> str | None:
    return next((name for name in names if name in frame.columns), None)


def _item_lists(frame: pl.DataFrame) -> pl.Series:
    name = _column(frame, _ITEMS)
    if name is None or not _column(frame, (*_COUNTS, "support")):
        raise InputError(
            "Expected a column 'itemset' or 'itemsets', and a column 'support' or 'count'; the columns are "
            f"{some_of(frame.columns, 12)}."
        )
    lists = frame[name].alias("itemset")
    # Some libraries list the empty set, which yields no rule.
    is_empty = (lists.list.len() == 0).fill_null(False) if lists.dtype == pl.List else pl.repeat(False, 1, eager=True)
    checked = checked_items(lists.filter(~is_empty).to_frame())["itemset"]
    return lists.cast(checked.dtype) if is_empty.any() else checked


def _total(frame: pl.DataFrame, given: Any) -> int | None:
    """The number of transactions, if it was given or follows from the columns."""
    if given is not None:
        return whole_number("total", given)
    if "total" in frame.columns and frame.height:
        (totals,) = checked_counts(frame, ["total"])
        if totals.n_unique() > 1:
            raise InputError("These itemsets have different totals, so they were not counted on the same data.")
        return int(totals[0])
    if (name := _column(frame, _COUNTS)) and "support" in frame.columns and frame.height:
        (counts,), supports = checked_counts(frame, [name]), _supports(frame)
        commonest = counts.arg_max() or 0
        return round(counts[commonest] / supports[commonest]) if supports[commonest] else None
    return None


def _counts(frame: pl.DataFrame, total: int | None) -> tuple[pl.Series, int, bool]:
    """The counts, their total, and whether they are exact rather than just proportional."""
    if name := _column(frame, _COUNTS):
        if total is None and frame.height:
            raise InputError("Counts need the number of transactions. Pass {}.", Argument("total"))
        (counts,) = checked_counts(frame, [name])
        if (counts > (total or 0)).any():
            raise InputError(f"A count of {counts.max()!s} is above the total of {total}.")
        return counts, total or 0, True
    supports = _supports(frame)
    scale = total or _common_denominator(supports)
    counts = (supports * scale).round()
    if total and len(odd := supports.filter((supports * scale - counts).abs() > _ROUNDING)):
        raise InputError(
            "The support {} is not a whole number of {:,} transactions. Check {}, or leave it out if the supports "
            "were rounded.",
            odd[0],
            scale,
            Name("total"),
        )
    return counts.cast(pl.Int64), scale, total is not None


def _supports(frame: pl.DataFrame) -> pl.Series:
    supports = frame["support"].cast(pl.Float64, strict=False)
    if len(odd := frame["support"].filter(~supports.is_between(0, 1).fill_null(False))):
        raise InputError(f"A support is a fraction from 0 to 1; got {odd[0]!r}. Put counts in a column 'count'.")
    return supports


def _common_denominator(supports: pl.Series) -> int:
    """The smallest total that makes every support a whole count, so that a confidence of ½ stays exact."""
    total = 1
    while len(odd := supports.filter((supports * total - (supports * total).round()).abs() > 1e-15 * total)):
        larger = math.lcm(total, Fraction(odd[0]).limit_denominator(_LARGEST_DENOMINATOR).denominator)
        if not total < larger <= _LARGEST_DENOMINATOR:
            return _LARGEST_TOTAL
        total = larger
    return total


def _check_consistent(rules: pl.DataFrame, total: int) -> None:
    count, x, y = pl.col("count"), pl.col("antecedent_count"), pl.col("consequent_count")
    # Supports that were rounded may be off by one in their last place.
    if (impossible := rules.filter((count > x) | (count > y) | (x + y - count > total + 1))).height:
        rule = impossible.row(0, named=True)
        raise InputError(
            f"The supports of {rule['antecedent']}, of {rule['consequent']} and of both together cannot all be right "
            "for the same transactions."
        )
