"""The kinds of result in which order matters. All count customers, or sessions."""

from typing import Any

import polars as pl

import basketry as bk
from basketry import Column, Control, Counter, Kind, Matched, Section, engine
from basketry.builtin.kinds.sets import MARGINS, SIDES, TABLE


def _histories(patterns: Matched, function: str, control: Control) -> engine.Histories:
    return engine.Histories.of(
        patterns.source, function, control, patterns.setting("max_gap"), patterns.setting("within")
    )


def _count_sequences(sequences: Matched, control: Control) -> pl.DataFrame:
    histories = _histories(sequences, "score", control)
    count = engine.count_sequences(histories, sequences.ids["sequence"], *_spans(sequences, histories), control)
    counted = sequences.labels.with_columns(count=count * sequences.is_known)
    return engine.complete_sequences(counted, histories.total, control)


def _cover_sequences(sequences: Matched, control: Control) -> pl.DataFrame:
    histories = _histories(sequences, "covers", control)
    found = engine.cover_sequences(histories, sequences.ids["sequence"], *_spans(sequences, histories), control)
    return found.filter(sequences.is_known.gather(found["pattern"]))


def _spans(patterns: Matched, histories: engine.Histories) -> tuple[int | None, int | None]:
    """`max_gap` and `within`, in ticks."""
    max_gap, within = (histories.clock.span(name, patterns.setting(name)) for name in ("max_gap", "within"))
    return max_gap, within


def _count_rules(rules: Matched, control: Control) -> pl.DataFrame:
    histories = _histories(rules, "score", control)
    both, x, y = engine.count_sequential_rules(histories, rules.ids, _spans(rules, histories)[1], control)
    counted = rules.labels.select(SIDES).hstack(rules.rule_counts(both, x, y, histories.total))
    return engine.complete_rules(counted, histories.total, control).with_columns(sequential=True)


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
    applying, holding = engine.cover_sequential_rules(histories, rules.ids, _spans(rules, histories)[1], control)
    return engine.with_holds(
        applying.filter(rules.found["antecedent"].gather(applying["pattern"])),
        holding.filter(rules.is_known.gather(holding["pattern"])),
    )


def _unit(tx: Counter | None) -> str:
    return "customers" if getattr(tx, "sessions", None) is None else "sessions"


def _counted_in(tx: Counter | None) -> dict[str, Column]:
    return {"count": Column(_unit(tx).title())}


def _sequences(sequences: pl.DataFrame, tx: Counter | None) -> Section:
    steps = sequences.filter(pl.col("sequence").list.len() > 1)
    text = (
        f"Each row is a series of steps, with the number of {_unit(tx)} that have them in this order. Items "
        "in the same braces happened at the same time, and other things may have happened in between. Popular items "
        "follow each other by chance, so a sequence can be common without its order meaning anything."
    )
    if steps.is_empty():
        advice = " Each has only items that occur at the same time. Ask for more of them, or for a higher min_size."
        text = f"None of the results has two steps.{advice if sequences.height else ''}"
    return Section("Common sequences", text, steps, columns=_counted_in(tx))


def _rules(rules: pl.DataFrame, tx: Counter | None) -> Section:
    if rules.is_empty():
        return Section("Sequential rules", "No rule was found.")
    limit = f", all within {rules['within'][0]}" if "within" in rules.columns else ""
    text = (
        f"Each rule counts the {_unit(tx)} that had everything on the left, and later everything on the "
        f"right{limit}. “How often” is their share of all that ever had the left side. The rules were not tested "
        "against chance, and popular items follow almost anything."
    )
    return Section("Sequential rules", text, columns=_counted_in(tx))


def _orders(orders: pl.DataFrame, tx: Counter | None) -> Section:
    if orders.is_empty():
        return Section("What comes later", "No order of two items passed the tests and any filters.")
    text = (
        f"Each row compares the {_unit(tx)} that mostly had the two items in this order with those that "
        "mostly had them the other way round. Other things may have happened in between. Only differences that are too "
        "large to be chance are listed, allowing for all the pairs tried. Coming first does not prove a cause."
    )
    return Section("What comes later", text)


def _flows(patterns: pl.DataFrame, width: int) -> Any:
    # Looked up only when it is drawn, since plots are an extra.
    return bk.plot.flows(patterns, width=width)


_ORDERED: dict[str, Any] = {"unit": "customers", "is_ordered": True, "plot": _flows}
_SIDES = {"antecedent": Column("First"), "consequent": Column("Later")}
KINDS = [
    Kind(
        name="sequences",
        description="Series of steps, each with the customers who have them in that order.",
        key={"sequence": "sequence"},
        settings=["max_gap", "within"],
        columns={
            "sequence": Column("Sequence"),
            "count": Column("Customers", importance=2),
            "support": Column("Share", "percent", importance=1, decimals=4),
            **MARGINS,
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
            "lift": Column(importance=2, decimals=2),
            "sequential": Column(importance=1),
            "support": Column(importance=-1, decimals=4),
            **MARGINS,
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
        },
        # In other data they are counted as the sequential rules that they suggest.
        count=_count_rules,
        covers=_cover_rules,
        section=_orders,
        **_ORDERED,
    ),
]
