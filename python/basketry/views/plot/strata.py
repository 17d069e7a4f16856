"""A rule within each stratum, beside the same rule in all of them together."""

from typing import Any, Unpack

import altair as alt
import polars as pl

from basketry.analysis.prose import Row
from basketry.analysis.simpson import simpson
from basketry.analysis.strata import By, stratify
from basketry.control import Control, Limits, limited
from basketry.data import Baskets, Counter, as_source
from basketry.errors import InputError, some_of
from basketry.plugin.schema import TABLE_COLUMNS
from basketry.results.cells import number_text, percent_text
from basketry.results.validation import checked_rules
from basketry.views.plot import look
from basketry.views.plot.text import fitted, inert, shortened, side_text
from basketry.views.rules import with_negated

_GROUPS = 12
_ROW = 32
_LONGEST_SIDE = 120


@limited
def strata(
    rules: pl.DataFrame,
    tx: Counter | Baskets,
    by: By = None,
    *,
    top_k: int = _GROUPS,
    width: int = look.WIDTH,
    **limits: Unpack[Limits],
) -> alt.LayerChart:
    """Plot how often a rule's consequent holds with and without its antecedent, pooled and in each stratum.

    In Simpson's paradox, the two dots of the pooled row are in the opposite order to the dots of the strata.

    Args:
        rules: A frame whose first row is the rule to draw; its item columns are enough.
        tx: The transactions, with attributes.
        by: One attribute, or one tuple of them in a list, as in `stratify`.
        top_k: The number of strata to draw; the largest are chosen. The pooled row includes all strata.
        width: The chart's width in pixels.
    """
    width = look.checked_width(width)
    first = with_negated(checked_rules(rules, "plot.strata").head(1))
    if first.is_empty():
        raise InputError("plot.strata draws the first rule, and there is none.")
    with Control(**limits) as control:
        return drawn_within(*count_within(first, as_source(tx, control), by, control), top_k=top_k, width=width)


def count_within(rule: pl.DataFrame, source: Counter, by: By, control: Control) -> tuple[Row, pl.DataFrame]:
    """One rule's row of `simpson`, and its rows of `stratify`."""
    judged = simpson(rule, source, by)
    if judged.height > 1:
        raise InputError(f"plot.strata draws one attribute. Name one of {some_of(judged['attribute'])} in by=.")
    return with_negated(judged).row(0, named=True), stratify(rule, source, by)


def drawn_within(pooled: Row, groups: pl.DataFrame, *, top_k: int = _GROUPS, width: int) -> alt.LayerChart:
    """The chart of what `count_within` found."""
    drawn = groups.with_row_index().sort("total", descending=True, maintain_order=True).head(top_k).sort("index")
    antecedent, consequent = (side_text(pooled, side) for side in ("antecedent", "consequent"))
    antecedent, consequent = (shortened(text, _LONGEST_SIDE) for text in (antecedent, consequent))
    series = [f"with {fitted(antecedent, width - 130)}", "without"]
    tables = [("All together", pooled), *((str(one["stratum"]), one) for one in drawn.iter_rows(named=True))]
    rows = [look.keyed(place, fitted(name, 0.3 * width, lines=2)) for place, (name, _) in enumerate(tables)]
    dots = [
        dot | {"row": row}
        for row, (name, table) in zip(rows, tables, strict=True)
        for dot in _dots(name, table, series)
    ]
    attribute = pooled["attribute"]
    notes = [
        f"How often “{consequent}” is true, overall and within each group. A larger dot means more data.",
        f"The odds ratio is {number_text(pooled['odds_ratio'])} overall and "
        f"{number_text(pooled['adjusted_odds_ratio'])} within the groups.",
        look.share_of(drawn.height, groups.height, "groups", "The {} largest") if drawn.height < groups.height else "",
        f"The {pooled['left_out']:,} in no group are left out." if pooled["left_out"] else "",
    ]
    title = f"{antecedent} → {consequent}, by {attribute}"
    return look.finished(_layers(dots, rows, series, width), title, notes, width, _ROW * len(rows))


def _dots(name: str, table: Row, series: list[str]) -> list[dict[str, Any]]:
    """The share with the antecedent and the share without, where there are such transactions."""
    count, x, y, total = (table[column] for column in TABLE_COLUMNS)
    parts = [
        (which, hits, size)
        for which, hits, size in zip(series, (count, y - count), (x, total - x), strict=True)
        if size
    ]
    shares = [hits / size for _, hits, size in parts]
    return [
        {
            "series": which,
            "share": shares[place],
            "size": size,
            "other": shares[-1 - place],
            "text": percent_text(shares[place]),
            "is_left": len(parts) == 2 and place == shares.index(min(shares)),
            "about": f"{inert(name)}, {which}: {hits:,} of {size:,} ({percent_text(shares[place])})",
        }
        for place, (which, hits, size) in enumerate(parts)
    ]


def _layers(dots: look.Marks, rows: list[str], series: list[str], width: int) -> list[alt.Chart]:
    bold = alt.ExprRef("datum.index == 0 ? 'bold' : 'normal'")
    y = alt.Y("row:O", scale=alt.Scale(domain=rows), axis=look.label_axis(title=None, labelFontWeight=bold))
    # The range leaves room for the figures beside a dot at either end.
    scale = alt.Scale(zero=True, range=[alt.ExprRef("44"), alt.ExprRef("width - 44")])
    x = alt.X("share:Q", scale=scale, axis=alt.Axis(format="~%", tickCount=width // 130, title=None))
    base = look.chart_of(dots).encode(x=x, y=y)
    # The pooled dots are as large as the largest stratum's, or they would dwarf all the others.
    largest = max((dot["size"] for dot in dots if dot["row"] != rows[0]), default=1)
    area = alt.Size("size:Q", scale=alt.Scale(domain=[0, largest], range=[55, 330], clamp=True), legend=None)
    colour = alt.Color(
        "series:N",
        scale=alt.Scale(domain=series, range=[look.BLUE, look.GREY]),
        legend=alt.Legend(title=None, orient="top", columns=1 if width < look.WIDTH else 2),
    )
    beside: dict[str, Any] = {
        "align": alt.ExprRef("datum.is_left ? 'right' : 'left'"),
        "dx": alt.ExprRef("datum.is_left ? -13 : 13"),
    }
    return [
        look.chart_of([{"row": rows[0]}]).mark_rect(color=look.BLUE, opacity=0.08, aria=False).encode(y=y),
        base.mark_rule(color=look.GREY, strokeWidth=2, aria=False).encode(x2="other:Q"),
        base.mark_circle(opacity=1, stroke="white").encode(color=colour, size=area, **look.described()),
        base.mark_text(color=look.FAINT, aria=False, **beside).encode(text="text:N"),
    ]
