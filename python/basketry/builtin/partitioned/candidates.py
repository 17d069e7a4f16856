"""Frequent itemsets in two passes, by the Partition algorithm (Savasere, Omiecinski and Navathe 1995).

An itemset that is frequent in the whole reaches the same support in at least one part. So the first
pass mines each part, and the second counts the candidates. An itemset that a part did not report is
below that part's threshold there, which settles most of them without the second pass.

Any thresholds work, as long as the counts just below them add up to less than the minimum count. So large parts go a
little lower than their share, which lets tiny parts, where noise dominates, stay higher.
"""

import math
from dataclasses import dataclass, replace
from functools import partial

import polars as pl

from basketry import Control, ItemsetQuery, LimitError, Partitioned, Transactions, engine
from basketry.builtin.partitioned.condensed import only_free, without_subsumed

# Below this threshold in a part, chance makes many times more candidates than there are itemsets.
_LEAST_COUNT = 20
# The bytes that the candidates may take before this strategy is abandoned, and the search's bytes per line item.
_ALLOWANCE, _PER_LINE = 1 << 27, 16


@dataclass(frozen=True)
class _Candidates:
    """The itemsets of some parts.

    Attributes:
        found: `itemset`, and the sums of its `count` and of the `slack` over the parts that reported it.
        slack: The sum, over all these parts, of the highest count that each could leave unreported.
    """

    found: pl.DataFrame
    slack: int


def suits(source: Partitioned, query: ItemsetQuery) -> bool:
    """Whether the threshold is high enough for this many parts."""
    return query.min_count >= _LEAST_COUNT * source.parts


def search(source: Partitioned, query: ItemsetQuery, kind: engine.Condensation, control: Control) -> pl.DataFrame:
    """The itemsets, unordered and ignoring `top_k`. Raises `LimitError` if the parts are unsuitable."""
    if kind in ("closed", "maximal"):
        wider = replace(query, within=None, max_size=query.max_size and query.max_size + 1)
        return without_subsumed(_frequent(source, wider, control), kind, control).filter(query.tests().values())
    frequent = _frequent(source, query, control)
    return only_free(frequent, source, control) if kind == "free" else frequent


def _frequent(source: Partitioned, query: ItemsetQuery, control: Control) -> pl.DataFrame:
    allowance = min(control.memory_left, _ALLOWANCE + _PER_LINE * source.largest_part)
    work = partial(_of_part, replace(query, top_k=None), source.total, allowance)
    candidates: _Candidates = source.fold(work, partial(_merged, allowance), control)
    if candidates.slack >= query.min_count:
        raise LimitError("Too many parts are tiny: an itemset could be frequent though none of them reports it.")
    unseen = candidates.slack - pl.col("slack")
    possible = candidates.found.filter(pl.col("count") + unseen >= query.min_count)
    uncertain = possible.filter(unseen > 0)
    counted = uncertain.with_columns(count=source.count_ids(uncertain["itemset"], control))
    found = pl.concat([possible.filter(unseen == 0), counted]).filter(pl.col("count") >= query.min_count).drop("slack")
    control.require(engine.cost(found, source), found.height)
    return found


def _of_part(query: ItemsetQuery, total: int, allowance: int, part: Transactions, control: Control) -> _Candidates:
    share = -(-query.min_count * part.total // total)
    # Up to three standard deviations lower, so that nearly every frequent itemset is reported by every part.
    threshold = max(share - min(3 * math.isqrt(share), share // 4), 3 * _LEAST_COUNT // 4, 1)
    limited = control.brief(control.seconds_left)
    limited.max_memory = min(limited.max_memory, allowance)
    asked = replace(query, min_count=threshold)
    # The engine may ignore a hint, and an itemset that only some parts report would be miscounted.
    found = engine.search(part, asked, limited).filter(asked.tests().values())
    slack = min(threshold - 1, part.total)
    return _Candidates(found.with_columns(slack=pl.lit(slack, pl.Int64)), slack)


def _merged(allowance: int, one: _Candidates, other: _Candidates) -> _Candidates:
    found = pl.concat([one.found, other.found])
    # Grouping takes a few times the size of its input.
    Control(max_memory=allowance).require(2 * found.estimated_size())
    return _Candidates(found.group_by("itemset").sum(), one.slack + other.slack)
