"""Subgroups: lists of conditions, each with the mean of a target in the rows that meet them."""

from dataclasses import replace
from typing import Any

import polars as pl

import basketry as bk
from basketry import Column, Control, Counter, InputError, Kind, Matched, Section, Transactions, engine


def _data(subgroups: Matched) -> Transactions:
    if (tx := engine.in_memory(subgroups.source)) is None:
        raise InputError("Subgroups need a table, or transactions in memory.")
    return tx


def _target(subgroups: Matched) -> str:
    if (target := subgroups.setting("target")) is None and len(subgroups.rows):
        raise InputError("These subgroups have no column 'target', which names what is measured in them. Add one.")
    return str(target or "")


def _count(subgroups: Matched, control: Control) -> pl.DataFrame:
    conditions, adjust_for = subgroups.items["conditions"], subgroups.setting("adjust_for")
    return engine.measure_subgroups(_data(subgroups), conditions, _target(subgroups), control, adjust_for or ())


def _as_rules(subgroups: Matched, control: Control) -> tuple[pl.DataFrame, Counter]:
    return engine.subgroups_as_rules(_data(subgroups), subgroups.items["conditions"], _target(subgroups), control)


def _section(subgroups: pl.DataFrame, _: Counter | None) -> Section:
    if subgroups.is_empty():
        return Section("Subgroups", "No subgroup passed the search, its tests and any filters.")
    if "mean" not in subgroups.columns:
        raise InputError("These subgroups have no figures. Count them with {}.", bk.hints.Function("score"))
    first = subgroups.row(0, named=True)
    target = first.get("target", "the target")
    bounds = subgroups.select(pl.col("mean_low", "mean_high").fill_nan(None).is_between(0, 1).all())
    are_shares = "events" in subgroups.columns or all(bounds.row(0))
    mean = Column("Share", "percent") if are_shares else Column("Mean")
    measured = f"the {'share with' if are_shares else 'mean of'} {target} is"
    overall = f"{measured} {bk.cell_text(first['overall_mean'], mean)}"
    if "adjusted_p_value" in subgroups.columns:
        text = (
            "These groups were found in one part of the data and then tested on the other, allowing for the number "
            f"tried. All the figures are from those other {first['total']:,} rows, in which {overall}."
        )
    else:
        text = (
            f"In all {first['total']:,} rows, {overall}. These groups were not tested against chance, and if they were "
            "chosen on the same rows, the differences are overstated."
        )
    title, finding = _finding(subgroups, target)
    if (
        "count_outside" in subgroups.columns
        and (subgroups["count"] + subgroups["count_outside"] < subgroups["total"]).any()
    ):
        text += " A row with a blank in one of a group's columns is neither in it nor outside it."
    if "expected_mean" in subgroups.columns:
        text += (
            f" Rows are compared with others of the same {' and '.join(first.get('adjust_for') or ['stratum'])}, "
            "which gives the expected and the adjusted figures."
        )
    headings = {"mean": mean.heading, "mean_low": "95% interval", "expected_mean": "Expected"}
    columns = {name: replace(mean, heading=heading) for name, heading in headings.items()}
    summary = _summary(first, measured, mean) if first["count"] else ""
    return Section(title, f"{text} {finding} A difference is not a cause.", columns=columns, summary=summary)


def _summary(first: dict[str, Any], measured: str, mean: Column) -> str:
    conditions = " and ".join(map(str, first["conditions"]))
    if "expected_mean" in first:
        against = f"{bk.cell_text(first['expected_mean'], mean)} among like rows"
    else:
        against = f"{bk.cell_text(first['overall_mean'], mean)} overall"
    return f"In the first subgroup, {conditions}, {measured} {bk.cell_text(first['mean'], mean)}, against {against}."


def _finding(subgroups: pl.DataFrame, target: str) -> tuple[str, str]:
    """A title and a sentence about the direction. In other data, some groups may fade, turn or be empty."""
    side = "low" if "direction" in subgroups.columns else "high"
    higher, lower = (int(subgroups.select(test.sum()).item()) for test in _beyond_chance(subgroups))
    if "adjusted_p_value" in subgroups.columns or subgroups.height == (lower if side == "low" else higher):
        return f"Where {target} is {side}", f"It is unusually {side} in the groups, which may overlap."
    return (
        f"Subgroups and {target}",
        f"Of the {subgroups.height:,} listed, it is clearly higher in {higher:,} and clearly lower in {lower:,}, "
        "going by their intervals. Groups may overlap.",
    )


def _beyond_chance(subgroups: pl.DataFrame) -> tuple[pl.Expr, pl.Expr]:
    """Whether the most telling of each group's intervals lies above no difference, and whether below."""
    neutral: dict[str, int | pl.Expr] = {
        "adjusted_odds_ratio": 1,
        "adjusted_difference": 0,
        "odds_ratio": 1,
        "mean": pl.col("overall_mean"),
    }
    name = next(name for name in neutral if f"{name}_low" in subgroups.columns)
    # A ratio of 0 or ∞ has no interval.
    low, high = (pl.col(f"{name}_{end}").fill_nan(pl.col(name)).fill_nan(None) for end in ("low", "high"))
    return low > neutral[name], high < neutral[name]


def _with_interval(name: str, heading: str, importance: int) -> dict[str, Column]:
    column = Column(importance=importance, decimals=2 if name.endswith("ratio") else 3)
    low = replace(column, heading="95% interval")
    return {name: replace(column, heading=heading), f"{name}_low": low, f"{name}_high": column}


KINDS = [
    Kind(
        name="subgroups",
        description="Groups of rows, each described by a few conditions, with the mean of a target in them.",
        key={"conditions": "conditions"},
        settings=["target", "direction", "adjust_for"],
        columns={
            "conditions": Column("Subgroup", "conditions"),
            "count": Column("Rows", importance=7),
            "events": Column("Events", importance=3),
            "mean": Column("Mean", importance=8),
            "mean_low": Column("95% interval", importance=1),
            "mean_high": Column(importance=1),
            "overall_mean": Column(importance=4),
            "expected_mean": Column("Expected", importance=4),
            "count_outside": Column("Rows outside"),
            "events_outside": Column("Events outside"),
            **_with_interval("odds_ratio", "Odds ratio", 2),
            **_with_interval("adjusted_odds_ratio", "Adjusted odds ratio", 5),
            **_with_interval("adjusted_difference", "Adjusted difference", 5),
            "measured_on": Column(importance=6),
            "p_value": Column(format="p", importance=-1),
            "adjusted_p_value": Column(format="p"),
            **dict.fromkeys(["total", "total_events"], Column(hidden=True)),
        },
        unit="rows",
        count=_count,
        covers=lambda subgroups, control: engine.rows_meeting(_data(subgroups), subgroups.items["conditions"], control),
        table=["events", "count", "total_events", "total"],
        as_rules=_as_rules,
        section=_section,
        plot=lambda subgroups, width: bk.plot.subgroups(subgroups, width=width),
    )
]
