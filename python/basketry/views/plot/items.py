"""The most frequent items, as bars."""

from typing import Unpack

import altair as alt

from basketry.control import Control, Limits, limited
from basketry.data import Baskets, Counter, as_source
from basketry.results.cells import percent_text
from basketry.views.plot import look
from basketry.views.plot.text import fitted, inert


@limited
def items(
    tx: Counter | Baskets, *, top_k: int = 20, width: int = look.WIDTH, **limits: Unpack[Limits]
) -> alt.LayerChart:
    """Plot the share of transactions that contain each of the most frequent items.

    Args:
        top_k: How many items to draw.
        width: The chart's width in pixels.
    """
    width = look.checked_width(width)
    with Control(**limits) as control:
        source = as_source(tx, control)
    top = source.items.sort("count", descending=True, maintain_order=True).head(top_k)
    marks = [
        {
            "item": look.keyed(place, fitted(item, 0.42 * width, lines=2)),
            "support": support,
            "share": percent_text(support, 1),
            "about": inert(f"{item}: {count:,} of {source.total:,}"),
        }
        for place, (item, count, support) in enumerate(top["item", "count", "support"].rows())
    ]
    axis = alt.Axis(format="~%", tickCount=width // 130, title="Share of all (support)")
    base = look.chart_of(marks).encode(
        x=alt.X("support:Q", axis=axis), y=alt.Y("item:O", axis=look.label_axis(title=None))
    )
    bars = base.mark_bar(color=look.BLUE, height=15, cornerRadiusEnd=2).encode(**look.described())
    shares = base.mark_text(align="left", dx=4, color=look.FAINT, aria=False).encode(text="share:N")
    note = look.share_of(top.height, source.items.height, "items", "The {} most frequent")
    return look.finished([bars, shares], "The most common items", [note], width, 27 * max(top.height, 1))
