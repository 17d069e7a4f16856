"""What the standard steps add to the report."""

from collections.abc import Callable
from typing import Any

import polars as pl

import basketry as bk


def _drawn(plot: str, table: pl.DataFrame) -> Callable[[int], Any] | None:
    """A plot of `table` at any width. It is looked up only if it is drawn, since plots are an extra."""
    return (lambda width: getattr(bk.plot, plot)(table, width=width)) if table.height else None


def _percent(column: str) -> pl.Expr:
    return pl.format("{}%", (100 * pl.col(column)).round_sig_figs(3)).str.replace(".0%", "%", literal=True)


def _sides() -> list[pl.Expr]:
    return [pl.col("antecedent").alias("First"), pl.col("consequent").alias("Later")]


def _counted(tx: bk.Counter | None) -> str:
    """What sequences are counted in."""
    return "customers" if getattr(tx, "sessions", None) is None else "sessions"


def sequences(table: pl.DataFrame, tx: bk.Counter | None) -> bk.Section:
    """The section of `mine_sequences`."""
    steps = table.filter(pl.col("sequence").list.len() > 1)
    if steps.is_empty():
        advice = " Each has only items that occur at the same time. Ask for more of them, or for a higher min_size."
        return bk.Section("Common sequences", "None of the results has two steps." + advice * bool(table.height))
    text = (
        f"Each row is a series of steps, with the number of {_counted(tx)} that have them in this order. Items "
        "in the same braces happened at the same time, and other things may have happened in between. Popular items "
        "follow each other by chance, so a sequence can be common without its order meaning anything."
    )
    shown = steps.select(Sequence="sequence", **{_counted(tx).title(): "count"}, Share=_percent("support"))
    return bk.Section("Common sequences", text, shown, _drawn("flows", steps))


def sequential_rules(table: pl.DataFrame, tx: bk.Counter | None) -> bk.Section:
    """The section of `mine_sequential_rules`."""
    if table.is_empty():
        return bk.Section("Sequential rules", "No rule was found.")
    limit = f", all within {table['within'][0]}" if "within" in table.columns else ""
    text = (
        f"Each rule counts the {_counted(tx)} that had everything on the left, and later everything on the "
        f"right{limit}. “How often” is their share of all that ever had the left side. The rules were not tested "
        "against chance, and popular items follow almost anything."
    )
    often = _percent("confidence").alias("How often")
    shown = table.select(*_sides(), pl.col("count").alias(_counted(tx).title()), often)
    return bk.Section("Sequential rules", text, shown, _drawn("flows", table))


def orders(table: pl.DataFrame, tx: bk.Counter | None) -> bk.Section:
    """The section of `discover_sequences`."""
    if table.is_empty():
        return bk.Section("What comes next", "No two items come in one order more often than chance would explain.")
    text = (
        f"Each row compares the {_counted(tx)} that mostly had the two items in this order with those that "
        "mostly had them the other way round. Only differences that are too large to be chance are listed, allowing "
        "for all the pairs that were tried. Coming first does not prove a cause."
    )
    columns = {"This order": "forward", "The reverse": "backward", "Typical delay": "median_gap"}
    shown = table.select(*_sides(), **columns)
    return bk.Section("What comes next", text, shown, _drawn("flows", table))


def subgroups(table: pl.DataFrame) -> bk.Section:
    """The section of `discover_subgroups`."""
    if table.is_empty():
        return bk.Section("Subgroups", "No subgroup differs from the rest by more than chance would explain.")
    target = table["target"][0] if "target" in table.columns else "the target"
    are_shares = all(table.select(pl.col("mean_low", "mean_high").fill_nan(None).is_between(0, 1).all()).row(0))

    def figure(column: str) -> pl.Expr:
        return (
            _percent(column) if are_shares else pl.col(column).round_sig_figs(4).cast(pl.String).str.strip_suffix(".0")
        )

    side = "high" if table["mean"][0] > table["overall_mean"][0] else "low"
    subject = f"the share with {target}" if are_shares else f"the mean of {target}"
    overall = table.select(figure("overall_mean"))[0, 0]
    method = (
        f"They were found in one part of the data and then tested on the other, allowing for the number tried. The "
        f"figures are from those other {table['total'][0]:,} rows."
        if "adjusted_p_value" in table.columns
        else "They were not tested against chance, and the figures come from the rows that they were chosen on, so "
        "the differences are overstated."
    )
    text = f"Over all rows, {subject} is {overall}. It is unusually {side} in these groups, which may overlap. {method}"
    shown = table.select(
        Subgroup=pl.col("conditions").list.join(" and "),
        Rows="count",
        **{"Share" if are_shares else "Mean": figure("mean")},
        **{"95% interval": pl.format("{} to {}", figure("mean_low"), figure("mean_high"))},
    )
    return bk.Section(
        f"Where {target} is {side}", f"{text} A difference is not a cause.", shown, _drawn("subgroups", table)
    )


def high_utility(table: pl.DataFrame) -> bk.Section:
    """The section of `mine_high_utility`."""
    text = "The value of a combination is what its items are worth, over all the transactions that have every one."
    return bk.Section("The most valuable itemsets", text, table.select(Items="itemset", Seen="count", Value="value"))


def offers(table: pl.DataFrame) -> bk.Section:
    """The section of the recommender's offers."""
    among = pl.format("in {} of {}", "count", "total")
    why = (
        pl.when(pl.col("reason") == "rule")
        .then(pl.format("{} transactions with {}", among, "antecedent"))
        .when(pl.col("reason") == "habit")
        .then(pl.format("{} of this customer's transactions", among))
        .otherwise(pl.format("popular: {} transactions", among))
    )
    basket = {"Basket": pl.col("transaction").cast(pl.String)} if "transaction" in table.columns else {}
    shown = table.select(**basket, Rank="rank", Offer=pl.col("item").cast(pl.String), Why=why)
    return bk.Section("What to offer", "The items that are most likely to be added, best first.", shown)


def evaluation(table: pl.DataFrame) -> bk.Section:
    """The section of `Recommender.evaluate`."""
    text = (
        f"One item was hidden from each of {table['baskets'][0]:,} baskets that the recommender had not seen. The hit "
        f"rate is how often it was among a method's {table['n'][0]} offers. “popular” offers the best sellers, and "
        "“favourites” what the customer buys most."
    )
    interval = pl.format("{} to {}", _percent("hit_rate_low"), _percent("hit_rate_high"))
    figures = {"Hit rate": _percent("hit_rate"), "95% interval": interval, "Items ever offered": _percent("coverage")}
    return bk.Section("How well it recommends", text, table.select(Method="method", **figures))
