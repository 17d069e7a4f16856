"""Antecedents against consequents, with the lift in each cell."""

import math
from typing import Unpack

import altair as alt
import polars as pl

from basketry.control import Control, Limits, limited
from basketry.results.cells import number_text
from basketry.views.plot import look
from basketry.views.plot.text import LINE_BREAK, fitted, rule_summary, side_text
from basketry.views.rules import KEYS, prepared, with_families

_CELL = 36
_LABELS = 0.42
_DARK_FROM = 2
_FLAT_FROM = 90
_UPRIGHT = 160


@limited
def matrix(
    rules: pl.DataFrame, *, top_k: int = 15, width: int = look.WIDTH, **limits: Unpack[Limits]
) -> alt.LayerChart:
    """Draw a matrix with a row for each antecedent, a column for each consequent, and the rule's lift in each cell.

    The columns are the first consequents, as many as fit, and the rows are the first antecedents that lead to
    them. Both are ordered by family, so related rules form blocks. An empty cell means that there is no such rule.

    Args:
        rules: The rules, best first.
        top_k: The maximum number of rows.
        width: The chart's width in pixels.
    """
    width = look.checked_width(width)
    with Control(**limits) as control:
        rules = prepared(rules, "plot.matrix", control)
        family_of = with_families(rules, control).select(*KEYS, "family").unique(KEYS, keep="first")
    drawn = _with_first(rules, ["consequent", "negated"], int((1 - _LABELS) * width / _CELL))
    drawn = _with_first(drawn, ["antecedent"], top_k).unique(KEYS, keep="first", maintain_order=True)
    drawn = drawn.drop("family", strict=False).join(family_of, on=KEYS, how="left", maintain_order="left")
    # A few columns are wide enough for their labels to lie flat.
    room = (1 - _LABELS) * width / max(drawn["consequent", "negated"].n_unique(), 1)
    is_flat = room >= _FLAT_FROM
    drawn = drawn.with_columns(row=_place(drawn, "antecedent"), column=_place(drawn, "consequent", "negated"))
    marks = []
    for rule in drawn.iter_rows(named=True):
        row, column = rule["row"], rule["column"]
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
    height = (14 + 10 * lines) * max(drawn["row"].n_unique(), 1)
    return look.finished([cells, lifts], "What comes with what", [note], width, height)


def _with_first(rules: pl.DataFrame, columns: list[str], most: int) -> pl.DataFrame:
    """The rules whose values in `columns` are among the first `most` that differ."""
    firsts = rules.select(columns).unique(keep="first", maintain_order=True).head(most)
    return rules.join(firsts, on=columns, how="semi", maintain_order="left")


def _place(rules: pl.DataFrame, *side: str) -> pl.Series:
    """The row or column of each rule's side. A side goes with the family of the first rule that has it."""
    family, first = pl.col("family").first().over(side), pl.col("index").min().over(side)
    order = pl.struct(family.is_null().alias("is_last"), family, first)
    return rules.select(*side, "family").with_row_index().select(order.rank("dense")).to_series()


def _lift_text(lift: float) -> str:
    """As short as a cell needs, unless that would hide which side of 1 it is on."""
    if math.isnan(lift):
        return "–"
    if lift >= 999.5:
        return f"{lift / 1000:.0f}k"
    return f"{lift:.0f}" if lift >= 9.95 else f"{lift:.1f}" if abs(lift - 1) > 0.1 else number_text(lift)[:5]
