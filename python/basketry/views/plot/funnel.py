"""A funnel, as a bar for each step."""

from typing import Unpack

import altair as alt
import polars as pl

from basketry.control import Control, Limits, limited
from basketry.errors import InputError
from basketry.results.cells import percent_text
from basketry.results.kinds import kind_of
from basketry.results.validation import as_patterns
from basketry.views.plot import look
from basketry.views.plot.bars import Bar, bars


@limited
def funnel(steps: pl.DataFrame, *, top_k: int = 5, width: int = look.WIDTH, **limits: Unpack[Limits]) -> alt.LayerChart:
    """Draw the share of those who took the first step of a funnel that got to each step.

    Args:
        steps: The result of `funnel`.
        top_k: If it is by an attribute, how many groups to draw, up to 7.
    """
    width, table = look.checked_width(width), as_patterns(steps)
    if kind_of(table).name != "funnel steps" or "customers" not in table.columns:
        raise InputError("plot.funnel takes the result of funnel.")
    is_grouped = {"attribute", "stratum"} <= set(table.columns) and not table.is_empty()
    with Control(**limits):
        table = table.with_columns(group=pl.col("stratum").cast(pl.String).fill_null("(blank)") if is_grouped else None)
        groups = table["group"].unique(maintain_order=True).to_list()
        colours = dict(zip(groups[:top_k], look.CATEGORIES, strict=False))
        rows = [row for row in table.sort("step", maintain_order=True).to_dicts() if row["group"] in colours]
    drawn = []
    for row in rows:
        share = row["share_of_first"] or 0.0
        label = f"{row['item']}: {row['group']}" if is_grouped else str(row["item"])
        drawn.append(Bar(label, share, f"{percent_text(share)} ({row['customers']:,})", colour=colours[row["group"]]))
    notes = [
        look.share_of(len(colours), len(groups), "groups") if len(colours) < len(groups) else "",
        f"Each bar is a share of those who took the first step{' in that group' * is_grouped}.",
    ]
    return bars(drawn, "How far they get" + (f", by {table['attribute'][0]}" if is_grouped else ""), notes, width)
