"""Rules that the user already knows: they are left out, and rules that contradict them are flagged."""

from collections.abc import Iterable
from itertools import chain
from typing import Any

import polars as pl

from basketry.control import Control
from basketry.data import Counter
from basketry.data.codes import as_labelled_in, code_column
from basketry.data.frames import is_frame
from basketry.data.ids import to_ids
from basketry.data.labels import Items, as_label_lists
from basketry.data.sources import ID_LISTS
from basketry.errors import InputError, some_of, warn
from basketry.mining.constraints import Selection
from basketry.plugin import engine
from basketry.plugin.schema import SIDES
from basketry.results.kinds import kind_of
from basketry.results.validation import as_patterns, negation

Known = pl.DataFrame | Iterable[tuple[Items, Items]]


def resolve_known(known: Known, selection: Selection, control: Control) -> pl.DataFrame:
    """`antecedent` and `consequent` as ids, and `negated`, for the known rules that can occur in the data."""
    frame = as_patterns(known) if is_frame(known) else _from_pairs(known)
    if not kind_of(frame).has_sides:
        raise InputError("known must be a frame with 'antecedent' and 'consequent', or a list of such pairs.")
    # A product table gives a single item for each side, not a list.
    frame = frame.with_columns(pl.concat_list(side) for side in SIDES if not frame.schema[side].is_nested())
    lists = [as_label_lists(frame[side], f"the {side}s of known") for side in SIDES]
    items, codes = selection.source.items, [frame.get_column(code_column(side), default=None) for side in SIDES]
    lists = [as_labelled_in(items, side, own) for side, own in zip(lists, codes, strict=True)]
    (left, has_left), (right, has_right) = (to_ids(side, items["item"], control) for side in lists)
    negated = negation(frame)
    is_usable = has_left & has_right & (left.list.len() > 0) & (right.list.len() > 0)
    if not is_usable.all():
        sides = (side.filter(~is_usable).explode(empty_as_null=False).drop_nulls() for side in lists)
        _report(selection.strangers(dict.fromkeys(chain(*sides))), selection, any_usable=is_usable.any())
    return pl.DataFrame({"antecedent": left, "consequent": right, "negated": negated.fill_null(False)}).filter(
        is_usable
    )


def _from_pairs(pairs: Any) -> pl.DataFrame:
    listed = list(pairs) if isinstance(pairs, Iterable) and not isinstance(pairs, str) else [pairs]
    if odd := [pair for pair in listed if not isinstance(pair, tuple | list) or len(pair) != 2]:
        raise InputError(f"known must be a frame of rules or a list of (antecedent, consequent) pairs; got {odd[0]!r}.")
    sides = (
        [
            one if isinstance(one, Iterable) and not isinstance(one, str) else [one]
            for one in (pair[side] for pair in listed)
        ]
        for side in (0, 1)
    )
    return pl.DataFrame(
        {name: as_label_lists(side, f"the {name}s of known") for name, side in zip(SIDES, sides, strict=True)}
    )


def _report(strangers: list[object], selection: Selection, *, any_usable: bool) -> None:
    # A catalogue may list products that were never sold, but if no rule matches, something is misspelt.
    if strangers:
        message = (
            f"known names items that are not in the data: {some_of(strangers)}.{selection.suggestion(strangers[0])}"
        )
        if not any_usable:
            raise InputError(message)
        warn(message)


def to_leave_out(known: pl.DataFrame | None, *, distinct: bool) -> pl.DataFrame:
    """The known single-consequent rules and their mirror images; if `distinct`, every rule with the same items."""
    if known is None:
        return pl.DataFrame(schema={"antecedent": ID_LISTS, "consequent": ID_LISTS, "negated": pl.Boolean})
    if distinct:
        items = pl.concat_list(SIDES).list.unique().list.sort()
        splits = known.select("negated", items=items, item=items).explode("item", empty_as_null=False)
        consequent = pl.concat_list("item")
        rules = splits.select(
            antecedent=pl.col("items").list.set_difference(consequent).list.sort(),
            consequent=consequent,
            negated="negated",
        )
        return rules.filter(pl.col("antecedent").list.len() > 0)
    mirrored = known.select(antecedent="consequent", consequent="antecedent", negated="negated")
    # The mirror of a → not b is b → not a; a longer negated rule has none.
    mirrored = mirrored.filter(~pl.col("negated") | (pl.col("antecedent").list.len() == 1))
    return pl.concat([known, mirrored]).filter(pl.col("consequent").list.len() == 1)


def unexpected(rules: pl.DataFrame, known: pl.DataFrame, source: Counter) -> pl.Series:
    """Whether each rule (as ids) contains a known rule's antecedent but contradicts its consequent."""
    attribute = pl.lit(engine.attributes(source)).gather("consequent").alias("attribute")
    ours = rules.with_row_index().select(
        "index",
        "antecedent",
        pl.col("consequent").list.first(),
        "negated",
        item="antecedent",
    )
    theirs = known.explode("consequent", empty_as_null=False).with_columns(
        attribute, item=pl.col("antecedent").list.first()
    )
    same_item = pl.col("consequent") == pl.col("consequent_known")
    is_opposite = same_item & (pl.col("negated") != pl.col("negated_known"))
    is_other_value = ~same_item & ~pl.col("negated") & ~pl.col("negated_known")
    contradictions = (
        ours.with_columns(attribute)
        .explode("item", empty_as_null=False)
        .join(theirs, on=["item", "attribute"], suffix="_known")
        .filter(
            is_opposite | is_other_value, pl.col("antecedent_known").list.set_difference("antecedent").list.len() == 0
        )
    )
    return ours["index"].is_in(contradictions["index"].implode()).alias("unexpected")
