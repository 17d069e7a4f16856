"""The intervals of shares, and of an odds ratio that several tables have in common."""

from collections.abc import Callable
from statistics import NormalDist

import polars as pl

from basketry.control import Control
from basketry.plugin.measures import Contingency
from basketry.plugin.registry import get_measure


def share_interval(shares: pl.Series, sizes: pl.Series, control: Control) -> list[pl.Series]:
    """The bounds of the 95% interval of each share, given its effective number of independent trials."""
    sizes = sizes.round().clip(1)
    hits = (shares.fill_nan(0) * sizes).round()
    low, high = get_measure("confidence_interval").columns(Contingency.from_counts(hits, sizes, hits, sizes, control))
    # Rounding the trials must not put a share outside its own interval.
    return [low.zip_with(low <= shares.fill_nan(-1), shares), high.zip_with(high >= shares, shares)]


def adjusted_odds_ratio(
    t: Contingency, summed: Callable[[pl.Expr], pl.Series], level: float, design_effect: pl.Series
) -> dict[str, pl.Series]:
    """The odds ratio of Mantel and Haenszel (1959), and the interval of Robins, Breslow and Greenland (1986).

    `summed` adds a term up over each pattern's tables.
    """
    agreeing, differing = t.f11 * t.f00 / t.n, t.f10 * t.f01 / t.n
    p, q = (t.f11 + t.f00) / t.n, (t.f10 + t.f01) / t.n
    r, s = summed(agreeing), summed(differing)
    variance = (
        summed(p * agreeing) / (r * r)
        + summed(p * differing + q * agreeing) / (r * s)
        + summed(q * differing) / (s * s)
    ) / 2
    ratio, factor = r / s, ((variance * design_effect).sqrt() * -NormalDist().inv_cdf((1 - level) / 2)).exp()
    return {
        "adjusted_odds_ratio": ratio,
        "adjusted_odds_ratio_low": ratio / factor,
        "adjusted_odds_ratio_high": ratio * factor,
    }
