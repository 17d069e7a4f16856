"""The section of the report that a result gets from its kind."""

from dataclasses import replace
from functools import partial

import polars as pl

from basketry.data import Counter
from basketry.plugin.registry import registered
from basketry.plugin.sections import Section
from basketry.plugin.steps import Step
from basketry.results.kinds import ROWS, Kind, kind_of


def section_of(result: pl.DataFrame, source: Counter | None) -> Section | None:
    """The section about a result; None if no kind and no step knows such a table."""
    kind = kind_of(result)
    if kind is ROWS:
        steps = (step for step in steps_keyed_by(result) if step.report is not None)
        return next((step.section(result, source) for step in steps), None)
    section = Section(kind.name.capitalize(), kind.description)
    if kind.section is not None:
        with kind.blamed():
            section = kind.section(result, source)
        if not isinstance(section, Section):
            raise kind.breach(f"must report a Section; got a {type(section).__name__}")
    return with_table(section, result, kind)


def with_table(section: Section, result: pl.DataFrame, kind: Kind) -> Section:
    """`section`, with the table and the chart of `result` unless it has its own."""
    result = result if section.table is None else section.table
    if result.is_empty():
        return replace(section, table=None)
    declared = {**kind.columns, **section.columns}
    headed = [name for name, column in declared.items() if column.heading and name in result.columns]
    bounds = [high for name in headed if (high := upper_bound(name)) in result.columns]
    unheaded = [name for name in kind.item_columns if name not in headed and name in result.columns]
    names = [*unheaded, *headed, *bounds] if headed else [one for one in result.columns if not kind.column(one).hidden]
    chart = partial(kind.plot, result) if section.chart is None and kind.plot else section.chart
    columns = {name: declared.get(name) or kind.column(name) for name in names}
    return replace(section, table=pl.DataFrame([result[name] for name in names]), chart=chart, columns=columns)


def upper_bound(column: str) -> str | None:
    """The column that makes an interval with this one, if this is a lower bound."""
    return f"{column.removesuffix('_low')}_high" if column.endswith("_low") else None


def steps_keyed_by(result: pl.DataFrame, *, whole: bool = True) -> list[Step]:
    """The steps whose `key_columns` this table has."""
    steps = registered(Step, whole=whole)
    return [step for step in steps if step.key_columns and set(step.key_columns) <= set(result.columns)]
