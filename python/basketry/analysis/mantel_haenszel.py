"""One odds ratio from a 2×2 table in each stratum, and the tests that go with it.

The estimate and the CMH test follow Mantel and Haenszel (1959), with no continuity correction. The variance follows
Robins, Breslow and Greenland (1986), and the test of equal odds ratios follows Breslow and Day (1980), without Tarone's
adjustment. A stratum with an empty margin says nothing about association and is left out of every sum.

With repeat customers, the CMH statistic is divided by the design effect and the variance multiplied by it. For the test
of equal odds ratios, each stratum's table is scaled down by its own design effect.
"""

import math

import polars as pl

from basketry.plugin import engine
from basketry.plugin.intervals import adjusted_odds_ratio
from basketry.plugin.measures import Contingency

MOSTLY = 0.5
"""Strata that account for more than this share of an association are said to mostly explain it."""
# A sum this small relative to its terms is rounding error, and has no sign.
_ROUNDING = 1e-13
# Less skew than this changes nothing, and the formula for it would divide 0 by 0.
_LEAST_SKEW = 1e-6


def combine(t: Contingency, width: int, level: float, design_effect: pl.Series | None = None) -> pl.DataFrame:
    """A row for each rule, from its `width` consecutive tables and its `design_effect` over all of them.

    It has the number of informative `strata`, and how many are `rising` and `falling`; the
    `direction` (−1, 0 or 1) of the common odds ratio; and the estimates and tests, which are NaN with
    fewer than two informative strata.
    """
    margins = (t.x * t.not_x) * (t.y * t.not_y)

    def summed(term: pl.Expr) -> pl.Series:
        # As rows of an array, so that the order of the additions never depends on the threads.
        terms = t.evaluate(pl.when(margins > 0).then(term).otherwise(0))
        return terms.reshape((len(terms) // width, width)).arr.sum()

    strata = summed(pl.lit(1, pl.Int64))
    effect = pl.ones(len(strata), eager=True) if design_effect is None else design_effect
    agreeing, differing = t.f11 * t.f00 / t.n, t.f10 * t.f01 / t.n
    excess = summed(t.delta / t.n)
    spread = margins / (t.n * t.n * (t.n - 1))
    null_variance = summed(spread)
    third_moment = summed(spread * (t.not_x - t.x) * (t.not_y - t.y) / (t.n * (t.n - 2).clip(1)))
    cmh, one = excess * excess / null_variance / effect, strata.clip(1, 1)
    cmh_p = engine.chi_squared_tail(cmh, one)
    one_tail = engine.chi_squared_tail(_skewed_statistic(excess, null_variance, third_moment) / effect, one) / 2
    common = summed(agreeing / t.design_effect) / summed(differing / t.design_effect)
    each = common.gather(pl.int_range(len(common) * width, eager=True) // width)
    breslow_day = summed(_heterogeneity(t, pl.lit(each)) / t.design_effect)
    estimates = {
        **adjusted_odds_ratio(t, summed, level, effect),
        "cmh_statistic": cmh,
        "cmh_p": cmh_p,
        "cautious_p": one_tail.zip_with(one_tail > cmh_p, cmh_p),
        "breslow_day_statistic": breslow_day,
        "breslow_day_p": engine.chi_squared_tail(breslow_day, (strata - 1).clip(1)),
    }
    return pl.DataFrame(
        {
            **{name: column.set(strata < 2, math.nan) for name, column in estimates.items()},
            "strata": strata,
            "rising": summed((t.delta > 0).cast(pl.Int64)),
            "falling": summed((t.delta < 0).cast(pl.Int64)),
            "direction": excess.sign() * (excess.abs() > summed(t.delta.abs() / t.n) * _ROUNDING),
        }
    )


def explained(adjusted: pl.Expr) -> pl.Expr:
    """The share, from 0 to 1, of the logarithm of `odds_ratio` that disappears in an adjusted one."""
    pooled = pl.col("odds_ratio").log()
    return pl.when(pooled != 0).then((1 - adjusted.log() / pooled).clip(0, 1)).otherwise(math.nan).alias("explained")


def _skewed_statistic(excess: pl.Series, variance: pl.Series, third_moment: pl.Series) -> pl.Series:
    """The CMH statistic, reduced to allow for the skew and discreteness of small counts.

    CMH assumes that the sum of f11 is normal. Where 0.1 is expected and 3 are seen it gives a p of 1e-20, but
    the truth is 1e-4. This is the deviance of a scaled Poisson variable with the sum's first three moments,
    after a continuity correction. It tends to the CMH statistic as the counts grow.
    """
    gap = (excess.abs() - 0.5).clip(0)
    skew = ((third_moment * excess.sign()).clip(0) * gap / (variance * variance)).clip(_LEAST_SKEW)
    return gap * gap / variance * 2 * ((1 + skew) * skew.log1p() - skew) / (skew * skew)


def _heterogeneity(t: Contingency, ratio: pl.Expr) -> pl.Expr:
    """A stratum's term of the Breslow–Day statistic; NaN if the common `ratio` is 0 or infinite."""
    # With these margins and that odds ratio, f11 would exceed x·y/n by the root of a·e² − b·e + c.
    # Solving for that excess instead of f11 avoids losing precision when counts are large.
    free = [t.x * t.y / t.n, t.x * t.not_y / t.n, t.not_x * t.y / t.n, t.not_x * t.not_y / t.n]
    a, b, c = ratio - 1, free[0] + free[3] + ratio * (free[1] + free[2]), (ratio - 1) * free[0] * free[3]
    excess = pl.lit(t.evaluate(2 * c / (b + (b * b - 4 * a * c).clip(0).sqrt())))
    precision = 1 / (free[0] + excess) + 1 / (free[1] - excess) + 1 / (free[2] - excess) + 1 / (free[3] + excess)
    return pl.when(ratio > 0).then((t.delta / t.n - excess).pow(2) * precision).otherwise(math.nan)
