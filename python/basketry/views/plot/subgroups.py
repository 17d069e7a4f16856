"""The mean of the target in each subgroup, with its interval."""

import math
from typing import Any, Unpack

import altair as alt
import polars as pl

from basketry.control import Control, Limits, limited
from basketry.errors import InputError, some_of
from basketry.results.cells import number_text, percent_text
from basketry.results.validation import as_patterns
from basketry.views.plot import look
from basketry.views.plot.text import LINE_BREAK, fitted, inert

_FIGURES = ["count", "mean", "mean_low", "mean_high", "overall_mean"]
_LABELS = 0.5


@limited
def subgroups(
    subgroups: pl.DataFrame, *, top_k: int = 20, width: int = look.WIDTH, **limits: Unpack[Limits]
) -> alt.LayerChart:
    """Plot each subgroup's mean as a dot and its 95% interval as a line, beside the overall or expected mean.

    Args:
        subgroups: The result of `discover_subgroups`.
        top_k: The number of subgroups to draw.
        width: The chart's width in pixels.
    """
    width, table = look.checked_width(width), as_patterns(subgroups)
    if missing := [name for name in ("conditions", *_FIGURES) if name not in table.columns]:
        raise InputError(f"plot.subgroups takes the result of discover_subgroups; this has no {some_of(missing)}.")
    with Control(**limits):
        are_shares = table.select(pl.col(_FIGURES[1:]).fill_nan(None).is_between(0, 1).all()).row(0) == (True,) * 4
    text = percent_text if are_shares else number_text
    is_adjusted = "expected_mean" in table.columns
    drawn = [*_FIGURES, "expected_mean"] if is_adjusted else _FIGURES
    marks: list[dict[str, Any]] = []
    for place, row in enumerate(table.head(top_k).iter_rows(named=True)):
        name = " and ".join(map(str, row["conditions"]))
        interval = f"{text(row['mean_low'])} to {text(row['mean_high'])}"
        about = inert(f"{name}: {text(row['mean'])} ({interval}) in {row['count']:,} rows")
        figures = {figure: row[figure] if math.isfinite(row[figure]) else None for figure in drawn}
        marks.append(figures | {"name": look.keyed(place, fitted(name, _LABELS * width, lines=3)), "about": about})
    target = inert(table["target"][0]) if "target" in table.columns and marks else "the target"
    axis = alt.Axis(
        title=f"{'Share with' if are_shares else 'Mean of'} {target}", format="%" if are_shares else "", tickCount=5
    )
    scale = alt.Scale(zero=are_shares)
    rows = look.chart_of(marks).encode(y=alt.Y("name:O", axis=look.label_axis(title=None, grid=True)))
    layers = [
        rows.mark_rule(color=look.BLUE, strokeWidth=2, aria=False).encode(
            x=alt.X("mean_low:Q", axis=axis, scale=scale), x2="mean_high:Q"
        ),
        rows.mark_circle(color=look.BLUE, size=70, opacity=1).encode(x="mean:Q", **look.described()),
        look.chart_of(marks[:1]).mark_rule(color=look.ORANGE, strokeDash=[4, 3], aria=False).encode(x="overall_mean:Q"),
    ]
    notes = [look.share_of(len(marks), table.height, "subgroups")]
    if marks:
        overall = "all held-out rows" if "p_value" in table.columns else "all rows measured"
        notes.append(f"Each line is a 95% interval. The dashed line is {overall}, at {text(table['overall_mean'][0])}.")
    if is_adjusted:
        layers.append(rows.mark_tick(color=look.ORANGE, thickness=2, size=14, aria=False).encode(x="expected_mean:Q"))
        notes.append("Each tick is what the adjusted columns alone would give.")
    lines = max((mark["name"].count(LINE_BREAK) + 1 for mark in marks), default=1)
    return look.finished(layers, "How each subgroup compares", notes, width, (12 + 11 * lines) * max(len(marks), 1))
