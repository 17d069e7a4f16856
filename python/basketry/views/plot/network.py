"""Items joined by the rules between them."""

import math
from collections.abc import Hashable
from typing import Any, Unpack

import altair as alt
import polars as pl

from basketry.analysis.prose import Row
from basketry.control import Control, Limits, limited, whole_number
from basketry.views.plot import look
from basketry.views.plot.columns import Layout, Point, lay_out
from basketry.views.plot.text import LINE_BREAK, fitted, inert, rule_summary
from basketry.views.rules import prepared, unmirrored

_MOST_RULES = 200
_ARROW_FROM_ITEM = 11


@limited
def network(
    rules: pl.DataFrame, *, top_k: int = 15, width: int = look.WIDTH, **limits: Unpack[Limits]
) -> alt.LayerChart:
    """The first rules as dots, with a line from each item of the antecedent and an arrow to each of the consequent.

    A rule and its mirror image are one dot with arrows both ways. The lines of a negated rule are dashed.

    Args:
        rules: The rules, best first.
        top_k: How many dots to draw, up to 200.
        width: In pixels.
        **limits: See `Limits`.
    """
    top_k, width = min(whole_number("top_k", top_k), _MOST_RULES), look.checked_width(width)
    with Control(**limits) as control:
        rules = prepared(rules, "plot.network", control)
    drawn = list(unmirrored(rules, top_k).iter_rows(named=True))
    radius = 0.2 * width
    labels = {
        item: fitted(item, width / 2 - radius - 15, lines=3)
        for rule in drawn
        for item in rule["antecedent"] + rule["consequent"]
    }
    lines = max((label.count(LINE_BREAK) + 1 for label in labels.values()), default=1)
    layout = lay_out([(rule["antecedent"], rule["consequent"]) for rule in drawn], radius, row=12 * lines + 10)
    dots = [
        {"x": x, "y": y, "band": look.lift_band(rule["lift"]), "about": rule_summary(rule)}
        for rule, (x, y) in zip(drawn, layout.rules, strict=True)
    ]
    links = [link for rule, dot in zip(drawn, layout.rules, strict=True) for link in _links(rule, dot, layout)]
    nodes = [_node(item, place, labels[item]) for item, place in layout.items.items()]

    def placed(marks: look.Marks) -> alt.Chart:
        return look.chart_of(marks).encode(
            x=alt.X("x:Q", axis=None, scale=alt.Scale(domain=[-width / 2, width / 2], nice=False)),
            y=alt.Y("y:Q", axis=None, scale=alt.Scale(domain=[layout.height, 0], nice=False)),
        )

    label: dict[str, Any] = {
        "align": alt.ExprRef("datum.x < 0 ? 'right' : 'left'"),
        "dx": alt.ExprRef("datum.x < 0 ? -9 : 9"),
    }
    layers = [
        placed(links)
        .mark_rule(color=look.GREY, strokeWidth=1.2, strokeDash=alt.ExprRef("datum.negated ? [4, 3] : []"), aria=False)
        .encode(x2="from_x:Q", y2="from_y:Q"),
        placed([link for link in links if link["has_arrow"]])
        .mark_point(shape="M0,-1L.6,.8L-.6,.8Z", filled=True, color=look.FAINT, size=110, opacity=1, aria=False)
        .encode(angle=alt.Angle("angle:Q", scale=None)),
        placed(dots)
        .mark_circle(size=210, opacity=1, stroke="white")
        .encode(color=look.lift_colour(dots, width), **look.described()),
        placed(nodes).mark_square(size=55, color=look.INK, opacity=1).encode(**look.described()),
        placed(nodes)
        .mark_text(color=look.INK, lineBreak=LINE_BREAK, lineHeight=12, dy=alt.ExprRef("datum.dy"), aria=False, **label)
        .encode(text="label:N"),
    ]
    mirrors = sum(rule["mirror"] is not None for rule in drawn)
    notes = [
        look.share_of(len(drawn) + mirrors, rules.height, "rules"),
        "Each dot is a rule, and points to its right side." if drawn else "",
        "Arrows both ways are a rule and its mirror image." if mirrors else "",
        "Dashed lines lead to an item's absence." if any(rule["negated"] for rule in drawn) else "",
    ]
    return look.finished(layers, "How the rules connect the items", notes, width, layout.height)


def _links(rule: Row, dot: Point, layout: Layout) -> list[dict[str, Any]]:
    links = []
    for item in rule["antecedent"] + rule["consequent"]:
        x, y = layout.items[item]
        has_arrow = rule["mirror"] is not None or item in rule["consequent"]
        angle = math.atan2(x - dot[0], dot[1] - y)
        short = _ARROW_FROM_ITEM if has_arrow else 0
        links.append(
            {
                "from_x": dot[0],
                "from_y": dot[1],
                "x": x - short * math.sin(angle),
                "y": y + short * math.cos(angle),
                "angle": math.degrees(angle),
                "has_arrow": has_arrow,
                "negated": rule["negated"],
            }
        )
    return links


def _node(item: Hashable, place: Point, label: str) -> dict[str, Any]:
    return {"x": place[0], "y": place[1], "label": label, "dy": -6 * label.count(LINE_BREAK), "about": inert(item)}
