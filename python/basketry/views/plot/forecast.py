"""The number of itemsets as the threshold falls."""

import math

import altair as alt
import polars as pl

from basketry.control import guarded
from basketry.control.run import approximately, in_bytes
from basketry.errors import InputError
from basketry.results.cells import percent_text
from basketry.views.plot import look

_COLUMNS = {
    "min_support": pl.Float64,
    "min_count": pl.Int64,
    "itemsets": pl.Float64,
    "memory": pl.Float64,
    "fits": pl.Boolean,
}
_FITS = {True: "fits in max_memory", False: "does not fit"}


@guarded
def forecast(sizes: pl.DataFrame, *, width: int = look.WIDTH) -> alt.LayerChart:
    """Plot how many itemsets each minimum support gives, and where they stop fitting in memory.

    Args:
        sizes: What `basketry.forecast` returned.
        width: The chart's width in pixels.
    """
    width = look.checked_width(width)
    if not isinstance(sizes, pl.DataFrame) or not _COLUMNS.keys() <= {*sizes.columns}:
        raise InputError("plot.forecast takes the frame that forecast() returns: plot.forecast(forecast(tx)).")
    typed = sizes.select(pl.col(name).cast(dtype, strict=False) for name, dtype in _COLUMNS.items())
    drawn = typed.drop_nulls().filter(pl.col("itemsets") > 0, pl.col("min_support") > 0)
    marks = [
        {
            "min_support": support,
            "itemsets": itemsets,
            "fits": _FITS[fits],
            "about": f"min_support {percent_text(support, 1)} (min_count {count:,}): "
            f"{approximately(itemsets)} itemsets, {in_bytes(memory)}",
        }
        for support, count, itemsets, memory, fits in drawn.rows()
    ]
    supports = [mark["min_support"] for mark in marks] or [0.01, 1]
    ends = (min(supports) / 1.1, max(supports) * 1.1)
    powers = math.ceil(math.log10(max([10, *drawn["itemsets"]])))
    across = alt.Axis(format=".3~p", values=look.log_ticks(*ends, width // 60), title="Minimum support, falling")
    up = alt.Axis(
        values=[10.0**power for power in range(0, powers + 1, math.ceil(powers / 8))],
        format=",.0f" if powers <= 12 else ".0e",
        title="Itemsets",
    )
    base = look.chart_of(marks).encode(
        x=alt.X("min_support:Q", scale=alt.Scale(type="log", domain=ends, reverse=True, nice=False), axis=across),
        y=alt.Y("itemsets:Q", scale=alt.Scale(type="log", domain=[1, 10.0**powers]), axis=up),
    )
    scale = alt.Scale(domain=[*_FITS.values()], range=[look.BLUE, look.ORANGE])
    dots = base.mark_circle(size=70, opacity=1).encode(
        color=alt.Color("fits:N", scale=scale, title=None), **look.described()
    )
    fitting = [mark for mark in marks if mark["fits"] == _FITS[True]]
    notes = [
        f"The last that fits is {fitting[-1]['about']}." if fitting else "",
        "The forecast ended before min_count 1." if sizes.height and typed["min_count"].min() != 1 else "",
        f"Thresholds with no itemset, or too many to count, are left out: {sizes.height - drawn.height:,}."
        if drawn.height < sizes.height
        else "",
        "" if sizes.height else "The forecast is empty.",
    ]
    layers = [base.mark_line(color=look.GREY, aria=False), dots]
    return look.finished(layers, "How many itemsets each threshold gives", notes, width, 280)
