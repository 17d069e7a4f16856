"""Every itemset of a few items, with the frequent, closed and maximal ones marked."""

from itertools import combinations
from string import ascii_uppercase
from typing import Any, Unpack

import altair as alt
import polars as pl

from basketry.control import Control, Limits, limited
from basketry.data import Baskets, Counter, as_source
from basketry.data.sources import ID_LISTS
from basketry.errors import InputError
from basketry.mining.thresholds import resolve_threshold
from basketry.views.plot import look
from basketry.views.plot.text import inert, shortened

# Six items make a row of 20 itemsets, and seven one of 35.
_MOST_ITEMS = 6
_ROW = 72
_KINDS = {"infrequent": "#f1f3f6", "frequent": "#cfe2f3", "closed": "#86b7df", "maximal (and closed)": "#1a5591"}
Itemset = tuple[int, ...]


@limited
def lattice(
    tx: Counter | Baskets,
    *,
    min_support: float | None = None,
    min_count: int | None = None,
    top_k: int = _MOST_ITEMS,
    width: int = look.WIDTH,
    **limits: Unpack[Limits],
) -> alt.LayerChart:
    """Draw the lattice of a small example: each itemset with its count, linked to the sets with one more item.

    For larger data, only the most frequent items are drawn, and closed and maximal are judged among those items.

    Args:
        top_k: How many items to draw, up to 6.
        width: The chart's width in pixels. The chart grows if its widest row needs more.
    """
    width = look.checked_width(width)
    if top_k > _MOST_ITEMS:
        raise InputError(f"top_k can be at most {_MOST_ITEMS}: a larger lattice is unreadable; got {top_k}.")
    with Control(**limits) as control:
        source = as_source(tx, control)
        least = resolve_threshold(min_support, min_count, source.total)
        top = source.items.sort("count", descending=True, maintain_order=True).head(top_k).sort("id")
        levels = [list(combinations(top["id"], size)) for size in range(1, top.height + 1)]
        itemsets = [itemset for level in levels for itemset in level]
        counts = dict(zip(itemsets, source.count_ids(pl.Series(itemsets, dtype=ID_LISTS), control), strict=True))
    labels = {id: str(item) for id, item in top["id", "item"].rows()}
    letters = _letters(labels)
    nodes, edges = _marks(levels, counts, least, labels, letters)
    box = max(32, 7 * len(f"{max(counts.values(), default=0):,}") + 4)
    width = max([width, *(len(level) * (box + 3) + 10 for level in levels)])
    layers = _layers(nodes, edges, top.height, box, width)
    notes = _notes(least, labels, letters, source.items.height)
    return look.finished(layers, "The lattice of itemsets", notes, width, _ROW * max(top.height, 1))


def _marks(
    levels: list[list[Itemset]], counts: dict[Itemset, int], least: int, labels: dict[int, str], letters: dict[int, str]
) -> tuple[look.Marks, look.Marks]:
    """A box for each itemset, and a line from it to each set with one more item."""
    places = {
        itemset: {"x": (place + 0.5) / len(level), "y": len(itemset)}
        for level in levels
        for place, itemset in enumerate(level)
    }
    nodes, edges = [], []
    for itemset, count in counts.items():
        supersets = [other for other in counts if len(other) == len(itemset) + 1 and {*itemset} < {*other}]
        kind = _kind(count, [counts[other] for other in supersets], least)
        words = {
            "name": inert("".join(letters[id] for id in itemset)),
            "count": f"{count:,}",
            "kind": kind,
            "ink": "white" if kind.startswith("maximal") else look.FAINT if kind == "infrequent" else look.INK,
            "about": inert(f"{' + '.join(labels[id] for id in itemset)}: count {count:,}, {kind}"),
        }
        nodes.append(places[itemset] | words)
        for other in supersets:
            end = {"to_x": places[other]["x"], "to_y": len(other), "opacity": 0.9 if counts[other] >= least else 0.2}
            edges.append(places[itemset] | end)
    return nodes, edges


def _notes(least: int, labels: dict[int, str], letters: dict[int, str], items: int) -> list[str]:
    notes = [
        f"Frequent: a count of {least:,} or more. Closed: every larger set has a lower count. "
        "Maximal: no larger set is frequent."
    ]
    if key := [f"{letters[id]}\xa0=\xa0{shortened(label, 40)}" for id, label in labels.items() if letters[id] != label]:
        notes.append(f"{', '.join(key)}.")
    if len(labels) < items:
        drawn = look.share_of(len(labels), items, "items", "The {} most frequent")
        notes.append(f"{drawn} Closed and maximal are judged among those drawn.")
    return notes


def _kind(count: int, of_supersets: list[int], least: int) -> str:
    infrequent, frequent, closed, maximal = _KINDS
    best = max(of_supersets, default=0)
    return infrequent if count < least else maximal if best < least else closed if best < count else frequent


def _letters(labels: dict[int, str]) -> dict[int, str]:
    """A character for each item: its initial if the initials all differ, and otherwise A, B, C and so on."""
    initials = {id: label[:1] for id, label in labels.items() if label[:1].isalnum()}
    return initials if len({*initials.values()}) == len(labels) else dict(zip(labels, ascii_uppercase, strict=False))


def _layers(nodes: look.Marks, edges: look.Marks, levels: int, box: int, width: int) -> list[alt.Chart]:
    place: dict[str, Any] = {
        "x": alt.X("x:Q", axis=None, scale=alt.Scale(domain=[0, 1])),
        "y": alt.Y("y:Q", axis=None, scale=alt.Scale(domain=[levels + 0.3, 0.7], nice=False)),
    }
    boxes = look.chart_of(nodes).encode(**place)
    words = boxes.encode(fill=alt.Fill("ink:N", scale=None))
    colour = alt.Color(
        "kind:N",
        scale=alt.Scale(domain=[*_KINDS], range=[*_KINDS.values()]),
        legend=alt.Legend(title=None, columns=width // 150),
    )
    return [
        look.chart_of(edges)
        .mark_rule(color=look.GREY, aria=False)
        .encode(x2="to_x:Q", y2="to_y:Q", opacity=alt.Opacity("opacity:Q", scale=None), **place),
        boxes.mark_rect(width=alt.ExprRef(f"max({box}, 8 * length(datum.name) + 8)"), height=32, cornerRadius=6).encode(
            color=colour, **look.described()
        ),
        words.mark_text(dy=-6, fontWeight="bold", aria=False).encode(text="name:N"),
        words.mark_text(dy=8, aria=False).encode(text="count:N"),
    ]
