"""At which level to name a change: the category if it moved as a whole, and otherwise the products that did.

This only chooses among changes that have passed their tests, so it adds no false one.
"""

import polars as pl

from basketry.data.levels import ancestors
from basketry.mining.comparison.differences import RATIO, Comparison

# What is left of a group has moved if it differs by the tests' margin, and by this many standard deviations.
_LEAST_RATIO = 1.15
_LEAST_DEVIATIONS = 2
# Stands for the odds ratio of a group that is new or gone, which none of its members can beat.
_MOST_LOG_RATIO = 50.0

_FIGURES = pl.col("count", "total", "expected_count", "rest_count", "rest_total", "rest_expected_count", "excess")
_RATIO_OF_ABSENCE = (
    (pl.col("total") - pl.col("count"))
    * (pl.col("rest_total") - pl.col("rest_expected_count"))
    / ((pl.col("rest_total") - pl.col("rest_count")) * (pl.col("total") - pl.col("expected_count")))
)


def at_their_level(items: pl.DataFrame, comparison: Comparison) -> pl.DataFrame:
    """Of all the tested `items`, those that differ and that no item at another level stands for."""
    items = items.with_columns(sign=pl.col("excess").sign(), groups=ancestors(comparison.tx))
    changed, children = items.filter("differs"), items.with_columns(group=pl.col("groups").list.first())
    members = _members(changed, children, comparison)
    in_part = _moved_in_part(children, members).implode()
    covered = members.filter(~pl.col("stands_out"), ~pl.col("group").is_in(in_part))["first"].implode()
    return changed.filter(~pl.col("first").is_in(in_part), ~pl.col("first").is_in(covered)).drop("sign", "groups")


def _members(changed: pl.DataFrame, children: pl.DataFrame, comparison: Comparison) -> pl.DataFrame:
    """Each change with each `group` of its that changed the same way, and whether it `stands_out` by changing more."""
    # The children's odds ratio is the measure. The group's own is not, since a basket has it with one child or five.
    log_ratio = (RATIO / _RATIO_OF_ABSENCE).log().fill_nan(0) * pl.col("sign")
    groups = children.group_by("group").agg(_FIGURES.cast(pl.Float64).sum())
    groups = groups.join(changed.select("sign", group="first"), on="group")
    members = changed.select("first", "sign", group="groups").explode("group", empty_as_null=False)
    members = members.join(
        groups.select("group", "sign", to_beat=log_ratio.clip(0, _MOST_LOG_RATIO)), ["group", "sign"]
    )
    return members.select(
        "first", "group", stands_out=comparison.items(members["first"], members["to_beat"])["differs"]
    )


def _moved_in_part(children: pl.DataFrame, members: pl.DataFrame) -> pl.Series:
    """The groups that have not moved, once their largest change and those that stand out are set aside."""
    size = pl.when(pl.col("stands_out").is_not_null()).then(pl.col("excess").abs())
    is_aside = (pl.col("stands_out") | (size == size.max().over("group"))).fill_null(False)
    others = (
        children.join(members, on=["first", "group"], how="left")
        .with_columns(is_aside=is_aside)
        .group_by("group")
        .agg(_FIGURES.filter(~pl.col("is_aside")).cast(pl.Float64).sum(), pl.col("sign").filter("is_aside").first())
        .drop_nulls("sign")
    )
    deviation = (1 / pl.col("expected_count") + 1 / pl.col("rest_expected_count")).pow(-0.5)
    is_large = RATIO.pow("sign").fill_nan(1) >= _LEAST_RATIO
    return others.filter(~is_large | (pl.col("sign") * pl.col("excess") <= _LEAST_DEVIATIONS * deviation))["group"]
