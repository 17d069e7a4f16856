"""The groups of a hierarchy as items. One is written `category=FRUIT`, like the value of a table's column."""

from collections.abc import Sequence

import polars as pl

from basketry.errors import InputError, some_of


def group_labels(details: pl.DataFrame, hierarchy: Sequence[str]) -> pl.DataFrame:
    """For each item and level, the label of its group there, or a null.

    Groups that share a name but not a parent are different groups, and have their parent's name added.

    >>> details = pl.DataFrame({"type": ["dried", "dried", "soda"], "aisle": ["fruit", "herbs", "drinks"]})
    >>> group_labels(details, ["type", "aisle"])["type"].to_list()
    ['type=dried (fruit)', 'type=dried (herbs)', 'type=soda']
    """
    labels, parents = {}, pl.lit("", pl.String)
    for level in reversed(hierarchy):
        name = pl.col(level)
        is_shared = pl.col(" parent").n_unique().over(level) > 1
        own = pl.when(is_shared & (pl.col(" parent") != "")).then(pl.format("{} ({})", name, " parent")).otherwise(name)
        names = details.select(level).with_columns(parents.alias(" parent")).select(own).to_series()
        labels[level] = f"{level}=" + names
        parents = pl.when(pl.lit(names).is_null()).then(parents).otherwise(pl.lit(names))
    return pl.DataFrame({level: labels[level] for level in hierarchy})


def as_grouped_in(items: pl.DataFrame, hierarchy: Sequence[str], names: pl.Series) -> dict[str, str]:
    """For those of `names` that are groups as another extract spelt them, their labels among `items`.

    Whether a label has its parent's name depends on which other groups the extract has.
    """
    unknown = names.filter(~names.is_in(items["item"].implode())).to_list()
    spelt = {}
    for place, level in enumerate(hierarchy[:-1]):
        groups = items.filter(pl.col("item").str.starts_with(f"{level}="))
        groups = groups.select("item", name=f"{level}=" + pl.col(level), parent=pl.coalesce(hierarchy[place + 1 :]))
        for name in (name for name in unknown if name.startswith(f"{level}=")):
            if len(several := groups.filter(pl.col("name") == name)["item"]) > 1:
                raise InputError(f"Several groups are called {name!r} in this data: {some_of(several)}. Name one.")
            # The parent's name may have its own parent's added.
            start = pl.format("{} ({}", "name", "parent")
            same = groups.filter(pl.lit(name).str.starts_with(start + ")") | pl.lit(name).str.starts_with(start + " ("))
            if same.height == 1:
                spelt[name] = same["item"][0]
    return spelt
