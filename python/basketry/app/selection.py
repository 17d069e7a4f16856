"""Selecting stored patterns by their items."""

import polars as pl

from basketry.app.settings import as_items
from basketry.data.labels import inner_dtype
from basketry.data.text.columns import folded
from basketry.data.text.spelling import tidy
from basketry.errors import InputError, did_you_mean, warn
from basketry.hints import Argument, Arguments
from basketry.mining.constraints import Items
from basketry.plugin.schema import ITEM_COLUMNS
from basketry.results.schema import items_in


def select(
    frame: pl.DataFrame,
    *,
    antecedent: Items = (),
    consequent: Items = (),
    contains: Items = (),
    exclude: Items = (),
    negated: bool | None = None,
) -> pl.DataFrame:
    """Select the rows that have these items. The name of a table column stands for any of its items.

    Args:
        frame: Rules, itemsets, or any frame with their item columns.
        antecedent: Keep the rules with one of these items in X.
        consequent: Keep the rules with one of these items in Y. Negated rules, X → not y, are kept only with
            `--negated`.
        contains: Keep the patterns with all of these items, on either side.
        exclude: Drop the patterns with any of these items.
        negated: Keep only the negated rules X → not y, or only the ordinary rules.
    """
    lists = [name for name in ITEM_COLUMNS if frame.schema.get(name) == pl.List]
    tests = [_holds_any(frame, lists, [item]) for item in _listed(contains)]
    if exclude:
        tests.append(~_holds_any(frame, lists, _listed(exclude)))
    for side, items in {"antecedent": antecedent, "consequent": consequent}.items():
        if items:
            tests.append(_holds_any(frame, [side] if side in lists else [], _listed(items)))
    matching = frame.filter(True, *tests)
    if negated is None and not consequent:
        return matching
    kept = matching.filter((pl.col("negated") if "negated" in frame.columns else pl.lit(False)) == bool(negated))
    if negated is None and kept.is_empty() and matching.height:
        warn("The only rules with this consequent are negated. To see them, pass {}.", Arguments(negated=True))
    return kept


def _listed(items: Items) -> list[str | int]:
    return [items] if isinstance(items, str | int) else list(items)


def _is_of_column(label: str | int, column: str | int) -> bool:
    name, equals, _ = str(label).partition("=")
    return str(label).startswith(f"{column}=") or bool(equals and folded(name) == folded(str(column)))


def _holds_any(frame: pl.DataFrame, columns: list[str], items: list[str | int]) -> pl.Expr:
    if not columns:
        raise InputError(
            "This file has no item column of that kind to search for {!r}. For itemsets, use {}.",
            items[0],
            Argument("contains"),
        )
    labels = set(items_in(frame))
    meant: list[str | int] = []
    for item in as_items(items, inner_dtype(frame[columns[0]])):
        spellings = {item, tidy(item)} if isinstance(item, str) else {item}
        found = spellings & labels or [label for label in labels if _is_of_column(label, item)]
        if not found:
            warn(f"No row has the item {item!r}.{did_you_mean(item, sorted(labels)[:20_000])}")
        meant += found
    if not meant:
        return pl.lit(False)
    return pl.any_horizontal(pl.col(columns).list.eval(pl.element().is_in(meant)).list.any())
