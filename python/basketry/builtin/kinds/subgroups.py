"""Subgroups: lists of conditions, each with the mean of a target in the rows that meet them."""

from dataclasses import replace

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
    return engine.measure_subgroups(_data(subgroups), subgroups.items["conditions"], _target(subgroups), control)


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
    overall = f"the {'share with' if are_shares else 'mean of'} {target} is {bk.cell_text(first['overall_mean'], mean)}"
    if "adjusted_p_value" in subgroups.columns:
        text = (
            "These groups were found in one part of the data and then tested on the other, allowing for the number "
            f"tried. The figures are from those other {first['total']:,} rows, in which {overall}."
        )
    else:
        text = (
            f"In all {first['total']:,} rows, {overall}. These groups were not tested against chance, and if they were "
            "chosen on the same rows, the differences are overstated."
        )
    title, finding = _finding(subgroups, target)
    columns = {"mean": mean, "mean_low": replace(mean, heading="95% interval")}
    return Section(title, f"{text} {finding} A difference is not a cause.", columns=columns)


def _finding(subgroups: pl.DataFrame, target: str) -> tuple[str, str]:
    """A title and a sentence about the direction. In other data, some groups may turn the other way, or be empty."""
    difference = (subgroups["mean"] - subgroups["overall_mean"]).fill_nan(None)
    higher, lower = int((difference > 0).sum()), int((difference < 0).sum())
    if subgroups.height in (higher, lower):
        side = "high" if higher else "low"
        return f"Where {target} is {side}", f"It is unusually {side} in the groups, which may overlap."
    return (
        f"Subgroups and {target}",
        f"Of the {subgroups.height:,} listed, it is higher in {higher:,} and lower in {lower:,}. Groups may overlap.",
    )


KINDS = [
    Kind(
        name="subgroups",
        description="Groups of rows, each described by a few conditions, with the mean of a target in them.",
        key={"conditions": "conditions"},
        settings=["target", "direction"],
        columns={
            "conditions": Column("Subgroup", "conditions"),
            "count": Column("Rows", importance=4),
            "mean": Column("Mean", importance=5),
            "mean_low": Column("95% interval", importance=2),
            "mean_high": Column(importance=1),
            "overall_mean": Column(importance=3),
            "p_value": Column(format="p", importance=-1),
            "adjusted_p_value": Column(format="p"),
            **dict.fromkeys(["total", "events", "total_events"], Column(hidden=True)),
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
