"""Transactions at a coarser level of their hierarchy."""

from dataclasses import replace
from typing import TypeVar

import polars as pl

from basketry.control import Control
from basketry.data.encoded import Encoded
from basketry.data.text.columns import folded
from basketry.errors import InputError, did_you_mean, some_of, warn
from basketry.hints import Argument

E = TypeVar("E", bound=Encoded)


def at_level(data: E, level: str, control: Control) -> E:
    """`data` with its groups at this level as its items."""
    if not data.hierarchy:
        raise InputError(
            "These transactions have no hierarchy. Name the columns of the groups in {}.", Argument("hierarchy")
        )
    found = [name for name in data.hierarchy if folded(name) == folded(str(level))]
    if not found:
        raise InputError(
            f"There is no level {level!r}.{did_you_mean(level, data.hierarchy)} There are {some_of(data.hierarchy)}."
        )
    groups, coarser = data._details[found[0]], data.hierarchy[data.hierarchy.index(found[0]) + 1 :]
    grouped, notes = data._relabelled(groups, control), [f"Replaced each item by its {found[0]!r}."]
    if groups.has_nulls():
        lacking = some_of(data._labels.filter(groups.is_null()), 3)
        notes.append(f"Left out the items that have no {found[0]!r}: {lacking}.")
        warn(notes[-1])
    details = [_parents(grouped._labels, groups, data._details[name], notes) for name in coarser]
    return replace(grouped._noting(*notes), _details=pl.DataFrame(details), hierarchy=coarser, _absent=frozenset())


def _parents(labels: pl.Series, groups: pl.Series, parents: pl.Series, notes: list[str]) -> pl.Series:
    """For each of the groups in `labels`, the parent that most of its items have."""
    pairs = pl.DataFrame({"group": groups, "parent": parents}).drop_nulls().group_by("group", "parent").len()
    pairs = pairs.sort("len", "parent", descending=[True, False])
    if several := sorted(set(pairs.filter(pl.col("group").is_duplicated())["group"])):
        notes.append(f"Took the commonest {parents.name!r} of the groups that have several: {some_of(several, 3)}.")
    firsts = pairs.unique("group", keep="first")
    commonest = labels.replace_strict(firsts["group"], firsts["parent"], default=None, return_dtype=pl.String)
    return commonest.alias(parents.name)
