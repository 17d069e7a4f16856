"""Antecedents against consequents, with the lift in each cell."""

import math
from typing import Unpack

import altair as alt
import polars as pl

from basketry.analysis.prose import number_text
from basketry.control import Control, Limits, limited, whole_number
from basketry.views.plot import look
from basketry.views.plot.text import LINE_BREAK, fitted, rule_summary, side_text
from basketry.views.rules import KEYS, prepared

_CELL = 36
_LABELS = 0.42
_DARK_FROM = 2
_FLAT_FROM = 90
_UPRIGHT = 160


@limited
def matrix(
    rules: pl.DataFrame, *, top_k: int = 15, width: int = look.WIDTH, **limits: Unpack[Limits]
) -> alt.LayerChart:
    """A row for each antecedent, a column for each consequent, and the lift of the rule where they meet.

    The columns are the first consequents, as many as fit, and the rows are the first antecedents that lead to
    them. Every rule between those is drawn, so an empty cell means that there is no such rule.

    Args:
        rules: The rules, best first.
        top_k: The most rows.
        width: In pixels.
        **limits: See `Limits`.
    """
    top_k, width = whole_number("top_k", top_k), look.checked_width(width)
    with Control(**limits) as control:
        rules = prepared(rules, "plot.matrix", control)
    drawn = _with_first(rules, ["consequent", "negated"], int((1 - _LABELS) * width / _CELL))
    drawn = _with_first(drawn, ["antecedent"], top_k).unique(KEYS, keep="first", maintain_order=True)
    # A few columns are wide enough for their labels to lie flat.
    room = (1 - _LABELS) * width / max(drawn["consequent", "negated"].n_unique(), 1)
    is_flat = room >= _FLAT_FROM
    rows: dict[object, int] = {}
    columns: dict[object, int] = {}
    marks = []
    for rule in drawn.iter_rows(named=True):
        row = rows.setdefault(tuple(rule["antecedent"]), len(rows))
        column = columns.setdefault((*rule["consequent"], rule["negated"]), len(columns))
        then = fitted(side_text(rule, "consequent"), *((room, 3) if is_flat else (_UPRIGHT, 2)))
        marks.append(
            {
                "antecedent": look.keyed(row, fitted(side_text(rule, "antecedent"), _LABELS * width, lines=3)),
                "consequent": look.keyed(column, then),
                "lift": _lift_text(rule["lift"]),
                "band": look.lift_band(rule["lift"]),
                "ink": "white" if rule["lift"] > _DARK_FROM else look.INK,
                "about": rule_summary(rule),
            }
        )
    # Vega hangs further lines below the first, into the cells.
    hanging = 12 * max((mark["consequent"].count(LINE_BREAK) for mark in marks), default=0)
    angle = {"labelAngle": 0, "labelPadding": 8 + hanging} if is_flat else {"labelAngle": -90, "labelAlign": "left"}
    above = look.label_axis(title="Then", orient="top", grid=True, **angle)
    corner = {"titleAngle": 0, "titleAlign": "right", "titleBaseline": "bottom", "titleX": -8, "titleY": -4}
    base = look.chart_of(marks).encode(
        x=alt.X("consequent:O", axis=above),
        y=alt.Y("antecedent:O", axis=look.label_axis(title="If", grid=True, **corner)),
    )
    cells = base.mark_rect(stroke="white", strokeWidth=2, cornerRadius=3).encode(
        color=look.lift_colour(marks, width, "square"), **look.described()
    )
    lifts = base.mark_text(aria=False).encode(text="lift:N", fill=alt.Fill("ink:N", scale=None))
    lines = max((mark["antecedent"].count(LINE_BREAK) + 1 for mark in marks), default=1)
    note = look.share_of(drawn.height, rules.height, "rules", "There is room for {}")
    height = (14 + 10 * lines) * max(len(rows), 1)
    return look.finished([cells, lifts], "What comes with what", [note], width, height)


def _with_first(rules: pl.DataFrame, columns: list[str], most: int) -> pl.DataFrame:
    """The rules whose values in `columns` are among the first `most` that differ."""
    firsts = rules.select(columns).unique(keep="first", maintain_order=True).head(most)
    return rules.join(firsts, on=columns, how="semi", maintain_order="left")


def _lift_text(lift: float) -> str:
    """As short as a cell needs, unless that would hide which side of 1 it is on."""
    if math.isnan(lift):
        return "–"
    if lift >= 999.5:
        return f"{lift / 1000:.0f}k"
    return f"{lift:.0f}" if lift >= 9.95 else f"{lift:.1f}" if abs(lift - 1) > 0.1 else number_text(lift)[:5]
