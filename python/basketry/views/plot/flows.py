"""What follows what. Only what comes directly next is drawn as a flow: what comes at any later time gets bars."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple, Unpack

import altair as alt
import polars as pl

from basketry.control import Control, Limits, limited
from basketry.errors import InputError
from basketry.plugin.sections import Column
from basketry.results.cells import cell_text, number_text, percent_text
from basketry.results.kinds import Kind, kind_of
from basketry.results.validation import as_patterns
from basketry.views.plot import look
from basketry.views.plot.bars import Bar, bars
from basketry.views.plot.text import LINE_BREAK, fitted, inert

_MOST_FLOWS = 100
# In pixels: the thickest band, the minimum height of a label's row, and the space between rows.
_THICKEST, _ROW, _GAP = 36, 24, 6
# The share of the width that each column of labels takes.
_LABELS = 0.27
# A band that is thinner than this has no room for its share.
_TEXT_HEIGHT = 9
_PATH = Column(format="path")


class _Band(NamedTuple):
    source: str
    target: str
    steps: int
    share: float


@limited
def flows(
    patterns: pl.DataFrame, *, top_k: int = 20, width: int = look.WIDTH, **limits: Unpack[Limits]
) -> alt.LayerChart:
    """Draw next steps as bands, from each item on the left to those that directly follow it on the right.

    Sequences, sequential rules, orders and precursors are not flows, and get a bar each.

    Args:
        patterns: The result of `next_steps`, or another in which order matters, best first.
        top_k: How many bands or bars to draw, up to 100.
    """
    top_k, width, patterns = min(top_k, _MOST_FLOWS), look.checked_width(width), as_patterns(patterns)
    kind = kind_of(patterns)
    # The number of those who have a pattern is its count, or else its first whole number.
    whole = [name for name in ("count", *kind.columns) if patterns.schema.get(name, pl.Null()).is_integer()]
    if not kind.is_ordered or not whole or kind.name == "funnel steps":
        raise InputError(
            "plot.flows takes the result of next_steps, or sequences, sequential rules, orders or precursors."
        )
    with Control(**limits):
        if kind.name == "next steps":
            return _flows(patterns, kind, top_k, width)
        return _later(patterns, kind, whole[0], top_k, width)


def _later(patterns: pl.DataFrame, kind: Kind, count: str, top_k: int, width: int) -> alt.LayerChart:
    title, note, other = "What comes later", "Other things may come in between.", ""
    if kind.key.get(kind.item_columns[0]) == "sequence":
        patterns = patterns.filter(pl.col(kind.item_columns[0]).list.len() > 1)
    if "consecutive" in patterns.columns:
        title, note = "The main paths", "Each step directly follows the one before."
    elif kind.name == "orders":
        note, other = f"The grey bars are those with the reverse order. {note}", "backward"
    elif kind.name == "precursors":
        title, note, other = (
            "How many went on to the outcome",
            "The grey bars are the numbers expected.",
            "expected_count",
        )
    drawn = []
    for row in patterns.head(top_k).to_dicts():
        text = f"{row[count]:,}" + (f" against {number_text(row[other])}" if other in row else "")
        drawn.append(Bar(_label(row, kind), row[count], text, row.get(other)))
    return bars(drawn, title, [look.share_of(len(drawn), patterns.height, "listed"), note * bool(drawn)], width)


def _label(row: dict[str, Any], kind: Kind) -> str:
    if kind.name == "precursors":
        return (" and later " if row["in_order"] else " and ").join(map(str, row["antecedent"]))
    return cell_text([row["antecedent"], row["consequent"]] if kind.has_sides else row[kind.item_columns[0]], _PATH)


def _flows(steps: pl.DataFrame, kind: Kind, top_k: int, width: int) -> alt.LayerChart:
    bands = [
        _Band(cell_text(source, kind.column("antecedent")), cell_text(target, kind.column("consequent")), *figures)
        for source, target, *figures in steps.head(top_k).select("antecedent", "consequent", "count", "share").rows()
    ]
    sources = _in_order_of_flow(bands, kind.column("antecedent").empty)
    # Put each next item level with the mean of those that lead to it, which keeps most bands from crossing.
    heights, sizes = Counter[str](), Counter[str]()
    for band in bands:
        heights[band.target] += band.steps * sources.index(band.source)
        sizes[band.target] += band.steps
    targets = sorted(sizes, key=lambda target: heights[target] / max(sizes[target], 1))
    bands.sort(key=lambda band: (sources.index(band.source), targets.index(band.target)))
    thickness = [max(_THICKEST * band.steps / max(1, *(one.steps for one in bands)), 1.0) for band in bands]
    columns = [
        _stacked(sources, [band.source for band in bands], thickness),
        _stacked(targets, [band.target for band in bands], thickness),
    ]
    height = max(_ROW, *(end for _, _, end in columns))
    edge = (0.5 - _LABELS) * width
    areas, nodes, shares = (list[dict[str, Any]]() for _ in range(3))
    for side, (places, tops, end) in zip((-1, 1), columns, strict=True):
        offset = (height - end) / 2
        for name, (top, bottom) in places.items():
            label = fitted(name, _LABELS * width - 12, lines=2)
            middle = (top + bottom) / 2 + offset - 6 * label.count(LINE_BREAK)
            nodes.append({"x": side * edge, "y": top + offset, "y2": bottom + offset, "label": label, "middle": middle})
        for place, band in enumerate(bands):
            top, share = tops[place] + offset, percent_text(band.share)
            mark: dict[str, Any] = {
                "band": place,
                "y": top,
                "y2": top + thickness[place],
                "colour": look.CATEGORIES[sources.index(band.source) % len(look.CATEGORIES)],
                "about": inert(f"{band.source} → {band.target}: {band.steps:,} ({share})"),
            }
            # Two points at each end make a smooth line leave and arrive level.
            areas += [mark | {"x": side * edge * part} for part in (1, 0.5)]
            if side < 0 and thickness[place] >= _TEXT_HEIGHT:
                shares.append({"x": -edge, "y": top + thickness[place] / 2, "share": share})
    notes = [
        look.share_of(len(bands), steps.height, "steps"),
        "A wider band has more steps. Its percentage is out of all the times that the event on the left happened."
        * bool(bands),
    ]
    return look.finished(_layers(areas, nodes, shares, width, height), "What comes next", notes, width, height)


def _in_order_of_flow(bands: Sequence[_Band], start: str) -> list[str]:
    """The sources, from the start. Each next one is that to which the widest band leads from those before it."""
    order, rest = list[str](), list(dict.fromkeys(band.source for band in bands))
    while rest:
        reached = [band for band in bands if band.source in order and band.target in rest]
        widest = max(reached, key=lambda band: band.steps).target if reached else start if start in rest else rest[0]
        order.append(widest)
        rest.remove(widest)
    return order


def _stacked(
    nodes: list[str], ends: list[str], thickness: list[float]
) -> tuple[dict[str, tuple[float, float]], dict[int, float], float]:
    """The top and the bottom of each node of one column, the top of each band there, and the column's height."""
    places, tops, end = {}, {}, 0.0
    for node in nodes:
        own = [band for band, at in enumerate(ends) if at == node]
        size = sum(thickness[band] for band in own)
        top = end + max(_ROW - size, 0) / 2
        places[node], end = (top, top + size), end + max(size, _ROW) + _GAP
        for band in own:
            tops[band], top = top, top + thickness[band]
    return places, tops, end


def _layers(bands: look.Marks, nodes: look.Marks, shares: look.Marks, width: int, height: float) -> list[alt.Chart]:
    x = alt.X("x:Q", axis=None, scale=alt.Scale(domain=[-width / 2, width / 2], nice=False))
    down = alt.Scale(domain=[height, 0], nice=False)
    beside: dict[str, Any] = {
        "align": alt.ExprRef("datum.x < 0 ? 'right' : 'left'"),
        "dx": alt.ExprRef("datum.x < 0 ? -8 : 8"),
    }
    y = alt.Y("y:Q", axis=None, scale=down, stack=None)
    return [
        look.chart_of(bands)
        .mark_area(interpolate="basis", opacity=0.45)
        .encode(x=x, y=y, y2="y2:Q", detail="band:N", fill=alt.Fill("colour:N", scale=None), **look.described()),
        look.chart_of(nodes).mark_rule(color=look.INK, strokeWidth=4, aria=False).encode(x=x, y=y, y2="y2:Q"),
        look.chart_of(shares)
        .mark_text(color=look.INK, fontSize=10, align="left", dx=6, aria=False)
        .encode(x=x, y=y, text="share:N"),
        look.chart_of(nodes)
        .mark_text(color=look.INK, lineBreak=LINE_BREAK, lineHeight=12, aria=False, **beside)
        .encode(x=x, y=alt.Y("middle:Q", axis=None, scale=down), text="label:N"),
    ]
