"""Sequences as bands, from the earlier items on the left to the later ones on the right."""

from collections.abc import Hashable
from typing import Any, Unpack

import altair as alt
import polars as pl

from basketry.control import Control, Limits, limited
from basketry.errors import InputError
from basketry.results.kinds import kind_of
from basketry.results.validation import as_patterns
from basketry.views.plot import look
from basketry.views.plot.text import LINE_BREAK, fitted, inert

_MOST_FLOWS = 100
# In pixels: the thickest band, the minimum height of a label's row, and the space between rows.
_THICKEST, _ROW, _GAP = 22, 24, 6
# The share of the width that each column of labels takes.
_LABELS = 0.3
_COLOURS = [look.BLUE, look.ORANGE, "#3a9a78", "#8a63b8", "#c2506a", "#5fa9c9", "#9a8a2e"]


@limited
def flows(
    patterns: pl.DataFrame, *, top_k: int = 20, width: int = look.WIDTH, **limits: Unpack[Limits]
) -> alt.LayerChart:
    """Draw the first steps from one item to a later one, as bands whose width is the number of customers.

    Args:
        patterns: The result of `mine_sequences`, `mine_sequential_rules` or `discover_sequences`, best first.
        top_k: How many bands to draw, up to 100.
        width: The chart's width in pixels.
    """
    top_k, width = min(top_k, _MOST_FLOWS), look.checked_width(width)
    with Control(**limits):
        steps = _steps(as_patterns(patterns))
    drawn = [(tuple(first), tuple(then), count) for first, then, count in steps.head(top_k).rows()]
    thickness = [max(_THICKEST * count / max(1, *(one[2] for one in drawn)), 1.0) for *_, count in drawn]
    sources = list(dict.fromkeys(first for first, _, _ in drawn))
    # Put each later item beside the first item that leads to it, which keeps most bands from crossing.
    by_source = sorted(range(len(drawn)), key=lambda band: sources.index(drawn[band][0]))
    targets = list(dict.fromkeys(drawn[band][1] for band in by_source))
    by_target = sorted(by_source, key=lambda band: targets.index(drawn[band][1]))
    columns = [
        _stacked(sources, [(band, drawn[band][0]) for band in by_target], thickness),
        _stacked(targets, [(band, drawn[band][1]) for band in by_source], thickness),
    ]
    height = max(_ROW, *(end for _, _, end in columns))
    edge, bands, nodes = (0.5 - _LABELS) * width, list[dict[str, Any]](), list[dict[str, Any]]()
    for side, (places, tops, end) in zip((-1, 1), columns, strict=True):
        offset = (height - end) / 2
        for items, (top, bottom) in places.items():
            label = fitted(_joined(items), _LABELS * width - 12, lines=2)
            nodes.append(
                {
                    "x": side * edge,
                    "y": top + offset,
                    "y2": bottom + offset,
                    "label": label,
                    "middle": (top + bottom) / 2 + offset - 6 * label.count(LINE_BREAK),
                }
            )
        for band, (first, then, count) in enumerate(drawn):
            mark: dict[str, Any] = {"band": band, "y": tops[band] + offset, "y2": tops[band] + thickness[band] + offset}
            mark |= {
                "colour": _COLOURS[sources.index(first) % len(_COLOURS)],
                "about": inert(f"{_joined(first)} → {_joined(then)}: {count:,}"),
            }
            # Two points at each end make a smooth line leave and arrive level.
            bands += [mark | {"x": side * edge * share} for share in (1, 0.5)]
    notes = [
        look.share_of(len(drawn), steps.height, "steps"),
        "A wider band has more customers or sessions. Other things may come in between." if drawn else "",
    ]
    return look.finished(_layers(bands, nodes, width, height), "What comes later", notes, width, height)


def _steps(patterns: pl.DataFrame) -> pl.DataFrame:
    """Each distinct step from one list of items to a later one, with the count of the first pattern that has it."""
    kind = kind_of(patterns)
    # The first whole number of a result in which order matters is the number of those who have that order.
    counts = [
        name
        for name in kind.columns
        if kind.columns[name].heading and patterns.schema.get(name, pl.Null()).is_integer()
    ]
    if not kind.is_ordered or not counts:
        raise InputError("plot.flows takes the result of mine_sequences, mine_sequential_rules or discover_sequences.")
    if kind.has_sides:
        return patterns.select("antecedent", "consequent", counts[0])
    sequence = pl.col(kind.item_columns[0])
    pairs = patterns.filter(sequence.list.len() > 1).select(
        antecedent=sequence.list.head(sequence.list.len() - 1), consequent=sequence.list.slice(1), count=counts[0]
    )
    pairs = pairs.explode("antecedent", "consequent", empty_as_null=False)
    return pairs.unique(["antecedent", "consequent"], keep="first", maintain_order=True)


def _joined(items: tuple[Hashable, ...]) -> str:
    return " + ".join(map(str, items))


def _stacked(
    nodes: list[tuple[Hashable, ...]], bands: list[tuple[int, tuple[Hashable, ...]]], thickness: list[float]
) -> tuple[dict[tuple[Hashable, ...], tuple[float, float]], dict[int, float], float]:
    """The top and the bottom of each node of one column, the top of each band there, and the column's height."""
    places, tops, end = {}, {}, 0.0
    for node in nodes:
        own = [band for band, at in bands if at == node]
        size = sum(thickness[band] for band in own)
        top = end + max(_ROW - size, 0) / 2
        places[node], end = (top, top + size), end + max(size, _ROW) + _GAP
        for band in own:
            tops[band], top = top, top + thickness[band]
    return places, tops, end


def _layers(bands: look.Marks, nodes: look.Marks, width: int, height: float) -> list[alt.Chart]:
    x = alt.X("x:Q", axis=None, scale=alt.Scale(domain=[-width / 2, width / 2], nice=False))
    down = alt.Scale(domain=[height, 0], nice=False)
    beside: dict[str, Any] = {
        "align": alt.ExprRef("datum.x < 0 ? 'right' : 'left'"),
        "dx": alt.ExprRef("datum.x < 0 ? -8 : 8"),
    }
    y = alt.Y("y:Q", axis=None, scale=down, stack=None)
    return [
        look.chart_of(bands)
        .mark_area(interpolate="basis", opacity=0.5)
        .encode(x=x, y=y, y2="y2:Q", detail="band:N", fill=alt.Fill("colour:N", scale=None), **look.described()),
        look.chart_of(nodes).mark_rule(color=look.INK, strokeWidth=4, aria=False).encode(x=x, y=y, y2="y2:Q"),
        look.chart_of(nodes)
        .mark_text(color=look.INK, lineBreak=LINE_BREAK, lineHeight=12, aria=False, **beside)
        .encode(x=x, y=alt.Y("middle:Q", axis=None, scale=down), text="label:N"),
    ]
