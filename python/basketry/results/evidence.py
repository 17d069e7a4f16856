"""Holm's correction, shared by the analyses that test patterns."""

import polars as pl


def holm(p_values: pl.Series) -> pl.Series:
    """Holm's adjusted p-values. A NaN does not count as a test, and stays NaN.

    >>> holm(pl.Series([0.04, 0.01, float("nan"), 0.5])).to_list()
    [0.08, 0.03, nan, 0.5]
    """
    tested = p_values.fill_nan(None)
    ascending = tested.drop_nulls().sort()
    adjusted = (ascending * pl.int_range(len(ascending), 0, -1, eager=True)).cum_max().clip(0, 1)
    return adjusted.gather(tested.rank("ordinal") - 1).fill_null(float("nan"))
