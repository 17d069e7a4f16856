"""The kinds of result in which order matters. All count customers, or sessions."""

from dataclasses import replace
from typing import Any

import polars as pl

import basketry as bk
from basketry import Column, Control, Counter, Kind, Matched, Section, SequenceQuery, engine
from basketry.builtin.kinds.sets import MARGINS, SIDES, TABLE

MERGED = "An event that is repeated straight away counts once."
_SHOWN_PATHS, _COMPARED_PATHS = 10, 200
_NEARLY_ALL = 0.9


def _histories(patterns: Matched, function: str, control: Control) -> engine.Histories:
    return engine.Histories.of(
        patterns.source, function, control, patterns.setting("max_gap"), patterns.setting("within")
    )


def _count_sequences(sequences: Matched, control: Control) -> pl.DataFrame:
    histories = _histories(sequences, "score", control)
    count = engine.count_sequences(histories, sequences.ids["sequence"], _query(sequences, histories), control)
    counted = sequences.labels.with_columns(count=count * sequences.is_known)
    return histories.described(engine.complete_sequences(counted, histories.total, control))


def _cover_sequences(sequences: Matched, control: Control) -> pl.DataFrame:
    histories = _histories(sequences, "covers", control)
    found = engine.cover_sequences(histories, sequences.ids["sequence"], _query(sequences, histories), control)
    return found.filter(sequences.is_known.gather(found["pattern"]))


def _query(patterns: Matched, histories: engine.Histories) -> SequenceQuery:
    """The settings of some patterns, with times in ticks."""
    return SequenceQuery(
        min_count=1,
        consecutive=bool(patterns.setting("consecutive")),
        merge_repeats=bool(patterns.setting("merge_repeats")),
        max_gap=histories.clock.span("max_gap", patterns.setting("max_gap")),
        within=histories.clock.span("within", patterns.setting("within")),
    )


def _count_rules(rules: Matched, control: Control) -> pl.DataFrame:
    histories = _histories(rules, "score", control)
    both, x, y = engine.count_sequential_rules(histories, rules.ids, _query(rules, histories).within, control)
    counted = rules.labels.select(SIDES).hstack(rules.rule_counts(both, x, y, histories.total))
    return histories.described(engine.complete_rules(counted, histories.total, control).with_columns(sequential=True))


def _cover_rules(rules: Matched, control: Control) -> pl.DataFrame:
    return _covered(rules, _histories(rules, "covers", control), control)


def _as_rules(rules: Matched, control: Control) -> tuple[pl.DataFrame, Counter]:
    """A case for each customer. The outcome of one who has X is Y afterwards, and of any other Y at any time."""
    histories, height = _histories(rules, "simpson", control), len(rules.rows)
    with_x = _covered(rules, histories, control)
    mirrored = rules.ids.select(antecedent="consequent", consequent="antecedent")
    with_y = engine.cover_sequential_rules(histories, mirrored, None, control)[0]
    with_y = with_y.filter(rules.found["consequent"].gather(with_y["pattern"]))
    outcomes = pl.concat([with_x.filter("holds").drop("holds"), with_y.join(with_x, on=with_y.columns, how="anti")])
    # Each rule gets two items of its own: its position for X, and that plus the number of rules for the outcome.
    holders = pl.concat([with_x.drop("holds"), outcomes.with_columns(pl.col("pattern") + height)])
    place = pl.int_range(height, dtype=pl.UInt32)
    sides = pl.select(antecedent=pl.concat_list(place), consequent=pl.concat_list(place + height))
    return sides, engine.by_customer(histories, holders)


def _covered(rules: Matched, histories: engine.Histories, control: Control) -> pl.DataFrame:
    applying, holding = engine.cover_sequential_rules(histories, rules.ids, _query(rules, histories).within, control)
    return engine.with_holds(
        applying.filter(rules.found["antecedent"].gather(applying["pattern"])),
        holding.filter(rules.is_known.gather(holding["pattern"])),
    )


def percent(share: float) -> str:
    """A share as a table of the report shows it."""
    return bk.cell_text(share, Column(format="percent"))


def is_set(result: pl.DataFrame, setting: str) -> bool:
    """Whether all of a result was found with this switch on."""
    return result.schema.get(setting) == pl.Boolean and not result.is_empty() and result[setting].all()


def within_text(result: pl.DataFrame) -> str:
    """The end of a sentence, if a result has a limit on time."""
    return f", all within {result['within'][0]}" if "within" in result.columns else ""


def without_places(result: pl.DataFrame, tx: Counter | None) -> pl.DataFrame:
    """`result` without its typical times, if the data has no times but only the places in each sequence."""
    plan = getattr(tx, "plan", None)
    return result.drop("median_gap", "median_time", strict=False) if plan and plan.layout == "sequences" else result


def _sequences(sequences: pl.DataFrame, tx: Counter | None) -> Section:
    steps, unit = sequences.filter(pl.col("sequence").list.len() > 1), engine.counted_in(sequences, tx)
    if is_set(steps, "consecutive") and {"count", "total"} <= set(steps.columns):
        return _paths(steps, unit)
    text = (
        f"Each row is a series of steps, with the number of {unit} that have them in this order. Items "
        "in the same braces happened at the same time, and other things may have happened in between. Popular items "
        "follow each other by chance, so a sequence can be common without its order meaning anything."
    )
    if steps.is_empty():
        advice = " Each has only items that occur at the same time. Ask for more of them, or for a higher min_size."
        text = f"None of the results has two steps.{advice if sequences.height else ''}"
    return Section("Common sequences", text, steps, columns={"count": Column(unit.title())})


def _paths(paths: pl.DataFrame, unit: str) -> Section:
    first = paths.head(_COMPARED_PATHS)
    rows = first.select("sequence", "count").rows()
    main = first.filter(pl.Series([not any(_is_implied(row, other) for other in rows) for row in rows]))
    shown, looks = main.head(_SHOWN_PATHS), {"sequence": Column("Path", "path"), "count": Column(unit.title())}
    text = f"Each row counts the {unit} that at some point took these steps in a row{within_text(paths)}."
    if is_set(paths, "merge_repeats"):
        text += f" {MERGED}"
    if (shown["sequence"].explode(empty_as_null=False).list.len() > 1).any():
        text += " A + joins events that have the same time."
    if shown.height < paths.height:
        text += f" These are {shown.height} of the {paths.height:,} paths found."
    if main.height < first.height:
        text += " A path is left out if nearly all who take it take a longer one that includes it."
    top = shown.row(shown["count"].arg_max() or 0, named=True)
    path, share = bk.cell_text(top["sequence"], looks["sequence"]), percent(top["count"] / top["total"])
    summary = f"The commonest path listed is {path}, in {top['count']:,} of the {top['total']:,} {unit} ({share})."
    return Section("The main paths", text, shown, columns=looks, summary=summary, priority=5)


def _is_implied(row: tuple[Any, ...], other: tuple[Any, ...]) -> bool:
    """Whether a path is a part of another that is nearly as common."""
    (path, count), (longer, longer_count) = row, other
    if path == longer or longer_count < _NEARLY_ALL * count:
        return False
    pieces = (longer[start : start + len(path)] for start in range(len(longer) - len(path) + 1))
    return any(all(set(step) <= set(own) for step, own in zip(path, piece, strict=True)) for piece in pieces)


def _rules(rules: pl.DataFrame, tx: Counter | None) -> Section:
    if rules.is_empty():
        return Section("Sequential rules", "No rule was found.")
    unit = engine.counted_in(rules, tx)
    text = (
        f"Each rule counts the {unit} that had everything on the left, and later everything on the "
        f"right{within_text(rules)}. “How often” is their share of all that ever had the left side. The rules were not "
        "tested against chance, and popular items follow almost anything."
    )
    return Section("Sequential rules", text, columns={"count": Column(unit.title())})


def _orders(orders: pl.DataFrame, tx: Counter | None) -> Section:
    if orders.is_empty():
        return Section("What comes later", "No order of two items passed the tests and any filters.")
    text = (
        f"Each row compares the {engine.counted_in(orders, tx)} that mostly had the two items in this order with those "
        "that mostly had them the other way round. Other things may have happened in between. Only differences that "
        "are too large to be chance are listed, allowing for all the pairs tried. Coming first does not show that one "
        "item makes the other likelier."
    )
    looks = {name: replace(column, format="path") for name, column in _SIDES.items()}
    return Section("What comes later", text, without_places(orders, tx), columns=looks)


def flows(patterns: pl.DataFrame, width: int) -> Any:
    """The picture of a result. It is looked up only when it is drawn, since plots are an extra."""
    return bk.plot.flows(patterns, width=width)


_ORDERED: dict[str, Any] = {"unit": "customers", "is_ordered": True, "plot": flows}
UNIT = {"unit": Column(importance=1)}
"""The column that says when sessions or windows were counted."""
_SIDES = {"antecedent": Column("First"), "consequent": Column("Later")}
KINDS = [
    Kind(
        name="sequences",
        description="Series of steps, each with the customers who have them in that order.",
        key={"sequence": "sequence"},
        settings=["consecutive", "merge_repeats", "max_gap", "within"],
        columns={
            "sequence": Column("Sequence"),
            "count": Column("Customers", importance=2),
            "support": Column("Share", "percent", importance=1, decimals=4),
            **MARGINS,
            **UNIT,
            **dict.fromkeys(["consecutive", "merge_repeats"], Column(hidden=True)),
        },
        order=["-count", "size", "sequence"],
        count=_count_sequences,
        covers=_cover_sequences,
        section=_sequences,
        **_ORDERED,
    ),
    Kind(
        name="sequential rules",
        description="Rules X → Y, each with how often the customers who have X later have Y.",
        key={"antecedent": "items", "consequent": "items", "sequential": "mark"},
        settings=["within"],
        columns={
            **_SIDES,
            "count": Column("Customers", importance=3),
            "confidence": Column("How often", "percent", importance=4),
            # The order lowers it even for unrelated items.
            "lift": Column(hidden=True, decimals=2),
            "sequential": Column(importance=1),
            "support": Column(importance=-1, decimals=4),
            **MARGINS,
            **UNIT,
        },
        order=["-confidence", "-count"],
        count=_count_rules,
        covers=_cover_rules,
        table=TABLE,
        as_rules=_as_rules,
        section=_rules,
        **_ORDERED,
    ),
    Kind(
        name="orders",
        description="Pairs of items that come in one order more often than in the other.",
        key={"antecedent": "items", "consequent": "items", "forward": "figure", "backward": "figure"},
        settings=["within"],
        columns={
            **_SIDES,
            "forward": Column("This order", importance=3),
            "backward": Column("The reverse", importance=2),
            "median_gap": Column("Typical delay", importance=1),
            "p_value": Column(format="p", importance=-1),
            "adjusted_p_value": Column(format="p"),
            **UNIT,
        },
        # In other data they are counted as the sequential rules that they suggest.
        count=_count_rules,
        covers=_cover_rules,
        section=_orders,
        **_ORDERED,
    ),
]
