"""Rules as arrows between their sides, with a panel for each family.

A side of several items is one box, so each rule is one line. A line for each of its items would be a tangle.
"""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, Unpack

import altair as alt
import polars as pl

from basketry.analysis.prose import Row
from basketry.control import Control, Limits, limited
from basketry.views.colours import family_colour
from basketry.views.plot import look
from basketry.views.plot.layout import Graph, Panel, Point, lay_out
from basketry.views.plot.text import CHARACTER, LINE_BREAK, fitted, inert, rule_summary, text_width
from basketry.views.rules import prepared, unmirrored, with_families

_MOST_RULES = 200
_LABEL_WIDTH, _WIDEST_LABEL = 130, 280
_FONT_SIZE, _LINE_HEIGHT, _PADDING = 10, 11, 5
_WIDTH_PER_BOX = 30
_ARROW = 5
_Mark = dict[str, Any]


@limited
def network(
    rules: pl.DataFrame, *, top_k: int = 100, width: int = look.WIDTH, **limits: Unpack[Limits]
) -> alt.LayerChart:
    """Draw the first rules as arrows from antecedent to consequent, with a coloured panel for each family.

    Each arrow has a dot whose size shows the rule's count. A rule and its mirror image are one line with two
    arrowheads. Negated rules are dashed. A large family gets several panels, and an item may be in more than one.

    Args:
        rules: The rules, best first. Their own `family` column is used if they have one.
        top_k: The number of arrows to draw, up to 200.
        width: The chart's width in pixels.
    """
    top_k, width = min(top_k, _MOST_RULES), look.checked_width(width)
    with Control(**limits) as control:
        rules = prepared(rules, "plot.network", control)
        drawn = unmirrored(with_families(rules, control, at_least=2 * top_k), top_k)
    parts = (part for family in drawn.partition_by("family") for part in _readable_parts(family, width))
    families = [_Family.of(part.to_dicts(), width) for part in parts]
    panels = lay_out([family.graph for family in families], width - 10)
    marks = _Marks()
    for family, panel in zip(families, panels, strict=True):
        marks.add(family, panel)
    height = max((panel.corner[1] + panel.size[1] for panel in panels), default=1)
    mirrors = drawn["mirror"].count()
    notes = [
        look.share_of(drawn.height + mirrors, rules.height, "rules"),
        "Each arrow is a rule, and each number and colour a family. A larger dot means a higher count."
        if families
        else "",
        "Arrows both ways are a rule and its mirror image." if mirrors else "",
        "Dashed lines lead to an item's absence." if drawn["negated"].any() else "",
    ]
    return look.finished(marks.layers(width - 10, height), "How the rules connect the items", notes, width, height)


def _readable_parts(family: pl.DataFrame, width: int) -> list[pl.DataFrame]:
    """The whole family or, if it has too many boxes for one panel, equal parts with few consequents each."""
    if pl.concat([family["antecedent"], family["consequent"]]).n_unique() <= width / _WIDTH_PER_BOX:
        return [family]
    by_consequent = pl.concat(family.partition_by("consequent"))
    parts = math.ceil(2 * _WIDTH_PER_BOX * family.height / width)
    return list(by_consequent.iter_slices(math.ceil(family.height / parts)))


@dataclass(frozen=True)
class _Family:
    """Some rules as a graph, with a box for each distinct side and an edge for each rule."""

    rules: Sequence[Row]
    labels: dict[tuple[Hashable, ...], str]
    graph: Graph

    @classmethod
    def of(cls, rules: Sequence[Row], width: int) -> "_Family":
        pairs = [(tuple(sorted(rule["antecedent"])), tuple(sorted(rule["consequent"]))) for rule in rules]
        labels = {side: _label(side, width) for pair in pairs for side in pair}
        box_of = {side: box for box, side in enumerate(labels)}
        edges = [(box_of[left], box_of[right]) for left, right in pairs]
        return cls(rules, labels, Graph(list(map(_box_size, labels.values())), edges))


def _label(side: Sequence[Hashable], width: int) -> str:
    """Each item starts a line. Names are wrapped at spaces, but `column=value` is kept whole where it fits."""

    def wrapped(text: str) -> str:
        unbroken = len(text) if "=" in text or len(side) > 1 else max(map(len, text.split()), default=0)
        return fitted(text, min(max(_LABEL_WIDTH, CHARACTER * (unbroken + 1)), _WIDEST_LABEL, 0.7 * width), lines=3)

    return LINE_BREAK.join(wrapped(f"{'+ ' if place else ''}{item}") for place, item in enumerate(side))


def _box_size(label: str) -> Point:
    lines = label.split(LINE_BREAK)
    widest = max(text_width(line, _FONT_SIZE) for line in lines)
    return widest + 2 * _PADDING, _LINE_HEIGHT * len(lines) + 2 * _PADDING


@dataclass
class _Marks:
    frames: list[_Mark] = field(default_factory=list)
    boxes: list[_Mark] = field(default_factory=list)
    dots: list[_Mark] = field(default_factory=list)
    points: list[_Mark] = field(default_factory=list)
    arrows: list[_Mark] = field(default_factory=list)

    def add(self, family: _Family, panel: Panel) -> None:
        number = family.rules[0]["family"]
        colour = {"colour": family_colour(number)}
        (left, top), (width, height) = panel.corner, panel.size
        self.frames.append({"x": left, "y": top, "x2": left + width, "y2": top + height, "label": number} | colour)
        for (side, label), (x, y), (width, height) in zip(
            family.labels.items(), panel.centres, family.graph.sizes, strict=True
        ):
            corners = {"x": x - width / 2, "y": y - height / 2, "x2": x + width / 2, "y2": y + height / 2}
            about = inert(" + ".join(map(str, side)))
            self.boxes.append(corners | colour | {"dx": width / 2, "label": label, "about": about})
        for rule, line in zip(family.rules, panel.lines, strict=True):
            style = colour | {"line": len(self.dots), "negated": rule["negated"]}
            self.points += [{"x": x, "y": y, "step": step} | style for step, (x, y) in enumerate(line)]
            x, y = line[len(line) // 2]
            self.dots.append({"x": x, "y": y, "count": rule["count"], "about": rule_summary(rule)} | colour)
            self.arrows.append(_arrowhead(line[-2], line[-1]) | colour)
            if rule["mirror"] is not None:
                self.arrows.append(_arrowhead(line[1], line[0]) | colour)

    def layers(self, width: float, height: float) -> list[alt.Chart]:
        def placed(marks: look.Marks) -> alt.Chart:
            return look.chart_of(marks).encode(
                x=alt.X("x:Q", axis=None, scale=alt.Scale(domain=[0, width], nice=False)),
                y=alt.Y("y:Q", axis=None, scale=alt.Scale(domain=[height, 0], nice=False)),
            )

        fill, stroke = alt.Fill("colour:N", scale=None), alt.Stroke("colour:N", scale=None)
        corner: dict[str, Any] = {"x2": "x2:Q", "y2": "y2:Q"}
        text: dict[str, Any] = {"baseline": "top", "fontSize": _FONT_SIZE, "aria": False}
        dashes = alt.StrokeDash("negated:N", scale=alt.Scale(domain=[False, True], range=[[1, 0], [4, 3]]), legend=None)
        size = alt.Size("count:Q", scale=alt.Scale(range=[25, 130]), legend=None)
        return [
            placed(self.frames).mark_rect(cornerRadius=6, opacity=0.09, aria=False).encode(fill=fill, **corner),
            placed(self.frames)
            .mark_text(align="left", dx=4, dy=3, fontWeight="bold", **text)
            .encode(text="label:N", fill=fill),
            placed(self.points)
            .mark_line(strokeWidth=1.2, aria=False)
            .encode(detail="line:N", order="step:Q", stroke=stroke, strokeDash=dashes),
            placed(self.arrows)
            .mark_point(shape="M0,-1L.6,.8L-.6,.8Z", filled=True, size=90, opacity=1, aria=False)
            .encode(angle=alt.Angle("angle:Q", scale=None), fill=fill),
            placed(self.dots).mark_circle(opacity=1, stroke="white").encode(fill=fill, size=size, **look.described()),
            placed(self.boxes)
            .mark_rect(fill="white", cornerRadius=4)
            .encode(stroke=stroke, **corner, **look.described()),
            placed(self.boxes)
            .mark_text(
                color=look.INK,
                lineBreak=LINE_BREAK,
                lineHeight=_LINE_HEIGHT,
                dx=alt.ExprRef("datum.dx"),
                dy=_PADDING + 1,
                **text,
            )
            .encode(text="label:N"),
        ]


def _arrowhead(start: Point, tip: Point) -> _Mark:
    angle = math.atan2(tip[0] - start[0], start[1] - tip[1])
    x, y = tip[0] - _ARROW * math.sin(angle), tip[1] + _ARROW * math.cos(angle)
    return {"x": x, "y": y, "angle": math.degrees(angle)}
