"""A bar for each of a few rows, with its figures beside it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import altair as alt

from basketry.views.plot import look
from basketry.views.plot.text import CHARACTER, LINE_BREAK, fitted, inert

# The share of the width that the labels take.
_LABELS = 0.42


@dataclass(frozen=True)
class Bar:
    """One row. `other` is what its `value` is compared with, and `text` is written beside it."""

    label: str
    value: float
    text: str
    other: float | None = None
    colour: str = look.BLUE


def bars(rows: Sequence[Bar], title: str, notes: Sequence[str], width: int) -> alt.LayerChart:
    """The rows from the top down. Each `other` is a thin grey bar below its own."""
    marks: list[dict[str, Any]] = [
        vars(row)
        | {
            "label": look.keyed(place, fitted(row.label, _LABELS * width, lines=3)),
            "text": inert(row.text),
            "end": max(row.value, row.other or 0),
            "about": inert(f"{row.label}: {row.text}"),
        }
        for place, row in enumerate(rows)
    ]
    # The longest bar leaves room for its text.
    room = min(CHARACTER * max((len(row.text) for row in rows), default=0) / ((1 - _LABELS) * width), 0.6)
    scale = alt.Scale(domain=[0, (max((mark["end"] for mark in marks), default=0) or 1) / (1 - room)], nice=False)
    base = look.chart_of(marks).encode(y=alt.Y("label:O", axis=look.label_axis(title=None)))

    def x(field: str) -> alt.X:
        return alt.X(f"{field}:Q", axis=None, scale=scale)

    is_compared = any(row.other is not None for row in rows)
    layers = [
        base.mark_bar(size=11 if is_compared else 15, yOffset=-3 * is_compared).encode(
            x=x("value"), fill=alt.Fill("colour:N", scale=None), **look.described()
        ),
        base.mark_bar(size=5, yOffset=6, color=look.GREY, aria=False).encode(x=x("other")),
        base.mark_text(align="left", dx=5, color=look.INK, aria=False).encode(x=x("end"), text="text:N"),
    ]
    lines = max((mark["label"].count(LINE_BREAK) + 1 for mark in marks), default=1)
    return look.finished(layers, title, notes, width, (13 + 11 * lines) * max(len(marks), 1))
