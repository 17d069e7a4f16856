"""Transactions at a coarser level of their hierarchy, or at several levels at once."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

import polars as pl

from basketry import _core
from basketry.control import Control
from basketry.data import line_values
from basketry.data.encoded import Encoded, ranked
from basketry.data.sources import ID_LISTS
from basketry.data.text.columns import folded
from basketry.errors import InputError, did_you_mean, some_of, warn
from basketry.hints import Argument

E = TypeVar("E", bound=Encoded)


def level_named(data: Encoded, level: object) -> str:
    """The level of the hierarchy that has this name, ignoring case and spacing."""
    if not data.hierarchy:
        raise InputError(
            "These transactions have no hierarchy. Name the columns of the groups in {}.", Argument("hierarchy")
        )
    if named := [name for name in data.hierarchy if folded(name) == folded(str(level))]:
        return named[0]
    raise InputError(
        f"There is no level {level!r}.{did_you_mean(level, data.hierarchy)} The levels are {some_of(data.hierarchy)}."
    )


def at_level(data: E, level: str, control: Control) -> E:
    """`data` with its groups at this level as its items."""
    level = level_named(data, level)
    groups, coarser = data._details[level], data.hierarchy[data.hierarchy.index(level) + 1 :]
    grouped, notes = data.relabelled(groups, control), [f"Replaced each item by its {level!r}."]
    if groups.has_nulls():
        lacking = some_of(data._labels.filter(groups.is_null()), 3)
        notes.append(f"Left out the items that have no {level!r}: {lacking}.")
        warn(notes[-1])
    details = pl.DataFrame([_parents(grouped._labels, groups, data._details[name], notes) for name in coarser])
    return replace(grouped.noting(*notes)._with_details(details, coarser), _absent=frozenset())


def with_levels(data: E, levels: Sequence[str], control: Control) -> E:
    """`data` with the groups at these levels as further items. All the labels are then strings."""
    mined = tuple(name for name in data.hierarchy if name in {level_named(data, level) for level in levels})
    if not mined:
        return data
    columns = [data._labels.cast(pl.String), *data._groups.select(mined)]
    new_ids, labels = ranked(pl.concat(columns), control)
    if len(labels) < sum(column.drop_nulls().n_unique() for column in columns):
        raise InputError(f"An item has the same name as a group, such as '{mined[0]}=…'. Rename the level.")
    by_level = [new_ids.slice(place * len(data._labels), len(data._labels)) for place in range(len(columns))]
    rows = [data._data.relabel(ids, len(labels), control).slice(0, len(data._data)) for ids in by_level]
    extended = _core.Data.from_ids(_core.unite([lists for lists, _ in rows], control), len(labels), rows[0][1], control)
    values = data._values
    if values is not None:
        lines = line_values.as_lines(data._data, values, 0, len(data._data))
        copies = pl.concat(lines.with_columns(item=ids.gather(lines["item"])) for ids in by_level)
        values = line_values.by_row(copies["row"], copies["item"], copies["value"], extended, control)
    details, groups = _described(data, mined, new_ids)
    absent = frozenset(map(str, data._absent))
    return replace(
        data,
        _data=extended,
        _labels=labels,
        _values=values,
        _details=details,
        _groups=groups,
        _levels=mined,
        _absent=absent,
    )


def _described(data: Encoded, mined: Sequence[str], new_ids: pl.Series) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The details and the groups of each new id. A group inherits its items' groups, except the finer ones."""

    def above(frame: pl.DataFrame, skipped: int) -> pl.DataFrame:
        parts = [frame, *(frame.select(data.hierarchy[data.hierarchy.index(name) + skipped :]) for name in mined)]
        # A frame with no column has no height either.
        stacked = pl.concat([frame.clear(frame.height).with_columns(part) for part in parts])
        return stacked.with_columns(id=new_ids).drop_nulls("id").unique("id").sort("id").drop("id")

    return above(data._details, 0), above(data._groups, 1).select(mined)


def with_levels_of(data: E, items: pl.Series, control: Control) -> E:
    """Add to `data` the levels whose groups occur among these `items`, which come from patterns."""
    if not data.hierarchy or data._levels or items.dtype != pl.String:
        return data
    named = [level for level in data.hierarchy if items.str.starts_with(f"{level}=").any()]
    # Mining with levels turns all the labels into strings, even if no group is in the result.
    if not named and data._labels.dtype.is_integer():
        named = [data.hierarchy[-1]]
    return with_levels(data, named, control)


def ancestors(data: Encoded) -> pl.Series:
    """By id, the ids of the groups that an item is in, of data that has levels."""
    ids = [data._labels.search_sorted(groups).set(groups.is_null(), None).alias(groups.name) for groups in data._groups]
    return pl.DataFrame(ids).select(pl.concat_list(pl.all()).list.drop_nulls()).to_series().cast(ID_LISTS)


def basket_sizes(data: Encoded, control: Control) -> pl.Series:
    """The UInt32 number of items in each row, not counting groups."""
    if not data._levels:
        return data._data.sizes()
    is_group = data._labels.is_in(pl.concat(data._groups).drop_nulls().implode())
    ids = pl.int_range(len(is_group), dtype=pl.UInt32, eager=True).set(is_group, None)
    return data._data.relabel(ids, len(ids), control).sizes()


def _parents(labels: pl.Series, groups: pl.Series, parents: pl.Series, notes: list[str]) -> pl.Series:
    """For each of the groups in `labels`, the parent that most of its items have."""
    pairs = pl.DataFrame({"group": groups, "parent": parents}).drop_nulls().group_by("group", "parent").len()
    pairs = pairs.sort("len", "parent", descending=[True, False])
    if several := sorted(set(pairs.filter(pl.col("group").is_duplicated())["group"])):
        notes.append(f"Used the most common {parents.name!r} of the groups that have several: {some_of(several, 3)}.")
    firsts = pairs.unique("group", keep="first")
    commonest = labels.replace_strict(firsts["group"], firsts["parent"], default=None, return_dtype=pl.String)
    return commonest.alias(parents.name)
