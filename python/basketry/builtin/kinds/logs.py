"""The kinds of result that answer questions about an event log: next steps, funnels and precursors."""

import math
from typing import Any

import polars as pl

import basketry as bk
from basketry import Column, Control, Counter, InputError, Kind, Matched, Section, engine
from basketry.builtin.kinds.sequences import MERGED, UNIT, flows, is_set, percent, within_text, without_places

_FROM = Column("From", "path", empty="(start)")
_TO = Column("Next", "path", empty="(end)")
_SHOWN_ROWS = 20
_NAMES = pl.col("antecedent").cast(pl.List(pl.String)).list
_EARLIER = pl.when("in_order").then(_NAMES.join(" and later ")).otherwise(_NAMES.join(" and "))
# A group with fewer entrants is not named as the best or the worst: its share is mostly chance.
_TELLING_GROUP = 30
_LEVEL = 0.05
_VISIBLY_OVER = 1.02


def _require(result: pl.DataFrame, *columns: str) -> None:
    if missing := [name for name in columns if name not in result.columns]:
        raise InputError(f"The report of these {bk.kind_of(result).name} needs their column {missing[0]!r}.")


def _next_steps(steps: pl.DataFrame, tx: Counter | None) -> Section:
    _require(steps, "count")
    if steps.is_empty():
        return Section("What comes next", "No step was found.")
    unit = engine.counted_in(steps, tx)
    text = (
        "Each row counts the times that one event came directly after another. “Share” is out of all the times that "
        "the first of the two happened."
    )
    if is_set(steps, "merge_repeats"):
        text += f" {MERGED}"
    if (steps.select(pl.sum("share").over("antecedent"))["share"].head(_SHOWN_ROWS) > _VISIBLY_OVER).any():
        text += (
            " Events that have the same time are one step and all count, so shares can add up to more than 100%, and "
            "an event can follow itself in other company."
        )
    if steps.height > _SHOWN_ROWS:
        text += f" These are the first {_SHOWN_ROWS} of {steps.height:,}."
    table = without_places(steps.head(_SHOWN_ROWS), tx)
    looks = {"customers": Column(unit.title())}
    return Section("What comes next", text, table, lambda width: flows(steps, width), looks, priority=1)


def _funnel(steps: pl.DataFrame, tx: Counter | None) -> Section:
    _require(steps, "customers")
    if steps.is_empty() or not steps["customers"].max():
        return Section("The funnel", "Nobody took the first step.")
    unit = engine.counted_in(steps, tx)
    attribute = steps["attribute"][0] if {"attribute", "stratum"} <= set(steps.columns) else None
    text = (
        f"Each row counts the {unit} that got this far, taking the steps in this order{within_text(steps)}. Other "
        "things may have happened in between. The times are medians."
    )
    looks, summary = {"customers": Column(unit.title())}, _conversion(steps, unit)
    if attribute is not None:
        text += f" Each is counted under its {attribute!s} on entering the funnel."
        looks["stratum"], summary = Column(str(attribute), "id"), f"{summary} {_range(steps, str(attribute))}"
        steps = steps.with_columns(pl.col("stratum").cast(pl.String).fill_null("(blank)"))
    return Section("The funnel", text, without_places(steps, tx), columns=looks, summary=summary.strip(), priority=2)


def _conversion(steps: pl.DataFrame, unit: str) -> str:
    """How many get through, and where most are lost, over all the groups."""
    rows = steps.group_by("step", "item").agg(pl.sum("customers")).sort("step")
    items, counts = rows["item"].to_list(), rows["customers"].to_list()
    if len(items) < 2:
        return ""
    text = (
        f"Of the {counts[0]:,} {unit} with “{items[0]}”, {counts[-1]:,} ({percent(counts[-1] / counts[0])}) get "
        f"through the funnel to “{items[-1]}”."
    )
    kept, worst = min((counts[step] / counts[step - 1], step) for step in range(1, len(items)) if counts[step - 1])
    if len(items) > 2 and kept < 1:
        text += f" The weakest step is “{items[worst - 1]}” to “{items[worst]}”, where {percent(1 - kept)} drop out."
    return text


def _range(steps: pl.DataFrame, attribute: str) -> str:
    """The groups that get through least and most often, unless chance would give such differences."""
    ordered = pl.col("customers").sort_by("step")
    groups = steps.group_by("stratum").agg(entered=ordered.first(), through=ordered.last())
    groups = groups.filter(pl.col("entered") >= _TELLING_GROUP)
    entered, through = groups["entered"], groups["through"]
    if groups.height < 2 or through.sum() in (0, entered.sum()):
        return ""
    overall = int(through.sum()) / int(entered.sum())
    chi_squared = ((through - entered * overall).pow(2) / (entered * overall * (1 - overall))).sum()
    if engine.chi_squared_tail(pl.Series([chi_squared]), pl.Series([groups.height - 1]))[0] > _LEVEL:
        return f"The share that get through differs by {attribute} no more than chance would give."
    shares = sorted(zip(through / entered, groups["stratum"], strict=True))
    low, high = (f"{percent(share)} ({stratum})" for share, stratum in (shares[0], shares[-1]))
    return f"By {attribute}, the share that get through runs from {low} to {high}."


def _count_precursors(precursors: Matched, control: Control) -> pl.DataFrame:
    return _study(precursors, "score", control).measure(*_antecedents(precursors), control)


def _cover_precursors(precursors: Matched, control: Control) -> pl.DataFrame:
    return _study(precursors, "covers", control).covers(*_antecedents(precursors), control)


def _study(precursors: Matched, function: str, control: Control) -> engine.Study:
    outcome = [] if precursors.setting("outcome") is None else precursors.ids["outcome"][0].to_list()
    adjusted, histories = precursors.setting("adjust_for"), engine.Histories.of(precursors.source, function, control)
    return engine.Study.of(histories, outcome, [] if adjusted is None else list(adjusted), control)


def _antecedents(precursors: Matched) -> tuple[pl.Series, pl.Series, pl.Series]:
    """Their ids in the given order, whether that order matters, and whether the data has their items."""
    items, ids, in_order = precursors.items["antecedent"], precursors.ids["antecedent"], precursors.labels["in_order"]
    if in_order.dtype != pl.Boolean or in_order.has_nulls():
        raise InputError("The column 'in_order' must be true or false in every row.")
    # Ids come in ascending order, which is that of their items.
    ordered = ids.zip_with(items.list.first() <= items.list.last(), ids.list.reverse())
    return ordered, in_order, precursors.found["antecedent"]


def _precursors(precursors: pl.DataFrame, tx: Counter | None) -> Section:
    _require(precursors, "customers", "count", "expected_count", "odds_ratio")
    if precursors.is_empty():
        text = "No event, pair or order was found to make the outcome clearly likelier."
        return Section("What leads to the outcome", text, summary=text, priority=3)
    unit, first = engine.counted_in(precursors, tx), precursors.row(0, named=True)
    outcome = " or ".join(f"“{item}”" for item in first["outcome"])
    alike = "".join(f", and the same {name}" for name in first.get("adjust_for") or ())
    text = (
        f"Each row takes the {unit} that had these events before any {outcome}. “Expected” is how many would have gone "
        f"on to it at the rate of all {unit} with about as many steps behind them{alike}. The odds ratio says how many "
        "times as high the odds are, at each step after these events, that it comes next."
    )
    is_tested = "adjusted_p_value" in precursors.columns
    if is_tested:
        text += " Only differences that are too large to be chance are listed, allowing for all that was tried."
    if is_tested and (precursors["antecedent"].list.len() > 1).any():
        text += " Two events are listed only if they say more than either alone, and an order only if it adds to that."
    if (precursors["odds_ratio"] == math.inf).any():
        text += f" A ratio of ∞ means that, among comparable {unit}, {outcome} never came without it."
    table = precursors.head(_SHOWN_ROWS).with_columns(antecedent=_EARLIER).drop("outcome")
    earlier = (" and later " if first["in_order"] else " and ").join(f"“{item}”" for item in first["antecedent"])
    summary = (
        f"Of the {first['customers']:,} {unit} with {earlier} before any {outcome}, {first['count']:,} went on to it, "
        f"where {bk.cell_text(first['expected_count'], Column())} would be expected."
    )
    if 1 < (first["odds_ratio"] or 0) < math.inf:
        ratio = bk.cell_text(first["odds_ratio"], Column())
        summary += f" From then on, the odds that {outcome} comes next are {ratio} times as high."
    if precursors.height > _SHOWN_ROWS:
        text += f" These are the first {_SHOWN_ROWS} of {precursors.height:,}."
    text += "\n\nThese need not be causes: one may be a step on the way, or a sign of what was coming anyway."
    looks = {"customers": Column(unit.title())}
    return Section(
        f"What leads to {outcome}", text, table, lambda width: flows(precursors, width), looks, summary, priority=3
    )


def _funnel_plot(steps: pl.DataFrame, width: int) -> Any:
    return bk.plot.funnel(steps, width=width)


_HIDDEN = Column(hidden=True)
_IN_ORDER: dict[str, Any] = {"unit": "customers", "is_ordered": True}
KINDS = [
    Kind(
        name="next steps",
        description="What comes directly after an item or a path, with how often and how soon.",
        key={"antecedent": "path", "consequent": "path", "share": "figure", "median_gap": "figure"},
        settings=["merge_repeats"],
        columns={
            "antecedent": _FROM,
            "consequent": _TO,
            "count": Column("Times", importance=4),
            "customers": Column("Customers", importance=2),
            "share": Column("Share", "percent", importance=3),
            "median_gap": Column("Typical delay", importance=1),
            "merge_repeats": _HIDDEN,
            **UNIT,
        },
        order=["-count", "antecedent", "consequent"],
        section=_next_steps,
        plot=flows,
        **_IN_ORDER,
    ),
    Kind(
        name="funnel steps",
        description="The steps of a funnel, each with the customers who got that far.",
        key={"step": "value", "item": "item", "share_of_first": "figure"},
        settings=["attribute", "stratum", "within"],
        columns={
            "attribute": _HIDDEN,
            "stratum": Column("Group", "id", importance=6),
            "item": Column("Step", "id", importance=5),
            "customers": Column("Customers", importance=4),
            "share_of_first": Column("Of the first step", "percent", importance=3),
            "share_of_previous": Column("Of the step before", "percent", importance=2),
            "median_gap": Column("Time since the step before", importance=1),
            "median_time": Column("Since the first"),
            "total": _HIDDEN,
            **UNIT,
        },
        section=_funnel,
        plot=_funnel_plot,
        **_IN_ORDER,
    ),
    Kind(
        name="precursors",
        description="Events, and pairs and orders of two, after which an outcome is likelier to come next.",
        key={"antecedent": "items", "in_order": "value", "outcome": "items"},
        settings=["adjust_for"],
        columns={
            "antecedent": Column("After"),
            "in_order": Column(importance=6),
            "outcome": _HIDDEN,
            "customers": Column("Customers", importance=2),
            "count": Column("Went on to it", importance=5),
            "expected_count": Column("Expected", importance=4, decimals=1),
            "odds_ratio": Column("Odds ratio", importance=3, decimals=2),
            "odds_ratio_low": Column("95% interval", decimals=2),
            "odds_ratio_high": Column(decimals=2),
            "p_value": Column(format="p", importance=-1),
            "adjusted_p_value": Column(format="p", importance=1),
            **dict.fromkeys(["outcome_count", "adjust_for"], _HIDDEN),
            **UNIT,
        },
        count=_count_precursors,
        covers=_cover_precursors,
        section=_precursors,
        plot=flows,
        **_IN_ORDER,
    ),
]
