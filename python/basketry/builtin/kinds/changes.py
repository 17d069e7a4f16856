"""Changes: the items, and the links between two items, that differ between a group and the rest."""

from functools import partial
from typing import Any

import polars as pl

import basketry as bk
from basketry import Column, Counter, Kind, Section

_TITLE = "What changed"
_IS_LINK = pl.col("itemset").list.len() > 1
_OF_ITEMS = {"up": "rose", "down": "fell", "new": "appeared", "gone": "vanished"}
_OF_LINKS = {**_OF_ITEMS, "up": "grew stronger", "down": "grew weaker"}
_ITEM_COUNTS = ("first_count", "first_rest_count", "second_count", "second_rest_count")
_FIGURES = {"total", "rest_total", "ratio", "excess_count", "group", "rest", *_ITEM_COUNTS}
_NOTHING = (
    "No change was found. No item and no link between two items differs by more than chance would give. A small "
    "change, or one in a rare item, may need more data to show."
)
_METHOD = (
    "Each is beyond chance, also among similar transactions. “Extra” is the count less what it would be at the other "
    "side's rate. A difference is not a cause."
)
_ON_LINKS = "A link is two items that go together. It changes if they do so more or less strongly, however each sells."
# Shares that differ by less than the test's margin do not show a change that is there among like transactions.
_PLAIN_RATIO = 1.15
_SHARE, _REST_SHARE = pl.col("count") / pl.col("total"), pl.col("rest_count") / pl.col("rest_total")
_IS_HIDDEN = (_SHARE / _REST_SHARE).pow(pl.col("excess_count").sign()) < _PLAIN_RATIO
_SHOWN = {
    "share": Column("Share", "percent"),
    "rest_share": Column("Against", "percent"),
    "note": Column("Note"),
}


def _section(changes: pl.DataFrame, _: Counter | None) -> Section:
    if changes.is_empty():
        return Section(_TITLE, _NOTHING, summary="No change was found beyond chance.", priority=1)
    if missing := sorted(_FIGURES - {*changes.columns}):
        raise bk.InputError(f"These changes have no column {missing[0]!r}. Report them with all their columns.")
    changes = changes.sort(pl.col("excess_count").abs(), descending=True, maintain_order=True)
    items, links = changes.filter(~_IS_LINK), changes.filter(_IS_LINK)
    # A headline such as “in 15% against 15%: 180 fewer” would contradict itself.
    plain = items.filter(~_IS_HIDDEN)
    risers, fallers = (plain.filter(sign * pl.col("excess_count") > 0).head(1) for sign in (1, -1))
    group, rest, total, rest_total = changes.select(pl.first("group", "rest"), pl.max("total", "rest_total")).row(0)
    summary = " ".join(filter(None, [_tally(items, "items", _OF_ITEMS), _tally(links, "links", _OF_LINKS)]))
    paragraphs = [
        " ".join(_leader(one.row(0, named=True)) for one in (risers, fallers) if one.height),
        f"This sets {group} ({total:,} transactions) against {rest} ({rest_total:,}). {summary} {_METHOD}",
        _hidden(items.filter(_IS_HIDDEN)),
        _ON_LINKS if links.height else "",
    ]
    text = "\n\n".join(paragraphs)
    return Section(_TITLE, text, _table(changes), partial(_plot, changes), _SHOWN, summary, priority=1)


def _table(changes: pl.DataFrame) -> pl.DataFrame:
    alone = pl.format("The first item is in {} against {}, the second in {} against {}", *_ITEM_COUNTS)
    table = changes.with_columns(
        pl.col("itemset").cast(pl.List(pl.String)).list.join(" + "),
        pl.col("excess_count").round().cast(pl.Int64, strict=False),
        pl.col("ratio").replace([0.0, float("inf")], None).round_sig_figs(2),
        share=_SHARE,
        rest_share=_REST_SHARE,
        note=pl.when(_IS_LINK).then(alone).when(_IS_HIDDEN).then(pl.lit("Only among similar transactions")),
    )
    return table if table["note"].count() else table.drop("note")


def _leader(row: dict[str, Any]) -> str:
    """A sentence about the largest rise or the largest fall."""
    way, more = ("rise", "more") if row["excess_count"] > 0 else ("fall", "fewer")
    worth = f", worth {bk.cell_text(abs(row['excess_value']), Column())}" if row.get("excess_value") else ""
    excess, plain = abs(row["excess_count"]), abs(row["count"] - row["total"] * row["rest_count"] / row["rest_total"])
    sentence = f"The largest {way} is {row['itemset'][0]}, {_shares(row)}: {excess:,.0f} {more}{worth}."
    if max(excess, plain) > _PLAIN_RATIO * min(excess, plain):
        sentence += f" That is among similar transactions; the shares alone give {plain:,.0f} {more}."
    return sentence


def _hidden(items: pl.DataFrame) -> str:
    """A caution about the changes that the plain shares do not show, with the largest."""
    if items.is_empty():
        return ""
    row = items.row(0, named=True)
    return (
        f"For {items.height:,} of the items, the change shows only among similar transactions. {row['itemset'][0]} is "
        f"listed as {row['change']}, but over all it is {_shares(row)}."
    )


def _shares(row: dict[str, Any]) -> str:
    shares = (row["count"] / row["total"], row["rest_count"] / row["rest_total"])
    return "in {} of transactions against {}".format(*(bk.cell_text(one, Column(format="percent")) for one in shares))


def _tally(changes: pl.DataFrame, noun: str, verbs: dict[str, str]) -> str:
    counts = dict(changes["change"].value_counts().rows())
    parts = [f"{counts[change]:,} {verb}" for change, verb in verbs.items() if change in counts]
    return f"Of the {noun} listed, {', '.join(parts)}." if parts else ""


def _plot(changes: pl.DataFrame, width: int) -> Any:
    return bk.plot.changes(changes, width=width)


KINDS = [
    Kind(
        name="changes",
        description="The items, and the links between two items, that differ between a group and the rest.",
        key={"itemset": "items", **dict.fromkeys(["change", "count", "rest_count"], "figure")},
        settings=["group", "rest"],
        columns={
            "itemset": Column("Item or link"),
            "change": Column("Change", importance=7),
            "ratio": Column("Times as often", importance=4, decimals=2),
            "excess_count": Column("Extra", importance=2, decimals=0),
            "excess_value": Column("Extra value", importance=3, decimals=0),
            "count": Column("Seen", importance=6),
            "rest_count": Column(importance=5),
            **dict.fromkeys(_ITEM_COUNTS, Column(importance=-1)),
            "adjusted_p_value": Column(format="p", importance=1),
            "p_value": Column(format="p", hidden=True),
            **dict.fromkeys(["total", "rest_total"], Column()),
            **dict.fromkeys(["expected_count", "rest_expected_count"], Column(hidden=True, decimals=1)),
            **dict.fromkeys(["group", "rest"], Column(importance=-2)),
        },
        section=_section,
        plot=_plot,
    )
]
