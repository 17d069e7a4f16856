"""Confidence intervals. Each gives the columns `…_low` and `…_high`, which are NaN if the estimate is.

Repeat visits of a customer count for less: each variance is multiplied by the design effect.
"""

import math
from statistics import NormalDist

import polars as pl

from basketry import Contingency, engine, measure


@measure(clustered=True, formula="(f11 + z²/2 ± z·√(f11·f10/x + z²/4))/(x + z²)", range="[0, 1]", source="Wilson 1927")
def confidence_interval(t: Contingency, level: float = 0.95) -> pl.Expr:
    """Wilson's score interval for `confidence`."""
    z = _normal_quantile(level) * t.confidence_design_effect.sqrt()
    upper = t.f11 + z * z / 2 + z * (t.f11 * t.f10 / t.x + z * z / 4).sqrt()
    # Derive the lower bound from the product of the two bounds, so that it is exactly 0 where f11 is 0.
    low, high = t.f11 * t.f11 / (t.x * upper), upper / (t.x + z * z)
    return pl.struct(low=low, high=pl.when(t.f10 == 0).then(t.f11 / t.x).otherwise(high))


@measure(
    clustered=True, formula="odds_ratio·exp(±z·√(1/f11 + 1/f10 + 1/f01 + 1/f00))", range="(0, ∞)", source="Woolf 1955"
)
def odds_ratio_interval(t: Contingency, level: float = 0.95) -> pl.Expr:
    """Woolf's interval for `odds_ratio`. If a cell is 0, ½ is added to all four."""
    a, b, c, d = _padded(t)
    variance = (1 / a + 1 / b + 1 / c + 1 / d) * t.design_effect
    return _around(a * d / (b * c), variance, level, t.x * t.not_x * t.y * t.not_y > 0)


@measure(
    clustered=True,
    formula="relative_risk·exp(±z·√(f10/(f11·x) + f00/(f01·x̄)))",
    range="(0, ∞)",
    source="Katz, Baptista, Azen and Pike 1978",
)
def relative_risk_interval(t: Contingency, level: float = 0.95) -> pl.Expr:
    """Katz's interval for `relative_risk`. If a cell is 0, ½ is added to all four."""
    a, b, c, d = _padded(t)
    variance = (b / (a * (a + b)) + d / (c * (c + d))) * t.design_effect
    return _around(a * (c + d) / (c * (a + b)), variance, level, t.x * t.not_x * t.y > 0)


def _normal_quantile(level: float) -> float:
    return -NormalDist().inv_cdf((1 - engine.fraction("level", level, ends=False)) / 2)


def _padded(t: Contingency) -> list[pl.Expr]:
    cells = [t.f11, t.f10, t.f01, t.f00]
    pad = pl.lit(t.evaluate((pl.min_horizontal(cells) == 0) / 2))
    return [cell + pad for cell in cells]


def _around(ratio: pl.Expr, log_variance: pl.Expr, level: float, is_defined: pl.Expr) -> pl.Expr:
    factor = pl.when(is_defined).then((_normal_quantile(level) * log_variance.sqrt()).exp()).otherwise(math.nan)
    return pl.struct(low=ratio / factor, high=ratio * factor)
