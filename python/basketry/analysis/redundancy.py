"""Remove rules that are no better than a shorter rule."""

from itertools import combinations
from typing import Unpack

import polars as pl

from basketry.control import Control, Limits, limited
from basketry.data import Baskets, Counter
from basketry.data.codes import code_column
from basketry.data.frames import AnyFrame, take
from basketry.errors import InputError
from basketry.plugin import engine
from basketry.results.counting import data_for, match_patterns
from basketry.results.kinds import Kind
from basketry.results.nulls import Missing, populations
from basketry.results.validation import as_patterns, checked_items, pattern_kind

# A shorter pattern as labels and as ids, with its counts.
_PATTERN_BYTES = 400


@limited
def prune_redundant(
    rules: pl.DataFrame, tx: Counter | AnyFrame | Baskets, *, missing: Missing = "auto", **limits: Unpack[Limits]
) -> pl.DataFrame:
    """Keep the rules whose `improvement` on `tx` is above 0. Their columns and order are unchanged.

    X → Y is removed if some W → Y is at least as confident, where W is X with some or all of its items removed. W → Y
    is counted in the data and need not be in `rules`. A rule whose antecedent never occurs is removed too.

    A sequential rule is compared with those whose W has an item, since "Y at any time" is no rule of its kind. A
    subgroup must differ from all the rows by more than any that has only some of its conditions.

    Args:
        rules: Rules, sequential rules or subgroups with a yes-or-no target; their item columns are enough.

    >>> baskets = [["a", "b", "z"], ["a", "b", "z"], ["a", "z"], ["c"]]
    >>> rules = pl.DataFrame({"antecedent": [["a", "b"], ["a"]], "consequent": [["z"], ["z"]]})
    >>> prune_redundant(rules, baskets).rows()
    [(['a'], ['z'])]
    """
    rules = as_patterns(rules)
    kind, checked = pattern_kind(rules), checked_items(rules)
    if not kind.table or not kind.is_pattern:
        raise InputError(f"prune_redundant takes rules, or other patterns with a 2×2 table; these are {kind.name}.")
    with Control(**limits) as control:
        source = data_for(checked, tx, control)
        if kind.name != "rules":
            return rules.filter(_beats_shorter(checked, kind, source, control)) if rules.height else rules
        # The native search stops at the first shorter rule that is as good, and counts each only once.
        is_kept = pl.repeat(False, rules.height, eager=True)
        for part in populations(checked, source, missing, control):
            known = part if part.is_known.all() else part.take(part.is_known.arg_true())
            gain = engine.against_generalisations(known.source, known.ids, "improves", control)
            is_kept = is_kept.scatter(known.rows.filter(gain.fill_nan(0) > 0), True)
        return rules.filter(is_kept)


def _beats_shorter(patterns: pl.DataFrame, kind: Kind, source: Counter, control: Control) -> pl.Series:
    """Whether each pattern is better than all that keep only some of the items in the first column of its key."""
    variants, owners = _with_shorter(patterns, kind, control)
    counted = match_patterns(variants, source, control).counted(control)
    if not set(kind.table) <= set(counted.columns):
        raise InputError(f"These {kind.name} have no 2×2 table, so none is more confident than another.")
    # In integers, so that equal shares are equal.
    both, x, y, total = (counted[name].cast(pl.Int128) for name in kind.table)
    sign = (both > 0).cast(pl.Int128) if kind.is_ordered else (both * total - x * y).sign()
    leads = (both.gather(owners) * x - both * x.gather(owners)) * sign.gather(owners)
    is_beaten = (leads <= 0).slice(patterns.height)
    return (sign != 0).head(patterns.height).scatter(owners.slice(patterns.height).filter(is_beaten), False)


def _with_shorter(patterns: pl.DataFrame, kind: Kind, control: Control) -> tuple[pl.DataFrame, pl.Series]:
    """The patterns and then all their shorter versions, and the position of the pattern that each comes from."""
    identity, name = kind.identity(patterns), kind.item_columns[0]
    sizes = identity[name].list.len()
    control.require(_PATTERN_BYTES * float((2.0 ** sizes.cast(pl.Float64)).sum()))
    subsets = [
        (size, list(places))
        for size in sizes.unique().sort()
        for fewer in range(1, size)
        for places in combinations(range(size), fewer)
    ]
    choices = pl.DataFrame(subsets, schema={"size": pl.UInt32, "places": pl.List(pl.UInt32)}, orient="row")
    chosen = sizes.to_frame("size").with_row_index("owner").join(choices, on="size", maintain_order="left")
    lists = [one for one in (name, code_column(name)) if one in identity.columns]
    shorter = take(identity, chosen["owner"]).with_columns(pl.col(lists).list.gather(chosen["places"]))
    owners = pl.concat([pl.int_range(identity.height, dtype=pl.UInt32, eager=True), chosen["owner"]])
    return pl.concat([identity, shorter]), owners
