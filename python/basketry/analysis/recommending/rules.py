"""Recommend items for baskets by applying rules."""

from typing import Unpack

import polars as pl

from basketry import _core
from basketry.control import Control, Limits, limited, whole_number
from basketry.data import Baskets, Transactions, as_source, require_in_memory
from basketry.data.bins import check_same_bins
from basketry.data.codes import as_labelled_in, code_column, codes_of
from basketry.data.ids import to_ids
from basketry.data.levels import with_levels_of
from basketry.errors import InputError, did_you_mean, warn
from basketry.hints import Function
from basketry.plugin import engine
from basketry.plugin.ordering import best_first, by_evidence
from basketry.plugin.schema import SIDES, TABLE_COLUMNS
from basketry.results.kinds import kind_of
from basketry.results.measuring import MeasureLike
from basketry.results.ranking import merit
from basketry.results.spellings import in_case_of
from basketry.results.validation import check_tables, checked_rules


@limited
def recommend(
    rules: pl.DataFrame,
    baskets: Transactions | Baskets,
    n: int = 5,
    rank_by: MeasureLike = "confidence",
    **limits: Unpack[Limits],
) -> pl.DataFrame:
    """Recommend the best items for each basket, using the rules whose whole antecedent is in the basket.

    An item already in the basket is never recommended. Negated rules and rules with a lift of 1 or less are ignored. An
    item gets the score of its best rule; ties go to the rule with the larger count, then the shorter rule, then the
    earlier one. A basket that matches no rule has no row. With sequential rules, a basket stands for everything a
    customer has had so far, and the recommendations are what comes later, regardless of lift.

    The result has `transaction`, `rank` (from 1), `item` and `score`, and then the reason: the rule's
    `antecedent`, `consequent`, `count`, `confidence` and `lift`.

    Args:
        rules: The rules, with their counts.
        baskets: Transactions (reported by id) or a list of baskets (reported by position).
        n: The maximum number of items for each basket.
        rank_by: The rule column or measure to rank by. For a p-value, lower is better.
        **limits: See `Limits`.

    >>> import basketry as bk
    >>> rules = bk.mine_rules([["tea", "jam"], ["tea", "jam"], ["tea"], ["gin"]], min_count=2)
    >>> recommend(rules, [["gin"], ["jam", "rum"]])["transaction", "item", "score"].rows()
    [(1, 'tea', 1.0)]
    """
    rules, n = checked_rules(rules, "recommend", ordered=True), whole_number("n", n)
    with Control(**limits) as control:
        tx = _as_transactions(baskets, control)
        control.require_for(rules)
        useful = _by_merit(rules, rank_by, control)
        items = kind_of(useful).items(useful)
        labels = items["item"].unique(maintain_order=True)
        tx = with_levels_of(tx, labels, control)
        antecedents, consequents = (to_ids(useful[side], labels, control)[0] for side in ("antecedent", "consequent"))
        held = _as_ids(tx, items, labels, control)
        basket, rank, item, rule = _core.recommend(
            antecedents, consequents, held, len(labels), min(n, len(labels)), control
        )
        per_row, per_item = engine.price(tx, "rules")
        items_per_rule = float(antecedents.list.len().mean() or 0) + 2  # type: ignore[arg-type]
        control.require(len(rule) * (per_row + per_item * items_per_rule), len(rule))
        offers = {"transaction": tx.ids_of(basket), "rank": rank.cast(pl.Int64), "item": labels.gather(item)}
        offers |= {column.name: column.gather(rule) for column in useful}
        if "code" in items.columns:
            offers[code_column("item")] = items.unique("item", keep="first", maintain_order=True)["code"].gather(item)
        return pl.DataFrame(offers)


def _as_transactions(baskets: Transactions | Baskets, control: Control) -> Transactions:
    return require_in_memory(as_source(baskets, control, merge_case=False), Function("recommend"))


def _by_merit(rules: pl.DataFrame, rank_by: MeasureLike, control: Control) -> pl.DataFrame:
    """The usable rules, best first, with the columns that go into the result."""
    check_tables(rules)
    count, x, y, total = (rules[name].cast(pl.Int64) for name in TABLE_COLUMNS)
    score, is_descending = merit(rules, rank_by, control)
    # In integers: a lift that is just above 1 may round to 1.
    helps = count.cast(pl.Int128) * total.cast(pl.Int128) > x.cast(pl.Int128) * y.cast(pl.Int128)
    if kind_of(rules).is_ordered:
        # Sequential lift compares "later" with "at any time", so it is often below 1 even for a certain follow-up.
        helps |= count > 0
    if "negated" in rules.columns:
        helps &= ~rules["negated"]
    if not helps.any():
        warn("Nothing is recommended: there is no rule that has a lift above 1 and is not negated.")
    reasons = {
        "score": score.cast(pl.Float64),
        **rules["antecedent", "consequent"].to_dict(),
        "count": count,
        "confidence": _core.quotients(count, x, control),
        "lift": _core.lifts(count, x, y, total, control),
    }
    reasons |= {name: rules[name] for name in map(code_column, SIDES) if name in rules.columns}
    useful = pl.DataFrame(reasons).filter(helps)
    return best_first(useful, useful["score"], *by_evidence(), higher=is_descending)


def _as_ids(tx: Transactions, items: pl.DataFrame, labels: pl.Series, control: Control) -> pl.Series:
    """Each basket as positions in `labels`, without the items that no rule has."""
    check_same_bins(labels, tx)
    names, codes = tx.labels, codes_of(tx.items)
    if tx.merges_case:
        known = items.get_column("code", default=labels)
        names, codes = (in_case_of(known, names), None) if codes is None else (names, in_case_of(known, codes))
    theirs = as_labelled_in(items, names, codes)
    if len(labels) and len(theirs) and labels.dtype.is_integer() != theirs.dtype.is_integer():
        raise InputError(
            f"The rules' items are {labels.dtype}, such as {labels[0]!r}, but the baskets' are {theirs.dtype}, such as "
            f"{theirs[0]!r}. Cast one of them, or read both sets of data the same way."
        )
    positions = to_ids(_core.nest(theirs, [1] * len(theirs)), labels, control)[0].list.first()
    if len(labels) and len(theirs) and not positions.count():
        warn(
            f"No basket has any item of the rules; one has {theirs[0]!r}.{did_you_mean(theirs[0], labels.head(20_000))}"
        )
    relabelled = tx.native.relabel(positions, len(labels), control)
    return relabelled.slice(0, len(relabelled))[0]
