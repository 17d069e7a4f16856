"""Selecting some rows of any result: by their items, and by their figures."""

from collections.abc import Iterable
from typing import Unpack

import polars as pl

from basketry import _core
from basketry.control import Control, Limits, flag, limited
from basketry.data.codes import code_column, coded_items
from basketry.data.labels import Item, Items, as_item_list
from basketry.data.ranges import column_in
from basketry.data.text.columns import folded
from basketry.errors import InputError, did_you_mean, warn
from basketry.hints import Argument, Arguments, Message
from basketry.results.filters import Bounds
from basketry.results.kinds import Kind, kind_of
from basketry.results.measuring import MeasureLike, Measures
from basketry.results.ranking import Refinement
from basketry.results.validation import as_patterns, negation

# Comparing a misspelt name with more labels than this would take seconds.
_SUGGESTED_FROM = 20_000


@limited
def select(
    patterns: pl.DataFrame,
    *,
    antecedent: Items = (),
    consequent: Items = (),
    contains: Items = (),
    exclude: Items = (),
    negated: bool | None = None,
    measures: Measures = (),
    min: Bounds | None = None,
    max: Bounds | None = None,
    rank_by: MeasureLike | None = None,
    top_k: int | None = None,
    **limits: Unpack[Limits],
) -> pl.DataFrame:
    """Filter and rank a result of any kind, without its data.

    An item may be named by its label or its code, and the name of a table column stands for any of its items.

    Args:
        patterns: Rules, itemsets, sequences, subgroups or any other result.
        antecedent: Keep the rules with one of these items in X.
        consequent: Keep the rules with one of these items in Y. Rules X → not y are kept only with `negated`.
        contains: Keep the patterns with all of these items, in any place.
        exclude: Drop the patterns with any of these items.
        negated: Keep only the negated rules X → not y, or only the ordinary rules.
        measures: Measures to add as columns. They must need only a pattern's own counts.

    >>> import basketry as bk
    >>> rules = bk.mine_rules([["tea", "jam"], ["tea", "jam"], ["tea"], ["gin"]], min_count=2)
    >>> select(rules, contains="tea", min={"confidence": 0.9})["antecedent", "consequent"].rows()
    [(['jam'], ['tea'])]
    """
    frame = as_patterns(patterns)
    kind = kind_of(frame)
    refinement = Refinement.of(kind, measures, min, max, rank_by, top_k)
    with Control(**limits) as control:
        everywhere, outcomes = kind.item_columns, _listed(consequent, "consequent")
        tests = [_has_any(frame, kind, everywhere, [item]) for item in _listed(contains, "contains")]
        if unwanted := _listed(exclude, "exclude"):
            tests.append(~_has_any(frame, kind, everywhere, unwanted))
        for side, items in {"antecedent": _listed(antecedent, "antecedent"), "consequent": outcomes}.items():
            if items:
                tests.append(_has_any(frame, kind, [side] if side in everywhere else [], items))
        frame = frame.filter(*tests) if tests else frame
        if negated is not None or outcomes:
            frame = _of_sign(frame, None if negated is None else flag("negated", negated))
        return refinement.applied(frame, None, control)


def _listed(items: Items, argument: str) -> list[Item]:
    """The items of an argument, which may mix labels and codes."""
    given = items if isinstance(items, Iterable) and not isinstance(items, str) else [items]
    return [label for one in given for label in as_item_list([one], argument)]


def _of_sign(rules: pl.DataFrame, negated: bool | None) -> pl.DataFrame:
    kept = rules.filter(negation(rules) == bool(negated))
    if negated is None and kept.is_empty() and rules.height:
        warn("The only rules with this consequent are negated. To see them, pass {}.", Arguments(negated=True))
    return kept


def _has_any(frame: pl.DataFrame, kind: Kind, columns: list[str], names: list[Item]) -> pl.Series:
    """Whether each row has one of the items with these names in one of the `columns`."""
    if not columns:
        advice = Message(" Use {}.", Argument("contains")) if kind.item_columns else ""
        raise InputError("These {} have no such item column to search for {!r}.{}", kind.name, str(names[0]), advice)
    labels, codes = _meant(frame, kind, names)
    wanted = dict.fromkeys(columns, labels) | ({code_column(name): codes for name in columns} if codes else {})
    hits = (_any_of(frame[name], values) for name, values in wanted.items())
    return pl.select(pl.any_horizontal(map(pl.lit, hits))).to_series()


def _meant(frame: pl.DataFrame, kind: Kind, names: list[Item]) -> tuple[list[str], list[str]]:
    """The labels and the codes in a result that the names stand for, as text. A number is a code before a label."""
    items = kind.items(frame).cast(pl.String)
    coded = set(items.get_column("code", default=pl.Series()))
    if coded:
        # In the results of several extracts together, a code may have several labels.
        items = coded_items([frame[name] for name in kind.item_columns], [None] * len(kind.item_columns))
    known = set(items["item"].cast(pl.String))
    labels, codes = [], []
    for given in names:
        name = str(given)
        if name in known and (isinstance(given, str) or name not in coded):
            labels.append(name)
        elif name in coded:
            codes.append(name)
        elif of_column := [label for label in known if _is_of_column(label, name)]:
            labels += of_column
        else:
            warn(f"No row has the item {name!r}.{did_you_mean(name, items['item'].head(_SUGGESTED_FROM))}")
    return labels, codes


def _is_of_column(label: str, column: str) -> bool:
    return label.startswith(f"{column}=") or (column_in(label) != label and folded(column_in(label)) == folded(column))


def _any_of(column: pl.Series, values: list[str]) -> pl.Series:
    """Whether each cell, at whatever depth of lists, has one of these values."""
    if column.dtype != pl.List:
        return column.cast(pl.String).is_in(values).fill_null(False)
    inner = _any_of(column.explode(empty_as_null=False, keep_nulls=False), values)
    return _core.nest(inner, column.list.len().fill_null(0).to_list()).list.any()
