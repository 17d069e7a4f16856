"""Mining sequential rules."""

from dataclasses import dataclass
from functools import partial
from typing import Unpack

import polars as pl

from basketry import _core
from basketry.control import Control, Limits, limited
from basketry.data import Transactions, as_source
from basketry.data.clock import Span
from basketry.data.histories import Histories
from basketry.data.labels import Items
from basketry.hints import Arguments, Function, Message
from basketry.mining.constraints import Selection
from basketry.mining.diagnostics.trials import explain_count
from basketry.mining.driver import Cutoff, Search, drive
from basketry.plugin import engine
from basketry.plugin.completion import complete_rules, with_labels
from basketry.plugin.generators import RuleQuery
from basketry.plugin.miners import Price
from basketry.plugin.schema import RULE_COLUMNS
from basketry.results.filters import Bounds
from basketry.results.kinds import get_kind
from basketry.results.measuring import MeasureLike, Measures
from basketry.results.ranking import Refinement


@dataclass(frozen=True, kw_only=True)
class _Query(RuleQuery):
    """A `RuleQuery`, with the limit on time in ticks and the bytes of each row and item."""

    within: int | None
    price: Price


@limited
def mine_sequential_rules(
    tx: Transactions,
    *,
    min_support: float | None = None,
    min_count: int | None = None,
    min_confidence: float = 0.5,
    within: Span | None = None,
    max_antecedent_size: int | None = None,
    max_consequent_size: int | None = None,
    antecedent: Items | None = None,
    consequent: Items | None = None,
    contains: Items = (),
    exclude: Items = (),
    measures: Measures = (),
    min: Bounds | None = None,
    max: Bounds | None = None,
    rank_by: MeasureLike | None = None,
    top_k: int | None = None,
    **limits: Unpack[Limits],
) -> pl.DataFrame:
    """Find the rules X → Y where customers who have all of X later have all of Y.

    The items within each side are unordered. The result has the columns of `mine_rules`, counted in customers (or
    sessions), and then `sequential`, which marks the rules as ordered, and `within` if that was given.
    `antecedent_count` is the number of customers who have all of X at any time, and `consequent_count` is the same for
    Y.

    Args:
        tx: Transactions with `customer` and `time`.
        antecedent: The items allowed in X.
        consequent: The items allowed in Y.
        measures: Measures of the 2×2 table to add.

    >>> tx = Transactions.from_sequences([["tent", "stove"], ["tent", "map", "stove"], ["stove"]])
    >>> mine_sequential_rules(tx, min_count=2)["antecedent", "consequent", "confidence"].rows()
    [(['tent'], ['stove'], 1.0)]
    """
    refinement = Refinement.of(get_kind("sequential rules"), measures, min, max, rank_by, top_k)
    with Control(**limits) as control:
        selection = Selection(as_source(tx, control), exclude, control, consequent=consequent, by_column=True)
        histories = Histories.of(selection.source, "mine_sequential_rules", control, within)
        among = histories.total, histories.noun
        cutoff = Cutoff.of(selection, contains, refinement, min_support, min_count, among=among, has_top_k=False)
        per_row, per_item = engine.price(histories.tx, "rules")
        query = _Query(
            min_count=cutoff.min_count,
            min_confidence=min_confidence,
            max_antecedent_size=max_antecedent_size,
            max_consequent_size=max_consequent_size,
            contains=cutoff.contains,
            within=histories.clock.span("within", within),
            # Doubled, because sorting makes a copy.
            price=(2 * per_row, 2 * per_item),
        )
        query, find = selection.sides(query, antecedent, negative=False), partial(_find, histories)

        def run() -> pl.DataFrame:
            found = with_labels(engine.sort_rules(find(query, control), control), selection.source, control)
            rules = complete_rules(found, histories.total, control).with_columns(sequential=pl.lit(True))
            return histories.described(rules, within=within)

        search = Search(
            selection.source,
            run,
            advise=lambda error: explain_count(error, find, query, histories.total, _remedies(), control),
            why_none=lambda: _why_none(query, histories),
        )
        return drive(search, refinement, control, cutoff)


def _find(histories: Histories, query: _Query, control: Control) -> pl.DataFrame:
    columns = _core.mine_sequential_rules(histories, query, query.within, query.price, control)
    return pl.DataFrame(dict(zip(RULE_COLUMNS, columns, strict=True)))


def _remedies() -> list[str]:
    return [
        Message("a limit such as {}", Arguments(max_antecedent_size=2, max_consequent_size=1)),
        Message("{}, which keeps only statistically significant orders", Function("discover_sequences()")),
    ]


def _why_none(query: _Query, histories: Histories) -> str:
    return Message(
        "None holds for {:,} of the {:,} {} with a confidence of {:g}. Lower a threshold, or use {}, which needs none.",
        query.min_count,
        histories.total,
        histories.noun,
        query.min_confidence,
        Function("discover_sequences"),
    )
