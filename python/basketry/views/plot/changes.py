"""The largest rises and falls, as bars on either side of zero."""

import math
from typing import Any, Unpack

import altair as alt
import polars as pl

from basketry.control import Control, Limits, limited
from basketry.errors import InputError, some_of
from basketry.results.validation import as_patterns
from basketry.views.plot import look
from basketry.views.plot.text import LINE_BREAK, fitted, inert

_NEEDED = ["itemset", "change", "count", "rest_count", "ratio", "excess_count", "group", "rest"]
_LABELS = 0.42


@limited
def changes(
    changes: pl.DataFrame, *, top_k: int = 10, width: int = look.WIDTH, **limits: Unpack[Limits]
) -> alt.LayerChart:
    """Plot the largest rises and falls, each as the transactions that it adds or takes away.

    Args:
        changes: The result of `compare`.
        top_k: The number of rises to draw, and of falls.
    """
    width, table = look.checked_width(width), as_patterns(changes)
    if missing := [name for name in _NEEDED if name not in table.columns]:
        raise InputError(f"plot.changes takes the result of compare; this has no {some_of(missing)}.")
    with Control(**limits):
        excess = pl.col("excess_count")
        ordered = table.sort(excess, descending=True, maintain_order=True)
        drawn = pl.concat([ordered.filter(excess > 0).head(top_k), ordered.filter(excess < 0).tail(top_k)])
    marks = [_mark(place, row, width) for place, row in enumerate(drawn.iter_rows(named=True))]
    rows = look.chart_of(marks).encode(y=alt.Y("name:O", axis=look.label_axis(title=None)))
    # A bar's figure stands on the other side of zero, so each side needs room even if it has no bar.
    longest = max((abs(mark["excess"]) for mark in marks), default=1)
    axis = alt.Axis(title="Transactions fewer or more", tickCount=width // 160, format=",~r")
    x = alt.X("excess:Q", axis=axis, scale=alt.Scale(domain=[-longest, longest], nice=False))
    colour = alt.when(alt.datum.excess > 0).then(alt.value(look.BLUE)).otherwise(alt.value(look.ORANGE))
    layers = [rows.mark_bar(height=14).encode(x=x, color=colour, **look.described())]
    for sign in (1, -1):
        figures = rows.transform_filter(alt.datum.excess * sign > 0).mark_text(
            align="right" if sign > 0 else "left", dx=-5 * sign, color=look.FAINT, aria=False
        )
        layers.append(figures.encode(x=alt.datum(0), text="figure:N"))
    sides = f"{table['group'][0]}, against {table['rest'][0]}." if marks else ""
    notes = [sides, look.share_of(len(marks), table.height, "changes", "The largest {}")]
    lines = max((mark["name"].count(LINE_BREAK) + 1 for mark in marks), default=1)
    return look.finished(layers, "Risers and fallers", notes, width, (10 + 10 * lines) * max(len(marks), 1))


def _mark(place: int, row: dict[str, Any], width: int) -> dict[str, Any]:
    # The spaces let a long name such as `category=TURKEY` wrap between its words.
    name = " + ".join(map(str, row["itemset"])).replace("=", " = ", 1)
    figure = f"{row['excess_count']:+,.0f} ({_size(row)})".replace("-", "−")
    return {
        "name": look.keyed(place, fitted(name, _LABELS * width, lines=2)),
        "excess": row["excess_count"],
        "figure": inert(figure),
        "about": inert(f"{name}: {figure}, seen {row['count']:,} times against {row['rest_count']:,}"),
    }


def _size(row: dict[str, Any]) -> str:
    """A change as people say it: by a share, by a multiple if it is large, or in a word."""
    if row["change"] in ("new", "gone") or not math.isfinite(ratio := row["ratio"]):
        return str(row["change"])
    if len(row["itemset"]) > 1:
        return "stronger link" if row["change"] == "up" else "weaker link"
    return f"{ratio - 1:+.0%}" if ratio < 2 else f"{ratio:,.{1 if ratio < 10 else 0}f}×"
