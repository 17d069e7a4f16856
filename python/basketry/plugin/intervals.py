"""Intervals of shares, by the registered measure."""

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
