"""Measures of a rule's 2×2 table."""

import polars as pl

from basketry.plugin.measures import Contingency, measure


@measure(formula="f11/n", range="[0, 1]", source="Agrawal, Imieliński and Swami 1993")
def support(t: Contingency) -> pl.Expr:
    """The share of transactions with both sides."""
    return t.f11 / t.n


@measure(formula="f11/x", range="[0, 1]", source="Agrawal, Imieliński and Swami 1993")
def confidence(t: Contingency) -> pl.Expr:
    """The share of the transactions with X that also have Y."""
    return t.f11 / t.x


@measure(formula="n·f11/(x·y)", range="[0, n]", independence=1, source="Brin, Motwani, Ullman and Tsur 1997")
def lift(t: Contingency) -> pl.Expr:
    """How many times more often the sides occur together than chance would give."""
    return t.n * t.f11 / (t.x * t.y)


@measure(formula="Δ/n²", range="[−¼, ¼]", independence=0, source="Piatetsky-Shapiro 1991")
def leverage(t: Contingency) -> pl.Expr:
    """The share of transactions with both sides, beyond what chance would give."""
    return t.delta / (t.n * t.n)


@measure(formula="x·ȳ/(n·f10)", range="(0, ∞]", independence=1, source="Brin, Motwani, Ullman and Tsur 1997")
def conviction(t: Contingency) -> pl.Expr:
    """How many times more often the rule would be wrong if the sides were independent."""
    return t.x * (t.n - t.y) / (t.n * t.f10)


@measure(formula="f11·f00/(f10·f01)", range="[0, ∞]", independence=1, source="Mosteller 1968")
def odds_ratio(t: Contingency) -> pl.Expr:
    """The odds of Y with X, over its odds without X."""
    return t.f11 * t.f00 / (t.f10 * t.f01)
