"""Group related rules into families, such as all the rules about one range of teacups.

Two items are linked if a rule contains both, and the graph is split into communities (Blondel, Guillaume, Lambiotte and
Lefebvre 2008). Connected components would not work, since milk alone links most of a grocer's rules.
"""

from typing import Unpack

import polars as pl

from basketry.control import Control, Limits, limited
from basketry.plugin.schema import SIDES
from basketry.results.validation import checked_rules, negation

_NAMED = 3
# A consequent shared by all of this many rules is the requested outcome, so it cannot tell them apart.
_ABOUT_ONE_OUTCOME = 10
# The graph library's memory per edge, across all levels of its search.
_EDGE_BYTES = 1000
# For each item of each rule: its row among the members, and the groupings and the sorts of those.
_MEMBER_BYTES = 120
_PAIR_BYTES = 48


@limited
def families(rules: pl.DataFrame, **limits: Unpack[Limits]) -> pl.DataFrame:
    """Group related rules by the items they share. Returns the same rows, with `family` and `family_name` added.

    Families are numbered from 1 in the order of their first rules, and named after the items that appear in most of
    their rules. Rules X → not y get separate families. If there are ten or more rules and all have the same consequent,
    they are grouped by antecedent only. The same rules always give the same families.

    Args:
        rules: The rules, best first; their item columns are enough.

    >>> sides = {"antecedent": [["cup"], ["gin"], ["saucer"]], "consequent": [["saucer"], ["tonic"], ["pot"]]}
    >>> families(pl.DataFrame(sides))["family", "family_name"].rows()
    [(1, 'saucer, cup, pot'), (2, 'gin, tonic'), (1, 'saucer, cup, pot')]
    """
    checked = checked_rules(rules, "families", ordered=True)
    with Control(**limits) as control:
        control.hold(_MEMBER_BYTES * sum(int(checked[side].list.len().cast(pl.Int64).sum()) for side in SIDES))
        members = _members(checked)
        control.check()
        members = members.with_columns(community=_communities(members, control).gather(members["node"]))
        family = _family_of_each_rule(members)
        control.check()
        names = _names(members.with_columns(family=family.gather(members["rule"])))
    return checked.with_columns(family=family, family_name=names.gather(family - 1))


def _members(rules: pl.DataFrame) -> pl.DataFrame:
    """A row for each rule and item. A `node` is an item with a sign, numbered independently of the rule order."""
    has_outcome = rules.height >= _ABOUT_ONE_OUTCOME and rules["consequent"].n_unique() == 1
    sides = SIDES[:1] if has_outcome else SIDES
    items = pl.concat_list(pl.col(sides).cast(pl.List(pl.String)))
    members = rules.select(item=items, negated=negation(rules)).with_row_index("rule")
    members = members.explode("item", empty_as_null=False)
    return members.with_columns(node=pl.struct("negated", "item").rank("dense") - 1)


def _communities(members: pl.DataFrame, control: Control) -> pl.Series:
    """The community of each node."""
    # Imported here because it takes longer to import than all of basketry.
    import networkx

    # Each rule gives each of its items the same weight, however many it has.
    ends = members.select("rule", "node", size=pl.len().over("rule"))
    control.require(_PAIR_BYTES * int(ends["size"].cast(pl.Int64).sum()))
    pairs = ends.join(ends.drop("size"), on="rule", suffix="_other").filter(pl.col("node") < pl.col("node_other"))
    control.check()
    by_size = pairs.group_by("node", "node_other", "size").len().sort("node", "node_other", "size")
    edges = by_size.group_by("node", "node_other", maintain_order=True).agg(
        (pl.col("len") / (pl.col("size") - 1)).sum()
    )
    control.check()
    control.require(_EDGE_BYTES * edges.height)

    graph: networkx.Graph[int] = networkx.Graph()
    graph.add_weighted_edges_from(edges.iter_rows())
    alone = [{node} for node in members["node"].unique().sort() if node not in graph]
    communities: list[set[int]] = []
    for communities in networkx.community.louvain_partitions(graph, seed=0) if edges.height else ():  # noqa: B007
        control.check()
    nodes = pl.Series("node", list(map(list, communities + alone)), dtype=pl.List(pl.UInt32))
    return nodes.to_frame().with_row_index("community").explode("node", empty_as_null=False).sort("node")["community"]


def _family_of_each_rule(members: pl.DataFrame) -> pl.Series:
    """The number of each rule's family: the community with most of its items.

    A rule split evenly between two communities follows its item that is in fewer rules, which is more specific.
    """
    votes = members.with_columns(votes=pl.len().over("rule", "community"), rules=pl.len().over("node"))
    chosen = votes.sort("rule", -pl.col("votes").cast(pl.Int64), "rules", "node").unique(
        "rule", keep="first", maintain_order=True
    )
    return chosen.select(pl.col("rule").min().over("community").rank("dense").cast(pl.Int64)).to_series()


def _names(members: pl.DataFrame) -> pl.Series:
    """The name of each family, in their order."""
    by_item = (
        members.with_row_index()
        .group_by("family", "item")
        .agg(rules=pl.len(), first=pl.col("index").min(), negated=pl.first("negated"))
    )
    by_family = by_item.sort("family", "rules", "first", descending=[False, True, False]).group_by(
        "family", maintain_order=True
    )
    items, more = pl.col("item"), pl.col("item").list.len() - _NAMED
    name = pl.concat_str(
        pl.when("negated").then(pl.lit("apart: ")),
        items.list.head(_NAMED).list.join(", "),
        pl.when(items.list.len() > _NAMED).then(pl.format(" and {} more", more)),
        ignore_nulls=True,
    )
    return by_family.agg("item", pl.first("negated")).select(name).to_series()
