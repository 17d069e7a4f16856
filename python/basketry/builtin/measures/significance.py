"""Tests of whether the sides of a rule are independent. None allows for the search that found the rule.

Repeat visits of a customer count for less: a statistic, or the logarithm of a p-value, is divided by the design effect.
"""

import polars as pl

from basketry import Contingency, engine, measure

_FISHER = "Fisher 1935"


@measure(clustered=True, formula="n·Δ²/(x·y·x̄·ȳ)", range="[0, n]", independence=0, source="Pearson 1900")
def chi_squared(t: Contingency) -> pl.Expr:
    """Pearson's statistic, with no continuity correction; as high for avoidance as for attraction."""
    return t.n * (t.delta * t.delta / ((t.x * t.not_x) * (t.y * t.not_y))) / t.design_effect


@measure(
    clustered=True,
    formula="P(χ²₁ ≥ chi_squared)",
    range="[0, 1]",
    independence=1,
    direction="lower",
    source="Pearson 1900",
    ranked_by=chi_squared,
)
def chi_squared_p(t: Contingency) -> pl.Series:
    """The two-sided p-value of `chi_squared`: an approximation, and a poor one where an expected count is below 5."""
    statistic = t.evaluate(chi_squared(t))
    return engine.chi_squared_tail(statistic, pl.ones(len(statistic), pl.Int64, eager=True))


@measure(clustered=True, formula="ln fisher_p", range="(−∞, 0]", direction="lower", source=_FISHER)
def fisher_log_p(t: Contingency) -> pl.Series:
    """The logarithm of `fisher_p`, which still tells rules apart where that rounds to 0."""
    return engine.fisher_log_p(t.cells, t.control) / t.evaluate(t.design_effect)


@measure(
    clustered=True,
    formula="Σ C(x, k)·C(x̄, y − k)/C(n, y) over k ≥ f11",
    range="(0, 1]",
    direction="lower",
    source=_FISHER,
    ranked_by=fisher_log_p,
)
def fisher_p(t: Contingency) -> pl.Series:
    """The exact probability that independent sides occur together this often or more."""
    log_p: pl.Series = fisher_log_p(t)
    return log_p.exp()


@measure(
    clustered=True,
    formula="Σ C(x, k)·C(x̄, y − k)/C(n, y) over k ≤ f11",
    range="(0, 1]",
    direction="lower",
    source=_FISHER,
)
def fisher_p_less(t: Contingency) -> pl.Series:
    """The exact probability that independent sides occur together this rarely or more rarely."""
    return (engine.fisher_log_p(t.cells, t.control, less=True) / t.evaluate(t.design_effect)).exp()
