"""The report sections that steps provide, as plain strings for the template to escape."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl
from markupsafe import Markup

from basketry.errors import InputError
from basketry.plugin.sections import Column, Section
from basketry.results.cells import cell_text, printable
from basketry.results.kinds import ROWS
from basketry.results.sections import upper_bound
from basketry.views.report.figures import Figures

_ROWS = 100


@dataclass(frozen=True)
class LaidOut:
    """A `Section`. Each column has its name and whether it holds numbers; `more` rows were left out."""

    title: str
    summary: str
    paragraphs: list[str]
    columns: list[tuple[str, bool]]
    rows: list[list[str]]
    more: int
    drawings: dict[str, Markup]


def in_order(sections: Sequence[Section]) -> list[Section]:
    """Those with the highest priority first."""
    if others := [one for one in sections if not isinstance(one, Section)]:
        raise InputError(f"Each of the sections must be a Section or a result; got a {type(others[0]).__name__}.")
    return sorted(sections, key=lambda section: -section.priority)


def laid_out(section: Section, figures: Figures) -> LaidOut:
    """`section`, ready for the template."""
    paragraphs = [printable(" ".join(one.split())) for one in str(section.text).split("\n\n") if one.strip()]
    table, drawings = section.table, {} if section.chart is None else figures.of_chart(section.chart)
    title, summary = printable(section.title), printable(section.summary)
    if table is None:
        return LaidOut(title, summary, paragraphs, [], [], 0, drawings)
    looks = {name: section.columns.get(name) or ROWS.column(name) for name in table.columns}
    cells = {one.name: [cell_text(value, looks[one.name]) for value in one.head(_ROWS).to_list()] for one in table}
    for name in section.columns:
        if name in cells and (high := upper_bound(name)) in cells:
            tops = [cell_text(value, looks[name]) for value in table[str(high)].head(_ROWS)]
            cells[name] = [f"{low} to {top}" for low, top in zip(cells[name], tops, strict=True)]
            del cells[str(high)]
    columns = [(printable(looks[name].heading or name), _is_figure(table[name], looks[name])) for name in cells]
    rows = [list(row) for row in zip(*cells.values(), strict=True)]
    return LaidOut(title, summary, paragraphs, columns, rows, table.height - len(rows), drawings)


def _is_figure(values: pl.Series, column: Column) -> bool:
    return (values.dtype.is_numeric() or values.dtype == pl.Duration) and column.format != "id"
