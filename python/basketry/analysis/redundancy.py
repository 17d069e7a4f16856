"""Removing the rules that a shorter rule does as well as."""

from typing import Unpack

import polars as pl

from basketry.control import Control, Limits, limited
from basketry.data import Baskets, Counter, as_source
from basketry.patterns.nulls import Missing, populations
from basketry.patterns.validation import as_patterns, checked_rules
from basketry.plugin import engine


@limited
def prune_redundant(
    rules: pl.DataFrame, tx: Counter | Baskets, *, missing: Missing = "auto", **limits: Unpack[Limits]
) -> pl.DataFrame:
    """The rules whose `improvement` on `tx` is above 0, with their columns and their order unchanged.

    X → Y goes if some W → Y is at least as confident, where W is X less some or all of its items. W → Y is
    counted in the data, and need not be among `rules`. A rule whose antecedent never occurs goes too.

    Args:
        rules: The rules; their item columns are enough.
        tx: The transactions, or a list of baskets.
        missing: What to do with the rows of a table where the consequent's column is null; see `score`.
        **limits: See `Limits`.

    >>> baskets = [["a", "b", "z"], ["a", "b", "z"], ["a", "z"], ["c"]]
    >>> rules = pl.DataFrame({"antecedent": [["a", "b"], ["a"]], "consequent": [["z"], ["z"]]})
    >>> prune_redundant(rules, baskets).rows()
    [(['a'], ['z'])]
    """
    rules = as_patterns(rules)
    checked = checked_rules(rules, "prune_redundant")
    with Control(**limits) as control:
        is_kept = pl.repeat(False, rules.height, eager=True)
        for part in populations(checked, as_source(tx, control), missing, control):
            known = part if part.is_known.all() else part.take(part.is_known.arg_true())
            gain = engine.against_generalisations(known.source, known.ids, "improves", control)
            is_kept = is_kept.scatter(known.rows.filter(gain.fill_nan(0) > 0), True)
        return rules.filter(is_kept)
