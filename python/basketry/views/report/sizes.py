"""What difference it makes to compare baskets by size. The report states both comparisons, and judges neither.

It speaks of size only if that was among the rules' strata, or if they were not adjusted at all.
"""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from basketry.analysis.prose import Row
from basketry.analysis.stratum_tables import BASKET_SIZE
from basketry.control import Control
from basketry.data import Counter, Transactions, in_memory
from basketry.data.adjustment import Adjustment
from basketry.data.sources import is_table
from basketry.errors import BasketryWarning, InputError
from basketry.mining.discovery.rules import discover_rules
from basketry.plugin.schema import TABLE_COLUMNS
from basketry.results.counting import match_patterns
from basketry.results.expectation import expectation_of
from basketry.views.rules import KEYS

# With this many rules, nobody asks why there are so few.
_ENOUGH = 100
_MOST_COUNTED = 1000


@dataclass(frozen=True)
class Sizes:
    """Some rules with size allowed for, and without.

    Attributes:
        alike: What the transactions that are compared have in common.
        expected: By the `row` of a rule, its `expected_count` and its `expected_at_any_size`.
        passing: If the rules were discovered and are few: how many pass a search with the same strata, how many more
            pass with size left aside, and whether there may be more still.
    """

    alike: list[str]
    expected: Mapping[int, Row]
    passing: tuple[int, int, bool] | None


def sizes_of(best: pl.DataFrame, listed: int, source: Counter | None, control: Control) -> Sizes | None:
    """The comparisons for the `best` of the `listed` rules, if they were counted in `source`, and it has baskets."""
    tx = in_memory(source)
    if tx is None or is_table(tx) or best.is_empty():
        return None
    matched = match_patterns(best.select(KEYS), tx, control)
    if not matched.counted(control)[TABLE_COLUMNS].equals(best[TABLE_COLUMNS]):
        return None

    def expected(adjustment: Adjustment) -> pl.Series:
        return expectation_of(matched, best, adjustment, control).frame["expected"]

    try:
        adjustment = Adjustment.of_rules(best, tx, control)
    except InputError:
        return None
    sized, any_size = expected(adjustment), expected(adjustment.without_size())
    # They differ if some items were excluded from the sizes.
    is_as_given = sized.is_close(best.get_column("expected_count", default=sized)).fill_null(False).all()
    if not is_as_given or sized.is_close(any_size).all():
        return None
    counts = pl.DataFrame({"expected_count": sized, "expected_at_any_size": any_size})
    is_short = "adjusted_p_value" in best.columns and listed < _ENOUGH
    return Sizes(
        [*(grouping.name for grouping in adjustment.groupings), BASKET_SIZE],
        dict(zip(best["row"], counts.iter_rows(named=True), strict=True)),
        _passing(tx, adjustment, control) if is_short else None,
    )


def _passing(tx: Transactions, adjustment: Adjustment, control: Control) -> tuple[int, int, bool] | None:
    def itemsets(*, adjust_size: bool, top_k: int) -> set[frozenset[object]]:
        with warnings.catch_warnings(action="ignore", category=BasketryWarning):
            rules = discover_rules(tx, top_k=top_k, adjust_size=adjust_size, **adjustment.arguments)
        return {frozenset(x + y) for x, y in rules["antecedent", "consequent"].rows()}

    if len(sized := itemsets(adjust_size=True, top_k=_ENOUGH)) == _ENOUGH:
        return None
    any_size = itemsets(adjust_size=False, top_k=_MOST_COUNTED)
    return len(sized), len(any_size - sized), len(any_size) == _MOST_COUNTED
