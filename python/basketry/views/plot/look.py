"""What the charts have in common: colours, axes of labels, titles and size."""

import bisect
import math
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import altair as alt

from basketry.control import whole_number
from basketry.views.plot.text import LINE_BREAK, inert

BLUE, ORANGE, GREY, FAINT, INK = "#1f64a8", "#d9780f", "#98a4b1", "#566372", "#1d2733"
CATEGORIES = [BLUE, ORANGE, "#3a9a78", "#8a63b8", "#c2506a", "#5fa9c9", "#9a8a2e"]
WIDTH = 720
_NARROWEST = 300
# The bands are fixed, so that a colour means the same in every chart.
_LIFT_EDGES = [1, 1.5, 2, 5, 10]
LIFT_COLOURS = {
    "1× or less": "#f0a95a",
    "1–1.5×": "#bcd7ee",
    "1.5–2×": "#86b7df",
    "2–5×": "#4a90cb",
    "5–10×": "#1f64a8",
    "over 10×": "#0b3465",
    "undefined": "#c5ccd4",
}
_KEY_DIGITS = 6
Marks = Sequence[Mapping[str, Any]]


def checked_width(width: int) -> int:
    """`width`, if a chart fits in so many pixels."""
    return whole_number("width", width, least=_NARROWEST)


def chart_of(marks: Marks) -> alt.Chart:
    """A chart of these few rows, embedded directly to bypass any row limit or data transformer set in Altair."""
    # Each method of a chart copies its lists and dicts, but not a tuple.
    return alt.Chart({"values": tuple(marks)})


def described() -> dict[str, Any]:
    """The channels that show a mark's `about` as a tooltip and to screen readers."""
    return {"tooltip": alt.Tooltip("about:N"), "description": alt.Description("about:N")}


def keyed(place: int, label: str) -> str:
    """A value for `label_axis` that keeps its order and stays unique even if its label was truncated."""
    return f"{place:0{_KEY_DIGITS}}{label}"


def label_axis(**options: Any) -> alt.Axis:
    """An axis of `keyed` labels."""
    lines = f"split(slice(datum.value, {_KEY_DIGITS}), {LINE_BREAK!r})"
    # Vega hangs further lines below the first, so a label is raised by half of them.
    centred = {"labelOffset": alt.ExprRef(f"-6 * (length({lines}) - 1)")} if "labelAngle" not in options else {}
    plain = {"labelLimit": 0, "labelLineHeight": 12, "ticks": False, "domain": False, "labelPadding": 8, "aria": False}
    settings: dict[str, Any] = plain | centred | options
    return alt.Axis(labelExpr=lines, zindex=0, **settings)


def log_ticks(low: float, high: float, most: int) -> list[float]:
    """Round values for a logarithmic axis of shares, as many as fit."""
    choices = [
        [tick for power in range(-19, 1) for digit in digits if low <= (tick := digit * 10.0**power) <= high]
        for digits in ((1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 7, 8, 9), (1, 2, 3, 5, 7), (1, 2, 5), (1,))
    ]
    return next((ticks for ticks in choices if len(ticks) <= most), choices[-1][::3])


def lift_band(lift: float) -> str:
    """The name of the colour of a lift."""
    return [*LIFT_COLOURS][-1 if math.isnan(lift) else bisect.bisect_left(_LIFT_EDGES, lift)]


def lift_colour(marks: Marks, width: int, symbol: str = "circle") -> alt.Color:
    """Colour by each mark's `band`, with a legend of those that occur."""
    bands = [band for band in LIFT_COLOURS if band in {mark["band"] for mark in marks}]
    legend = alt.Legend(
        title="Times as often as usual (lift)", symbolType=symbol, symbolOpacity=1, columns=min(width // 95, 7)
    )
    scale = alt.Scale(domain=bands, range=[LIFT_COLOURS[band] for band in bands])
    return alt.Color("band:N", scale=scale, legend=legend if bands else None)


def share_of(shown: int, total: int, noun: str, which: str = "The first {}") -> str:
    """A sentence on how much is drawn.

    >>> share_of(20, 4000, "items", "The {} most frequent")
    'The 20 most frequent of 4,000 items; 3,980 are left out.'
    """
    if shown == total:
        return f"All {total:,} {noun}." if total > 1 else "" if total else f"There are no {noun}."
    verb = "is" if total - shown == 1 else "are"
    return f"{which.format(f'{shown:,}')} of {total:,} {noun}; {total - shown:,} {verb} left out."


def finished(layers: Sequence[alt.Chart], title: str, notes: Sequence[str], width: int, height: Any) -> alt.LayerChart:
    """The layers as one chart, `width` pixels wide with its axes, under a title and its notes."""
    heading = alt.Title(
        _wrapped(title, width / 10.5),
        subtitle=_wrapped(" ".join(filter(None, notes)), width / 6.2),
        anchor="start",
        frame="bounds",
        offset=14,
        fontSize=15,
        color=INK,
        subtitleFontSize=12,
        subtitleColor=FAINT,
        subtitleLineHeight=16,
        subtitlePadding=6,
    )
    fit = alt.AutoSizeParams(type="fit-x", contains="padding")
    chart: alt.LayerChart = (
        alt.LayerChart(layer=list(layers), title=heading, width=width, height=height, autosize=fit)
        .configure(font="Helvetica, Arial, sans-serif", background="white")
        .configure_view(stroke=None)
        .configure_axis(
            labelColor=INK,
            labelFontSize=11,
            titleColor=FAINT,
            titleFontSize=12,
            titleFontWeight="normal",
            titlePadding=8,
            gridColor="#e8ecf1",
            domainColor=GREY,
            tickColor=GREY,
        )
        .configure_legend(
            orient="bottom",
            labelColor=INK,
            labelFontSize=11,
            labelLimit=0,
            titleColor=FAINT,
            titleFontSize=12,
            titleFontWeight="normal",
            titleLimit=0,
        )
    )
    return chart


def _wrapped(text: str, characters: float) -> list[str]:
    return [inert(line) for line in textwrap.wrap(text, int(characters))]
