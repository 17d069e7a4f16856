"""Remove rules that are no better than a shorter rule."""

from typing import Unpack

import polars as pl

from basketry.control import Control, Limits, limited
from basketry.data import Baskets, Counter, as_source
from basketry.plugin import engine
from basketry.results.nulls import Missing, populations
from basketry.results.validation import as_patterns, checked_rules


@limited
def prune_redundant(
    rules: pl.DataFrame, tx: Counter | Baskets, *, missing: Missing = "auto", **limits: Unpack[Limits]
) -> pl.DataFrame:
    """Keep the rules whose `improvement` on `tx` is above 0. Their columns and order are unchanged.

    X → Y is removed if some W → Y is at least as confident, where W is X with some or all of its items removed. W → Y
    is counted in the data and need not be in `rules`. A rule whose antecedent never occurs is removed too.

    Args:
        rules: The rules; their item columns are enough.
        tx: The transactions, or a list of baskets.
        missing: How to treat table rows where the consequent's column is null; see `score`.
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
