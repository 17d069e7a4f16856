"""Qualities of a subgroup of n rows out of N, in which the target's mean exceeds the overall one by d.

They trade the size of a subgroup against the size of its difference. If a low mean was sought, d is the shortfall.
With `adjust_for`, `expected_mean` takes the place of the overall mean.
"""

import polars as pl

from basketry import ResultRows, measure

_SOURCE = "Klösgen 1996"


@measure(of="subgroups", formula="d", range="(−∞, ∞)", independence=0, source=_SOURCE)
def difference(subgroups: ResultRows) -> pl.Expr:
    """How far the subgroup's mean is from the overall or expected one, in the direction sought, whatever its size."""
    excess = pl.col("mean") - pl.col("expected_mean" if "expected_mean" in subgroups.frame.columns else "overall_mean")
    if "direction" not in subgroups.frame.columns:
        return excess
    return pl.when(pl.col("direction") == "lower").then(-excess).otherwise(excess)


@measure(of="subgroups", formula="nᵃ·d", range="(−∞, ∞)", independence=0, source=_SOURCE)
def weighted_difference(subgroups: ResultRows, exponent: float = 0.5) -> pl.Expr:
    """The difference times a power of the size. A lower exponent favours small and extreme subgroups."""
    return pl.col("count") ** exponent * difference(subgroups)  # type: ignore[no-any-return]


@measure(of="subgroups", formula="d·n/N, or d·√n", range="(−∞, ∞)", independence=0, source=_SOURCE)
def quality(subgroups: ResultRows) -> pl.Expr:
    """The difference times the share of the rows for a yes-or-no target, or else times the root of the size."""
    is_binary = "events" in subgroups.frame.columns
    return difference(subgroups) * (pl.col("count") / pl.col("total") if is_binary else pl.col("count").sqrt())  # type: ignore[no-any-return]
