"""Mine sequential rules, and count existing ones on new data."""

from dataclasses import replace
from typing import Unpack

import polars as pl

from basketry import _core
from basketry.control import Control, Limits, fraction, limited
from basketry.data import Counter, Transactions, as_source
from basketry.data.clock import Span, span_text
from basketry.data.histories import Histories
from basketry.data.ids import to_ids
from basketry.errors import InputError, LimitError, warn
from basketry.hints import Arguments, Function, Message, Name
from basketry.mining.constraints import Items, Selection
from basketry.mining.diagnostics.trials import Price, explain_threshold
from basketry.mining.thresholds import optional_size, resolve_threshold
from basketry.plugin import engine
from basketry.plugin.generators import RuleQuery
from basketry.plugin.schema import RULE_COLUMNS, RULE_COUNTS, SIDES
from basketry.results.measuring import Measures, resolve_measures, with_measures
from basketry.results.schema import SEQUENTIAL, complete, with_labels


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
    **limits: Unpack[Limits],
) -> pl.DataFrame:
    """Find the rules X → Y where customers who have all of X later have all of Y.

    The items within each side are unordered. The result has the columns of `mine_rules`, counted in customers (or
    sessions), and then `sequential`, which marks the rules as ordered, and `within` if that was given.
    `antecedent_count` is the number of customers who have all of X at any time, and `consequent_count` is the same for
    Y.

    Args:
        tx: Transactions with `customer` and `time`.
        min_support: The minimum share of customers who have X and then Y.
        min_count: The minimum number of customers who have X and then Y. An alternative to `min_support`.
        min_confidence: The minimum share of the customers with X who then have Y.
        within: The longest time from the first item of X to the last of Y: a duration such as `"30d"`, or a number.
        max_antecedent_size: The maximum number of items in X.
        max_consequent_size: The maximum number of items in Y.
        antecedent: The items allowed in X.
        consequent: The items allowed in Y.
        contains: Items that every rule must contain, on either side.
        exclude: Items to remove from the data first.
        measures: Measures of the 2×2 table to add.
        **limits: See `Limits`.

    >>> tx = Transactions.from_sequences([["tent", "stove"], ["tent", "map", "stove"], ["stove"]])
    >>> mine_sequential_rules(tx, min_count=2)["antecedent", "consequent", "confidence"].rows()
    [(['tent'], ['stove'], 1.0)]
    """
    wanted = resolve_measures(measures, "rules")
    with Control(**limits) as control:
        selection = Selection(as_source(tx, control), exclude, control, consequent=consequent, by_column=True)
        histories = Histories.of(selection.source, "mine_sequential_rules", control)
        threshold = resolve_threshold(min_support, min_count, histories.total, of=histories.noun)
        required = selection.required(contains)
        query = RuleQuery(
            # If a required item does not occur, nothing can be frequent.
            min_count=histories.total + 1 if required is None else threshold,
            min_confidence=fraction("min_confidence", min_confidence),
            max_antecedent_size=optional_size("max_antecedent_size", max_antecedent_size),
            max_consequent_size=optional_size("max_consequent_size", max_consequent_size),
            contains=required or (),
        )
        query = selection.sides(query, antecedent, negative=False)
        found = _explained(histories, query, histories.clock.span("within", within), control)
        if found.is_empty():
            warn(
                "No sequential rule holds for {:,} of the {:,} {} with a confidence of {:g}. Lower a threshold, or "
                "use {}, which needs none.",
                threshold,
                histories.total,
                histories.noun,
                query.min_confidence,
                Function("discover_sequences"),
            )
        labelled = with_labels(engine.sort_rules(found, control), selection.source, control)
        rules = _marked(complete(labelled, histories.total, control), None if within is None else span_text(within))
        return with_measures(rules, wanted, None, control)


def _marked(rules: pl.DataFrame, within: str | None) -> pl.DataFrame:
    marks = {SEQUENTIAL: pl.lit(True)} | ({} if within is None else {"within": pl.lit(within)})
    return rules.with_columns(**marks)


def _explained(histories: Histories, query: RuleQuery, within: int | None, control: Control) -> pl.DataFrame:
    """The rules as ids, or advice if there are too many."""

    def search(min_count: int, price: Price, limits: Control) -> pl.DataFrame:
        columns = _core.mine_sequential_rules(histories, replace(query, min_count=min_count), within, price, limits)
        return pl.DataFrame(dict(zip(RULE_COLUMNS, columns, strict=True)))

    # Doubled, because sorting makes a copy.
    per_row, per_item = engine.price(histories.tx, "rules")
    price = 2 * per_row, 2 * per_item
    try:
        return search(query.min_count, price, control)
    except LimitError as error:
        others = [
            Message("a limit such as {}", Arguments(max_antecedent_size=2, max_consequent_size=1)),
            Message("{}, which keeps only statistically significant orders", Function("discover_sequences()")),
        ]
        higher = range(query.min_count + 1, histories.total + 1)
        raise explain_threshold(
            error,
            lambda *given: search(*given).height,
            higher,
            lambda count: Arguments(min_count=count),
            price,
            others,
            control,
        ) from None


def recounted(rules: pl.DataFrame, source: Counter, control: Control) -> pl.DataFrame:
    """Count sequential rules with valid items in `source`, returning only the standard columns."""
    withins = rules.get_column("within", default=pl.Series([None])).unique()
    if len(withins) > 1 or not rules.get_column(SEQUENTIAL, default=pl.Series([True])).fill_null(False).all():
        raise InputError("These rules differ in {!r} or in {}. Score each kind on its own.", SEQUENTIAL, Name("within"))
    histories, within = Histories.of(source, "score", control), withins.first()
    (x, has_x), (y, has_y) = (to_ids(rules[side], source.items["item"], control) for side in SIDES)
    ticks = histories.clock.span("within", within)  # type: ignore[arg-type]
    both, with_x, with_y = _core.count_sequential_rules(histories, x, y, ticks, control)
    counts = dict(zip(RULE_COUNTS, (both * (has_x & has_y), with_x * has_x, with_y * has_y), strict=True))
    counted = complete(rules.select(SIDES).with_columns(**counts), histories.total, control)
    return _marked(counted, None if within is None else str(within))
