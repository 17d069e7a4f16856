"""Every rule as a dot: support, confidence and lift."""

from typing import Unpack

import altair as alt
import polars as pl

from basketry.control import Control, Limits, limited
from basketry.views.plot import look
from basketry.views.plot.text import rule_summary
from basketry.views.rules import prepared

_MOST_DOTS = 1000
# The columns and rows of the grid used to thin crowded dots, about one dot apart.
_GRID = (50, 30)


@limited
def scatter(rules: pl.DataFrame, *, width: int = look.WIDTH, **limits: Unpack[Limits]) -> alt.LayerChart:
    """Plot support against confidence, coloured by lift. A negated rule is a diamond.

    With more than 1,000 rules, nearby dots are merged and the rule with the highest lift is shown. This keeps the
    overall shape of the result and every outlier.

    Args:
        rules: The rules.
        width: The chart's width in pixels.
    """
    width = look.checked_width(width)
    with Control(**limits) as control:
        rules = prepared(rules, "plot.scatter", control)
    seen = rules.filter(pl.col("count") > 0)
    drawn = seen if seen.height <= _MOST_DOTS else _thinned(seen)
    marks = [
        {
            "support": rule["support"],
            "confidence": rule["confidence"],
            "band": look.lift_band(rule["lift"]),
            "shape": "diamond" if rule["negated"] else "circle",
            "about": rule_summary(rule),
        }
        for rule in drawn.sort("lift", maintain_order=True).iter_rows(named=True)
    ]
    supports = [mark["support"] for mark in marks] or [0.01, 1]
    ends = (min(supports) / 1.15, min(max(supports) * 1.15, 1))
    across = alt.Axis(
        format=".3~p", values=look.log_ticks(*ends, width // 60), title="Share of all that have both sides (support)"
    )
    up = alt.Axis(format="%", tickCount=5, title="How often the rule is right (confidence)")
    dots = (
        look.chart_of(marks)
        .mark_point(filled=True, size=90 if len(marks) < 200 else 45, opacity=0.9, stroke="white", strokeWidth=0.5)
        .encode(
            x=alt.X("support:Q", scale=alt.Scale(type="log", domain=ends, nice=False), axis=across),
            y=alt.Y("confidence:Q", scale=alt.Scale(domain=[0, 1]), axis=up),
            color=look.lift_colour(marks, width),
            shape=alt.Shape("shape:N", scale=None),
            **look.described(),
        )
    )
    notes = [
        look.share_of(seen.height, rules.height, "rules", "The data has {}")
        if drawn.height == seen.height
        else f"{drawn.height:,} dots for {rules.height:,} rules: where they crowd, the one with the highest lift is "
        f"drawn, and {rules.height - drawn.height:,} are left out.",
        "A diamond is a rule about an item's absence." if drawn["negated"].any() else "",
    ]
    return look.finished([dots], "How common and how reliable each rule is", notes, width, 300)


def _thinned(rules: pl.DataFrame) -> pl.DataFrame:
    across = pl.col("support").log()
    column = ((across - across.min()) / (across.max() - across.min()) * _GRID[0]).fill_nan(0).cast(pl.Int32)
    row = (pl.col("confidence") * _GRID[1]).cast(pl.Int32)
    cells = rules.select("lift", "negated", column=column, row=row).with_row_index()
    best = cells.group_by("column", "row", "negated").agg(pl.col("index").get(pl.col("lift").arg_max()))
    return rules[best["index"].sort()]
