"""Measures of a rule X → Y against every W → Y, where W is X with some or all of its items removed."""

import polars as pl

from basketry import Patterns, engine, measure


@measure(
    needs_data=True, clustered=True, formula="ln productivity_p", range="(−∞, 0]", direction="lower", source="Webb 2007"
)
def productivity_log_p(rules: Patterns) -> pl.Series:
    """The logarithm of `productivity_p`, which still tells rules apart where that rounds to 0."""
    return engine.against_generalisations(rules.source, rules.frame, "log_p", rules.control)


@measure(
    needs_data=True,
    clustered=True,
    formula="max over W ⊊ X of fisher_p among the transactions with W",
    range="(0, 1]",
    direction="lower",
    source="Webb 2007",
    ranked_by=productivity_log_p,
)
def productivity_p(rules: Patterns) -> pl.Series:
    """Small only if the rule is more confident than every generalisation, beyond chance. Uncorrected for the search."""
    log_p: pl.Series = productivity_log_p(rules)
    return log_p.exp()


@measure(
    needs_data=True,
    formula="confidence(X → Y) − max over W ⊊ X of confidence(W → Y)",
    range="[−1, 1)",
    source="Bayardo, Agrawal and Gunopulos 2000",
)
def improvement(rules: Patterns) -> pl.Series:
    """How much more confident the rule is than the best of its generalisations."""
    return engine.against_generalisations(rules.source, rules.frame, "improvement", rules.control)
